#include "record/symbolize/frame_roles.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "record/symbolize/lock_words.h"

/* Globs on the demangled name, without its template arguments. The first match decides. */
static const struct {
	enum ms_frame_role role;
	const char *function;
} roles[] = {
	/* Rust: std, parking_lot and their kin. */
	{ MS_ROLE_IDLE, "std::*[cC]ondvar*" },
	{ MS_ROLE_IDLE, "std::*thread_parking*" },
	{ MS_ROLE_IDLE, "std::*thread::*park*" },
	{ MS_ROLE_IDLE, "std::sync::*mp[ms]c::*" },
	{ MS_ROLE_IDLE, "std::sync::*[bB]arrier*" },
	{ MS_ROLE_RWLOCK, "std::sync::RwLock::lock_contended" }, /* as stripped.c names it */
	{ MS_ROLE_LOCK, "std::*::lock_contended" },
	{ MS_ROLE_RWLOCK, "std::*::read_contended" },
	{ MS_ROLE_RWLOCK, "std::*::write_contended" },
	{ MS_ROLE_LOCK, "std::sys*::once::*::call" },
	{ MS_ROLE_LOCK, "std::sync::Once::call" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "std::sys::futex_wait" }, /* as stripped.c names it */
	{ MS_ROLE_IDLE, "parking_lot::condvar::*" },
	{ MS_ROLE_THREAD_LOCK, "parking_lot::raw_*::lock*_slow" },
	{ MS_ROLE_THREAD_LOCK, "parking_lot::raw_*::lock_common" },
	{ MS_ROLE_THREAD_LOCK, "parking_lot::raw_*::*upgrade_slow" },
	{ MS_ROLE_THREAD_LOCK, "parking_lot::raw_*::wait_for_readers" },
	{ MS_ROLE_THREAD_LOCK, "parking_lot::once::*_slow" },
	{ MS_ROLE_THREAD_LOCK, "parking_lot_core::word_lock::*::lock_slow" },
	{ MS_ROLE_WRAPPER, "parking_lot*::*" },
	{ MS_ROLE_WRAPPER, "lock_api::*" },
	/* Not all of `core`, which is also the namespace of many a C++ program. */
	{ MS_ROLE_WRAPPER, "core::mem::drop" },
	{ MS_ROLE_WRAPPER, "core::ops::function::*" },
	{ MS_ROLE_WRAPPER, "core::ptr::drop_*" },
	{ MS_ROLE_WRAPPER, "core::sync::atomic::*" },
	{ MS_ROLE_WRAPPER, "alloc::boxed::*" },
	{ MS_ROLE_WRAPPER, "alloc::sync::*" },

	/* Abseil, and nsync, which TensorFlow used before it. */
	{ MS_ROLE_IDLE, "absl::*CondVar::*" },
	{ MS_ROLE_IDLE, "absl::*Mutex::Await*" },
	{ MS_ROLE_IDLE, "absl::*Mutex::*LockWhen*" },
	{ MS_ROLE_IDLE, "absl::*Notification::*" },
	{ MS_ROLE_IDLE, "absl::*BlockingCounter::*" },
	{ MS_ROLE_IDLE, "absl::*Barrier::*" },
	/* LockWhen jumps to these and leaves no frame; a plain Lock reaches them from LockSlow. */
	{ MS_ROLE_WRAPPER, "absl::*Mutex::LockSlow?*" },
	{ MS_ROLE_WRAPPER, "absl::*Mutex::Block" },
	{ MS_ROLE_WRAPPER, "absl::*Mutex::DecrementSynchSem" },
	{ MS_ROLE_THREAD_LOCK, "absl::*Mutex::*" },
	{ MS_ROLE_LOCK, "absl::*SpinLock::*" },
	{ MS_ROLE_WRAPPER, "absl::*" },
	{ MS_ROLE_WRAPPER, "AbslInternal*" },
	{ MS_ROLE_IDLE, "*nsync_cv_*" },
	{ MS_ROLE_IDLE, "*nsync_*wait*" },
	{ MS_ROLE_THREAD_LOCK, "*nsync_mu_*lock*" },
	{ MS_ROLE_WRAPPER, "nsync::*" },
	{ MS_ROLE_WRAPPER, "nsync_*" },

	/* CPython's joins and queues. */
	{ MS_ROLE_IDLE, "PyEvent_Wait*" },
	{ MS_ROLE_IDLE, "_queue_SimpleQueue_get*" },
	{ MS_ROLE_WRAPPER, "_PySemaphore_*" },
	{ MS_ROLE_WRAPPER, "_PyParkingLot_*" },
	{ MS_ROLE_WRAPPER, "_PyMutex_*" },

	/* Thread pools. */
	{ MS_ROLE_IDLE, "Eigen::EventCount::*" },
	{ MS_ROLE_IDLE, "Eigen::*::WaitForWork" },
	{ MS_ROLE_IDLE, "Eigen::Barrier::Wait" },
	{ MS_ROLE_IDLE, "tsl::condition_variable::*" },
	{ MS_ROLE_IDLE, "tsl::Notification::*" },
	{ MS_ROLE_IDLE, "tsl::BlockingCounter::*" },
	{ MS_ROLE_IDLE, "blas_thread_server" },
	{ MS_ROLE_IDLE, "exec_blas*" },
	{ MS_ROLE_IDLE, "rayon_core::sleep::*" },
	{ MS_ROLE_IDLE, "rustc_thread_pool::sleep::*" },
	{ MS_ROLE_IDLE, "rayon_core::*::wait_until_cold" },

	/* TBB. Only its locks wait on an address; its scheduler has other ways. */
	{ MS_ROLE_THREAD_LOCK, "tbb::*wait_on_address" },
	{ MS_ROLE_THREAD_LOCK, "tbb::*mutex::*lock*" },
	{ MS_ROLE_THREAD_LOCK, "tbb::detail::r1::acquire*" },
	{ MS_ROLE_THREAD_LOCK, "tbb::detail::r1::upgrade*" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "tbb::detail::r1::*" },
	{ MS_ROLE_WRAPPER, "tbb::*" },

	/* OpenMP: libgomp, then libomp. */
	{ MS_ROLE_LOCK, "gomp_mutex_lock*" },
	{ MS_ROLE_LOCK, "GOMP_critical_*start" },
	{ MS_ROLE_LOCK, "GOMP_atomic_start" },
	{ MS_ROLE_LOCK, "*omp_set_*lock*" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "gomp_*" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "GOMP_*" },
	{ MS_ROLE_LOCK, "__kmp_acquire_*lock*" },
	{ MS_ROLE_LOCK, "__kmpc_critical*" },
	{ MS_ROLE_LOCK, "__kmpc_set_*lock" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "__kmp*" },
	{ MS_ROLE_IDLE, "__sanitizer::StopTheWorld" }, /* the check for leaks, at exit */

	/* glibc, whose own calls reach no interposer, and jemalloc. */
	{ MS_ROLE_LOCK, "__lll_*lock_wait*" },
	{ MS_ROLE_LOCK, "*pthread_mutex_*lock*" },
	{ MS_ROLE_LOCK, "*pthread_rwlock_*[dr]lock*" },
	{ MS_ROLE_LOCK, "*pthread_once*" },
	{ MS_ROLE_IDLE, "*pthread_cond_*wait*" },
	{ MS_ROLE_IDLE, "*pthread_*join*" },
	{ MS_ROLE_IDLE, "*pthread_barrier_wait" },
	{ MS_ROLE_IDLE, "sem_*wait" },
	{ MS_ROLE_IDLE, "__new_sem_wait*" },
	{ MS_ROLE_IDLE, "cnd_*wait" },
	{ MS_ROLE_IDLE, "thrd_join" },
	{ MS_ROLE_IDLE, "aio_suspend*" },
	{ MS_ROLE_IDLE, "gai_suspend" },
	{ MS_ROLE_WRAPPER, "*__futex_*wait*" },
	{ MS_ROLE_WRAPPER, "do_futex_wait" },
	{ MS_ROLE_WRAPPER, "syscall" },
	{ MS_ROLE_IDLE, "*background_thread_sleep" },
	{ MS_ROLE_LOCK, "*malloc_mutex_lock*" },

	/* The C++ library. */
	{ MS_ROLE_IDLE, "std::__atomic_futex_unsigned*" },
	{ MS_ROLE_IDLE, "std::*__atomic_wait*" },
	{ MS_ROLE_IDLE, "std::*__platform_wait*" },
	{ MS_ROLE_IDLE, "std::*__waiter*" },
	{ MS_ROLE_IDLE, "std::*__libcpp_atomic_wait*" },
	{ MS_ROLE_LOCK_OR_IDLE, "std::*semaphore*" },
	{ MS_ROLE_IDLE, "std::*latch::*" },
	{ MS_ROLE_LOCK, "__cxa_guard_*" },
	{ MS_ROLE_WRAPPER, "std::*" },
	{ MS_ROLE_WRAPPER, "__gnu_cxx::*" },
	{ MS_ROLE_WRAPPER, "__gthread_*" },
	{ MS_ROLE_WRAPPER, "__once_proxy" },
	{ MS_ROLE_WRAPPER, "operator new*" },
	{ MS_ROLE_WRAPPER, "operator delete*" },

	/* GLib. */
	{ MS_ROLE_IDLE, "g_cond_*" },
	{ MS_ROLE_LOCK, "g_mutex_*" },
	{ MS_ROLE_LOCK, "g_*bit_lock" },
	{ MS_ROLE_WRAPPER, "g_r*_lock*" },

	/* Databases, whose waits model/treatment.c tells apart. */
	{ MS_ROLE_WRAPPER, "WaitEventSetWait" },
	{ MS_ROLE_WRAPPER, "WaitLatch" },
	{ MS_ROLE_WRAPPER, "innodb::futex_wait" },

	/* Lock classes and functions as libraries commonly name them. */
	{ MS_ROLE_WRAPPER, "*[mM]utex::*" },
	{ MS_ROLE_WRAPPER, "*::[lL]ock" },
	{ MS_ROLE_WRAPPER, "*::[uU]nlock" },
	{ MS_ROLE_WRAPPER, "*::*lock_shared" },
	{ MS_ROLE_WRAPPER, "*MutexImpl::*" },
	{ MS_ROLE_WRAPPER, "*MutexLock::*" },
	{ MS_ROLE_WRAPPER, "*MutexLocker::*" },
	{ MS_ROLE_WRAPPER, "*mutex_lock::*" },
	{ MS_ROLE_WRAPPER, "*[lL]ock[gG]uard::*" },
	{ MS_ROLE_WRAPPER, "*Scoped*Lock::*" },
	{ MS_ROLE_WRAPPER, "*SmartScoped*" },
	{ MS_ROLE_WRAPPER, "*::ReadLock::*" },
	{ MS_ROLE_WRAPPER, "*::WriteLock::*" },
	{ MS_ROLE_WRAPPER, "*CondVar::*" },
	{ MS_ROLE_WRAPPER, "boost::*lock*" },
	{ MS_ROLE_WRAPPER, "PyThread_*_lock*" },
	{ MS_ROLE_WRAPPER, "CRYPTO_THREAD_*lock*" },
	{ MS_ROLE_WRAPPER, "GC_*lock" },
	{ MS_ROLE_WRAPPER, "*_gil" },
	{ MS_ROLE_WRAPPER, "mutscope_lock_*" },
	{ MS_ROLE_WRAPPER, "mutscope_stall_*" },
	{ MS_ROLE_WRAPPER, "mutscope_block_*" },
	{ MS_ROLE_WRAPPER, "mutscope_wake" },
	{ MS_ROLE_WRAPPER, "ms_jvm_*" },
};

