/* Every kind of lock and wait, and every way that a lock gets its name.
 * usage: kinds SCENARIO, of those that main lists */
#include <linux/futex.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <threads.h>

#include "mutscope.h"
#include "targets/contend.h"

static pid_t tid;

static mtx_t c11_lock;
static cnd_t c11_done;

static int c11_waiter(void *done)
{
	publish_tid(&tid);
	CHECK(mtx_lock(&c11_lock) == thrd_success);
	*(bool *)done = true;
	CHECK(mtx_unlock(&c11_lock) == thrd_success);
	return cnd_signal(&c11_done);
}

NAMED static void c11(void)
{
	thrd_t thread;
	bool done = false;
	CHECK(mtx_init(&c11_lock, mtx_timed) == thrd_success &&
	      cnd_init(&c11_done) == thrd_success);
	CHECK(mtx_trylock(&c11_lock) == thrd_success &&
	      thrd_create(&thread, c11_waiter, &done) == thrd_success);
	await_blocked(&tid);
	while (!*(volatile bool *)&done)
		cnd_wait(&c11_done, &c11_lock);
	CHECK(mtx_unlock(&c11_lock) == thrd_success && thrd_join(thread, NULL) == thrd_success);
}

static pthread_spinlock_t spin_lock;

static void *spinner(void *unused)
{
	CHECK(pthread_spin_lock(&spin_lock) == 0 && pthread_spin_unlock(&spin_lock) == 0);
	return unused;
}

NAMED static void spin(void)
{
	pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
	pthread_spin_lock(&spin_lock);
	pthread_t thread = start_thread(spinner, NULL);
	clockid_t clock;
	CHECK(pthread_getcpuclockid(thread, &clock) == 0);
	for (struct timespec used = { 0 }; !used.tv_sec && used.tv_nsec < 20000000; usleep(1000))
		clock_gettime(clock, &used);
	CHECK(pthread_spin_unlock(&spin_lock) == 0 && pthread_join(thread, NULL) == 0);
}

/* One thread stalls while four are parked in four ways; with none active, utilization is 0. */
static sem_t semaphore;
static pthread_barrier_t barrier;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_ready = PTHREAD_COND_INITIALIZER;
static pid_t parked[3];
static bool ready;

static void *parker(void *own_tid)
{
	long way = (pid_t *)own_tid - parked;
	prctl(PR_SET_NAME, "parked");
	publish_tid(own_tid);
	if (way == 0) {
		sem_wait(&semaphore);
	} else if (way == 1) {
		pthread_barrier_wait(&barrier);
	} else {
		pthread_mutex_lock(&queue_lock);
		while (!ready)
			pthread_cond_wait(&queue_ready, &queue_lock);
		pthread_mutex_unlock(&queue_lock);
	}
	return NULL;
}

static void *staller(void *unused)
{
	await_blocked(&tid);
	mutscope_stall_begin(MUTSCOPE_ASSIST);
	usleep(20000);
	mutscope_stall_end();
	return unused;
}

static void idle(void)
{
	pthread_t threads[3];
	sem_init(&semaphore, 0, 0);
	pthread_barrier_init(&barrier, NULL, 2);
	for (int i = 0; i < 3; i++) {
		threads[i] = start_thread(parker, &parked[i]);
		await_blocked(&parked[i]);
	}
	pthread_t worker = start_thread(staller, NULL);
	pthread_setname_np(worker, "staller");
	publish_tid(&tid);
	pthread_join(worker, NULL);
	sem_post(&semaphore);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&queue_lock);
	ready = true;
	pthread_cond_signal(&queue_ready);
	pthread_mutex_unlock(&queue_lock);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

/* Futex waits under a name that says lock, one that says idle, and one that says nothing. */
static int lock_word, condition_word, mystery_word;

#define DEFINE_FUTEX_WAIT(name, word)                                                              \
	NAMED static void *name(void *unused)                                                      \
	{                                                                                          \
		publish_tid(&tid);                                                                 \
		while (!__atomic_load_n(&word, __ATOMIC_ACQUIRE))                                  \
			syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);                    \
		return unused;                                                                     \
	}

DEFINE_FUTEX_WAIT(gomp_mutex_lock_slow, lock_word)
DEFINE_FUTEX_WAIT(nsync_cv_wait, condition_word)
DEFINE_FUTEX_WAIT(mystery, mystery_word)

