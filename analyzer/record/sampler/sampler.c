#include "record/sampler/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/duration.h"
#include "record/process/own_filters.h"

#define PERIOD_NS (8 * MS_MS)
/* While threads come and go, some of which will not live for a whole period. */
#define SHORT_PERIOD_NS (1 * MS_MS)
#define BIRTHS_NS (50 * MS_MS)
#define LONGEST_PERIOD_NS (200 * MS_MS)
#define LONGEST_ANSWER_NS (2 * MS_SECOND)
#define STANDBY_NS (100 * MS_MS)
/* The CPU time that can be saved up for a burst. */
#define MOST_CREDIT_NS (10 * MS_MS)

enum {
	/* The budget, in millionths of a processor. */
	SHARE_PER_THREAD = 200,
	LEAST_SHARE = 25000,
	MOST_SHARE = 200000,
	THREADS_PER_STRIDE = 64,
	FIRST_DESCRIPTORS = 1024
};

struct sampler_place {
	uint64_t key, image; /* the first is 0 if the place is empty */
	int64_t found_ns, due_ns;
	int64_t held_gil_ns; /* when it was last looked at for that */
	pid_t own_tid;
	bool refused;
	struct ms_address_space *space;
	struct ms_watched_task watched;
};

struct sampler_thread {
	pthread_t handle;
	bool running;
	sem_t asked; /* for a round of all threads, or to stop */
	_Atomic bool stopping;
};

struct ms_sampler {
	struct ms_sampler_source source;
	struct sampler_thread first, standby;
	sem_t answered;
	pthread_mutex_t lock; /* for the next two */
	struct ms_sample_batch queued;
	struct ms_error *error;

	struct ms_unwinder unwinder; /* the first thread's own, as are the files of `spaces` */

	/* For the rest. The first thread lets go of it only to unwind and to sleep, so whoever
	 * holds it while `unwinding_since_ns` is set is the standby. */
	pthread_mutex_t turn;
	int64_t unwinding_since_ns;
	struct ms_thread_sample *unfinished; /* waiting for its stacks, or NULL */
	size_t unfinished_place;
	MS_VEC(struct sampler_place) places;
	MS_VEC(struct sampler_place) ended; /* what they hold may still be in the unwinder's use */
	struct ms_map by_own_tid;	    /* and image: indexes of places */
	size_t thread_count;
	int64_t spare_descriptors, birth_ns, death_ns;
	struct ms_address_spaces spaces;
};

static uint64_t tid_key(uint64_t image, pid_t own_tid)
{
	return ms_pair_key((uint32_t)image, (uint32_t)own_tid);
}

static void let_go(struct ms_sampler *sampler, struct sampler_place *place)
{
	ms_task_close(&place->watched.task);
	ms_address_spaces_leave(&sampler->spaces, place->image);
}

static struct ms_error *vacate(struct ms_sampler *sampler, struct sampler_place *place)
{
	if (!place->key)
		return NULL;
	if (sampler->unwinding_since_ns)
		MS_TRY(ms_vec_push(&sampler->ended, *place));
	else
		let_go(sampler, place);
	ms_map_remove(&sampler->by_own_tid, tid_key(place->image, place->own_tid));
	sampler->thread_count--;
	sampler->death_ns = ms_monotonic_ns();
	place->key = 0;
	return NULL;
}

static struct ms_error *occupy(struct ms_sampler *sampler, struct sampler_place *place,
			       const struct ms_sampled_thread *thread, int64_t now_ns)
{
	struct ms_address_space *space;
	MS_TRY(ms_address_spaces_enter(&sampler->spaces, thread->image, &space));
	*place = (struct sampler_place){ .key = thread->key,
					 .image = thread->image,
					 .found_ns = now_ns,
					 .space = space,
					 .watched.task = { thread->pid, thread->tid,
							   .spare_descriptors =
								   &sampler->spare_descriptors } };
	sampler->thread_count++;
	sampler->birth_ns = now_ns;
	struct ms_task_status status;
	place->own_tid = thread->unhooked && ms_task_read_status(&place->watched.task, &status) == 0
				 ? status.own_tid
				 : thread->tid;
	return ms_map_put(&sampler->by_own_tid, tid_key(place->image, place->own_tid),
			  (uint64_t)(place - sampler->places.items));
}

