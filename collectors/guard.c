#include "guard.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "core/elf.h"
#include "core/kernel.h"
#include "core/launchers.h"
#include "core/limits.h"
#include "core/memory.h"
#include "core/modules.h"
#include "core/sent.h"
#include "locks/plain_mutex.h"
#include "locks/registry.h"
#include "sync/sleepers.h"
#include "unwind/stacks.h"
#include "unwind/unwind.h"

enum {
	KEYS_WITHOUT_MALLOC = 32 /* setting a later key's value would call calloc */
};

static pthread_key_t exit_key;
static bool has_exit_key;
/* Kept for forked children, since a program may write over its arguments. */
static char command[MS_MAX_TEXT];

/* The program's destructors are part of the thread's life, so this waits for a late round of them.
 * The very last is a sanitizer's. The slot stays ours afterwards, for those that still take locks.
 */
static void note_thread_exit(void *round)
{
	if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS - 1 &&
	    pthread_setspecific(exit_key, ms_pointer((uintptr_t)round + 1)) == 0)
		return;
	if (!ms_enter())
		return;
	ms_thread_note_end();
	ms_self.slot->exit_ns = ms_now_ns();
	/* Its function has returned, and is all that tells a joiner who woke it. One may yet come.
	 */
	MS_EMIT(MS_EVENT_WAKE, .time_ns = ms_self.slot->exit_ns,
		.stack = ms_stack_of_function(ms_self.function),
		.instance = ms_self.slot->handle | MS_FUTEX_INSTANCE);
	ms_leave();
}

static bool attach_thread(int32_t tid, bool alone)
{
	ms_self.glibc_tid = ms_kernel_tid();
	bool attached = ms_thread_attach(tid, alone);
	if (ms_self.slot && has_exit_key)
		pthread_setspecific(exit_key, ms_pointer(1));
	return attached;
}

static void find_pid_namespace(void)
{
	struct stat file;
	if (ms_kernel_stat("/proc/self/ns/pid", &file))
		ms_process.pid_namespace = ms_namespace_of(file.st_ino);
	else /* 0 is the recorder's own if it has no /proc either */
		ms_process.pid_namespace = errno != ENOENT;
}

/* The kernel is asked only if glibc did not make the fork, or the namespace may be new. */
static bool identify_child(void)
{
	int32_t pid = ms_kernel_tid();
	bool is_stale = pid == ms_self.glibc_tid || !ms_self.glibc_tid;
	ms_kernel_forked();
	if (is_stale && (pid = (int32_t)MS_SYSCALL(getpid)) <= 0)
		return false;
	if (is_stale || pid == 1 || ms_process.joined_namespace)
		find_pid_namespace();
	ms_process.pid = pid;
	ms_process.joined_namespace = false;
	return true;
}

static void join_recording(void)
{
	bool forked = ms_process.number != 0;
	ms_process.unforked->joined = true;
	if (forked && !identify_child()) {
		ms_process.arena->refused_threads++;
		ms_process.absent = true;
		return;
	}
	ms_process.number = ++ms_process.arena->process_count;
	ms_process_find_clock_shift();
	if (forked)
		ms_unwind_forked();
	if (!forked)
		ms_launchers_find_parent();
	if (!attach_thread(forked ? ms_process.pid : ms_kernel_tid(),
			   forked || __libc_single_threaded))
		return;
	MS_EMIT_TEXT(MS_EVENT_PROCESS, command, .forked = forked,
		     .executable = ms_address_module(ms_module_address(getauxval(AT_ENTRY))),
		     .time_ns = ms_now_ns(), .hooked = ms_process.hooked,
		     .pid_namespace = ms_process.pid_namespace);
}

void ms_join_after_fork(void)
{
	/* A signal handler that interrupted the collector may fork: stop using the parent's cache.
	 */
	ms_self.fast_path_cache = NULL;
	if (ms_process.arena && ms_process.pid != ms_kernel_tid())
		ms_memory_wipe();
	if (ms_enter())
		ms_leave();
}

static bool start_tables(void)
{
	ms_mutex_check_layout();
	ms_thread_find_main_stack();
	if (!ms_memory_start())
		return false;
	ms_process.unforked = ms_memory_map_unforked(sizeof *ms_process.unforked);
	return ms_process.unforked && ms_modules_start() && ms_unwind_start() && ms_sent_start() &&
	       ms_registry_start() && ms_sleepers_start();
}

/* They would take the collector's lock-free tables for the program's races. */
static bool has_race_detector(void)
{
	for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
		if (strstr(module->l_name, "/vgpreload_helgrind-") ||
		    strstr(module->l_name, "/vgpreload_drd-"))
			return true;
	return false;
}