NAMED static long ends_in_wake(int *word)
{
	return syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

NAMED static void wakes(void *(*waiter)(void *), int *word)
{
	tid = 0;
	pthread_t thread = start_thread(waiter, NULL);
	await_blocked(&tid);
	__atomic_store_n(word, 1, __ATOMIC_RELEASE);
	CHECK(ends_in_wake(word) == 1 && pthread_join(thread, NULL) == 0);
}

static _Atomic bool interrupted;

static void note_signal(int number)
{
	(void)number;
	interrupted = true;
}

static void interrupted_futex(void)
{
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = note_signal }, NULL) == 0);
	pthread_t thread = start_thread(gomp_mutex_lock_slow, NULL);
	await_blocked(&tid);
	CHECK(pthread_kill(thread, SIGUSR1) == 0);
	while (!interrupted)
		pause_briefly();
	await_blocked(&tid);
	__atomic_store_n(&lock_word, 1, __ATOMIC_RELEASE);
	CHECK(ends_in_wake(&lock_word) == 1 && pthread_join(thread, NULL) == 0);
}

static void futex(void)
{
	wakes(gomp_mutex_lock_slow, &lock_word);
	wakes(nsync_cv_wait, &condition_word);
	wakes(mystery, &mystery_word);
}

/* A runtime's own lock, built on a semaphore. */
static void *takes_own_lock(void *unused)
{
	mutscope_lock_wait(&semaphore);
	publish_tid(&tid);
	sem_wait(&semaphore);
	mutscope_lock_acquired(&semaphore);
	mutscope_lock_released(&semaphore);
	return unused;
}

NAMED static void api(void)
{
	char name[] = "outer";
	mutscope_pass_begin(name);
	memcpy(name, "inner", sizeof name);
	for (int i = 0; i < 3; i++) {
		mutscope_pass_begin(name);
		mutscope_stall_begin(MUTSCOPE_STW);
		usleep(1000);
		mutscope_stall_end();
		mutscope_pass_end();
	}
	sem_init(&semaphore, 0, 0);
	mutscope_lock_name(&semaphore, "own lock");
	mutscope_lock_acquired(&semaphore);
	pthread_t thread = start_thread(takes_own_lock, NULL);
	await_blocked(&tid);
	mutscope_lock_released(&semaphore);
	sem_post(&semaphore);
	pthread_join(thread, NULL);
	mutscope_pass_end();
	mutscope_pass_end(); /* one too many is harmless */
}

/* A wait that gives up must not swallow the next, and any type of lock can be named. */
static void gives_up(void)
{
	mutscope_lock_name(&spin_lock, "timed");
	mutscope_lock_wait(&spin_lock);
	mutscope_lock_gave_up(&spin_lock);
	contend();
}

static void use(pthread_mutex_t *mutex, int times)
{
	while (times--)
		CHECK(pthread_mutex_lock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0);
}

NAMED static void make_cache(pthread_mutex_t *mutex)
{
	CHECK(pthread_mutex_init(mutex, NULL) == 0);
}

NAMED static void make_queue(pthread_mutex_t *mutex)
{
	CHECK(pthread_mutex_init(mutex, NULL) == 0);
}

static void cache_lock(pthread_mutex_t *mutex)
{
	CHECK(pthread_mutex_lock(mutex) == 0);
}

NAMED static void cache_unlock(pthread_mutex_t *mutex)
{
	CHECK(pthread_mutex_unlock(mutex) == 0);
}

/* It has no counterpart, so it is no wrapper. */
NAMED static void works_under_lock(pthread_mutex_t *mutex)
{
	cache_lock(mutex);
	cache_unlock(mutex);
}

static pthread_mutex_t shards[16];

static void names(void)
{
	for (int i = 0; i < 16; i++)
		use(&shards[i], 2);
	pthread_mutex_t reused, late, wrapped = PTHREAD_MUTEX_INITIALIZER;
	works_under_lock(&wrapped);
	for (int i = 0; i < 3; i++) {
		make_cache(&reused);
		use(&reused, 5);
		pthread_mutex_destroy(&reused);
	}
	make_queue(&reused);
	use(&reused, 7);
	pthread_mutex_init(&late, NULL);
	use(&late, 1);
	mutscope_lock_name(&late, "named late");
	use(&late, 2);
}

static void nest(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
	pthread_mutex_lock(outer);
	use(inner, 1);
	pthread_mutex_unlock(outer);
}

static pthread_mutex_t graph_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;

static void *nests_backward(void *unused)
{
	nest(&log_lock, &graph_lock);
	return unused;
}

