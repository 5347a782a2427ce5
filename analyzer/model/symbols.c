#include "model/symbols.h"

#include <string.h>

enum {
	MAX_ENTRIES = 1 << 26
};

static struct ms_error *check_room(size_t count, const char *what)
{
	if (count >= MAX_ENTRIES)
		return ms_error_new(MS_ERR_FORMAT, "more than %d distinct %s", MAX_ENTRIES, what);
	return NULL;
}

/* Two texts with one hash take consecutive keys. A new text, whose id is 0, would take `*key`. */
static inline uint32_t find_text(const struct ms_symbols *symbols, const char *text, size_t size,
				 uint64_t *key)
{
	*key = ms_hash_bytes(text, size);
	for (const uint64_t *found; (found = ms_map_find(&symbols->string_ids, *key)); ++*key) {
		const char *known = ms_string(symbols, (uint32_t)*found);
		if (strncmp(known, text, size) == 0 && !known[size])
			return (uint32_t)*found;
	}
	return 0;
}

uint32_t ms_symbols_find_string(const struct ms_symbols *symbols, const char *text)
{
	uint64_t key;
	return find_text(symbols, text, strlen(text), &key);
}

struct ms_error *ms_symbols_add_text(struct ms_symbols *symbols, const char *text, size_t size,
				     uint32_t *id)
{
	*id = 0;
	size = size ? strnlen(text, size) : 0;
	if (!size)
		return NULL;
	uint64_t key;
	*id = find_text(symbols, text, size, &key);
	if (*id)
		return NULL;
	MS_TRY(check_room(symbols->strings.count, "strings"));
	MS_TRY(ms_vec_reserve(&symbols->strings, symbols->strings.count + 1));
	char *copy = strndup(text, size);
	if (!copy)
		return &ms_out_of_memory;
	symbols->strings.items[symbols->strings.count++] = copy;
	*id = (uint32_t)symbols->strings.count;
	return ms_map_put(&symbols->string_ids, key, *id);
}

struct ms_error *ms_symbols_add_string(struct ms_symbols *symbols, const char *text, uint32_t *id)
{
	return ms_symbols_add_text(symbols, text, text ? strlen(text) : 0, id);
}

struct ms_error *ms_symbols_add_frame(struct ms_symbols *symbols, const struct ms_frame *frame,
				      uint32_t *id)
{
	uint64_t key = ms_hash_bytes(frame, sizeof *frame);
	for (const uint64_t *found; (found = ms_map_find(&symbols->frame_ids, key)); key++) {
		*id = (uint32_t)*found;
		if (memcmp(&symbols->frames.items[*id], frame, sizeof *frame) == 0)
			return NULL;
	}
	MS_TRY(check_room(symbols->frames.count, "frames"));
	*id = (uint32_t)symbols->frames.count;
	MS_TRY(ms_vec_push(&symbols->frames, *frame));
	return ms_map_put(&symbols->frame_ids, key, *id);
}

struct ms_error *ms_symbols_add_stack(struct ms_symbols *symbols, uint32_t frame, uint32_t caller,
				      uint32_t *id)
{
	const uint64_t *found = ms_map_find(&symbols->stack_ids, ms_pair_key(frame, caller));
	if (found) {
		*id = (uint32_t)*found;
		return NULL;
	}
	uint32_t depth = caller ? symbols->stacks.items[caller - 1].depth + 1 : 1;
	if (depth > MS_STACK_MAX_DEPTH)
		return ms_error_new(MS_ERR_FORMAT, "a stack is more than %d frames deep",
				    MS_STACK_MAX_DEPTH);
	MS_TRY(check_room(symbols->stacks.count, "stacks"));
	MS_TRY(ms_vec_push(&symbols->stacks, (struct ms_stack){ frame, caller, depth }));
	*id = (uint32_t)symbols->stacks.count;
	return ms_map_put(&symbols->stack_ids, ms_pair_key(frame, caller), *id);
}

