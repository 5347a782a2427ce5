/* names.h: a chunk's constants as the model's strings, stacks and threads.
 * .once:    each constant is converted once a chunk, however many events refer to it.
 * .missing: a constant that is null, or that a cut has lost, is string 0 or no stack.
 * .stable:  names hold no addresses, and the JVM's hidden frames are left out as Java leaves them
 *           out, so that two runs can be compared.
 */
#ifndef MS_IMPORT_JFR_NAMES_H
#define MS_IMPORT_JFR_NAMES_H

#include "import/jfr/chunk.h"
#include "model/trace.h"

struct ms_jfr_names {
	struct ms_trace *trace;
	const struct ms_jfr_chunk *chunk;
	uint32_t process;
	struct ms_map converted;       /* of the chunk: conversion and position -> id */
	struct ms_map threads;	       /* of the process: key -> index */
	struct ms_map virtual_threads; /* a set of indexes */
};

void ms_jfr_names_begin_chunk(struct ms_jfr_names *names, const struct ms_jfr_chunk *chunk);
void ms_jfr_names_free(struct ms_jfr_names *names);

struct ms_error *ms_jfr_text(struct ms_jfr_names *names, const struct ms_jfr_value *value,
			     uint32_t *string);
/* As Java spells it: java.lang.Object, int[]. */
struct ms_error *ms_jfr_class(struct ms_jfr_names *names, const struct ms_jfr_value *value,
			      uint32_t *string);
struct ms_error *ms_jfr_stack(struct ms_jfr_names *names, const struct ms_jfr_value *value,
			      uint32_t *stack);
/* Adds the thread, not yet as a unit, when it is first met. */
struct ms_error *ms_jfr_thread(struct ms_jfr_names *names, const struct ms_jfr_value *value,
			       uint32_t *thread);

#endif
