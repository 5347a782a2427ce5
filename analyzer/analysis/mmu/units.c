/* units.c: spans begin in order and end in any. They are taken in batches: a batch's ends are
 * sorted, and merged with its starts. What comes next is hard to foresee, so these loops avoid
 * branches. */
#include "analysis/mmu/units.h"

#include "base/sort.h"

enum {
	BATCH = 2048
};

/* What an event does. Each end follows its start. */
enum change {
	REST,
	END_REST,
	STALL,
	END_STALL,
	LAYER_STALL,
	END_LAYER_STALL,
	PAUSE,
	END_PAUSE
};

static const struct {
	int32_t resting, stalls, layer_stalls, pauses;
} changes[] = {
	[REST] = { .resting = 1 },
	[END_REST] = { .resting = -1 },
	[STALL] = { .stalls = 1 },
	[END_STALL] = { .stalls = -1 },
	[LAYER_STALL] = { .stalls = 1, .layer_stalls = 1 },
	[END_LAYER_STALL] = { .stalls = -1, .layer_stalls = -1 },
	[PAUSE] = { .pauses = 1 },
	[END_PAUSE] = { .pauses = -1 },
};

static inline enum change opposite(enum change change)
{
	return change ^ 1;
}

struct event {
	int64_t time_ns;
	uint32_t subject; /* a thread or, after them all, a process */
	enum change change;
};

/* A process is a subject only for its pauses, and always rests. */
struct subject {
	int32_t resting; /* idle, or outside its life */
	int32_t stalls, layer_stalls;
	uint32_t process;
	size_t last_end; /* in `due`, if this batch has one for it */
};

struct process {
	struct ms_steps *steps;
	int32_t pauses, stalled, active;
	int32_t fixed_active; /* if not 0, it stands for `active` */
	int64_t now_ns;	      /* of its last event */
};

struct sweep {
	const struct ms_utilization *utilization;
	MS_VEC(struct event) starts; /* in order */
	MS_VEC(struct event) due;    /* ends, and starts that a filter or a life puts off */
	size_t batch;		     /* how many of these call for a sweep */
	MS_VEC(struct event) ended;
	MS_VEC(struct subject) subjects;
	MS_VEC(struct process) processes;
	MS_VEC(struct ms_piece) pieces;
	struct ms_block_scan idles;
	int64_t next_idle_ns;
};

static void free_sweep(struct sweep *sweep)
{
	ms_vec_free(&sweep->starts);
	ms_vec_free(&sweep->due);
	ms_vec_free(&sweep->ended);
	ms_vec_free(&sweep->subjects);
	ms_vec_free(&sweep->processes);
	ms_vec_free(&sweep->pieces);
}

/* Brings a process to a time. Writes the piece that this ends, and returns whether there is one. */
MS_ALWAYS_INLINE bool advance(struct process *process, int64_t time_ns, struct ms_piece *out)
{
	uint32_t stalled = process->stalled, active = process->fixed_active ?: process->active;
	bool is_whole = (process->pauses != 0) | ((stalled != 0) & (stalled >= active));
	*out = (struct ms_piece){ { process->now_ns, time_ns },
				  { MS_EITHER(is_whole, 1, stalled),
				    MS_EITHER(is_whole, 1, active) },
				  process->steps };
	process->now_ns = time_ns;
	return (time_ns > out->span.start_ns) & (out->share.stalled != 0);
}

MS_ALWAYS_INLINE void apply(struct process *process, struct subject *subject, enum change change)
{
	int32_t resting = subject->resting + changes[change].resting,
		stalls = subject->stalls + changes[change].stalls;
	int32_t layer_stalls = subject->layer_stalls + changes[change].layer_stalls;
	process->active +=
		((stalls != 0) | !resting) - ((subject->stalls != 0) | !subject->resting);
	process->stalled += (layer_stalls != 0) - (subject->layer_stalls != 0);
	process->pauses += changes[change].pauses;
	subject->resting = resting;
	subject->stalls = stalls;
	subject->layer_stalls = layer_stalls;
}

/* Moves what is due by a time to `ended`, in order. */
static struct ms_error *take_ended(struct sweep *sweep, int64_t time_ns)
{
	size_t ended = 0, kept = 0;
	MS_TRY(ms_vec_reserve(&sweep->ended, sweep->due.count + 1));
	ms_vec_each (event, &sweep->due) {
		bool has_ended = event->time_ns <= time_ns;
		sweep->due.items[kept] = sweep->ended.items[ended] = *event;
		ended += has_ended;
		kept += !has_ended;
	}
	sweep->due.count = kept;
	sweep->ended.count = ended;
	return ms_vec_sort_by(&sweep->ended, time_ns);
}

/* Applies every start, and what is due by a time that none of them is after. */
static struct ms_error *sweep_to(struct sweep *sweep, int64_t time_ns)
{
	const struct event never = { .time_ns = INT64_MAX };
	MS_TRY(take_ended(sweep, time_ns));
	size_t count = sweep->starts.count + sweep->ended.count;
	MS_TRY(ms_vec_push(&sweep->starts, never) ?: ms_vec_push(&sweep->ended, never));
	MS_TRY(ms_vec_reserve(&sweep->pieces, count + 1));
	const struct event *start = sweep->starts.items, *due = sweep->ended.items;
	struct ms_piece *piece = sweep->pieces.items;
	while (count--) {
		bool is_due = due->time_ns < start->time_ns;
		const struct event *event = MS_EITHER(is_due, due, start);
		due += is_due;
		start += !is_due;
		struct subject *subject = &sweep->subjects.items[event->subject];
		struct process *process = &sweep->processes.items[subject->process];
		piece += advance(process, event->time_ns, piece);
		apply(process, subject, event->change);
	}
	MS_TRY(ms_steps_add_pieces(sweep->pieces.items, (size_t)(piece - sweep->pieces.items)));
	sweep->starts.count = 0;
	sweep->batch = 2 * sweep->due.count + BATCH;
	return NULL;
}

