/* real.h: the functions that the interposers stand in front of.
 * .ready: an interposer may run before any constructor, so it calls ms_real_ready, or reaches its
 *         function through MS_REAL, first.
 */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define MS_EXPORT __attribute__((visibility("default")))
#define MS_HIDDEN __attribute__((visibility("hidden")))
#define MS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* clang-format off */
#define MS_REAL_FUNCTIONS(X) \
	X(pthread_mutex_init) X(pthread_mutex_destroy) X(pthread_mutex_lock) \
	X(pthread_mutex_trylock) X(pthread_mutex_timedlock) X(pthread_mutex_clocklock) \
	X(pthread_mutex_unlock) \
	X(pthread_rwlock_init) X(pthread_rwlock_destroy) X(pthread_rwlock_unlock) \
	X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_timedrdlock) \
	X(pthread_rwlock_clockrdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) \
	X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock) \
	X(pthread_spin_init) X(pthread_spin_destroy) X(pthread_spin_lock) X(pthread_spin_trylock) \
	X(pthread_spin_unlock) \
	X(mtx_init) X(mtx_destroy) X(mtx_lock) X(mtx_trylock) X(mtx_timedlock) X(mtx_unlock) \
	X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) \
	X(pthread_cond_signal) X(pthread_cond_broadcast) X(cnd_signal) X(cnd_broadcast) \
	X(pthread_once) X(call_once) \
	X(cnd_wait) X(cnd_timedwait) X(pthread_barrier_wait) \
	X(sem_init) X(sem_wait) X(sem_timedwait) X(sem_clockwait) X(sem_trywait) X(sem_post) \
	X(sem_destroy) X(sem_open) X(sem_close) X(semop) X(semtimedop) X(sched_yield) \
	X(mmap) X(mmap64) X(munmap) X(mremap) X(shmat) X(shmdt) \
	X(dlopen) X(dlmopen) X(dlsym) \
	X(flock) X(fcntl) X(fcntl64) X(lockf) X(lockf64) X(close) X(fclose) \
	X(pthread_create) X(thrd_create) X(pthread_setname_np) \
	X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np) X(thrd_join) \
	X(usleep) X(nanosleep) X(clock_nanosleep) \
	X(execv) X(execvp) X(execve) X(execvpe) X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp) \
	X(prctl) X(prlimit) X(mlockall) X(vfork) X(clone) X(setns) X(dl_iterate_phdr) \
	X(system) X(popen) X(_Fork) X(_exit) X(dlclose) X(syscall) X(pthread_condattr_setclock)

/* For the collector's own use, past every other interposer. */
#define MS_LIBC_FUNCTIONS(X) \
	X(clock_gettime) X(syscall) X(pthread_mutex_init) X(pthread_mutex_lock) \
	X(pthread_mutex_unlock) X(pthread_mutexattr_init) X(pthread_mutexattr_setpshared) \
	X(pthread_mutexattr_setrobust) X(pthread_getcpuclockid)
/* clang-format on */

#define MS_FUNCTION_POINTER(name) __typeof__(name) *name;

struct ms_real_functions {
	bool ready;
	MS_REAL_FUNCTIONS(MS_FUNCTION_POINTER)
	/* NULL before glibc 2.39. */
	__typeof__(posix_spawn) *pidfd_spawn, *pidfd_spawnp;
	/* The first ABI of condition variables, where there are two. */
	__typeof__(pthread_cond_wait) *old_cond_wait;
	__typeof__(pthread_cond_timedwait) *old_cond_timedwait;
	__typeof__(pthread_cond_signal) *old_cond_signal, *old_cond_broadcast;
};

struct ms_libc_functions {
	MS_LIBC_FUNCTIONS(MS_FUNCTION_POINTER)
};

extern MS_HIDDEN struct ms_real_functions ms_real;
extern MS_HIDDEN struct ms_libc_functions ms_libc;

void ms_real_resolve(void);

static inline void ms_real_ready(void)
{
	if (MS_UNLIKELY(!ms_real.ready))
		ms_real_resolve();
}

#define MS_REAL(name) (ms_real_ready(), ms_real.name)

/* How far this process's time namespace is ahead of the recorder's. */
extern MS_HIDDEN int64_t ms_clock_shift_ns;

/* On the recorder's clock. It asks libc itself, which no preload such as faketime stands behind. */
static inline int64_t ms_now_ns(void)
{
	struct timespec now;
	ms_libc.clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec - ms_clock_shift_ns;
}