static struct sampler_place *place_with_tid(const struct ms_sampler *sampler, uint64_t image,
					    pid_t own_tid)
{
	const uint64_t *index = ms_map_find(&sampler->by_own_tid, tid_key(image, own_tid));
	return index ? &sampler->places.items[*index] : NULL;
}

static void find_owner(struct ms_sampler *sampler, struct sampler_place *waiter, bool with_stack,
		       struct ms_thread_sample *sample)
{
	pid_t tid = ms_blocking_call_owner(&waiter->watched.task, &waiter->watched.call);
	struct sampler_place *owner = place_with_tid(sampler, waiter->image, tid);
	/* A waiter that has run meanwhile may have got the mutex. */
	sample->owner = owner && ms_task_has_not_run(&waiter->watched.task, sample->reading.slices)
				? owner->key
				: 0;
	struct ms_unwinder *unwinder = &sampler->unwinder;
	if (sample->owner && with_stack &&
	    ms_watched_task_copy_holder(&owner->watched, &waiter->watched, tid,
					&unwinder->owner.copy))
		ms_unwinder_want(unwinder, &unwinder->owner, &owner->watched.task);
}

static void find_gil_holder(struct ms_sampler *sampler, struct sampler_place *waiter,
			    uint64_t address, struct ms_thread_sample *sample)
{
	pid_t tid = 0;
	ms_task_read_memory(&waiter->watched.task, address, &tid, sizeof tid);
	struct sampler_place *holder = place_with_tid(sampler, waiter->image, tid);
	struct ms_sampled_thread thread;
	/* One look a round will do for all its waiters. */
	if (!holder || holder == waiter ||
	    sample->reading.time_ns - holder->held_gil_ns < PERIOD_NS / 2 ||
	    !sampler->source.find(sampler->source.context, (size_t)(holder - sampler->places.items),
				  &thread) ||
	    thread.key != holder->key || !thread.python.state)
		return;
	holder->held_gil_ns = sample->reading.time_ns;
	sample->owner = holder->key;
	sample->awaits_gil = true;
	sampler->unwinder.gil_holder = thread.python;
	ms_unwinder_want(&sampler->unwinder, &sampler->unwinder.owner, &holder->watched.task);
}

static struct ms_error *append(struct ms_sampler *sampler, struct ms_thread_sample *sample,
			       bool is_unwound)
{
	pthread_mutex_lock(&sampler->lock);
	struct ms_error *err =
		is_unwound ? ms_unwinder_deliver(&sampler->unwinder, &sampler->spaces.files, sample,
						 &sampler->queued)
			   : NULL;
	err = err ?: ms_vec_push(&sampler->queued.samples, *sample);
	pthread_mutex_unlock(&sampler->lock);
	return err;
}

/* The standby may take over meanwhile, and then queues the sample as it is. */
static struct ms_error *unwind_and_append(struct ms_sampler *sampler, size_t index,
					  struct ms_thread_sample *sample)
{
	sampler->unfinished = sample;
	sampler->unfinished_place = index;
	sampler->unwinding_since_ns = ms_monotonic_ns();
	pthread_mutex_unlock(&sampler->turn);
	struct ms_error *err = ms_unwinder_run(&sampler->unwinder);
	pthread_mutex_lock(&sampler->turn);
	bool was_queued = !sampler->unfinished;
	sample->unwound_ns = ms_monotonic_ns();
	sampler->unfinished = NULL;
	sampler->unwinding_since_ns = 0;
	ms_vec_each (place, &sampler->ended)
		let_go(sampler, place);
	sampler->ended.count = 0;
	return err || was_queued ? err : append(sampler, sample, true);
}

static struct ms_error *append_with_stacks(struct ms_sampler *sampler, size_t index,
					   struct ms_python_thread python,
					   struct ms_thread_sample *sample)
{
	const struct sampler_place *place = &sampler->places.items[index];
	struct ms_unwinder *unwinder = &sampler->unwinder;
	if (sample->call.label && sample->stack.cut)
		ms_unwinder_want(unwinder, &unwinder->blocked, &place->watched.task);
	if (!unwinder->blocked.is_wanted && !unwinder->owner.is_wanted)
		return append(sampler, sample, false);
	unwinder->space = place->space;
	unwinder->python_thread = python;
	unwinder->word = sample->call.word;
	return unwind_and_append(sampler, index, sample);
}

/* Young threads are read sooner. Of many threads, those that have long been asleep are read later.
 */