/* Distributions strip these, and all their code is plumbing. */
static const struct {
	enum ms_frame_role role;
	const char *module;
} libraries[] = {
	{ MS_ROLE_WRAPPER, "libc.so.6" },
	{ MS_ROLE_WRAPPER, "libabsl_*" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "libgomp[.-]*" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "libomp[.-]*" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "libiomp5[.-]*" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "libtbb[.-]*" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "lib*openblas*" },
	{ MS_ROLE_IDLE_UNLESS_LOCK, "_queue.cpython-*" },
};

/* What runs under every program. A lock of its own is named after it, but its caller is blamed. */
static const char *const runtime_modules[] = {
	"libpthread.so*", "libstdc++.so*", "libc++.so*",      "libc++abi.so*", "libgcc_s.so*",
	"libgc.so*",	  "libgccpp.so*",  "libjemalloc.so*", "libtcmalloc*"
};
static const char *const runtime_functions[] = { "GC_*",
						 "_start",
						 "execute_native_thread_routine",
						 "_rjem_*",
						 "je_*",
						 "_Z*invoke_plugin_callbacks*",
						 "_Z11ggc_collect*" };

/* A thread's own function is inlined in these, and only debug information tells the two apart. */
static const char *const thread_bodies[] = { "std::thread::_State_impl::_M_run",
					     "std::*__thread_proxy*",
					     "std::*::__rust_begin_short_backtrace*" };

