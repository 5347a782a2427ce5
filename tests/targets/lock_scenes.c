/* lock_scenes.c: small scenes of waiting, whose lock profile is known. Usage: lock_scenes SCENE */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "mutscope.h"

#define OWN_FRAME __attribute__((noinline))

static pthread_mutex_t graph_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t outer_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, function, argument))
		_exit(1);
	return thread;
}

/* glibc's lock word is 2 while a thread is blocked on it. */
static void await_waiter(pthread_mutex_t *mutex)
{
	while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_ACQUIRE) != 2)
		usleep(1000);
}

OWN_FRAME static void *look_up(void *unused)
{
	mutscope_pass_begin("cse");
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
	mutscope_pass_end();
	return unused;
}

OWN_FRAME static void rehash(void)
{
	mutscope_pass_begin("pipeline");
	mutscope_pass_begin("inline");
	pthread_mutex_lock(&table_lock);
	pthread_t waiter = start(look_up, NULL);
	await_waiter(&table_lock);
	mutscope_stall_begin(MUTSCOPE_STW);
	usleep(5000);
	mutscope_stall_end();
	pthread_mutex_unlock(&table_lock);
	mutscope_pass_end();
	mutscope_pass_end();
	pthread_join(waiter, NULL);
	pthread_mutex_lock(&graph_lock);
	pthread_mutex_unlock(&graph_lock);
}

/* With a barrier, it waits there between its two locks. */
static inline __attribute__((always_inline)) void
take_both(pthread_mutex_t *first, pthread_mutex_t *second, pthread_barrier_t *barrier)
{
	pthread_mutex_lock(first);
	if (barrier)
		pthread_barrier_wait(barrier);
	pthread_mutex_lock(second);
	pthread_mutex_unlock(second);
	pthread_mutex_unlock(first);
}

OWN_FRAME static void *graph_then_table(void *barrier)
{
	take_both(&graph_lock, &table_lock, barrier);
	return NULL;
}

OWN_FRAME static void *table_then_graph(void *barrier)
{
	take_both(&table_lock, &graph_lock, barrier);
	return NULL;
}

static void meet(void *(*other)(void *))
{
	pthread_barrier_init(&both_hold, NULL, 2);
	start(graph_then_table, &both_hold);
	start(other, &both_hold);
	await_waiter(&graph_lock);
	await_waiter(&table_lock);
}

static void *table_then_graph_in_time(void *barrier)
{
	pthread_mutex_lock(&table_lock);
	pthread_barrier_wait(barrier);
	pthread_mutex_timedlock(&graph_lock, &(struct timespec){ .tv_sec = time(NULL) + 3600 });
	return NULL;
}

static void deadlock(void)
{
	meet(table_then_graph);
}

static void deadlock_until_a_deadline(void)
{
	meet(table_then_graph_in_time);
}

static void invert(void)
{
	pthread_join(start(graph_then_table, NULL), NULL);
	pthread_join(start(table_then_graph, NULL), NULL);
}

static void invert_under_a_lock(void)
{
	pthread_mutex_lock(&outer_lock);
	graph_then_table(NULL);
	table_then_graph(NULL);
	pthread_mutex_unlock(&outer_lock);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "wait", rehash },
		{ "deadlock", deadlock },
		{ "timed", deadlock_until_a_deadline },
		{ "inversion", invert },
		{ "gated", invert_under_a_lock },
	};
	for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	fputs("usage: lock_scenes wait|deadlock|timed|inversion|gated\n", stderr);
	return 2;
}
