#include "record/session/session.h"

#include <sys/stat.h>

#include "record/session/dispatch.h"
#include "record/session/locks/owners.h"
#include "record/session/samples.h"
#include "record/session/unhooked.h"

struct ms_session {
	struct ms_sink *sink;
	struct ms_arena *arena;
	bool is_shared; /* collectors can attach it */
	uint32_t epoch;
	struct ms_processes processes;
	struct ms_threads threads;
	struct ms_launches launches;
	struct ms_live_releases releases;
	struct ms_dispatcher dispatcher;
	struct ms_samples samples;
	struct ms_unhooked unhooked;
};

struct ms_error *ms_session_new(struct ms_sink *sink, const struct ms_arena_host *arena,
				bool keeps_little, struct ms_session **out)
{
	struct ms_session *session = *out = malloc(sizeof *session);
	if (!session)
		return &ms_out_of_memory;
	struct stat pid_namespace;
	unsigned missed = arena->shared->full_locks ? 0 : MS_SEES_HOLDS | MS_SEES_ORDER;
	*session = (struct ms_session){
		.sink = sink,
		.arena = arena->shared,
		.is_shared = *arena->address,
		.processes.pid_namespace = stat("/proc/self/ns/pid", &pid_namespace)
						   ? 0
						   : ms_namespace_of(pid_namespace.st_ino),
		.processes.observed = (MS_SEES_RECORDS | MS_CAUSES_ALL) & ~missed,
		.threads = { .sink = sink, .arena = arena },
		.launches.keeps_little = keeps_little,
		.samples = { .threads = &session->threads,
			     .processes = &session->processes,
			     .runtime_signs = &session->dispatcher.runtime_signs },
		.unhooked = { .threads = &session->threads,
			      .processes = &session->processes,
			      .launches = &session->launches },
		.dispatcher = { .threads = &session->threads,
				.processes = &session->processes,
				.launches = &session->launches,
				.releases = &session->releases },
	};
	sink->symbolizer.arena = arena->shared;
	return NULL;
}

void ms_session_free(struct ms_session *session)
{
	if (!session)
		return;
	ms_samples_free(&session->samples);
	ms_unhooked_free(&session->unhooked);
	ms_threads_free(&session->threads);
	ms_processes_free(&session->processes);
	ms_launches_free(&session->launches);
	ms_releases_free(&session->releases);
	ms_map_free(&session->dispatcher.runtime_signs);
	free(session);
}

struct ms_error *ms_session_expect(struct ms_session *session, pid_t pid, const char *path)
{
	enum ms_absence absence = session->is_shared ? MS_PRESENT : MS_ABSENT_FILTER;
	return ms_launches_add(&session->launches, pid, true, 0, absence, path)
		       ?: ms_unhooked_poll(&session->unhooked);
}

struct ms_error *ms_session_attach(struct ms_session *session, pid_t pid)
{
	return ms_unhooked_attach(&session->unhooked, pid);
}

bool ms_session_is_attached(const struct ms_session *session)
{
	return session->unhooked.list.count;
}

void ms_session_start_sampling(struct ms_session *session)
{
	ms_samples_start(&session->samples);
}

void ms_session_sample_now(struct ms_session *session)
{
	ms_sampler_sample_all(session->samples.sampler);
}

void ms_session_stop_sampling(struct ms_session *session)
{
	ms_sampler_stop(session->samples.sampler);
}

struct ms_error *ms_session_begin_segment(struct ms_session *session)
{
	ms_writer_restart(&session->sink->writer);
	uint32_t epoch = ++session->epoch;
	session->arena->epoch = epoch;
	ms_threads_each (thread, &session->threads)
		ms_spans_keep_stacks(&thread->spans, epoch);
	for (size_t i = 0; i < session->processes.list.count; i++)
		MS_TRY(ms_raw_stacks_drop_old(&session->processes.list.items[i]->stacks, epoch));
	return NULL;
}

static struct ms_error *retire_dead(struct ms_session *session)
{
	bool died_waiting = false;
	ms_threads_each (thread, &session->threads)
		died_waiting |= thread->dead && ms_spans_lock_wait(&thread->spans);
	if (died_waiting)
		MS_TRY(ms_owners_refresh(&session->threads, &session->processes));
	ms_threads_each (thread, &session->threads)
		MS_TRY(thread->dead ? ms_threads_retire(&session->threads, thread) : NULL);
	return NULL;
}

