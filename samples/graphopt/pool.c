#include "pool.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include <mutscope.h>

#include "evaluate.h"
#include "heap.h"

struct worker {
	pthread_t thread;
	char name[16];
	struct function *_Atomic *queue; /* shared: the first function that nobody has taken */
	bool compare;
	struct totals totals;
};

static struct function *take_function(struct worker *worker)
{
	struct function *function = atomic_load(worker->queue);
	while (function && !atomic_compare_exchange_weak(worker->queue, &function, function->next))
		continue;
	return function;
}

static struct outcome run_evaluator(const struct function *function, enum buffers buffers)
{
	mutscope_pass_begin("evaluate");
	struct outcome outcome = evaluate(function, 1, buffers);
	mutscope_pass_end();
	return outcome;
}

static void optimize_and_compare(struct function *function, struct totals *totals)
{
	struct outcome before = run_evaluator(function, BY_VALUE);
	optimize(function, totals->changes);
	struct outcome after = run_evaluator(function, IN_PLACE);
	totals->worst_error = fmax(totals->worst_error, outcome_error(before, after));
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	/* mutscope shows a thread under the name that the system knows it by. */
	pthread_setname_np(pthread_self(), worker->name);
	for (struct function *function; (function = take_function(worker));) {
		if (worker->compare)
			optimize_and_compare(function, &worker->totals);
		else
			optimize(function, worker->totals.changes);
	}
	return NULL;
}

int optimize_module(struct module *module, size_t thread_count, bool compare, struct totals *totals)
{
	struct function *_Atomic queue = module->first;
	struct worker *workers = NEW_ARRAY(struct worker, thread_count);
	size_t started = 0;
	int error = 0;
	for (; started < thread_count; started++) {
		struct worker *worker = &workers[started];
		*worker = (struct worker){ .queue = &queue, .compare = compare };
		snprintf(worker->name, sizeof worker->name, "worker-%hu", (uint16_t)(started + 1));
		error = pthread_create(&worker->thread, NULL, work, worker);
		if (error)
			break;
	}
	for (struct worker *worker = workers; worker < workers + started; worker++) {
		pthread_join(worker->thread, NULL);
		for (enum pass pass = 0; pass < PASS_COUNT; pass++)
			totals->changes[pass] += worker->totals.changes[pass];
		totals->worst_error = fmax(totals->worst_error, worker->totals.worst_error);
	}
	return error;
}