static int64_t period_of(const struct ms_sampler *sampler, const struct sampler_place *place,
			 int64_t now_ns)
{
	int64_t stride = 1 + (int64_t)sampler->thread_count / THREADS_PER_STRIDE;
	int64_t asleep_ns = place->watched.last.block ? now_ns - place->watched.moved_ns : 0;
	int64_t period_ns = MIN(MIN(asleep_ns / 8, PERIOD_NS * stride), LONGEST_PERIOD_NS);
	return MIN(MAX(period_ns, PERIOD_NS), (now_ns - place->found_ns) / 2);
}

static struct ms_error *sample_place(struct ms_sampler *sampler, size_t index,
				     const struct ms_sampled_thread *thread)
{
	struct sampler_place *place = &sampler->places.items[index];
	struct ms_thread_sample sample = { .key = place->key };
	struct ms_unwinder *unwinder = sampler->unwinding_since_ns ? NULL : &sampler->unwinder;
	if (unwinder)
		ms_unwinder_clear(unwinder);
	int failure = ms_watched_task_sample(&place->watched, thread->announced, &sample,
					     unwinder ? &unwinder->blocked.copy : NULL);
	sample.word = ms_address_offset(sample.call.word);
	if (sample.read_mutex)
		find_owner(sampler, place, unwinder && thread->unhooked, &sample);
	else if (unwinder && thread->gil_holder && !failure)
		find_gil_holder(sampler, place, thread->gil_holder, &sample);
	/* If it has ended meanwhile, its number may be another program's by now. */
	struct ms_sampled_thread after;
	if (!sampler->source.find(sampler->source.context, index, &after) ||
	    after.key != place->key)
		return NULL;
	if (after.announced || after.announcements != thread->announcements)
		sample.call.label = NULL;
	sample.awaits_gil &= after.gil_holder && after.announcements == thread->announcements;
	int64_t now_ns = sample.reading.time_ns;
	place->due_ns = now_ns + period_of(sampler, place, now_ns);
	if (failure) {
		/* A thread that is ending may fail once. */
		bool is_news = place->refused && !place->watched.last.time_ns &&
			       !ms_task_is_gone(&place->watched.task);
		place->refused = true;
		place->due_ns = now_ns + (is_news ? MS_SECOND : PERIOD_NS);
		if (!is_news)
			return NULL;
		sample = (struct ms_thread_sample){ place->key, .refusals = MS_REFUSED_TIMES };
	}
	return unwinder ? append_with_stacks(sampler, index, thread->python, &sample)
			: append(sampler, &sample, false);
}

/* Samples the threads that are due by `until_ns`. */
static struct ms_error *go_round(struct ms_sampler *sampler, int64_t now_ns, int64_t until_ns)
{
	const struct ms_sampler_source *source = &sampler->source;
	size_t count = source->count_places(source->context);
	if (count > sampler->places.count)
		MS_TRY(ms_vec_resize(&sampler->places, count));
	for (size_t i = 0; i < sampler->places.count; i++) {
		struct sampler_place *place = &sampler->places.items[i];
		struct ms_sampled_thread thread;
		bool lives = source->find(source->context, i, &thread);
		if (!lives || thread.key != place->key)
			MS_TRY(vacate(sampler, place));
		if (lives && !place->key)
			MS_TRY(occupy(sampler, place, &thread, now_ns));
	}
	/* Only now, since any of them may hold a mutex. */
	for (size_t i = 0; i < sampler->places.count; i++) {
		const struct sampler_place *place = &sampler->places.items[i];
		struct ms_sampled_thread thread;
		if (place->key && place->due_ns <= until_ns &&
		    source->find(source->context, i, &thread) && thread.key == place->key)
			MS_TRY(sample_place(sampler, i, &thread));
	}
	return NULL;
}

