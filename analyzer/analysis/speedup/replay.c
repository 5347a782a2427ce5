/* replay.c: steps that pass at one rate share a queue and its clock, so a change of rate costs
 * nothing, and a step costs one push and one pop. */
#include "analysis/speedup/replay.h"

#include <math.h>

#include "base/heap.h"
#include "base/sort.h"

/* A queue's index is a sum of these. */
enum {
	ON_CPU = 1,
	POOLED = 2,
	QUEUES = 4
};

#define FETCH_AHEAD 256 /* bytes */

/* In `waiters`, beside a thread's number plus one. */
#define NOBODY 0
#define BEGUN MS_NONE

struct timer {
	double due_ns; /* on its queue's clock; while its process is paused, what is left */
	uint32_t thread;
};

struct timers {
	struct timer *items;
	size_t count, capacity;
};

struct queue {
	struct timers timers;
	double clock_ns;
};

struct runner {
	uint32_t step;
	uint32_t next_waiter; /* for the same step */
	bool is_pooled;
	uint8_t queue; /* of its latest timer */
	double due_ns;
};

struct process {
	uint32_t pauses;
	struct timers stopped;
};

struct replay {
	const struct ms_script *script;
	struct ms_scenario scenario;
	MS_VEC(struct runner) runners;
	MS_VEC(struct process) processes;
	MS_VEC(uint32_t) waiters; /* by step */
	MS_VEC(bool) is_halved;	  /* by pass */
	struct queue queues[QUEUES];
	/* Of every timer on a processor, or NULL. Its pauses stop their clocks, and move none. */
	struct process *sole;
	int64_t pool_size, pool_working;
	bool has_ended;
};

static void free_replay(struct replay *replay)
{
	ms_vec_each (process, &replay->processes)
		ms_vec_free(&process->stopped);
	for (size_t i = 0; i < QUEUES; i++)
		ms_vec_free(&replay->queues[i].timers);
	ms_vec_free(&replay->runners);
	ms_vec_free(&replay->processes);
	ms_vec_free(&replay->waiters);
	ms_vec_free(&replay->is_halved);
}

static bool comes_first(const struct timer *a, const struct timer *b)
{
	return a->due_ns < b->due_ns;
}

static struct process *process_of(struct replay *replay, uint32_t thread)
{
	return &replay->processes.items[ms_process_of(replay->script->trace, thread)];
}

static const struct ms_step *step_of(const struct replay *replay, uint32_t thread)
{
	return &replay->script->steps.items[replay->runners.items[thread].step];
}

static bool is_pause(const struct ms_step *step)
{
	return step->kind == MS_STEP_PAUSE || step->kind == MS_STEP_SAFEPOINT;
}

static bool cpus_are_stopped(const struct replay *replay)
{
	return replay->sole && replay->sole->pauses;
}

static struct ms_error *set_aside_paused(struct replay *replay);

MS_ALWAYS_INLINE struct ms_error *set_timer(struct replay *replay, uint32_t thread, double ns)
{
	const struct ms_step *step = step_of(replay, thread);
	bool on_cpu = step->kind == MS_STEP_RUN || step->kind == MS_STEP_COLLECT;
	struct process *process = process_of(replay, thread);
	if (on_cpu && process->pauses)
		return ms_vec_push(&process->stopped, (struct timer){ ns, thread });
	if (on_cpu && replay->sole != process) {
		bool were_stopped = cpus_are_stopped(replay);
		replay->sole = NULL;
		MS_TRY(were_stopped ? set_aside_paused(replay) : NULL);
		if (!replay->queues[ON_CPU].timers.count &&
		    !replay->queues[ON_CPU + POOLED].timers.count)
			replay->sole = process;
	}
	struct runner *runner = &replay->runners.items[thread];
	runner->queue = on_cpu * ON_CPU + (runner->is_pooled && !is_pause(step)) * POOLED;
	struct queue *queue = &replay->queues[runner->queue];
	runner->due_ns = queue->clock_ns + ns;
	return ms_heap_push(&queue->timers, comes_first, (struct timer){ runner->due_ns, thread });
}

/* Sets the timers again, which sorts them by whether their processes are paused. */
static struct ms_error *reset_timers(struct replay *replay, struct timers *timers, double clock_ns)
{
	MS_AUTO_FREE struct timers old = *timers;
	*timers = (struct timers){ 0 };
	ms_vec_each (timer, &old)
		MS_TRY(set_timer(replay, timer->thread, timer->due_ns - clock_ns));
	return NULL;
}