struct ms_error *ms_symbols_add_cut(struct ms_symbols *symbols, uint32_t *id)
{
	struct ms_frame cut = { .flags = MS_FRAME_CUT };
	uint32_t frame;
	MS_TRY(ms_symbols_add_string(symbols, "[stack cut]", &cut.function));
	MS_TRY(ms_symbols_add_frame(symbols, &cut, &frame));
	return ms_symbols_add_stack(symbols, frame, 0, id);
}

static struct ms_error *copy_frame(struct ms_symbols *to, const struct ms_symbols *from,
				   uint32_t original, uint32_t *id)
{
	if (original >= to->copied_frames.count)
		MS_TRY(ms_vec_resize(&to->copied_frames, from->frames.count));
	uint32_t *known = &to->copied_frames.items[original];
	if (*known) {
		*id = *known - 1;
		return NULL;
	}
	struct ms_frame frame = from->frames.items[original];
	MS_TRY(ms_symbols_add_string(to, ms_string(from, frame.function), &frame.function));
	MS_TRY(ms_symbols_add_string(to, ms_string(from, frame.file), &frame.file));
	MS_TRY(ms_symbols_add_string(to, ms_string(from, frame.module), &frame.module));
	MS_TRY(ms_symbols_add_frame(to, &frame, id));
	*known = *id + 1;
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
struct ms_error *ms_symbols_graft_stack(struct ms_symbols *to, uint32_t caller,
					const struct ms_symbols *from, uint32_t stack, uint32_t *id)
{
	*id = caller;
	if (!stack)
		return NULL;
	const struct ms_stack *leaf = &from->stacks.items[stack - 1];
	uint32_t frame;
	MS_TRY(ms_symbols_graft_stack(to, caller, from, leaf->caller, &caller));
	MS_TRY(copy_frame(to, from, leaf->frame, &frame));
	return ms_symbols_add_stack(to, frame, caller, id);
}

uint32_t ms_stack_past_plumbing(const struct ms_symbols *symbols, uint32_t stack)
{
	ms_stack_each (at, symbols, stack)
		if (!(ms_stack_leaf(symbols, at)->flags & (MS_FRAME_WRAPPER | MS_FRAME_CUT)))
			return at;
	return 0;
}

uint32_t ms_stack_site(const struct ms_symbols *symbols, uint32_t stack)
{
	uint32_t first = ms_stack_past_plumbing(symbols, stack);
	for (uint32_t at = first, next; at; at = next) {
		const struct ms_frame *frame = ms_stack_leaf(symbols, at);
		if (!(frame->flags & MS_FRAME_UNNAMED))
			return at;
		next = ms_stack_past_plumbing(symbols, ms_stack_caller(symbols, at));
		/* A library that calls back into the program, as an event loop does, says nothing.
		 */
		if (next && frame->module &&
		    ms_stack_leaf(symbols, next)->module != frame->module &&
		    !strstr(ms_string(symbols, frame->module), ".so"))
			break;
	}
	for (uint32_t at = first ? 0 : stack;
	     at && ms_stack_leaf(symbols, at)->module == ms_stack_leaf(symbols, stack)->module;
	     at = ms_stack_caller(symbols, at))
		if (!(ms_stack_leaf(symbols, at)->flags & MS_FRAME_UNNAMED))
			return at;
	return first ?: stack;
}

const char *ms_short_file_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	if (slash && strcmp(slash, "/__init__.py") == 0)
		slash = memrchr(path, '/', (size_t)(slash - path));
	return slash ? slash + 1 : path;
}

void ms_symbols_free(struct ms_symbols *symbols)
{
	ms_vec_each (text, &symbols->strings)
		free(*text);
	ms_vec_free(&symbols->strings);
	ms_vec_free(&symbols->frames);
	ms_vec_free(&symbols->copied_frames);
	ms_vec_free(&symbols->stacks);
	ms_map_free(&symbols->string_ids);
	ms_map_free(&symbols->frame_ids);
	ms_map_free(&symbols->stack_ids);
}
