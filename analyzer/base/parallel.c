#include "base/parallel.h"

#include <pthread.h>

static void *run_job(void *argument)
{
	const struct ms_work *job = argument;
	return job->run(job->context);
}

struct ms_error *ms_run_both(struct ms_work own, struct ms_work other, bool is_worth_a_thread)
{
	pthread_t thread;
	if (!is_worth_a_thread || pthread_create(&thread, NULL, run_job, &other))
		return own.run(own.context) ?: other.run(other.context);
	struct ms_error *err = own.run(own.context);
	void *other_err;
	pthread_join(thread, &other_err);
	if (err)
		ms_error_free(other_err);
	return err ?: other_err;
}
