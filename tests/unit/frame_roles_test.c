#include "record/symbolize/frame_roles.h"
#include "unit/support.h"

static struct role_case {
	const char *function, *file;
	enum ms_frame_role role;
} cases[] = {
	{ "std::sys::sync::mutex::futex::Mutex::lock_contended", NULL, MS_ROLE_LOCK },
	{ "<std::sys::sync::rwlock::futex::RwLock>::read_contended", NULL, MS_ROLE_RWLOCK },
	{ "std::sys::unix::locks::futex_condvar::Condvar::wait", NULL, MS_ROLE_IDLE },
	{ "std::sync::mpmc::list::Channel<T>::recv::{{closure}}", NULL, MS_ROLE_IDLE },
	{ "<std::sync::poison::mutex::MutexGuard<T> as core::ops::drop::Drop>::drop", NULL,
	  MS_ROLE_WRAPPER },
	{ "absl::lts_20250127::Mutex::LockSlow", NULL, MS_ROLE_THREAD_LOCK },
	{ "absl::lts_20250127::Mutex::LockSlowLoop", NULL, MS_ROLE_WRAPPER },
	{ "absl::lts_20250127::Mutex::AwaitCommon", NULL, MS_ROLE_IDLE },
	{ "absl::CondVar::WaitCommon", NULL, MS_ROLE_IDLE },
	{ "std::lock_guard<std::mutex>::lock_guard", NULL, MS_ROLE_WRAPPER },
	{ "rocksdb::port::Mutex::Lock", NULL, MS_ROLE_WRAPPER },
	{ "__invoke_impl<void, main()::<lambda()> >", "/usr/include/c++/12/bits/invoke.h",
	  MS_ROLE_WRAPPER },
	{ "Table<std::mutex::native_handle_type>::insert", "table.h", MS_ROLE_NONE },
	{ "core::ptr::drop_in_place<std::sync::MutexGuard<u64>>", NULL, MS_ROLE_WRAPPER },
	{ "core::Scheduler::submit", "scheduler.cc", MS_ROLE_NONE },
	{ "parking_lot::raw_rwlock::RawRwLock::upgrade_slow", NULL, MS_ROLE_THREAD_LOCK },
	{ "parking_lot::raw_rwlock::RawRwLock::wait_for_readers", NULL, MS_ROLE_THREAD_LOCK },
	{ "tbb::detail::r1::wait_on_address", NULL, MS_ROLE_THREAD_LOCK },
	{ "tbb::detail::r1::rml::private_worker::run", NULL, MS_ROLE_IDLE_UNLESS_LOCK },
	{ "gomp_mutex_lock_slow", NULL, MS_ROLE_LOCK },
	{ "gomp_team_barrier_wait_end", NULL, MS_ROLE_IDLE_UNLESS_LOCK },
	{ "__kmp_acquire_futex_lock", NULL, MS_ROLE_LOCK },
	{ "__kmp_fork_barrier", NULL, MS_ROLE_IDLE_UNLESS_LOCK },
	{ "__lll_lock_wait_private", NULL, MS_ROLE_LOCK },
	{ "__pthread_once_slow", NULL, MS_ROLE_LOCK },
	{ "pthread_rwlock_clockwrlock", NULL, MS_ROLE_LOCK },
	{ "pthread_cond_clockwait", NULL, MS_ROLE_IDLE },
	{ "__pthread_clockjoin_ex", NULL, MS_ROLE_IDLE },
	{ "__new_sem_wait_slow64", NULL, MS_ROLE_IDLE },
	{ "je_malloc_mutex_lock_slow", NULL, MS_ROLE_LOCK },
	{ "nsync::nsync_mu_lock_slow_", NULL, MS_ROLE_THREAD_LOCK },
	{ "nsync::nsync_mu_wait_with_deadline", NULL, MS_ROLE_IDLE },
	{ "Eigen::ThreadPoolTempl<tsl::thread::EigenEnvironment>::WaitForWork", NULL,
	  MS_ROLE_IDLE },
	{ "std::counting_semaphore<1l>::acquire", NULL, MS_ROLE_LOCK_OR_IDLE },
	{ "std::__atomic_wait_address_bare<std::__atomic_semaphore::_M_acquire()::{lambda()#1}>",
	  NULL, MS_ROLE_LOCK_OR_IDLE },
	{ "flush_block", NULL, MS_ROLE_NONE },
	{ "drop_gil", NULL, MS_ROLE_WRAPPER },
	{ "PyCOND_TIMEDWAIT", NULL, MS_ROLE_WRAPPER },
	{ "uv_cond_wait", NULL, MS_ROLE_WRAPPER },
	{ "rw_pr_unlock", NULL, MS_ROLE_WRAPPER },
	{ "psi_rwlock_wrlock", NULL, MS_ROLE_WRAPPER },
	{ "toku_mutex_init", NULL, MS_ROLE_WRAPPER },
	{ "pthreadmutex_lock", NULL, MS_ROLE_WRAPPER },
	{ "futex_wait", NULL, MS_ROLE_WRAPPER },
	{ "SpinLatch::Acquire", NULL, MS_ROLE_WRAPPER },
	{ "ssux_lock_impl<true>::wr_unlock", NULL, MS_ROLE_WRAPPER },
	{ "init_mutex", NULL, MS_ROLE_NONE },
	{ "lock_release", NULL, MS_ROLE_NONE },
	{ "wait_for_mutex", NULL, MS_ROLE_NONE },
	{ "mutex_stats_print", NULL, MS_ROLE_NONE },
	{ "RWLockTable::insert", NULL, MS_ROLE_NONE },
	{ "Deadlock::wait_graph", NULL, MS_ROLE_NONE },
	{ "std::thread::_State_impl<main::{lambda()#1}>::_M_run", NULL, MS_ROLE_NONE },
};

static void check_case(void **state)
{
	const struct role_case *c = *state;
	assert_int_equal(ms_frame_role(c->function, c->file), c->role);
}

int main(void)
{
	return run_cases(check_case, cases, function);
}
