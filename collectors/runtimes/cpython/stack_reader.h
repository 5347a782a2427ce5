/* stack_reader.h: reads a thread's Python calls from the interpreter's memory, and calls nothing of
 * the interpreter. The collector and the recorder's sampler share it: each includes it in one file,
 * which defines the two functions that are declared below.
 */
#pragma once

#include "runtimes/cpython/layout.h"
#include "runtimes/cpython/library.h"
#include "unwind/source_calls.h"

struct ms_python_reader {
	const struct ms_python_layout *layout;
	void *context;
};

/* A call in progress. */
struct ms_python_place {
	uint64_t code;
	int64_t offset; /* of its instruction, in bytes; negative before the first */
};

/* Copies memory, or fills `to` with zeros if it cannot. */
static void ms_python_read(const struct ms_python_reader *reader, uint64_t address, void *to,
			   size_t size);
/* The frame that stands for a place, or 0. */
static uint64_t ms_python_identify(const struct ms_python_reader *reader,
				   struct ms_python_place place);

#define MS_PYTHON_READ(type, reader, address)                                                      \
	({                                                                                         \
		type ms_value;                                                                     \
		ms_python_read(reader, address, &ms_value, sizeof ms_value);                       \
		ms_value;                                                                          \
	})

enum {
	MS_PYTHON_CODE_UNIT = 2,
	MS_PYTHON_OWNED_BY_GENERATOR = 1,
	MS_PYTHON_FIRST_ENTRY_OWNER = 3, /* from 3.12, such a frame lies on the native stack */
	MS_PYTHON_REFERENCE_TAGS = 3,
	MS_PYTHON_LONGEST_TABLE = 1 << 24,
};

static inline uint64_t ms_python_word(const struct ms_python_reader *reader, uint64_t address)
{
	return MS_PYTHON_READ(uint64_t, reader, address);
}

static inline size_t ms_python_put_utf8(uint32_t point, char *to)
{
	/* A byte of a path that is not UTF-8 is kept as a lone surrogate. */
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		*to = (char)point;
		return 1;
	}
	size_t size = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
	for (size_t i = size; --i; point >>= 6)
		to[i] = (char)(0x80 | (point & 0x3f));
	*to = (char)(0xff00 >> size | point);
	return size;
}

struct ms_python_characters {
	uint64_t data, length;
	unsigned width;
	bool is_ascii;
};

static inline struct ms_python_characters
ms_python_characters(const struct ms_python_reader *reader, uint64_t text)
{
	const struct ms_python_layout *layout = reader->layout;
	if (!text)
		return (struct ms_python_characters){ .is_ascii = true };
	uint32_t state = MS_PYTHON_READ(uint32_t, reader, text + layout->head_size + 16) >>
			 layout->text.kind_shift;
	bool is_compact = state & 8, is_ascii = state & 16;
	uint64_t data = !is_compact ? ms_python_word(reader, text + layout->text.compact_size)
			: is_ascii  ? text + layout->text.ascii_size
				    : text + layout->text.compact_size;
	unsigned width = state & 7;
	bool is_sound = data && (width == 1 || width == 2 || width == 4);
	return (struct ms_python_characters){
		data, is_sound ? ms_python_word(reader, text + layout->head_size) : 0, width,
		is_ascii
	};
}

/* As UTF-8. Of one that is too long, the end is kept, which says most about a path. */
static inline void ms_python_text(const struct ms_python_reader *reader, uint64_t text, char *to,
				  size_t size)
{
	struct ms_python_characters from = ms_python_characters(reader, text);
	size_t most = from.is_ascii ? size - 1 : (size - 1) / (from.width < 4 ? from.width + 1 : 4);
	uint64_t first = from.length > most ? from.length - most : 0;
	size_t used = from.is_ascii ? from.length - first : 0;
	if (used)
		ms_python_read(reader, from.data + first, to, used);
	for (uint64_t i = first; !from.is_ascii && i < from.length; i++) {
		uint64_t at = from.data + i * from.width;
		used += ms_python_put_utf8(from.width == 1   ? MS_PYTHON_READ(uint8_t, reader, at)
					   : from.width == 2 ? MS_PYTHON_READ(uint16_t, reader, at)
							     : MS_PYTHON_READ(uint32_t, reader, at),
					   to + used);
	}
	to[used] = '\0';
}

struct ms_python_bytes {
	uint64_t at, end;
};

static inline struct ms_python_bytes ms_python_line_table(const struct ms_python_reader *reader,
							  uint64_t code)
{
	uint64_t table = ms_python_word(reader, code + reader->layout->code.line_table);
	uint64_t size = table ? ms_python_word(reader, table + reader->layout->head_size) : 0;
	uint64_t start = table + reader->layout->head_size + 16;
	return (struct ms_python_bytes){ start,
					 start + (size < MS_PYTHON_LONGEST_TABLE ? size : 0) };
}