/* An event may use a definition from another thread's stream. So this notes where the streams end,
 * then takes every definition, and only then the events up to those ends. */
struct ms_error *ms_session_poll(struct ms_session *session)
{
	struct ms_sink *sink = session->sink;
	MS_TRY(ms_unhooked_poll(&session->unhooked));
	MS_TRY(ms_threads_adopt_new(&session->threads, &session->processes));
	ms_sink_read_clock(sink);
	session->arena->wall_lead_ns = ms_wall_lead_ns(ms_true_clock);
	ms_threads_mark_dead(&session->threads); /* first, so that all their events are read */
	MS_TRY(ms_samples_take(&session->samples));
	MS_TRY(ms_dispatch_definitions(&session->dispatcher));
	ms_threads_each (thread, &session->threads)
		thread->stream.limit = thread->stream.scanned;
	/* Those events may name an owner that has begun since. */
	MS_TRY(ms_threads_adopt_new(&session->threads, &session->processes));
	ms_sink_read_clock(sink);
	MS_TRY(ms_dispatch_definitions(&session->dispatcher));
	MS_TRY(ms_samples_deliver_gil_holders(&session->samples));
	MS_TRY(ms_dispatch_activity(&session->dispatcher));
	MS_TRY(ms_releases_end_poll(&session->releases, sink));
	MS_TRY(ms_samples_deliver(&session->samples));
	return retire_dead(session);
}

size_t ms_session_events_in_poll(const struct ms_session *session)
{
	return session->dispatcher.event_count;
}

static struct ms_error *write_state(struct ms_session *session, bool ending)
{
	MS_TRY(ms_owners_refresh(&session->threads, &session->processes));
	MS_TRY(ms_threads_checkpoint(&session->threads, ending));
	MS_TRY(ms_releases_checkpoint(&session->releases, session->sink));
	MS_TRY(ms_processes_checkpoint(&session->processes, session->sink));
	session->arena->checkpoints++;
	return ms_launches_checkpoint(&session->launches, session->sink, ending);
}

/* Counts come before the poll, so that every lock that was counted is defined. A new thread's are
 * read too, before their numbers are reused. */
struct ms_error *ms_session_checkpoint(struct ms_session *session)
{
	MS_TRY(ms_threads_adopt_new(&session->threads, &session->processes));
	ms_threads_each (thread, &session->threads)
		MS_TRY(ms_threads_read_slot(&session->threads, thread));
	MS_TRY(ms_session_poll(session));
	return write_state(session, false);
}

/* The helpers of Python's multiprocessing run nothing of the program's, and wait for it to end. */
static bool ends_after_parent(const struct ms_live_process *process)
{
	return !process->forked &&
	       (strstr(process->command, "from multiprocessing.resource_tracker import main") ||
		strstr(process->command, "from multiprocessing.forkserver import main"));
}

struct ms_error *ms_session_finish(struct ms_session *session, bool program_ended)
{
	struct ms_sink *sink = session->sink;
	/* The second poll retires what the first found to be replaced by exec. */
	MS_TRY(ms_session_poll(session));
	MS_TRY(ms_session_poll(session));
	bool all_over = program_ended && ms_launches_are_settled(&session->launches);
	int64_t last_ns = sink->writer.start_ns;
	for (size_t i = 0; program_ended && i < session->processes.list.count; i++) {
		const struct ms_live_process *process = session->processes.list.items[i];
		all_over &= !process->thread_count;
		last_ns = MAX(last_ns, process->seen_ns);
		if (process->thread_count && !ends_after_parent(process))
			MS_TRY(ms_sink_note(
				sink, 0, 0,
				"`%s` outlived the command, and is recorded only until then.",
				process->command));
	}
	/* If we were busy when the program ended, the trace should not seem to last longer. */
	if (all_over)
		sink->now_ns = last_ns;
	return write_state(session, true);
}

struct ms_error *ms_session_list_pids(const struct ms_session *session, struct ms_pids *pids)
{
	for (size_t i = 0; i < session->processes.list.count; i++) {
		const struct ms_live_process *process = session->processes.list.items[i];
		if (process->thread_count && process->reachable && !process->replaced)
			MS_TRY(ms_vec_push(&pids->list, process->pid));
	}
	return NULL;
}
