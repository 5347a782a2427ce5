#include "record/symbolize/symbolizer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

#include "record/symbolize/stripped.h"
#include "record/symbolize/tail_calls.h"

enum {
	/* A program may make new functions without end. Later ones show as generated code. */
	MAX_DEFINED_FRAMES = 1 << 20,
	MAX_LOCK_SIZE = 64,
	MAX_WRAPPER_SIZE = 96 /* bytes of code: room for one call and a check of its result */
};

void ms_symbolizer_free(struct ms_symbolizer *symbolizer)
{
	for (size_t i = 0; i < symbolizer->modules.count; i++)
		ms_module_close(symbolizer->modules.items[i]);
	ms_vec_free(&symbolizer->modules);
	ms_symbols_free(&symbolizer->symbols);
	ms_vec_free(&symbolizer->roles);
	ms_map_free(&symbolizer->stacks);
	ms_map_free(&symbolizer->tail_callers);
	ms_vec_free(&symbolizer->scratch.list);
}

struct ms_error *ms_symbolizer_module(struct ms_symbolizer *symbolizer, uint32_t number,
				      struct ms_module **module)
{
	*module = number < symbolizer->modules.count ? symbolizer->modules.items[number] : NULL;
	if (!number || number > MS_MAX_MODULES)
		return NULL;
	if (number >= symbolizer->modules.count)
		MS_TRY(ms_vec_resize(&symbolizer->modules, number + 1));
	if (!symbolizer->modules.items[number])
		MS_TRY(ms_module_open(&symbolizer->arena->modules[number - 1],
				      &symbolizer->modules.items[number]));
	*module = symbolizer->modules.items[number];
	return NULL;
}

struct ms_error *ms_symbolizer_add_module(struct ms_symbolizer *symbolizer,
					  const struct ms_module_file *file, uint32_t *number)
{
	const struct ms_arena *arena = symbolizer->arena;
	for (size_t i = 0; arena && i < MS_MAX_MODULES && arena->module_keys[i]; i++) {
		const struct ms_module_file *known = &arena->modules[i];
		if (!known->ready || known->build_id_size != file->build_id_size ||
		    memcmp(known->build_id, file->build_id, file->build_id_size) != 0)
			continue;
		struct ms_module *module;
		*number = (uint32_t)i + 1;
		MS_TRY(ms_symbolizer_module(symbolizer, *number, &module));
		if (ms_module_is_at(module, file->path))
			return NULL;
	}
	*number = (uint32_t)(symbolizer->modules.count > MS_MAX_MODULES ? symbolizer->modules.count
									: MS_MAX_MODULES + 1);
	MS_TRY(ms_vec_resize(&symbolizer->modules, *number + 1));
	return ms_module_open(file, &symbolizer->modules.items[*number]);
}

/* Drops "@VERSION", ".cold", ".isra.0", ".llvm.123" and their like. Rust's ".." is part of a name.
 */
static size_t stable_length(const char *symbol)
{
	size_t length = strcspn(symbol, "@");
	for (size_t i = 1; i < length; i++)
		if (symbol[i] == '.' && symbol[i - 1] != '.' && symbol[i + 1] != '.')
			return i;
	return length;
}

static struct ms_error *add_name(struct ms_symbolizer *symbolizer, const char *symbol, uint32_t *id)
{
	/* Compilers give each critical section of OpenMP a variable for its lock. */
	static const char critical[] = ".gomp_critical_user_";
	if (strncmp(symbol, critical, strlen(critical)) == 0) {
		const char *name = symbol + strlen(critical);
		int length = (int)strcspn(name, ".");
		char text[256];
		snprintf(text, sizeof text, length ? "omp critical(%.*s)" : "omp critical%.*s",
			 length, name);
		return ms_symbols_add_string(&symbolizer->symbols, text, id);
	}
	MS_TRY(ms_symbols_add_text(&symbolizer->symbols, symbol, stable_length(symbol), id));
	char *demangled =
		cplus_demangle(ms_string(&symbolizer->symbols, *id), DMGL_AUTO | DMGL_ANSI)
			?: cplus_demangle(symbol, DMGL_RUST);
	struct ms_error *err =
		demangled ? ms_symbols_add_string(&symbolizer->symbols, demangled, id) : NULL;
	free(demangled);
	return err;
}

