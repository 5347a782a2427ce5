/* Boehm GC collects hard while threads contend, so suspend signals land inside a profiler
 * and the collector takes locks with the world stopped. The program's own event hook must
 * keep firing, and its live data must survive. */
#define GC_THREADS
#include <gc.h>

#include "targets/target.h"

struct node {
	struct node *next;
	long value;
};
static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
static _Atomic long stops, starts, done;

static void on_event(GC_EventType e)
{
	stops += e == GC_EVENT_PRE_STOP_WORLD;
	starts += e == GC_EVENT_POST_START_WORLD;
}

static void *worker(void *arg)
{
	while (!done) {
		struct node *list = NULL;
		for (long i = 0; i < 500; i++) {
			pthread_mutex_lock(&mu);
			struct node *n = GC_MALLOC(sizeof *n);
			if (i == 0)
				usleep(20);
			pthread_mutex_unlock(&mu);
			CHECK(n);
			*n = (struct node){ list, i };
			list = n;
		}
		for (long i = 499; i >= 0; i--, list = list->next)
			CHECK(list && list->value == i);
	}
	return arg;
}

int main(void)
{
	alarm(60);
	setenv("GC_MARKERS", "2", 1);
	GC_INIT();
	GC_set_on_collection_event(on_event);
	CHECK(GC_get_on_collection_event() == on_event);
	pthread_t t[4];
	for (int i = 0; i < 4; i++)
		CHECK(GC_pthread_create(&t[i], NULL, worker, NULL) == 0);
	for (int i = 0; i < 100; i++) {
		GC_gcollect();
		usleep(200);
	}
	done = 1;
	for (int i = 0; i < 4; i++)
		GC_pthread_join(t[i], NULL);
	CHECK(stops >= 100 && stops == starts);
	puts("ok");
}