static struct ms_error *set_aside_paused(struct replay *replay)
{
	for (size_t i = ON_CPU; i < QUEUES; i += POOLED)
		MS_TRY(reset_timers(replay, &replay->queues[i].timers, replay->queues[i].clock_ns));
	return NULL;
}

static struct ms_error *pause_process(struct replay *replay, uint32_t thread)
{
	return process_of(replay, thread)->pauses++ || replay->sole ? NULL
								    : set_aside_paused(replay);
}

static bool is_removed(const struct ms_fix *fix, const struct ms_step *step)
{
	if (fix->kind == MS_FIX_GC)
		return step->kind == MS_STEP_COLLECT || step->kind == MS_STEP_PAUSE ||
		       step->kind == MS_STEP_GC_SLEEP;
	return fix->kind == MS_FIX_LOCK && step->lock == fix->name;
}

static void count_working(struct replay *replay, uint32_t thread, int by)
{
	if (replay->runners.items[thread].is_pooled && !step_of(replay, thread)->lock)
		replay->pool_working += by;
}

MS_ALWAYS_INLINE struct ms_error *begin_step(struct replay *replay, uint32_t step)
{
	uint32_t next = replay->waiters.items[step];
	replay->waiters.items[step] = BEGUN;
	for (; next != NOBODY; next = replay->runners.items[next - 1].next_waiter) {
		count_working(replay, next - 1, 1);
		MS_TRY(set_timer(replay, next - 1,
				 (double)ms_min(step_of(replay, next - 1)->ns, MS_WAKE_UP_NS)));
	}
	return NULL;
}

/* The time in the recording that a thread has come to. */
static int64_t position_ns(const struct replay *replay, uint32_t thread)
{
	const struct runner *runner = &replay->runners.items[thread];
	double left_ns = runner->due_ns - replay->queues[runner->queue].clock_ns;
	return step_of(replay, thread)->end_ns - (int64_t)ms_max(left_ns, 0);
}

/* For a wait whose holder is far from where it held the lock, its length in the recording; else 0.
 */
static int64_t unordered_wait_ns(const struct replay *replay, const struct ms_step *step)
{
	/* Before the run's first step, nobody can have fallen behind. */
	const struct ms_script *script = replay->script;
	if (!step->lock || step == &script->steps.items[script->firsts.items[script->first_thread]])
		return 0;
	int64_t start_ns = step[-1].end_ns, length_ns = step->end_ns - start_ns;
	uint32_t holder = ms_thread_of_step(script, step->awaits);
	return position_ns(replay, holder) < start_ns - length_ns ? length_ns : 0;
}

/* Goes on until a step takes time. */
MS_ALWAYS_INLINE struct ms_error *advance(struct replay *replay, uint32_t thread)
{
	for (struct runner *runner = &replay->runners.items[thread];; runner->step++) {
		const struct ms_step *step = step_of(replay, thread);
		/* Each thread reads its own part of the script, which the processor does not
		 * foresee. */
		__builtin_prefetch((const char *)step + FETCH_AHEAD);
		MS_TRY(begin_step(replay, runner->step));
		if (step->kind == MS_STEP_END) {
			count_working(replay, thread, -1);
			replay->has_ended |= thread == replay->script->last_thread;
			return NULL;
		}
		if (is_removed(&replay->scenario.fix, step) || !step->ns ||
		    (step->kind == MS_STEP_MESSAGE && replay->scenario.skips_messages))
			continue;
		if (is_pause(step))
			return pause_process(replay, thread)
				       ?: set_timer(replay, thread, (double)step->ns);
		if (step->kind != MS_STEP_WAIT) {
			bool is_halved = step->pass < replay->is_halved.count &&
					 replay->is_halved.items[step->pass];
			return set_timer(replay, thread, (double)step->ns / (1 + is_halved));
		}
		uint32_t *waiters = &replay->waiters.items[step->awaits];
		if (*waiters != BEGUN) {
			int64_t unordered_ns = unordered_wait_ns(replay, step);
			if (unordered_ns)
				return set_timer(replay, thread, (double)unordered_ns);
			runner->next_waiter = *waiters;
			*waiters = thread + 1;
			count_working(replay, thread, -1);
			return NULL;
		}
	}
}

static struct ms_error *end_step(struct replay *replay, uint32_t thread)
{
	struct process *process = process_of(replay, thread);
	if (is_pause(step_of(replay, thread)) && !--process->pauses)
		MS_TRY(reset_timers(replay, &process->stopped, 0));
	replay->runners.items[thread].step++;
	return advance(replay, thread);
}