/* Inlined library code often has no qualified name, but its file gives it away. */
static const char *const library_files[] = { "*/include/c++/*", "*/include/*/c++/*",
					     "/rustc/*/library/*", "*/include/oneapi/tbb/*" };

/* Keeps the type in Rust's "<Type>::method" and "<Type as Trait>::method". */
static void drop_template_arguments(const char *name, char *to, size_t size)
{
	size_t used = 0;
	int depth = 0;
	for (name += *name == '<'; *name && used < size - 1; name++) {
		if (*name == '<')
			depth++;
		else if (*name == '>')
			depth -= depth > 0;
		else if (!depth)
			to[used++] = *name;
	}
	to[used] = '\0';
}

static bool matches_any(const char *const *globs, size_t count, const char *text)
{
	for (size_t i = 0; text && i < count; i++)
		if (fnmatch(globs[i], text, 0) == 0)
			return true;
	return false;
}

#define MATCHES_ANY(globs, text) matches_any(globs, MS_COUNT_OF(globs), text)

enum ms_frame_role ms_frame_role(const char *function, const char *file)
{
	char plain[256];
	drop_template_arguments(function, plain, sizeof plain);
	if (!file && MATCHES_ANY(thread_bodies, plain))
		return MS_ROLE_NONE;
	/* Without debug information, an inlined semaphore shows only in its wait's arguments. */
	if (fnmatch("std::__atomic_wait*<std::*semaphore*", function, 0) == 0)
		return MS_ROLE_LOCK_OR_IDLE;
	for (size_t i = 0; i < MS_COUNT_OF(roles); i++)
		if (fnmatch(roles[i].function, plain, 0) == 0)
			return roles[i].role;
	return MATCHES_ANY(library_files, file) || ms_names_lock_operation(plain) ? MS_ROLE_WRAPPER
										  : MS_ROLE_NONE;
}