static struct ms_error *keep_frame(struct ms_symbolizer *symbolizer, struct ms_frame frame,
				   enum ms_frame_role role, uint32_t *id)
{
	frame.flags |= role == MS_ROLE_NONE ? 0 : MS_FRAME_WRAPPER;
	MS_TRY(ms_symbols_add_frame(&symbolizer->symbols, &frame, id));
	return *id < symbolizer->roles.count ? NULL : ms_vec_push(&symbolizer->roles, role);
}

struct ms_error *ms_symbolizer_define(struct ms_symbolizer *symbolizer, uint64_t id,
				      const struct ms_source_frame *source, bool is_plumbing)
{
	if (symbolizer->defined == MAX_DEFINED_FRAMES || ms_map_find(&symbolizer->stacks, id))
		return NULL;
	symbolizer->defined++;
	struct ms_frame frame = { .line = source->line > 0 ? (uint32_t)source->line : 0 };
	uint32_t leaf, stack;
	MS_TRY(ms_symbols_add_string(&symbolizer->symbols, source->function, &frame.function));
	MS_TRY(ms_symbols_add_string(&symbolizer->symbols, source->file, &frame.file));
	MS_TRY(keep_frame(symbolizer, frame, is_plumbing ? MS_ROLE_WRAPPER : MS_ROLE_NONE, &leaf));
	MS_TRY(ms_symbols_add_stack(&symbolizer->symbols, leaf, 0, &stack));
	return ms_map_put(&symbolizer->stacks, id, stack);
}

bool ms_symbolizer_is_same_frame(const struct ms_symbolizer *symbolizer, uint64_t a, uint64_t b)
{
	const uint64_t *first = ms_map_find(&symbolizer->stacks, a),
		       *second = ms_map_find(&symbolizer->stacks, b);
	return first && second && *first == *second;
}

static struct ms_error *add_frame(struct ms_symbolizer *symbolizer,
				  const struct ms_source_frame *source, const char *module,
				  uint64_t offset, uint32_t flags, uint32_t *id)
{
	struct ms_symbols *symbols = &symbolizer->symbols;
	struct ms_frame frame = { .line = source->line > 0 ? (uint32_t)source->line : 0,
				  .flags = flags };
	MS_TRY(ms_symbols_add_string(symbols, module, &frame.module));
	MS_TRY(ms_symbols_add_string(symbols, source->file, &frame.file));
	frame.flags |= ms_is_runtime_code(source->function, module) ? MS_FRAME_WRAPPER : 0;
	enum ms_frame_role role = MS_ROLE_NONE;
	if (source->function) {
		MS_TRY(add_name(symbolizer, source->function, &frame.function));
		role = ms_frame_role(ms_string(symbols, frame.function), source->file);
		/* With no debug information, all that is known of the code that was inlined there.
		 */
		if (role == MS_ROLE_NONE &&
		    strstr(source->function, "__rust_begin_short_backtrace") &&
		    !strstr(ms_string(symbols, frame.function), "{closure"))
			MS_TRY(ms_symbols_add_string(symbols, "{closure of thread::spawn}",
						     &frame.function));
		if (role == MS_ROLE_NONE &&
		    (source->has_counterpart ||
		     (module && ms_unnamed_frame_role(module) == MS_ROLE_WRAPPER)))
			role = MS_ROLE_WRAPPER;
	} else {
		char text[320];
		snprintf(text, sizeof text, "%.256s+0x%" PRIx64, module ?: "", offset);
		MS_TRY(ms_symbols_add_string(symbols, module ? text : "[generated code]",
					     &frame.function));
		frame.flags |= MS_FRAME_UNNAMED;
		role = module ? ms_unnamed_frame_role(module) : MS_ROLE_NONE;
	}
	if (role == MS_ROLE_NONE && flags & MS_FRAME_WRAPPER)
		role = MS_ROLE_WRAPPER;
	return keep_frame(symbolizer, frame, role, id);
}