static enum ms_absence find_obstacle(const struct ms_arena *arena)
{
	if (has_race_detector())
		return MS_ABSENT_RACE_DETECTOR;
	if (!ms_process_can_read_clock(arena))
		return MS_ABSENT_CLOCK;
	return ms_limits_leave_room(ms_arena_size(arena)) ? MS_PRESENT : MS_ABSENT_MEMORY_LIMIT;
}

static void start(void)
{
	ms_process.started = true;
	struct ms_arena *arena = ms_process_attach_arena();
	if (!arena) {
		ms_limits_settle(false);
		return;
	}
	long pid = MS_SYSCALL(getpid);
	ms_process.pid = pid > 0 ? (int32_t)pid : ms_kernel_tid();
	enum ms_absence reason = find_obstacle(arena)
					 ?: start_tables() ? MS_PRESENT
							   : MS_ABSENT_NO_TABLES;
	if (reason) {
		ms_process_decline(arena, reason);
		return;
	}
	ms_memory_add_shared(arena, ms_arena_size(arena));
	ms_limits_settle(true);
	find_pid_namespace();
#ifndef MS_X86_64
	ms_process.may_share_memory = true; /* vfork is not interposed */
#endif
	ms_process.full_locks = arena->full_locks;
	ms_process.arena = arena;
	ms_process_read_command(command, sizeof command);
	has_exit_key = pthread_key_create(&exit_key, note_thread_exit) == 0 &&
		       exit_key < KEYS_WITHOUT_MALLOC;
	pthread_atfork(NULL, NULL, ms_join_after_fork);
	join_recording();
}

static bool is_recording(void)
{
	if (MS_UNLIKELY(!ms_process.started))
		start();
	if (!ms_process.arena)
		return false;
	/* Another library's fork handler may run before ours. */
	if (MS_UNLIKELY(ms_memory_needs_wiping) && ms_self.tid &&
	    ms_self.glibc_tid != ms_kernel_tid())
		ms_memory_wipe();
	bool recorder_lives = !ms_life_ended(&ms_process.arena->recorder_life);
	if (MS_UNLIKELY(!ms_process.unforked->joined)) {
		ms_thread_leave_parent();
		if (recorder_lives && !ms_process.absent)
			join_recording();
		else if (ms_process.absent)
			ms_process.unforked->joined = true;
	}
	return recorder_lives && !ms_process.absent;
}

/* A signal handler that interrupted the collector may have jumped out of it, never to return. */
__attribute__((noinline)) static bool resumes_abandoned(const struct ms_live_frame *from)
{
	struct ms_live_frame entered = ms_self.entered;
	if (!ms_self.slot || from->sp <= ms_self.stack_low || from->sp >= ms_self.stack_high)
		return false;
	bool is_above = entered.sp > ms_self.stack_low && from->sp >= entered.sp;
	if (!is_above && !ms_unwind_lacks_frame(&MS_CALLER(), &entered))
		return false;
	ms_thread_finish_move();
	ms_thread_count_drop();
	return true;
}

static inline void become_busy(struct ms_live_frame frame)
{
	ms_self.entered = frame;
	atomic_signal_fence(memory_order_seq_cst);
	ms_self.busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	ms_self.entered = frame; /* again, since a handler may have come and gone */
	ms_self.saved_errno = *ms_self.errno_at;
}

__attribute__((noinline)) static bool enter_slowly(struct ms_live_frame frame)
{
	if (ms_self.busy && !resumes_abandoned(&frame))
		return false;
	ms_self.errno_at = &errno;
	become_busy(frame);
	ms_real_ready();
	if (is_recording() && !ms_self.refused &&
	    (ms_self.slot || attach_thread(ms_kernel_tid(), false)))
		return true;
	ms_leave();
	return false;
}

/* The usual case makes no call: a thread that has entered before, with nothing changed since. */
bool ms_enter_from(struct ms_live_frame frame)
{
	if (MS_UNLIKELY(ms_self.busy || !ms_self.slot || ms_self.refused || ms_memory_needs_wiping))
		return enter_slowly(frame);
	become_busy(frame);
	if (MS_LIKELY(ms_process.arena && ms_process.unforked->joined && !ms_process.absent &&
		      !ms_life_ended(&ms_process.arena->recorder_life)))
		return true;
	ms_leave();
	return enter_slowly(frame);
}

static int stopped_clock(clockid_t clock, struct timespec *time)
{
	(void)clock;
	*time = (struct timespec){ 0 };
	return 0;
}

void ms_step_aside(enum ms_absence reason, int64_t time_ns)
{
	ms_libc.clock_gettime = stopped_clock;
	MS_GUARDED(MS_EMIT(MS_EVENT_ABSENT, .detail = reason, .time_ns = time_ns));
	ms_process.absent = true;
	ms_self.fast_path_cache = NULL;
	ms_self.held = NULL;
}
