/* lock_scenes.c: small scenes of waiting, whose lock profile is known. Usage: lock_scenes SCENE */
#define TIMED_PAUSES
#include "mutscope.h"
#include "targets/target.h"

static pthread_mutex_t graph_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t outer_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

NAMED static void *look_up(void *unused)
{
	mutscope_pass_begin("cse");
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
	mutscope_pass_end();
	return unused;
}

NAMED static void rehash(void)
{
	mutscope_pass_begin("pipeline");
	mutscope_pass_begin("inline");
	pthread_mutex_lock(&table_lock);
	pthread_t waiter = start_thread(look_up, NULL);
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

NAMED static void *graph_then_table(void *barrier)
{
	take_both(&graph_lock, &table_lock, barrier);
	return NULL;
}

NAMED static void *table_then_graph(void *barrier)
{
	take_both(&table_lock, &graph_lock, barrier);
	return NULL;
}

static void meet(void *(*other)(void *))
{
	pthread_barrier_init(&both_hold, NULL, 2);
	start_thread(graph_then_table, &both_hold);
	start_thread(other, &both_hold);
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
	pthread_join(start_thread(graph_then_table, NULL), NULL);
	pthread_join(start_thread(table_then_graph, NULL), NULL);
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
	static const struct scenario scenes[] = {
		{ "wait", rehash },
		{ "deadlock", deadlock },
		{ "timed", deadlock_until_a_deadline },
		{ "inversion", invert },
		{ "gated", invert_under_a_lock },
		{ 0 },
	};
	run_scenario(scenes, argc, argv);
}