/* An interpreter's own lines are never shown, and reading them can take a second. */
static struct ms_error *name_only(struct ms_module *module, uint64_t address,
				  struct ms_source_frames *frames)
{
	struct ms_symbol symbol;
	MS_TRY(ms_module_symbol(module, address, &symbol));
	return ms_vec_push(&frames->list, (struct ms_source_frame){ .function = symbol.name });
}

static struct ms_error *frames_at(struct ms_symbolizer *symbolizer, uint64_t address,
				  uint32_t *stack)
{
	/* A JIT's addresses say nothing, and are without end. */
	if (!ms_address_module(address) &&
	    !(address & MS_SOURCE_FRAME && ms_map_find(&symbolizer->stacks, address)))
		address = address & MS_SOURCE_FRAME ? 0 : address & MS_PLUMBING;
	const uint64_t *known = ms_map_find(&symbolizer->stacks, address);
	*stack = known ? (uint32_t)*known : 0;
	if (known)
		return NULL;
	struct ms_module *module;
	MS_TRY(ms_symbolizer_module(symbolizer, ms_address_module(address), &module));
	struct ms_source_frames *frames = &symbolizer->scratch;
	frames->list.count = 0;
	bool is_plumbing = address & MS_PLUMBING || (module && ms_module_is_part_of_python(module));
	MS_TRY(!module	     ? ms_vec_resize(&frames->list, 1)
	       : is_plumbing ? name_only(module, ms_address_offset(address), frames)
			     : ms_module_frames(module, ms_address_offset(address), frames));
	if (module && !frames->list.items->function)
		MS_TRY(ms_stripped_function(module, ms_address_offset(address),
					    &frames->list.items->function));
	uint32_t flags = is_plumbing ? MS_FRAME_WRAPPER : 0;
	for (size_t i = frames->list.count; i-- > 0;) {
		uint32_t frame = 0;
		MS_TRY(add_frame(symbolizer, &frames->list.items[i],
				 module ? ms_module_name(module) : NULL, ms_address_offset(address),
				 flags | (*stack ? MS_FRAME_INLINED : 0), &frame));
		MS_TRY(ms_symbols_add_stack(&symbolizer->symbols, frame, *stack, stack));
	}
	return ms_map_put(&symbolizer->stacks, address, *stack);
}

static struct ms_error *address_between(struct ms_symbolizer *symbolizer, uint64_t running,
					uint64_t caller, uint64_t *address)
{
	uint64_t key = ms_hash_bytes((uint64_t[]){ running, caller }, 2 * sizeof caller);
	const uint64_t *known = ms_map_find(&symbolizer->tail_callers, key);
	*address = known ? *known : 0;
	if (known)
		return NULL;
	uint32_t number = ms_address_module(caller);
	struct ms_module *module;
	MS_TRY(ms_symbolizer_module(symbolizer, number, &module));
	if (module)
		MS_TRY(ms_tail_caller(
			module, ms_address_offset(caller),
			ms_address_module(running) == number ? ms_address_offset(running) : 0,
			address));
	if (*address)
		*address |= (uint64_t)number << MS_MODULE_SHIFT;
	return ms_map_put(&symbolizer->tail_callers, key, *address);
}

/* Copies up to MS_MAX_FRAMES addresses, and puts back the functions that ended in a tail call. */
static struct ms_error *restore_tail_callers(struct ms_symbolizer *symbolizer,
					     const uint64_t *addresses, size_t depth,
					     bool leaf_guessed, uint64_t *whole, size_t *count)
{
	*count = 0;
	for (size_t i = 0; i < depth && i < MS_MAX_FRAMES; i++) {
		uint64_t missing = 0;
		if (i && !((addresses[i - 1] | addresses[i]) & (MS_SOURCE_FRAME | MS_PLUMBING)))
			MS_TRY(address_between(symbolizer, addresses[i - 1], addresses[i],
					       &missing));
		if (missing && i == 1 && leaf_guessed) {
			/* One function took the lock and returned; the missing one released it. */
			struct ms_module *module;
			bool returned = false;
			MS_TRY(ms_symbolizer_module(symbolizer, ms_address_module(addresses[0]),
						    &module));
			if (module)
				MS_TRY(ms_always_returns(module, ms_address_offset(addresses[0]),
							 &returned));
			*count -= returned;
		}
		if (missing)
			whole[(*count)++] = missing;
		whole[(*count)++] = addresses[i];
	}
	return NULL;
}