bool ms_is_glibc(const char *module)
{
	return strcmp(module, "libc.so.6") == 0 ||
	       strncmp(module, "ld-linux", strlen("ld-linux")) == 0;
}

bool ms_is_runtime_code(const char *function, const char *module)
{
	return (module && ms_is_glibc(module)) || MATCHES_ANY(runtime_modules, module) ||
	       MATCHES_ANY(runtime_functions, function);
}

enum ms_frame_role ms_unnamed_frame_role(const char *module)
{
	for (size_t i = 0; i < MS_COUNT_OF(libraries); i++)
		if (fnmatch(libraries[i].module, module, 0) == 0)
			return libraries[i].role;
	return MS_ROLE_NONE;
}

bool ms_counterpart_name(const char *function, char *to, size_t size)
{
	static const char *const swaps[][2] = {
		{ "unlock", "lock" },
		{ "Unlock", "Lock" },
		{ "lock", "unlock" },
		{ "Lock", "Unlock" },
	};
	for (size_t i = 0; i < MS_COUNT_OF(swaps); i++) {
		const char *word = NULL;
		for (const char *at = function; (at = strstr(at, swaps[i][0])); at++)
			word = at;
		if (word)
			return (size_t)snprintf(to, size, "%.*s%s%s", (int)(word - function),
						function, swaps[i][1],
						word + strlen(swaps[i][0])) < size;
	}
	return false;
}
