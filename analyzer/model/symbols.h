/* symbols.h: a trace's strings, frames and stacks, each stored once.
 * .interned: equal things have equal ids, so ids can be compared and used as keys.
 * .zero:     id 0 is the empty string, or no stack. A zeroed table is ready for use.
 * .tree:     a stack is a frame and its caller's stack, which has a smaller id.
 * .raw:      strings are the program's bytes, up to a NUL; each output escapes them its own way.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

/* No stack is deeper; adding to one this deep is an error. */
#define MS_STACK_MAX_DEPTH 8192

enum ms_frame_flag {
	MS_FRAME_INLINED = 1 << 0, /* inlined into the next frame */
	MS_FRAME_UNNAMED = 1 << 1, /* no symbol: `function` reads "module+0xoffset" */
	MS_FRAME_CUT = 1 << 2,	   /* not code: stands for the outer frames that were not kept */
	MS_FRAME_WRAPPER = 1 << 3, /* lock or runtime plumbing, which is never the code to blame */
	MS_FRAME_THREAD = 1 << 7,  /* not code: names a thread whose stack the input lacks */
};

struct ms_frame {
	uint32_t function, file, module; /* strings; 0 if unknown */
	uint32_t line;			 /* 0 if unknown */
	uint32_t flags;
};

struct ms_stack {
	uint32_t frame, caller, depth;
};

struct ms_symbols {
	MS_VEC(char *) strings;		/* id 1 is item 0 */
	MS_VEC(struct ms_frame) frames; /* id 0 is item 0 */
	MS_VEC(struct ms_stack) stacks; /* id 1 is item 0 */
	struct ms_map string_ids, frame_ids, stack_ids;
	MS_VEC(uint32_t)
	copied_frames; /* by id in the table that is grafted from: the id here, plus 1 */
};

struct ms_error *ms_symbols_add_text(struct ms_symbols *symbols, const char *text, size_t size,
				     uint32_t *id);
struct ms_error *ms_symbols_add_string(struct ms_symbols *symbols, const char *text, uint32_t *id);
/* 0 if it was never added. */
uint32_t ms_symbols_find_string(const struct ms_symbols *symbols, const char *text);
struct ms_error *ms_symbols_add_frame(struct ms_symbols *symbols, const struct ms_frame *frame,
				      uint32_t *id);
/* The stack in which `caller` called frame `frame`. Build a stack from its root, with caller 0. */
struct ms_error *ms_symbols_add_stack(struct ms_symbols *symbols, uint32_t frame, uint32_t caller,
				      uint32_t *id);
/* Adds the frame that marks a stack as cut, as a root to build on. */
struct ms_error *ms_symbols_add_cut(struct ms_symbols *symbols, uint32_t *id);
/* Adds a stack of another table, on top of the stack `caller` of this one, which may be 0. The
 * other table must be the same one each time. */
struct ms_error *ms_symbols_graft_stack(struct ms_symbols *to, uint32_t caller,
					const struct ms_symbols *from, uint32_t stack,
					uint32_t *id);
void ms_symbols_free(struct ms_symbols *symbols);

/* The text stays where it is until the table is freed. */
static inline const char *ms_string(const struct ms_symbols *symbols, uint32_t id)
{
	return id ? symbols->strings.items[id - 1] : "";
}

static inline const struct ms_frame *ms_stack_leaf(const struct ms_symbols *symbols, uint32_t stack)
{
	return &symbols->frames.items[symbols->stacks.items[stack - 1].frame];
}

static inline uint32_t ms_stack_caller(const struct ms_symbols *symbols, uint32_t stack)
{
	return symbols->stacks.items[stack - 1].caller;
}

/* Declares `at`: the stack, then its caller's stack, and so on to the root. */
#define ms_stack_each(at, symbols, stack)                                                          \
	for (uint32_t at = (stack); at; at = ms_stack_caller(symbols, at))

/* The stack from its first frame that is no wrapper; 0 if it has none. */
uint32_t ms_stack_past_plumbing(const struct ms_symbols *symbols, uint32_t stack);
/* The part of the stack whose leaf is the code to blame: that frame or, if it has no name, the
 * nearest caller that has. A stack that is all plumbing is returned whole. */
uint32_t ms_stack_site(const struct ms_symbols *symbols, uint32_t stack);

/* The end of a source file's path that is enough to tell it: its name, and for a Python package's
 * __init__.py the folder too. */
const char *ms_short_file_name(const char *path);