static inline uint8_t ms_python_next_byte(const struct ms_python_reader *reader,
					  struct ms_python_bytes *bytes)
{
	return bytes->at < bytes->end ? MS_PYTHON_READ(uint8_t, reader, bytes->at++) : 0;
}

/* Where an entry of a line table begins. All zero is the table's start. */
struct ms_python_line_cursor {
	int64_t skipped; /* bytes of the table */
	int64_t offset;	 /* of the first instruction that is not yet passed */
	int64_t line;	 /* counted from the code's first */
};

static inline int64_t ms_python_signed_varint(const struct ms_python_reader *reader,
					      struct ms_python_bytes *table)
{
	uint64_t value = 0;
	for (unsigned shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6) {
		byte = ms_python_next_byte(reader, table);
		value |= (uint64_t)(byte & 63) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

struct ms_python_line_entry {
	int64_t size; /* of the instructions that it covers */
	int64_t step; /* in lines */
	bool has_line;
};

/* Up to 3.10 the table is pairs: a step in bytes and one in lines. */
static inline struct ms_python_line_entry ms_python_next_pair(const struct ms_python_reader *reader,
							      struct ms_python_bytes *table)
{
	int size = ms_python_next_byte(reader, table);
	int step = (ms_python_next_byte(reader, table) ^ 128) - 128; /* signed */
	bool has_line = reader->layout->minor_version < 10 || step != INT8_MIN;
	return (struct ms_python_line_entry){ size, has_line ? step : 0, has_line };
}

/* From 3.11 an entry begins with the only byte whose top bit is set: a form, and a length. */
static inline struct ms_python_line_entry
ms_python_next_entry(const struct ms_python_reader *reader, struct ms_python_bytes *table)
{
	enum {
		SAME_LINE = 10,
		FIRST_WITH_VARINT = 13,
		NO_LINE = 15
	};
	unsigned head = ms_python_next_byte(reader, table), form = head >> 3 & 15;
	if (!(head & 128))
		return (struct ms_python_line_entry){ 0 };
	int64_t step = form < SAME_LINE || form == NO_LINE ? 0
		       : form < FIRST_WITH_VARINT	   ? form - SAME_LINE
							   : ms_python_signed_varint(reader, table);
	return (struct ms_python_line_entry){ (int64_t)((head & 7) + 1) * MS_PYTHON_CODE_UNIT, step,
					      form != NO_LINE };
}

/* 0 if the instruction has none. The cursor is all zero, or where an earlier search in this code
 * left it. A module's code runs from top to bottom, and its table may be megabytes long. */
static inline uint32_t ms_python_line(const struct ms_python_reader *reader,
				      struct ms_python_place place,
				      struct ms_python_line_cursor *cursor)
{
	unsigned version = reader->layout->minor_version;
	struct ms_python_bytes table = ms_python_line_table(reader, place.code);
	uint64_t start = table.at;
	struct ms_python_line_cursor at =
		cursor->offset <= place.offset ? *cursor : (struct ms_python_line_cursor){ 0 };
	/* In 3.9 an entry leads up to the new line; later it covers it. */
	struct ms_python_line_entry found = { .has_line = version < 10 || place.offset < 0 };
	for (table.at += (uint64_t)at.skipped; place.offset >= 0 && table.at < table.end;) {
		struct ms_python_line_entry entry = version <= 10
							    ? ms_python_next_pair(reader, &table)
							    : ms_python_next_entry(reader, &table);
		if (at.offset + entry.size > place.offset) {
			found = version < 10 ? found : entry;
			break;
		}
		at = (struct ms_python_line_cursor){ (int64_t)(table.at - start),
						     at.offset + entry.size, at.line + entry.step };
	}
	*cursor = at;
	int64_t line =
		MS_PYTHON_READ(int32_t, reader, place.code + reader->layout->code.first_line) +
		at.line + found.step;
	return found.has_line && line > 0 ? (uint32_t)line : 0;
}

static inline void ms_python_read_names(const struct ms_python_reader *reader, uint64_t code,
					struct ms_python_names *names)
{
	ms_python_text(reader, ms_python_word(reader, code + reader->layout->code.name),
		       names->function, sizeof names->function);
	if (!*names->function)
		strcpy(names->function, "(unnamed)");
	ms_python_text(reader, ms_python_word(reader, code + reader->layout->code.file),
		       names->file, sizeof names->file);
}

static inline uint64_t ms_python_mix(uint64_t hash, uint64_t word)
{
	return (hash << 23 | hash >> 41) + word * 0x9e3779b97f4a7c15;
}

static inline bool ms_python_is_code(const struct ms_python_reader *reader, uint64_t object)
{
	const struct ms_python_layout *layout = reader->layout;
	return object &&
	       ms_python_word(reader, object + layout->head_size - 8) == layout->code_type;
}

/* In a free-threaded build, a thread may run a copy of its own. */
static inline uint64_t ms_python_bytecode(const struct ms_python_reader *reader, uint64_t frame,
					  uint64_t code)
{
	const struct ms_python_layout *layout = reader->layout;
	uint32_t copy = layout->frame.copy
				? MS_PYTHON_READ(uint32_t, reader, frame + layout->frame.copy)
				: 0;
	if (!copy)
		return code + layout->code.bytecode;
	uint64_t copies = ms_python_word(reader, code + layout->code.copies);
	return copy < ms_python_word(reader, copies)
		       ? ms_python_word(reader, copies + sizeof copies * (1 + (uint64_t)copy))
		       : 0;
}

/* Returns false for a frame that Python itself would not show, and for a leaf at its first
 * instruction. That hands over the GIL, or collects, for what ran before the call. */
static inline bool ms_python_place_of(const struct ms_python_reader *reader, uint64_t frame,
				      unsigned owner, bool is_leaf, struct ms_python_place *place)
{
	const struct ms_python_layout *layout = reader->layout;
	place->code = ms_python_word(reader, frame + layout->frame.code) &
		      ~(uint64_t)MS_PYTHON_REFERENCE_TAGS;
	if (!ms_python_is_code(reader, place->code))
		return false;
	if (layout->minor_version <= 10) {
		place->offset = MS_PYTHON_READ(int32_t, reader, frame + layout->frame.instruction);
		place->offset *= layout->minor_version == 10 ? MS_PYTHON_CODE_UNIT : 1;
		/* 3.9 hands over after any operator, and each of its calls must be paired. */
		return !is_leaf || place->offset >= 0 || layout->minor_version == 9;
	}
	place->offset = (int64_t)(ms_python_word(reader, frame + layout->frame.instruction) -
				  ms_python_bytecode(reader, frame, place->code));
	int64_t first = MS_PYTHON_READ(int32_t, reader, place->code + layout->code.first_traceable);
	if (place->offset == first * MS_PYTHON_CODE_UNIT)
		return !is_leaf;
	return owner == MS_PYTHON_OWNED_BY_GENERATOR || place->offset > first * MS_PYTHON_CODE_UNIT;
}

/* 3.9 keeps no address on the native stack, but each of its calls has a native frame. */
static inline void ms_python_pair_frames(const struct ms_python_layout *layout,
					 const struct ms_mixed_stack *native,
					 struct ms_source_call *calls, size_t count)
{
	size_t paired = 0;
	for (size_t i = 0; i < native->depth && paired < count; i++)
		if (native->native[i] - native->code_start - layout->eval_offset <
		    layout->eval_size)
			calls[paired++].sp = native->found_at[i];
}

/* Also gives the _PyCFrame, if any. One lies in the native frame of each run of the evaluation
 * loop. */
static inline uint64_t ms_python_innermost_frame(const struct ms_python_reader *reader,
						 uint64_t thread, uint64_t *run)
{
	const struct ms_python_layout *layout = reader->layout;
	*run = layout->thread.run ? ms_python_word(reader, thread + layout->thread.run) : 0;
	uint64_t holder =
		layout->minor_version == 11 || layout->minor_version == 12 ? *run : thread;
	return holder ? ms_python_word(reader, holder + layout->thread.frame) : 0;
}

static inline unsigned ms_python_owner(const struct ms_python_reader *reader, uint64_t frame)
{
	uint16_t offset = reader->layout->frame.owner;
	return offset ? MS_PYTHON_READ(uint8_t, reader, frame + offset) : 0;
}

/* Some frames are no calls. */
static inline size_t ms_python_most_frames(size_t calls)
{
	return 4 * calls + 16;
}

/* Lists the calls of a PyThreadState, leaf first. `native` is NULL if `sp` is not needed. */
static inline size_t ms_python_calls(const struct ms_python_reader *reader, uint64_t thread,
				     const struct ms_mixed_stack *native,
				     struct ms_source_call *calls, size_t limit)
{
	const struct ms_python_layout *layout = reader->layout;
	unsigned version = layout->minor_version;
	uint64_t run, frame = ms_python_innermost_frame(reader, thread, &run);
	size_t count = 0, located = 0;
	for (size_t steps = 0; frame && count < limit && steps < ms_python_most_frames(limit);
	     steps++) {
		unsigned owner = ms_python_owner(reader, frame);
		struct ms_python_place place;
		if (owner >= MS_PYTHON_FIRST_ENTRY_OWNER)
			while (located < count)
				calls[located++].sp = frame;
		else if (ms_python_place_of(reader, frame, owner, !count, &place))
			calls[count++] =
				(struct ms_source_call){ ms_python_identify(reader, place),
							 version < 12 && run ? run : UINT64_MAX };
		if (run && (version == 10 ||
			    (version == 11 &&
			     MS_PYTHON_READ(uint8_t, reader, frame + layout->frame.is_entry))))
			run = ms_python_word(reader, run + layout->run_previous);
		frame = ms_python_word(reader, frame + layout->frame.previous);
	}
	if (version == 9 && native)
		ms_python_pair_frames(layout, native, calls, count);
	return count;
}