/* `now_ns` is where the span's record begins; it never falls. */
MS_ALWAYS_INLINE struct ms_error *add_span(struct sweep *sweep, int64_t now_ns, struct ms_span span,
					   uint32_t subject, enum change change)
{
	if (span.end_ns <= span.start_ns)
		return NULL;
	struct event start = { span.start_ns, subject, change };
	/* A thread that waits for a processor between two waits for a lock is stalled throughout.
	 */
	size_t *last = &sweep->subjects.items[subject].last_end;
	if (*last < sweep->due.count) {
		struct event *end = &sweep->due.items[*last];
		if (end->time_ns == span.start_ns && end->subject == subject &&
		    end->change == opposite(change)) {
			end->time_ns = span.end_ns;
			return NULL;
		}
	}
	MS_TRY(span.start_ns == now_ns ? ms_vec_push(&sweep->starts, start)
				       : ms_vec_push(&sweep->due, start));
	*last = sweep->due.count;
	MS_TRY(ms_vec_push(&sweep->due, (struct event){ span.end_ns, subject, opposite(change) }));
	return sweep->due.count < sweep->batch ? NULL : sweep_to(sweep, now_ns);
}

/* Adds the idle blocks that begin by a time. */
static struct ms_error *add_idles(struct sweep *sweep, int64_t time_ns)
{
	const struct ms_utilization *utilization = sweep->utilization;
	const struct ms_view *view = utilization->view;
	for (;; ms_block_scan_take(&sweep->idles)) {
		size_t at = ms_block_scan_peek(&sweep->idles);
		sweep->next_idle_ns =
			at == MS_NO_BLOCK ? INT64_MAX : view->trace->blocks.items[at].start_ns;
		if (sweep->next_idle_ns > time_ns)
			return NULL;
		const struct ms_block *idle = MS_BLOCK_AT(view->trace, at);
		struct ms_span span = ms_view_clamp(view, MS_SPAN_OF(idle));
		if (ms_span_ns(utilization->lives.items[idle->thread]) &&
		    ms_has_lifetimes(view, ms_process_of(view->trace, idle->thread)))
			MS_TRY(add_span(sweep, span.start_ns, span, idle->thread, REST));
	}
}

static struct ms_error *begin_sweep(struct sweep *sweep, struct ms_layer *layer)
{
	const struct ms_utilization *utilization = sweep->utilization;
	const struct ms_view *view = utilization->view;
	size_t threads = view->trace->threads.count, processes = view->trace->processes.count;
	sweep->idles =
		(struct ms_block_scan){ &view->blocks, MS_BLOCK_IDLE,
					utilization->index ? &utilization->index->blocks : NULL,
					.within = view->range };
	sweep->batch = 2 * threads + BATCH;
	MS_TRY(ms_vec_resize(&sweep->subjects, threads + processes));
	MS_TRY(ms_vec_resize(&sweep->processes, processes));
	for (uint32_t i = 0; i < processes; i++) {
		struct process *process = &sweep->processes.items[i];
		if (utilization->process_series[i] != MS_NONE)
			process->steps = &layer->series[utilization->process_series[i]].own;
		if (!ms_has_lifetimes(view, i))
			process->fixed_active = (int32_t)utilization->options.threads;
		sweep->subjects.items[threads + i] = (struct subject){ .resting = 1, .process = i };
	}
	for (uint32_t i = 0; i < threads; i++) {
		sweep->subjects.items[i] =
			(struct subject){ .resting = 1, .process = ms_process_of(view->trace, i) };
		MS_TRY(add_span(sweep, -1, utilization->lives.items[i], i, END_REST));
	}
	return NULL;
}

struct ms_error *ms_sweep_units(const struct ms_utilization *utilization, struct ms_layer *layer,
				unsigned own)
{
	const struct ms_view *view = utilization->view;
	MS_CLEANUP(free_sweep) struct sweep sweep = { .utilization = utilization };
	MS_TRY(begin_sweep(&sweep, layer));
	/* The stall of a later cause matters only if it can make an idle unit active. */
	unsigned later = view->blocks.present & MS_BLOCK_IDLE ? ~MS_CAUSES_PROCESS_WIDE : 0;
	unsigned causes = utilization->causes & (own | later);
	ms_stalls_each (stall, view, .causes = causes, utilization->index, view->range) {
		int64_t now_ns = stall_cursor.record_start_ns;
		if (sweep.next_idle_ns <= now_ns)
			MS_TRY(add_idles(&sweep, now_ns));
		bool is_pause = ms_cause_stops_process(stall->cause);
		MS_TRY(add_span(&sweep, now_ns, ms_counted_span(utilization, stall),
				is_pause ? (uint32_t)view->trace->threads.count + stall->process
					 : stall->thread,
				is_pause		  ? PAUSE
				: own >> stall->cause & 1 ? LAYER_STALL
							  : STALL));
	}
	return add_idles(&sweep, MS_NEVER) ?: sweep_to(&sweep, MS_NEVER);
}
