/* A robust, process-shared mutex whose owner process dies, both before and during our
 * wait. EOWNERDEAD means "acquired", so a trylock-first wrapper must not lock again; and
 * an unrecoverable mutex must keep answering ENOTRECOVERABLE. */
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "targets/target.h"

static struct {
	pthread_mutex_t mu;
	sem_t held;
} * shared;

static void owner_dies(bool during_wait)
{
	pid_t pid = fork();
	CHECK(pid >= 0);
	if (pid == 0) {
		alarm(30);
		CHECK(pthread_mutex_lock(&shared->mu) == 0);
		sem_post(&shared->held);
		while (during_wait &&
		       !(__atomic_load_n(&shared->mu.__data.__lock, __ATOMIC_ACQUIRE) &
			 FUTEX_WAITERS))
			usleep(100);
		_exit(0);
	}
	while (sem_wait(&shared->held)) {
	}
	if (!during_wait)
		wait(NULL);
	CHECK(pthread_mutex_lock(&shared->mu) == EOWNERDEAD);
	if (during_wait)
		wait(NULL);
}

int main(void)
{
	alarm(60);
	shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	CHECK(shared != MAP_FAILED && sem_init(&shared->held, 1, 0) == 0);
	pthread_mutexattr_t attr;
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	CHECK(pthread_mutex_init(&shared->mu, &attr) == 0);
	for (int round = 0; round < 2; round++) {
		owner_dies(round == 1);
		CHECK(pthread_mutex_consistent(&shared->mu) == 0 &&
		      pthread_mutex_unlock(&shared->mu) == 0);
	}
	owner_dies(true);
	CHECK(pthread_mutex_unlock(&shared->mu) == 0);
	CHECK(pthread_mutex_lock(&shared->mu) == ENOTRECOVERABLE);
	CHECK(pthread_mutex_lock(&shared->mu) == ENOTRECOVERABLE);
	puts("ok");
}
