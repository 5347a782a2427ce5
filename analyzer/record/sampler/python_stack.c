#include "record/sampler/python_stack.h"

#include <sys/param.h>

#include "runtimes/cpython/stack_reader.h"

enum {
	PIECE = 1024, /* divides a page, so a piece is readable whole or not at all */
	PIECES = 32,
	MOST_KNOWN = 1 << 17
};

/* The reading of one stack. */
struct python_walk {
	struct ms_python_stacks *stacks;
	struct ms_task *task;
	struct ms_error *error;
	/* The keys of the frames that it added to `untold`. */
	uint64_t new_keys[MS_MAX_FRAMES];
	size_t new_count;
	uint64_t numbers[PIECES]; /* of the pieces, plus 1 */
	uint8_t pieces[PIECES][PIECE];
};

static void ms_python_read(const struct ms_python_reader *reader, uint64_t address, void *to,
			   size_t size)
{
	struct python_walk *walk = reader->context;
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t number = (address + done) / PIECE, skipped = (address + done) % PIECE;
		uint8_t *piece = walk->pieces[number % PIECES];
		if (walk->numbers[number % PIECES] != number + 1 &&
		    ms_task_read_memory(walk->task, number * PIECE, piece, PIECE) != PIECE)
			memset(piece, 0, PIECE);
		walk->numbers[number % PIECES] = number + 1;
		part = MIN(size - done, PIECE - skipped);
		memcpy((uint8_t *)to + done, piece + skipped, part);
	}
}

/* Adds the size of some bytes, and their last 16 and first 8. An object's head precedes them. */
static uint64_t mix_bytes(const struct ms_python_reader *reader, uint64_t hash, uint64_t start,
			  uint64_t size)
{
	hash = ms_python_mix(hash, size);
	if (size)
		hash = ms_python_mix(hash, ms_python_word(reader, start + size - 8));
	if (size > 8)
		hash = ms_python_mix(ms_python_mix(hash, ms_python_word(reader, start)),
				     ms_python_word(reader, start + size - 16));
	return hash;
}

/* A code object's address may go to another, so this takes in some of its contents. */
static uint64_t key_of(const struct ms_python_reader *reader, struct ms_python_place place)
{
	const struct ms_python_layout *layout = reader->layout;
	uint64_t key = ms_python_mix(ms_python_mix(0, place.code), (uint64_t)place.offset);
	key = ms_python_mix(key,
			    MS_PYTHON_READ(uint32_t, reader, place.code + layout->code.first_line));
	const uint16_t texts[] = { layout->code.name, layout->code.file };
	for (size_t i = 0; i < 2; i++) {
		struct ms_python_characters text =
			ms_python_characters(reader, ms_python_word(reader, place.code + texts[i]));
		key = mix_bytes(reader, ms_python_mix(key, text.data), text.data,
				text.length * text.width);
	}
	struct ms_python_bytes table = ms_python_line_table(reader, place.code);
	key = mix_bytes(reader, key, table.at, table.end - table.at);
	return key ^ key >> 29;
}

static uint64_t ms_python_identify(const struct ms_python_reader *reader,
				   struct ms_python_place place)
{
	struct python_walk *walk = reader->context;
	uint64_t key = key_of(reader, place);
	const uint64_t *known = ms_map_find(&walk->stacks->known, key);
	if (known)
		return *known;
	struct ms_python_frame frame = {
		.line = ms_python_line(reader, place, &(struct ms_python_line_cursor){ 0 })
	};
	ms_python_read_names(reader, place.code, &frame.names);
	frame.id = ms_python_mix(ms_hash_bytes(&frame.names, sizeof frame.names), frame.line) |
		   MS_SOURCE_FRAME;
	walk->error = walk->error ?: ms_vec_push(&walk->stacks->untold, frame);
	walk->new_keys[walk->new_count++] = key;
	return frame.id;
}

static struct ms_error *remember(const struct python_walk *walk, size_t first_new)
{
	struct ms_python_stacks *stacks = walk->stacks;
	if (stacks->known.count > MOST_KNOWN)
		ms_map_free(&stacks->known);
	for (size_t i = 0; i < walk->new_count; i++)
		MS_TRY(ms_map_put(&stacks->known, walk->new_keys[i],
				  stacks->untold.items[first_new + i].id));
	return NULL;
}