static void find_rates(const struct replay *replay, double rates[QUEUES])
{
	double lent = replay->pool_working > 0 && replay->pool_size > replay->pool_working
			      ? (double)replay->pool_size / (double)replay->pool_working
			      : 1;
	double wanted = (double)replay->queues[ON_CPU].timers.count +
			(double)replay->queues[ON_CPU + POOLED].timers.count * lent;
	double cpus = (double)replay->scenario.cpus, share = wanted > cpus ? cpus / wanted : 1;
	if (cpus_are_stopped(replay))
		share = 0;
	rates[0] = 1;
	rates[POOLED] = lent;
	rates[ON_CPU] = share;
	rates[ON_CPU + POOLED] = share * lent;
}

static struct ms_error *run(struct replay *replay, double *now_ns)
{
	while (!replay->has_ended) {
		double rates[QUEUES], soonest_ns = INFINITY;
		struct queue *next = NULL;
		find_rates(replay, rates);
#pragma GCC unroll 4
		for (size_t i = 0; i < QUEUES; i++) {
			struct queue *queue = &replay->queues[i];
			if (!queue->timers.count || rates[i] == 0)
				continue;
			double in_ns = (queue->timers.items->due_ns - queue->clock_ns) / rates[i];
			if (in_ns < soonest_ns) {
				soonest_ns = in_ns;
				next = queue;
			}
		}
		if (!next)
			return ms_error_new(MS_ERR_FORMAT, "its waits form a cycle in time");
		*now_ns += soonest_ns;
#pragma GCC unroll 4
		for (size_t i = 0; i < QUEUES; i++)
			replay->queues[i].clock_ns += soonest_ns * rates[i];
		uint32_t thread = next->timers.items->thread;
		ms_heap_drop_top(&next->timers, comes_first);
		MS_TRY(end_step(replay, thread));
	}
	return NULL;
}

static bool is_worker(const struct replay *replay, uint32_t thread)
{
	const struct ms_script *script = replay->script;
	uint32_t parent = script->trace->threads.items[thread].parent;
	if (parent == MS_NONE ||
	    ms_process_of(script->trace, parent) != ms_process_of(script->trace, thread))
		return false;
	for (uint32_t i = script->firsts.items[thread]; i < script->firsts.items[thread + 1]; i++)
		if (is_removed(&replay->scenario.fix, &script->steps.items[i]))
			return true;
	return false;
}

/* A pool is as large as the most workers that lived at once. */
static struct ms_error *find_pool(struct replay *replay)
{
	MS_AUTO_VEC(int64_t) edges = { 0 }; /* twice the time, plus one for a start */
	for (uint32_t i = 0; i < replay->runners.count; i++) {
		const struct ms_thread *thread = &replay->script->trace->threads.items[i];
		if (!is_worker(replay, i))
			continue;
		replay->runners.items[i].is_pooled = true;
		replay->pool_working++;
		MS_TRY(ms_vec_push(&edges, 2 * thread->start_ns + 1));
		MS_TRY(ms_vec_push(&edges, 2 * thread->end_ns));
	}
	MS_TRY(ms_vec_sort(&edges));
	int64_t alive = 0;
	ms_vec_each (edge, &edges) {
		alive += *edge % 2 ? 1 : -1;
		replay->pool_size = ms_max(replay->pool_size, alive);
	}
	return NULL;
}

static struct ms_error *find_halved(struct replay *replay)
{
	ms_vec_each (pass, &replay->script->trace->passes)
		MS_TRY(ms_vec_push(&replay->is_halved,
				   pass->name == replay->scenario.fix.name ||
					   (pass->parent != MS_NONE &&
					    replay->is_halved.items[pass->parent])));
	return NULL;
}

struct ms_error *ms_replay(const struct ms_script *script, struct ms_scenario scenario,
			   double *duration_ns)
{
	const uint32_t *firsts = script->firsts.items;
	MS_CLEANUP(free_replay) struct replay replay = { script, .scenario = scenario };
	MS_TRY(ms_vec_resize(&replay.waiters, script->steps.count));
	MS_TRY(ms_vec_resize(&replay.processes, script->trace->processes.count));
	for (uint32_t i = 0; i < script->trace->threads.count; i++)
		MS_TRY(ms_vec_push(&replay.runners, (struct runner){ .step = firsts[i] }));
	MS_TRY(scenario.is_pooled ? find_pool(&replay) : NULL);
	MS_TRY(scenario.fix.kind == MS_FIX_PASS ? find_halved(&replay) : NULL);
	for (uint32_t i = 0; i < replay.runners.count; i++)
		if (firsts[i] < firsts[i + 1])
			MS_TRY(advance(&replay, i));
	*duration_ns = 0;
	return run(&replay, duration_ns);
}
