/* runtimes.h: what a runtime's hook is told, and what it reports. Each is a row in events.h. */
#pragma once

#include "core/arch.h"
#include "core/elf.h"
#include "guard.h"

#define MUTSCOPE_COLLECTOR
#include "mutscope.h"

#define MS_QUOTED(text) #text
#define MS_TEXT_OF(macro) MS_QUOTED(macro)

/* Any may be NULL. They run outside ms_enter, and may call into the program's libraries. */
struct ms_runtime_hooks {
	/* A module is offered at start-up, and whenever it calls a probe (see runtimes.c). So it
	 * may be offered again after it was attached. */
	bool (*matches)(const struct link_map *module);
	void (*attach)(const struct link_map *module);
	bool waits_for_probe; /* not at start-up: the program may link it and never run it */
	/* Every module, once, before its constructors if it is loaded late. No other is being
	 * loaded or unloaded meanwhile. */
	void (*loaded)(const struct link_map *module);
	void (*forked)(void); /* in the child, unless that was made by a bare system call */
	void (*unloading)(const struct link_map *module); /* which may stay loaded after all */
	void (*unloaded)(void);				  /* one module or more has gone */
	void (*exiting)(void);
	void (*ending)(void); /* after that, or at _exit, which a signal handler may call */
};

#define MS_DECLARE_HOOKS(id, hooks) extern const struct ms_runtime_hooks hooks;
MS_HOOKED_RUNTIMES(MS_DECLARE_HOOKS)

/* These tell every runtime. */
void ms_runtimes_started(void);
/* libgc calls sem_init, which calls this, before its first collection. */
void ms_runtimes_probe(const void *caller, const void *object);
void ms_runtimes_forked(void);
void ms_runtimes_unloading(const struct link_map *module);
void ms_runtimes_unloaded(void);
void ms_runtimes_exiting(void);
void ms_runtimes_ending(void);

/* jaxlib or a PJRT plugin, which export nothing of the XLA and the MLIR inside them. */
bool ms_is_xla_backend(const struct link_map *module);

/* What follows is in report.c. Each function enters and leaves by itself. */

/* Says whether a runtime's collections or passes are being seen and, if not, why. */
void ms_report_hook(enum ms_runtime_id runtime, const char *failure);
/* Says that a runtime is there, and what to do should nothing be heard from it. */
void ms_report_advice(enum ms_runtime_id runtime, const char *advice);

void ms_report_hidden_wait(int64_t start_ns, const struct ms_caller *caller);

/* Stalls of the calling thread or its process nest, and so do passes. The caller's stack is the
 * trigger of a MUTSCOPE_STW. */
void ms_stall_begin(enum ms_runtime_id runtime, enum mutscope_cause cause, bool of_interpreter,
		    const char *label);
/* The same, faster if the caller is an interpreter, whose stacks are cached. */
void ms_stall_begin_at(const struct ms_caller *caller, enum ms_runtime_id runtime,
		       enum mutscope_cause cause, bool of_interpreter, const char *label);
void ms_stall_end(void);
/* Ends a span of unseen marking steps, if `*start_ns` is not 0, and clears that. */
void ms_marking_end(int64_t *start_ns);
void ms_pass_begin(enum ms_runtime_id runtime, enum ms_pass_naming naming, const char *text);
void ms_pass_end(void);

/* In this process, or one that it was forked from. A pass of the API may be one of MLIR's. */
extern _Atomic bool ms_mlir_pass_began, ms_program_reports_mlir;
