/* jitter.c: a program whose lock wait is known, and differs from run to run by up to a fifth.
 * Usage: jitter MILLISECONDS. The lock is held for that much work, while two threads wait for it.
 */
#include <sys/random.h>

#include "targets/target.h"

enum {
	WAITERS = 2
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t arrived;

static double worked_ms(void)
{
	struct timespec used;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

static void *look_up(void *unused)
{
	sem_post(&arrived);
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
	return unused;
}

int main(int argc, char **argv)
{
	unsigned short draw = 0;
	CHECK(argc == 2 && getrandom(&draw, sizeof draw, 0) == sizeof draw);
	double work_ms = strtod(argv[1], NULL) * (0.8 + 0.4 * draw / 65535);
	sem_init(&arrived, 0, 0);
	pthread_t waiters[WAITERS];
	pthread_mutex_lock(&table_lock);
	for (int i = 0; i < WAITERS; i++)
		waiters[i] = start_thread(look_up, NULL);
	for (int i = 0; i < WAITERS; i++)
		sem_wait(&arrived);
	/* Work, not sleep: a busy machine stretches it, as it would a real holder's. */
	for (double end_ms = worked_ms() + work_ms; worked_ms() < end_ms;)
		;
	pthread_mutex_unlock(&table_lock);
	for (int i = 0; i < WAITERS; i++)
		pthread_join(waiters[i], NULL);
	return 0;
}
