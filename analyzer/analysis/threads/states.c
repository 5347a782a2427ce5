#include "analysis/threads/states.h"

enum {
	FETCH_AHEAD = 16
};

const char *const ms_state_names[MS_STATE_COUNT] = { "gc",    "lock",	 "idle",       "io",
						     "ready", "running", "unexplained" };

struct ms_error *ms_states_build(const struct ms_view *view, struct ms_states *out)
{
	const struct ms_trace *trace = view->trace;
	*out = (struct ms_states){ 0 };
	MS_TRY(ms_thread_losses_build(view, MS_CAUSES_RUNTIME, &out->losses));
	MS_TRY(ms_buckets_begin(&out->threads, trace->threads.count));
	for (struct ms_state_records at = { .trace = trace }; ms_next_state_record(&at);)
		ms_buckets_count(&out->threads, at.thread);
	size_t count = ms_buckets_seal(&out->threads);
	MS_TRY(ms_vec_reserve(&out->records, count));
	out->records.count = count;
	for (struct ms_state_records at = { .trace = trace }; ms_next_state_record(&at);)
		out->records.items[ms_buckets_place(&out->threads, at.thread)] = at.record;
	return NULL;
}

void ms_states_free(struct ms_states *states)
{
	ms_thread_losses_free(&states->losses);
	ms_vec_free(&states->records);
	ms_buckets_free(&states->threads);
}

/* After the last, one that begins at MS_NEVER. */
MS_ALWAYS_INLINE struct ms_stretch record_at(const struct ms_state_walk *walk, const uint32_t *at)
{
	return at < walk->end ? ms_record_stretch(walk->trace, *at)
			      : (struct ms_stretch){ .start_ns = MS_NEVER };
}

static void begin_walk(struct ms_state_walk *walk)
{
	const struct ms_states *states = walk->states;
	const uint32_t *firsts = &states->threads.firsts.items[walk->thread];
	walk->trace = states->losses.view->trace;
	walk->rest = MS_SPAN_OF(&walk->trace->threads.items[walk->thread]);
	if (firsts[0] < firsts[1]) {
		walk->untaken = states->records.items + firsts[0];
		walk->end = states->records.items + firsts[1];
	}
	walk->next = record_at(walk, walk->untaken);
}

static void take_record(struct ms_state_walk *walk, struct ms_stretch record)
{
	/* One thread's blocks lie far apart, so the processor does not fetch them ahead. */
	const struct ms_blocks *blocks = &walk->trace->blocks;
	if (walk->end - ++walk->untaken > FETCH_AHEAD && walk->untaken[FETCH_AHEAD] < blocks->count)
		__builtin_prefetch(&blocks->items[walk->untaken[FETCH_AHEAD]]);
	if (record.end_ns > walk->latest[record.state].end_ns)
		walk->latest[record.state] = record;
}

/* The place of a state in `ms_recorded_states`; what a walk ignores comes last. */
static size_t rank_of(const struct ms_state_walk *walk, enum ms_state state)
{
	size_t rank = MS_RECORDED_STATES;
#pragma GCC unroll 5
	for (size_t i = 0; i < MS_RECORDED_STATES; i++)
		rank = ms_recorded_states[i] == state ? i : rank;
	return state == MS_STATE_READY && walk->skips_ready ? MS_RECORDED_STATES : rank;
}

static struct ms_stretch stretch_at(struct ms_state_walk *walk, struct ms_span span)
{
	struct ms_stretch next = walk->next;
	for (; next.start_ns <= span.start_ns; next = record_at(walk, walk->untaken))
		take_record(walk, next);
	walk->next = next;
	struct ms_stretch found = { span.start_ns, span.end_ns, MS_STATE_RUNNING, MS_NONE };
	size_t rank = 0;
#pragma GCC unroll 5
	for (; rank < MS_RECORDED_STATES; rank++) {
		const struct ms_stretch *latest = &walk->latest[ms_recorded_states[rank]];
		if (latest->end_ns > span.start_ns &&
		    rank_of(walk, ms_recorded_states[rank]) == rank) {
			found = (struct ms_stretch){ span.start_ns,
						     ms_min(span.end_ns, latest->end_ns),
						     latest->state, latest->block };
			break;
		}
	}
	/* Look ahead, without taking anything, for a record that comes before this one. */
	for (const uint32_t *ahead = walk->untaken; next.start_ns < found.end_ns;
	     next = record_at(walk, ++ahead))
		if (rank_of(walk, next.state) < rank && next.end_ns > next.start_ns) {
			found.end_ns = next.start_ns;
			break;
		}
	return found;
}

bool ms_next_stretch(struct ms_state_walk *walk, struct ms_span within, struct ms_stretch *out)
{
	const struct ms_thread_losses *losses = &walk->states->losses;
	if (!walk->trace)
		begin_walk(walk);
	within = ms_span_clip(within, walk->rest.start_ns, walk->rest.end_ns);
	if (!ms_span_ns(within))
		return false;
	struct ms_stretch *current = &walk->current;
	if (current->end_ns <= within.start_ns)
		*current = stretch_at(walk, (struct ms_span){ within.start_ns, walk->rest.end_ns });
	within.end_ns = ms_min(within.end_ns, current->end_ns);
	*out = (struct ms_stretch){ within.start_ns, within.end_ns, current->state,
				    current->block };
	if (walk->gc_within >> out->state & 1) {
		struct ms_span gc = ms_first_gc_span(losses, walk->thread, within);
		if (gc.start_ns == within.start_ns)
			*out = (struct ms_stretch){ gc.start_ns, gc.end_ns, MS_STATE_GC, MS_NONE };
		else
			out->end_ns = gc.start_ns;
	}
	walk->rest.start_ns = out->end_ns;
	return true;
}

void ms_add_states(struct ms_state_walk *walk, struct ms_span within, int64_t ns[MS_STATE_COUNT])
{
	for (struct ms_stretch stretch; ms_next_stretch(walk, within, &stretch);)
		ms_add_stretch(&walk->states->losses, walk->thread, MS_SPAN_OF(&stretch),
			       stretch.state, ns);
}