/* Gives the interpreter's place as a module address, as the stack's frames are. */
static bool locate_interpreter(struct ms_address_space *space, const struct ms_task *task,
			       const struct ms_python_layout *layout, struct ms_mixed_stack *mixed)
{
	uint64_t in_file;
	const struct ms_mapped_file *file = ms_address_space_find_code(
		space, task, layout->code_start + layout->eval_offset, &in_file);
	if (!file)
		return false;
	mixed->code_start = ((uint64_t)ms_mapped_file_number(file) << MS_MODULE_SHIFT | in_file) -
			    layout->eval_offset;
	mixed->code_size = layout->code_size;
	return true;
}

static bool read_layout(struct ms_task *task, struct ms_python_thread thread,
			struct ms_python_layout *layout)
{
	return thread.layout && thread.state &&
	       ms_task_read_memory(task, thread.layout, layout, sizeof *layout) == sizeof *layout;
}

struct ms_error *ms_python_stacks_add_calls(struct ms_python_stacks *stacks,
					    struct ms_address_space *space, struct ms_task *task,
					    int64_t slices, struct ms_python_thread thread,
					    struct ms_remote_stack *stack)
{
	struct ms_python_layout layout;
	struct ms_source_call calls[MS_MAX_FRAMES];
	struct ms_mixed_stack mixed = { stack->frames, stack->found_at, stack->depth,
					.calls = calls };
	if (!read_layout(task, thread, &layout) ||
	    !locate_interpreter(space, task, &layout, &mixed) ||
	    (!stack->cut && !ms_stack_interprets(&mixed)))
		return NULL;

	struct python_walk walk = { stacks, .task = task };
	size_t first_new = stacks->untold.count;
	mixed.call_count = ms_python_calls(&(struct ms_python_reader){ &layout, &walk },
					   thread.state, &mixed, calls, MS_MAX_FRAMES);
	if (walk.error || !ms_task_has_not_run(task, slices)) {
		stacks->untold.count = first_new;
		return walk.error;
	}
	uint64_t frames[MS_MAX_FRAMES];
	size_t depth = ms_place_calls(&mixed, frames, MS_MAX_FRAMES);
	stack->cut |= depth > MS_MAX_FRAMES || mixed.call_count == MS_MAX_FRAMES;
	stack->depth = (uint32_t)MIN(depth, MS_MAX_FRAMES);
	memcpy(stack->frames, frames, stack->depth * sizeof *frames);
	return remember(&walk, first_new);
}

/* A hash of the innermost frame and its instruction, as they are now. */
static uint64_t position_of(const struct ms_python_reader *reader, uint64_t thread)
{
	struct python_walk *walk = reader->context;
	memset(walk->numbers, 0, sizeof walk->numbers);
	uint64_t frame = ms_python_innermost_frame(reader, thread, &(uint64_t){ 0 });
	return ms_python_mix(
		ms_python_mix(frame, ms_python_word(reader, frame + reader->layout->frame.code)),
		MS_PYTHON_READ(uint32_t, reader, frame + reader->layout->frame.instruction));
}

struct ms_error *ms_python_stacks_read_still(struct ms_python_stacks *stacks, struct ms_task *task,
					     struct ms_python_thread thread,
					     struct ms_remote_stack *stack)
{
	struct ms_python_layout layout;
	stack->depth = stack->cut = false;
	if (!read_layout(task, thread, &layout))
		return NULL;
	struct python_walk walk = { stacks, .task = task };
	const struct ms_python_reader reader = { &layout, &walk };
	uint64_t position = position_of(&reader, thread.state);
	if (position_of(&reader, thread.state) != position)
		return NULL;
	struct ms_source_call calls[MS_MAX_FRAMES];
	size_t first_new = stacks->untold.count;
	size_t count = ms_python_calls(&reader, thread.state, NULL, calls, MS_MAX_FRAMES);
	if (walk.error || count == MS_MAX_FRAMES ||
	    position_of(&reader, thread.state) != position) {
		stacks->untold.count = first_new;
		return walk.error;
	}
	for (; stack->depth < count; stack->depth++)
		stack->frames[stack->depth] = calls[stack->depth].frame;
	return remember(&walk, first_new);
}

void ms_python_stacks_free(struct ms_python_stacks *stacks)
{
	ms_map_free(&stacks->known);
	ms_vec_free(&stacks->untold);
}