struct ms_error *ms_symbolizer_stack(struct ms_symbolizer *symbolizer, const uint64_t *addresses,
				     size_t depth, uint8_t flags, struct ms_symbols *to,
				     uint32_t *stack)
{
	uint64_t whole[2 * MS_MAX_FRAMES];
	size_t count;
	MS_TRY(restore_tail_callers(symbolizer, addresses, depth, flags & MS_STACK_LEAF_GUESSED,
				    whole, &count));
	/* Inlining can multiply the depth past what a trace may hold. */
	uint32_t inlined[MS_COUNT_OF(whole)], total = 0;
	size_t kept = 0;
	for (; kept < count && total < MS_STACK_MAX_DEPTH - MS_MAX_FRAMES - 1; kept++) {
		MS_TRY(frames_at(symbolizer, whole[kept], &inlined[kept]));
		total += symbolizer->symbols.stacks.items[inlined[kept] - 1].depth;
	}
	*stack = 0;
	if (flags & MS_STACK_CUT || kept < count)
		MS_TRY(ms_symbols_add_cut(to, stack));
	while (kept)
		MS_TRY(ms_symbols_graft_stack(to, *stack, &symbolizer->symbols, inlined[--kept],
					      stack));
	return NULL;
}

/* Of code with no name, only its size can say that it is a wrapper. */
static bool may_be_wrapper(const struct ms_symbolizer *symbolizer, uint64_t address)
{
	uint32_t number = ms_address_module(address);
	uint64_t start, end;
	return number && number < symbolizer->modules.count &&
	       ms_module_function_range(symbolizer->modules.items[number],
					ms_address_offset(address), &start, &end) &&
	       end - start <= MAX_WRAPPER_SIZE;
}

static void note_place(const struct ms_symbolizer *symbolizer, const struct ms_frame *frame,
		       uint64_t address, struct ms_stack_summary *summary)
{
	if (summary->skipped_unnamed) {
		if (!summary->caller && frame->flags & MS_FRAME_UNNAMED &&
		    may_be_wrapper(symbolizer, summary->address))
			summary->caller = address;
		return;
	}
	summary->caller = 0;
	summary->address = address;
	summary->file =
		frame->file && frame->line ? ms_string(&symbolizer->symbols, frame->file) : NULL;
	summary->line = frame->line;
}

static struct ms_error *walk_plumbing(struct ms_symbolizer *symbolizer, const uint64_t *addresses,
				      size_t depth, struct ms_stack_summary *summary)
{
	const struct ms_symbols *symbols = &symbolizer->symbols;
	*summary = (struct ms_stack_summary){ 0 };
	uint32_t unnamed_module = 0;
	for (size_t i = 0; i < depth; i++) {
		uint32_t stack;
		MS_TRY(frames_at(symbolizer, addresses[i], &stack));
		ms_stack_each (at, symbols, stack) {
			const struct ms_frame *frame = ms_stack_leaf(symbols, at);
			enum ms_frame_role role =
				symbolizer->roles.items[frame - symbols->frames.items];
			/* Past a stripped module's own frames, its callers say nothing about its
			 * locks. */
			if (summary->skipped_unnamed && frame->module != unnamed_module)
				return NULL;
			summary->role = ms_role_within(summary->role, role);
			summary->on_semaphore |=
				role == MS_ROLE_IDLE &&
				strstr(ms_string(&symbolizer->symbols, frame->function), "sem_");
			/* A stripped runtime also has locks of its own, which are named after it.
			 */
			bool in_runtime =
				role == MS_ROLE_IDLE_UNLESS_LOCK && frame->flags & MS_FRAME_UNNAMED;
			if (role != MS_ROLE_NONE && !in_runtime) {
				summary->skipped_unnamed = false;
				continue;
			}
			note_place(symbolizer, frame, addresses[i], summary);
			summary->module = frame->module ? ms_string(symbols, frame->module) : NULL;
			if (!(frame->flags & MS_FRAME_UNNAMED)) {
				summary->function = ms_string(symbols, frame->function);
				return NULL;
			}
			summary->skipped_unnamed = true;
			unnamed_module = frame->module;
		}
	}
	return NULL;
}

