/* service.c: a service that spends little CPU, contends for a lock, and never stops making new
 * threads, locks, stacks, passes and child processes. It obeys lines on its standard input, answers
 * each with "done", and ends with that input.
 *
 *   pause MS     stops the world
 *   block MS     keeps a thread waiting for the lock `gate`, inside a pass nested in itself
 *   names COUNT  contends once for each of so many locks, in as many passes; some names are awkward
 *   churn [N]    starts the churn, which is otherwise off; with N, it has only so many names
 */
#include <limits.h>
#include <sys/wait.h>

#include "mutscope.h"
#include "targets/target.h"

enum {
	WORKERS = 4,
	WORK_PERIOD_NS = 8000000,
	CHURN_PERIOD_NS = 40000000,
	LOCKS_PER_ROUND = 8,
	PATH_BITS = 20,
	MAX_NAMES = 1000
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, gate = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool quiet;
static _Atomic unsigned churn_names;

/* A late round is made up for, so that a busy machine does not change the rate of events. */
static void await_round(long *due_ns, long period_ns)
{
	*due_ns = (*due_ns / period_ns + 1) * period_ns;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ *due_ns / 1000000000, *due_ns % 1000000000 }, NULL);
}

static void *work(void *unused)
{
	for (long due_ns = now_ns(); !quiet; await_round(&due_ns, WORK_PERIOD_NS)) {
		mutscope_pass_begin("request");
		pthread_mutex_lock(&table_lock);
		usleep(300);
		pthread_mutex_unlock(&table_lock);
		mutscope_pass_end();
	}
	return unused;
}

static void *take(void *lock)
{
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	return NULL;
}

static void contend(pthread_mutex_t *lock, useconds_t hold_us)
{
	pthread_mutex_lock(lock);
	pthread_t waiter = start_thread(take, lock);
	await_waiter(lock);
	usleep(hold_us);
	pthread_mutex_unlock(lock);
	pthread_join(waiter, NULL);
}

static void stop_world(useconds_t length_us)
{
	mutscope_stall_begin(MUTSCOPE_STW);
	usleep(length_us);
	mutscope_stall_end();
}

/* Each `path` gives another stack. */
static NAMED void descend(unsigned path, int depth, pthread_mutex_t *lock)
{
	if (!depth) {
		contend(lock, 0);
	} else if (path & 1) {
		descend(path >> 1, depth - 1, lock);
		__asm__ volatile("nop");
	} else {
		descend(path >> 1, depth - 1, lock);
		__asm__ volatile("nop; nop");
	}
}

static void run_child(void)
{
	pid_t child = fork();
	if (child == 0) {
		execlp("true", "true", NULL);
		_exit(1);
	}
	CHECK(waitpid(child, NULL, 0) == child);
}

static void churn_once(unsigned round)
{
	char name[32];
	pthread_mutex_t *lock = malloc(sizeof(pthread_mutex_t));
	CHECK(lock && pthread_mutex_init(lock, NULL) == 0);
	for (unsigned i = 0; i < LOCKS_PER_ROUND; i++) {
		snprintf(name, sizeof name, "job-%u", (round * LOCKS_PER_ROUND + i) % churn_names);
		mutscope_lock_name(lock, name);
		take(lock);
	}
	mutscope_pass_begin(name);
	descend(round, PATH_BITS, lock);
	mutscope_pass_end();
	pthread_mutex_destroy(lock);
	free(lock);
	if (round % 5 == 0) {
		stop_world(500);
		run_child();
	}
}

static void *churn(void *unused)
{
	unsigned round = 0;
	for (long due_ns = now_ns(); !quiet; await_round(&due_ns, CHURN_PERIOD_NS))
		if (churn_names)
			churn_once(round++);
	return unused;
}

static void use_names(long count)
{
	static const char *const awkward[] = { "say \"no\"\\\nthen", "bad\xff", "at 0x7f00deadbeef",
					       "at 0x7f00deadbef0", "other" };
	static pthread_mutex_t locks[MAX_NAMES];
	for (long i = 0; i < count && i < MAX_NAMES; i++) {
		char numbered[32];
		snprintf(numbered, sizeof numbered, "name-%ld", i);
		const char *name =
			(size_t)i < sizeof awkward / sizeof *awkward ? awkward[i] : numbered;
		mutscope_lock_name(&locks[i], name);
		mutscope_pass_begin(name);
		contend(&locks[i], 0);
		mutscope_pass_end();
	}
}

static void block(useconds_t length_us)
{
	mutscope_pass_begin("nested");
	mutscope_pass_begin("nested");
	contend(&gate, length_us);
	mutscope_pass_end();
	mutscope_pass_end();
}

static void obey(const char *line)
{
	long number = strtol(line + strcspn(line, " "), NULL, 10);
	if (strncmp(line, "pause", 5) == 0)
		stop_world(number * 1000);
	else if (strncmp(line, "block", 5) == 0)
		block(number * 1000);
	else if (strncmp(line, "names", 5) == 0)
		use_names(number);
	else if (strncmp(line, "churn", 5) == 0)
		churn_names = number ?: UINT_MAX;
}

int main(void)
{
	pthread_t threads[WORKERS + 1];
	for (int i = 0; i <= WORKERS; i++)
		threads[i] = start_thread(i < WORKERS ? work : churn, NULL);
	for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
		obey(line);
		puts("done");
	}
	quiet = true;
	for (int i = 0; i <= WORKERS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