/* Since Linux 6.12, a thread that asks for short time slices gets a busy processor sooner. */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = { 0 };
	if (ms_own_filters_kill(SYS_sched_getattr) || ms_own_filters_kill(SYS_sched_setattr) ||
	    syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime_ns = 300 * MS_US;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* Returns false if it was not posted in time. */
static bool await_post(sem_t *semaphore, int64_t pause_ns)
{
	int64_t until_ns = ms_monotonic_ns() + pause_ns;
	struct timespec until = { until_ns / MS_SECOND, until_ns % MS_SECOND };
	return sem_clockwait(semaphore, CLOCK_MONOTONIC, &until) == 0;
}

/* Lets go of the turn meanwhile. Returns whether the thread was asked for something. */
static bool pause_for(struct ms_sampler *sampler, struct sampler_thread *thread, int64_t pause_ns)
{
	pthread_mutex_unlock(&sampler->turn);
	bool was_asked = await_post(&thread->asked, pause_ns);
	pthread_mutex_lock(&sampler->turn);
	return was_asked;
}

/* Each round takes a processor from the program, so after mere births they soon thin out. */
static int64_t usual_pause(const struct ms_sampler *sampler, int64_t now_ns)
{
	if (now_ns - MIN(sampler->birth_ns, sampler->death_ns) < BIRTHS_NS)
		return SHORT_PERIOD_NS;
	return MIN(MAX((now_ns - sampler->birth_ns) / 4, SHORT_PERIOD_NS), PERIOD_NS);
}

static int64_t share_of(const struct ms_sampler *sampler)
{
	return MIN(MAX((int64_t)sampler->thread_count * SHARE_PER_THREAD, LEAST_SHARE), MOST_SHARE);
}

static struct ms_error *sample_until_stopped(struct ms_sampler *sampler)
{
	unsigned seed = (unsigned)getpid();
	int64_t credit_ns = MOST_CREDIT_NS, cpu_ns = ms_thread_cpu_ns(),
		last_ns = ms_monotonic_ns();
	int64_t pause_ns = SHORT_PERIOD_NS;
	sampler->birth_ns = last_ns;
	for (bool is_last = false; !is_last;) {
		int64_t now_ns = ms_monotonic_ns();
		MS_TRY(go_round(sampler, now_ns, now_ns + MIN(pause_ns, PERIOD_NS) / 2));
		int64_t share = share_of(sampler);
		int64_t used_ns = ms_thread_cpu_ns() - cpu_ns;
		credit_ns = MIN(credit_ns + (now_ns - last_ns) / MS_US * share / 1000 - used_ns,
				MOST_CREDIT_NS);
		cpu_ns += used_ns;
		last_ns = now_ns;
		pause_ns = MAX(usual_pause(sampler, now_ns), -credit_ns * 1000 / share * MS_US);
		/* So as not to keep step with a periodic program. */
		pause_ns += pause_ns / 1024 * (rand_r(&seed) % 513 - 256);
		if (pause_for(sampler, &sampler->first, pause_ns)) {
			is_last = sampler->first.stopping;
			MS_TRY(go_round(sampler, ms_monotonic_ns(), INT64_MAX));
			sem_post(&sampler->answered);
		}
	}
	return NULL;
}

static struct ms_error *take_over(struct ms_sampler *sampler, int64_t now_ns)
{
	struct ms_thread_sample *sample = sampler->unfinished;
	if (sample) {
		sampler->unfinished = NULL;
		sampler->places.items[sampler->unfinished_place].watched.lacks_stack =
			sample->call.label != NULL;
		MS_TRY(append(sampler, sample, false));
	}
	return go_round(sampler, now_ns, now_ns + PERIOD_NS / 2);
}

static struct ms_error *stand_by_until_stopped(struct ms_sampler *sampler)
{
	for (int64_t pause_ns = STANDBY_NS; !pause_for(sampler, &sampler->standby, pause_ns);) {
		int64_t now_ns = ms_monotonic_ns(), cpu_ns = ms_thread_cpu_ns();
		pause_ns = STANDBY_NS - (now_ns - (sampler->unwinding_since_ns ?: now_ns));
		if (pause_ns > 0)
			continue;
		MS_TRY(take_over(sampler, now_ns));
		pause_ns = MAX(PERIOD_NS,
			       (ms_thread_cpu_ns() - cpu_ns) * 1000 / share_of(sampler) * MS_US);
	}
	return NULL;
}

static void *run(struct ms_sampler *sampler, struct ms_error *(*work)(struct ms_sampler *))
{
	ask_for_short_slices();
	pthread_mutex_lock(&sampler->turn);
	struct ms_error *err = work(sampler);
	pthread_mutex_unlock(&sampler->turn);
	pthread_mutex_lock(&sampler->lock);
	if (sampler->error)
		ms_error_free(err);
	else
		sampler->error = err;
	pthread_mutex_unlock(&sampler->lock);
	return NULL;
}

static void *run_first(void *sampler)
{
	return run(sampler, sample_until_stopped);
}

static void *run_standby(void *sampler)
{
	return run(sampler, stand_by_until_stopped);
}

/* Returns 0 or an errno. */
static int start_thread(struct ms_sampler *sampler, struct sampler_thread *thread,
			void *(*function)(void *))
{
	sigset_t all, before;
	sigfillset(&all);
	sem_init(&thread->asked, 0, 0);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&thread->handle, NULL, function, sampler);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	thread->running = !failure;
	return failure;
}