struct ms_error *ms_symbolizer_summarize(struct ms_symbolizer *symbolizer,
					 const uint64_t *addresses, size_t depth,
					 struct ms_stack_summary *summary)
{
	MS_TRY(walk_plumbing(symbolizer, addresses, depth, summary));
	if (summary->role == MS_ROLE_IDLE_UNLESS_LOCK)
		summary->role = MS_ROLE_IDLE;
	if (summary->address || !depth)
		return NULL;
	/* It is all plumbing, as when a thread's own function is named like a wrapper. */
	uint32_t stack;
	MS_TRY(frames_at(symbolizer, addresses[0], &stack));
	const struct ms_frame *leaf = ms_stack_leaf(&symbolizer->symbols, stack);
	note_place(symbolizer, leaf, addresses[0], summary);
	summary->module = leaf->module ? ms_string(&symbolizer->symbols, leaf->module) : NULL;
	if (!(leaf->flags & MS_FRAME_UNNAMED))
		summary->function = ms_string(&symbolizer->symbols, leaf->function);
	return NULL;
}

struct ms_error *ms_symbolizer_libc_entry(struct ms_symbolizer *symbolizer,
					  const uint64_t *addresses, size_t depth,
					  const char **function)
{
	const struct ms_symbols *symbols = &symbolizer->symbols;
	const char *innermost = *function = NULL;
	for (size_t i = 0; i < depth; i++) {
		uint32_t stack;
		MS_TRY(frames_at(symbolizer, addresses[i], &stack));
		const struct ms_frame *frame = ms_stack_leaf(symbols, stack);
		if (!ms_is_glibc(ms_string(symbols, frame->module)))
			return NULL;
		if (!(frame->flags & MS_FRAME_UNNAMED))
			*function = ms_string(symbols, frame->function);
		innermost = innermost ?: *function;
	}
	*function = innermost; /* nobody called: a thread is starting or ending */
	return NULL;
}

struct ms_error *ms_symbolizer_variable(struct ms_symbolizer *symbolizer, uint64_t address,
					const char **name)
{
	struct ms_module *module;
	struct ms_symbol symbol = { 0 };
	*name = NULL;
	MS_TRY(ms_symbolizer_module(symbolizer, ms_address_module(address), &module));
	if (module)
		MS_TRY(ms_module_symbol(module, ms_address_offset(address), &symbol));
	if (!symbol.name)
		return NULL;
	uint32_t id;
	MS_TRY(add_name(symbolizer, symbol.name, &id));
	*name = ms_string(&symbolizer->symbols, id);
	return NULL;
}

struct ms_error *ms_symbolizer_is_aggregate(struct ms_symbolizer *symbolizer, uint64_t address,
					    bool *is_aggregate)
{
	struct ms_module *module;
	struct ms_symbol symbol = { 0 };
	MS_TRY(ms_symbolizer_module(symbolizer, ms_address_module(address), &module));
	if (module)
		MS_TRY(ms_module_symbol(module, ms_address_offset(address), &symbol));
	*is_aggregate = symbol.end - symbol.start > MAX_LOCK_SIZE;
	return NULL;
}

char *ms_type_name(const char *mangled)
{
	static const char noise[] = "(anonymous namespace)::";
	char *name = cplus_demangle_v3(mangled, DMGL_TYPES | DMGL_PARAMS | DMGL_ANSI);
	for (char *at = name; at && (at = strstr(at, noise));)
		memmove(at, at + strlen(noise), strlen(at) - strlen(noise) + 1);
	return name;
}