/* One real inversion, beside new locks at old addresses that only look like one. */
static void order(void)
{
	nest(&graph_lock, &log_lock);
	pthread_join(start_thread(nests_backward, NULL), NULL);
	for (int i = 0; i < 2; i++) {
		shards[0] = shards[1] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
		nest(&shards[i], &shards[1 - i]);
	}
	pthread_mutex_lock(&queue_lock);
	usleep(20000);
	pthread_mutex_unlock(&queue_lock);
}

static void *unlocks_graph(void *unused)
{
	CHECK(pthread_mutex_unlock(&graph_lock) == 0);
	return unused;
}

/* A lock that was once released by another thread, as it also is in the child of a fork. */
static void passed(void)
{
	pthread_mutex_lock(&graph_lock);
	pthread_join(start_thread(unlocks_graph, NULL), NULL);
	use(&queue_lock, 1);
	nest(&queue_lock, &graph_lock);
	nest(&graph_lock, &log_lock);
	pthread_join(start_thread(nests_backward, NULL), NULL);
}

static void unlock_queue(void *unused)
{
	(void)unused;
	CHECK(pthread_mutex_unlock(&queue_lock) == 0);
	use(&log_lock, 1);
}

static void *waits_to_be_cancelled(void *unused)
{
	pthread_mutex_lock(&queue_lock);
	pthread_cleanup_push(unlock_queue, NULL);
	publish_tid(&tid);
	while (!ready)
		pthread_cond_wait(&queue_ready, &queue_lock);
	pthread_cleanup_pop(false);
	return unused;
}

/* Were the cancelled thread thought to hold the mutex still, the last step would be an inversion.
 */
static void cancelled(void)
{
	void *result;
	pthread_t thread = start_thread(waits_to_be_cancelled, NULL);
	await_blocked(&tid);
	CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 &&
	      result == PTHREAD_CANCELED);
	nest(&log_lock, &queue_lock);
}

static void hoard(void)
{
	static pthread_mutex_t locks[300];
	for (size_t i = 0; i < sizeof locks / sizeof *locks; i++)
		pthread_mutex_lock(&locks[i]);
}

/* For each line of input, locks with names of their own come and go. Lock N is taken N % 3 + 1
 * times; an odd one is named only after the first. */
static void requests(void)
{
	pthread_mutex_t lasting = PTHREAD_MUTEX_INITIALIZER, mutex;
	mutscope_lock_name(&lasting, "lasting");
	char name[32];
	for (int number = 0; getchar() != EOF;) {
		for (int end = number + 9000; number < end; number++) {
			snprintf(name, sizeof name, "request %d", number);
			mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
			use(&mutex, number % 2);
			mutscope_lock_name(&mutex, name);
			use(&mutex, number % 3 + 1 - number % 2);
			pthread_mutex_destroy(&mutex);
		}
		use(&lasting, 1);
		dprintf(STDOUT_FILENO, "ready %d\n", number);
	}
}

/* Prints the memory that it used beyond the locks themselves, in KiB. */
static void million(void)
{
	enum {
		COUNT = 1000000
	};
	pthread_mutex_t *mutexes = calloc(COUNT, sizeof *mutexes);
	CHECK(mutexes);
	for (int i = 0; i < COUNT; i++)
		use(&mutexes[i], 1);
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", usage.ru_maxrss - (long)(COUNT * sizeof *mutexes / 1024));
	free(mutexes);
}

static pthread_barrier_t all_alive;

static void *joins_throng(void *unused)
{
	use(&queue_lock, 1);
	pthread_barrier_wait(&all_alive);
	return unused;
}

static void throng(void)
{
	enum {
		COUNT = 5000
	};
	static pthread_t threads[COUNT];
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	pthread_barrier_init(&all_alive, NULL, COUNT);
	for (int i = 0; i < COUNT; i++)
		CHECK(pthread_create(&threads[i], &small, joins_throng, NULL) == 0);
	for (int i = 0; i < COUNT; i++)
		pthread_join(threads[i], NULL);
}

/* Many events, once standard input gives the word. */
static void flood(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
	for (int i = 0; i < 200000; i++) {
		mutscope_pass_begin("flood");
		mutscope_pass_end();
	}
	puts("done");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "c11", c11 },
						     { "spin", spin },
						     { "idle", idle },
						     { "futex", futex },
						     { "interrupted_futex", interrupted_futex },
						     { "api", api },
						     { "names", names },
						     { "order", order },
						     { "million", million },
						     { "flood", flood },
						     { "throng", throng },
						     { "passed", passed },
						     { "gives-up", gives_up },
						     { "cancelled", cancelled },
						     { "hoard", hoard },
						     { "requests", requests },
						     { 0 } };
	run_scenario(scenarios, argc, argv);
}
