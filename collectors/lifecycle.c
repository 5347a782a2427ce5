/* lifecycle.c: the start of a process, its forks, the unloading of its modules, and its exit. */
#include "core/bare_calls.h"
#include "core/kernel.h"
#include "core/modules.h"
#include "locks/acquire.h"
#include "locks/libc/waits.h"
#include "runtimes/runtimes.h"
#include "shared/file_locks.h"
#include "unwind/unwind.h"

__attribute__((constructor)) static void at_start(void)
{
	if (!ms_enter())
		return;
	pthread_atfork(NULL, NULL, ms_runtimes_forked);
	ms_libc_locks_start();
	ms_leave();
	ms_runtimes_started();
	/* Last, since the program's own code has yet to run. */
	if (ms_bare_calls_may_install_filter(false))
		ms_kernel_suspect_filter();
}

/* Runs no fork handlers. */
MS_EXPORT pid_t _Fork(void)
{
	pid_t pid = MS_REAL(_Fork)();
	if (pid == 0) {
		ms_join_after_fork();
		ms_runtimes_forked();
	}
	return pid;
}

MS_EXPORT int dlclose(void *handle)
{
	/* A handle is a link_map, and its dynamic section lies inside the module. */
	const void *inside = ((const struct link_map *)handle)->l_ld;
	ms_runtimes_unloading(handle);
	int result = MS_REAL(dlclose)(handle);
	if (result == 0 && ms_elf_module_at(inside) != handle && ms_enter()) {
		ms_modules_forget();
		ms_unwind_forget_code();
		ms_registry_forget_unloaded();
		ms_leave();
		ms_runtimes_unloaded();
	}
	return result;
}

static void note_exit(void)
{
	/* A child of vfork shares this memory, but its exit is not ours. */
	if (ms_process_pid_now() != ms_process.pid)
		return;
	ms_runtimes_ending();
	if (!ms_enter())
		return;
	ms_files_exiting();
	ms_release_await_others();
	ms_thread_note_end();
	MS_EMIT(MS_EVENT_EXIT, .time_ns = ms_now_ns());
	ms_leave();
}

__attribute__((destructor)) static void at_exit(void)
{
	ms_runtimes_exiting();
	note_exit();
}

MS_EXPORT void _exit(int status)
{
	note_exit();
	MS_REAL(_exit)(status);
	__builtin_unreachable();
}
