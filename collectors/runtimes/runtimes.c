/* runtimes.c: tells the runtimes' hooks of modules, forks and exit.
 * .probes: nothing runs after dlopen, which takes its search path and namespace from its caller. A
 *          module that is loaded late is noticed when it sets up static data of its own through a
 *          probe, a function of libc, as a runtime does when it starts.
 * .loaded: the start-up code that linkers put in each module calls gprof's __gmon_start__ if anyone
 *          defines it, under the loader's lock and once the module is relocated.
 */
#include "runtimes/runtimes.h"

#include "core/bare_calls.h"
#include "core/kernel.h"
#include "runtimes/virtual/virtual.h"

#define ROW(id, hooks) &(hooks),
static const struct ms_runtime_hooks *const runtimes[] = { MS_HOOKED_RUNTIMES(ROW) NULL };

#define TELL_ALL(hook, ...)                                                                        \
	for (size_t i = 0; runtimes[i]; i++)                                                       \
		if (runtimes[i]->hook)                                                             \
	runtimes[i]->hook(__VA_ARGS__)

static void offer(const struct link_map *module, bool probed)
{
	for (size_t i = 0; runtimes[i]; i++) {
		const struct ms_runtime_hooks *hooks = runtimes[i];
		if (hooks->matches && (probed || !hooks->waits_for_probe) && hooks->matches(module))
			hooks->attach(module);
	}
}

static void tell_loaded(const struct link_map *module)
{
	TELL_ALL(loaded, module);
	ms_virtual_serve_requests();
}

static bool started;

void ms_runtimes_started(void)
{
	started = true;
	for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
		offer(module, false);
		tell_loaded(module);
	}
}

MS_EXPORT void ms_module_starts(void) __asm__("__gmon_start__");

void ms_module_starts(void)
{
	const struct link_map *module =
		started ? ms_elf_module_at(__builtin_return_address(0)) : NULL;
	int saved_errno = errno;
	if (module && module != _r_debug.r_map) {
		tell_loaded(module);
		if (ms_process.arena && ms_bare_calls_in_library(module))
			ms_kernel_suspect_filter();
	}
	errno = saved_errno;
}

void ms_runtimes_probe(const void *caller, const void *object)
{
	const struct link_map *module = ms_elf_module_at(object);
	if (module && module == ms_elf_module_at(caller))
		offer(module, true);
}

/* CPython calls this before it creates its GIL. */
MS_EXPORT int pthread_condattr_setclock(pthread_condattr_t *attributes, clockid_t clock)
{
	ms_runtimes_probe(__builtin_return_address(0), attributes);
	return MS_REAL(pthread_condattr_setclock)(attributes, clock);
}

void ms_runtimes_forked(void)
{
	TELL_ALL(forked);
}

void ms_runtimes_unloading(const struct link_map *module)
{
	TELL_ALL(unloading, module);
}

void ms_runtimes_unloaded(void)
{
	TELL_ALL(unloaded);
}

void ms_runtimes_exiting(void)
{
	TELL_ALL(exiting);
}

void ms_runtimes_ending(void)
{
	TELL_ALL(ending);
}
