#include "parts.h"

#include "core/modules.h"
#include "core/stacks.h"
#include "core/thread.h"
#include "core/unwind.h"
#include "gc/boehm.h"
#include "gc/cpython.h"
#include "locks/mutex.h"
#include "locks/registry.h"
#include "passes/mlir.h"

bool ms_parts_start(void)
{
	ms_mutex_check_layout();
	return ms_threads_start() && ms_modules_start() && ms_unwind_start() && ms_stacks_start() &&
	       ms_registry_start();
}

void ms_parts_forked(void)
{
	ms_unwind_forked();
}

void ms_parts_unloaded(void)
{
	ms_unwind_forget_code();
	ms_registry_forget_unloaded();
	ms_boehm_unloaded();
	ms_python_unloaded();
}

void ms_parts_loaded(void)
{
	ms_boehm_loaded();
}

void ms_parts_unloading(const struct link_map *module)
{
	ms_mlir_unloading(module);
}

void ms_parts_exiting(void)
{
	ms_boehm_exiting();
	ms_mlir_exiting();
}
