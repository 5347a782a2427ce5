/* Locks that have no name of their own, and code around them that is not to blame. */
#define TIMED_PAUSES
#include "mutscope.h"
#include "targets/target.h"

struct store {
	pthread_mutex_t index, log;
	pthread_rwlock_t schema;
};

static volatile int work;

static struct store *new_store(void)
{
	struct store *store = calloc(1, sizeof *store);
	CHECK(store);
	return store;
}

NAMED static void *intern(void *mutex)
{
	CHECK(pthread_mutex_lock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0);
	return NULL;
}

/* Nothing but its name says that this is a wrapper. */
NAMED static void ev_mutex_release(pthread_mutex_t *mutex)
{
	CHECK(pthread_mutex_unlock(mutex) == 0);
}

NAMED static void fold(pthread_mutex_t *mutex)
{
	CHECK(pthread_mutex_lock(mutex) == 0);
	pthread_t thread = start_thread(intern, mutex);
	await_waiter(mutex);
	usleep(20000);
	ev_mutex_release(mutex);
	pthread_join(thread, NULL);
}

NAMED static void open_store(struct store *store)
{
	CHECK(pthread_mutex_init(&store->index, NULL) == 0);
	CHECK(pthread_mutex_init(&store->log, NULL) == 0);
}

static void two_locks(void)
{
	static struct store shared;
	struct store *store = new_store();
	open_store(store);
	open_store(&shared);
	fold(&store->index);
	fold(&store->log);
	fold(&store->log);
	intern(&shared.index);
	intern(&shared.log);
	free(store);
}

NAMED static void reads_old(struct store *store)
{
	CHECK(pthread_rwlock_rdlock(&store->schema) == 0 &&
	      pthread_rwlock_unlock(&store->schema) == 0);
}

NAMED static void reads_new(struct store *store)
{
	CHECK(pthread_rwlock_rdlock(&store->schema) == 0 &&
	      pthread_rwlock_unlock(&store->schema) == 0);
}

/* As C++ does, with no call to destroy one lock or to initialise the next. */
static void replaced(void)
{
	struct store *store = new_store();
	intern(&store->index);
	mutscope_lock_name(&store->index, "old index");
	intern(&store->index);
	intern(&store->log);
	reads_old(store);
	*store = (struct store){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
				 PTHREAD_RWLOCK_INITIALIZER };
	fold(&store->index);
	fold(&store->log);
	reads_new(store);
	free(store);
}

NAMED static void audit(pthread_mutex_t *mutex)
{
	CHECK(pthread_mutex_lock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0);
	work++;
}

/* Two versions of one program. The second also has a lock that is really new. */
static void before(void)
{
	struct store *store = new_store();
	intern(&store->index);
	free(store);
}

static void after(void)
{
	struct store *store = new_store();
	fold(&store->index);
	audit(&store->log);
	free(store);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "two", two_locks },
						     { "replaced", replaced },
						     { "before", before },
						     { "after", after },
						     { 0 } };
	alarm(60);
	run_scenario(scenarios, argc, argv);
}
