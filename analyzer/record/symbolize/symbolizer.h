/* symbolizer.h: turns module addresses into named frames, each once.
 * .stable: names are demangled, and lose their parameters and the suffixes that optimizers add.
 */
#pragma once

#include "model/symbols.h"
#include "record/symbolize/frame_roles.h"
#include "record/symbolize/module.h"

/* Start from { arena }. */
struct ms_symbolizer {
	const struct ms_arena *arena;
	MS_VEC(struct ms_module *) modules; /* by number */
	struct ms_symbols symbols;
	MS_VEC(enum ms_frame_role) roles; /* by frame */
	struct ms_map stacks;	    /* by address: its inlined frames, as a stack in `symbols` */
	struct ms_map tail_callers; /* by a hash of two addresses: the one between them, or 0 */
	struct ms_source_frames scratch;
	size_t defined; /* frames that are not machine code */
};

/* What a stack was doing, and who asked. */
struct ms_stack_summary {
	enum ms_frame_role role;
	const char *function; /* the first named one past the plumbing, or NULL */
	const char *module;   /* of the first frame past the plumbing, or NULL */
	uint64_t address;     /* of that frame, ... */
	const char *file;     /* ... and its file, or NULL */
	uint32_t line;
	uint64_t caller; /* an address in the same module, if that frame may be a wrapper; else 0 */
	bool skipped_unnamed; /* so `function` is only a caller of the code that asked */
	bool on_semaphore;
};

void ms_symbolizer_free(struct ms_symbolizer *symbolizer);

/* Opens a module if need be. Do that soon, while its file exists. Yields NULL for a bad number. */
struct ms_error *ms_symbolizer_module(struct ms_symbolizer *symbolizer, uint32_t number,
				      struct ms_module **module);

/* Numbers a file that was found from outside: as the arena does, if that has the same one. */
struct ms_error *ms_symbolizer_add_module(struct ms_symbolizer *symbolizer,
					  const struct ms_module_file *file, uint32_t *number);

/* Says what the id of a frame that is not machine code stands for. */
struct ms_error *ms_symbolizer_define(struct ms_symbolizer *symbolizer, uint64_t id,
				      const struct ms_source_frame *source, bool is_plumbing);

/* Whether two such ids stand for one frame, as the collector's and the sampler's may. */
bool ms_symbolizer_is_same_frame(const struct ms_symbolizer *symbolizer, uint64_t a, uint64_t b);

/* `addresses` are leaf first; `flags` is of ms_stack_flag. */
struct ms_error *ms_symbolizer_stack(struct ms_symbolizer *symbolizer, const uint64_t *addresses,
				     size_t depth, uint8_t flags, struct ms_symbols *to,
				     uint32_t *stack);
struct ms_error *ms_symbolizer_summarize(struct ms_symbolizer *symbolizer,
					 const uint64_t *addresses, size_t depth,
					 struct ms_stack_summary *summary);

/* For a stack that ends in glibc: the function of it that was called, or NULL if none has a name.
 */
struct ms_error *ms_symbolizer_libc_entry(struct ms_symbolizer *symbolizer,
					  const uint64_t *addresses, size_t depth,
					  const char **function);

/* The variable at an address, or NULL. Like the summary's text, it lasts as long as the symbolizer.
 */
struct ms_error *ms_symbolizer_variable(struct ms_symbolizer *symbolizer, uint64_t address,
					const char **name);

/* Whether that variable is too large to be just one lock. */
struct ms_error *ms_symbolizer_is_aggregate(struct ms_symbolizer *symbolizer, uint64_t address,
					    bool *is_aggregate);

/* A C++ type as its source would name it, for the caller to free; NULL if it is not one. */
char *ms_type_name(const char *mangled);