static void stop_thread(struct sampler_thread *thread)
{
	if (!thread->running)
		return;
	thread->stopping = true;
	sem_post(&thread->asked);
	pthread_join(thread->handle, NULL);
	sem_destroy(&thread->asked);
	thread->running = false;
}

struct ms_error *ms_sampler_check(void)
{
	char self[16] = { 0 };
	if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid())
		return ms_error_new(MS_ERR_OS, "/proc is not mounted for this pid namespace");
	struct ms_task task = { getpid(), gettid(), .spare_descriptors = &(int64_t){ 0 } };
	struct ms_task_counters counters;
	if (ms_task_read_counters(&task, &counters) != 0 || !counters.slices)
		return ms_error_new(MS_ERR_OS, "this kernel has no /proc/PID/schedstat");
	return NULL;
}

/* Once there are two threads, each growth of the table of descriptors takes milliseconds. */
static int64_t reserve_descriptors(void)
{
	struct rlimit limit;
	int64_t most =
		getrlimit(RLIMIT_NOFILE, &limit) ? 0 : (int64_t)MIN(limit.rlim_cur, INT32_MAX);
	int high = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)MIN(most, FIRST_DESCRIPTORS) - 1);
	if (high >= 0)
		close(high);
	return most / 4;
}

struct ms_error *ms_sampler_start(const struct ms_sampler_source *source, struct ms_sampler **out)
{
	*out = NULL;
	MS_TRY(ms_sampler_check());
	struct ms_sampler *sampler = calloc(1, sizeof *sampler);
	if (!sampler)
		return &ms_out_of_memory;
	sampler->source = *source;
	sampler->spare_descriptors = reserve_descriptors();
	sem_init(&sampler->answered, 0, 0);
	pthread_mutex_init(&sampler->lock, NULL);
	pthread_mutex_init(&sampler->turn, NULL);
	int failure = start_thread(sampler, &sampler->first, run_first);
	if (failure) {
		ms_sampler_free(sampler);
		errno = failure;
		return ms_error_os("cannot start a thread");
	}
	/* Under a limit on threads, it can do without this one. */
	start_thread(sampler, &sampler->standby, run_standby);
	*out = sampler;
	return NULL;
}

struct ms_error *ms_sampler_take(struct ms_sampler *sampler, struct ms_sample_batch *batch)
{
	struct ms_sample_batch emptied = *batch;
	emptied.samples.count = emptied.frames.count = emptied.modules.count = 0;
	emptied.python_frames.count = 0;
	pthread_mutex_lock(&sampler->lock);
	*batch = sampler->queued;
	sampler->queued = emptied;
	struct ms_error *err = sampler->error;
	sampler->error = NULL;
	pthread_mutex_unlock(&sampler->lock);
	return err;
}

void ms_sampler_sample_all(struct ms_sampler *sampler)
{
	if (!sampler || !sampler->first.running)
		return;
	while (sem_trywait(&sampler->answered) == 0) /* one that came too late */
		;
	sem_post(&sampler->first.asked);
	await_post(&sampler->answered, LONGEST_ANSWER_NS);
}

void ms_sampler_stop(struct ms_sampler *sampler)
{
	if (!sampler)
		return;
	stop_thread(&sampler->first);
	stop_thread(&sampler->standby);
	ms_vec_each (place, &sampler->places)
		ms_error_free(vacate(sampler, place));
}

void ms_sampler_free(struct ms_sampler *sampler)
{
	if (!sampler)
		return;
	ms_sampler_stop(sampler);
	ms_sample_batch_free(&sampler->queued);
	ms_error_free(sampler->error);
	ms_vec_free(&sampler->places);
	ms_vec_free(&sampler->ended);
	ms_map_free(&sampler->by_own_tid);
	ms_address_spaces_free(&sampler->spaces);
	ms_unwinder_free(&sampler->unwinder);
	pthread_mutex_destroy(&sampler->lock);
	pthread_mutex_destroy(&sampler->turn);
	sem_destroy(&sampler->answered);
	free(sampler);
}
