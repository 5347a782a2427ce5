#include "model/estimate.h"

#include "base/buckets.h"
#include "base/sort.h"

/* Each pause cuts an interval of every thread, so pieces could far outnumber the records. */
enum {
	MAX_PIECES = 1 << 27
};

enum {
	FEW_PARTS = 4,
	FETCH_AHEAD = 32
};

struct estimator {
	struct ms_trace *trace;
	struct ms_cover pauses;	 /* by process */
	struct ms_cover stalled; /* by thread */
	MS_VEC(uint32_t) blocks; /* the observed ones, by thread */
	struct ms_buckets threads;
	/* Of the thread at hand, under key 0: its blocks, and its idle ones. */
	struct ms_cover blocked, idle;
	MS_VEC(struct ms_block) samples; /* by thread and time */
	size_t next_sample;
	MS_VEC(struct ms_span) free_parts; /* of the interval at hand */
	int64_t free_ns;
	size_t pieces;
	double mixed_ns, mixed_squares; /* of the lengths of sums that needed an estimate */
};

static void free_estimator(struct estimator *e)
{
	ms_cover_free(&e->pauses);
	ms_cover_free(&e->stalled);
	ms_vec_free(&e->blocks);
	ms_buckets_free(&e->threads);
	ms_cover_free(&e->blocked);
	ms_cover_free(&e->idle);
	ms_vec_free(&e->samples);
	ms_vec_free(&e->free_parts);
}

static struct ms_error *gather_observed(struct estimator *e)
{
	ms_vec_each (stall, &e->trace->stalls) {
		bool stops_all =
			ms_cause_stops_process(stall->cause) && stall->reach == MS_REACH_USUAL;
		if (stops_all || stall->thread != MS_NONE)
			MS_TRY(ms_cover_add(stops_all ? &e->pauses : &e->stalled,
					    stops_all ? stall->process : stall->thread,
					    stall->start_ns, stall->end_ns));
	}
	struct ms_blocks *blocks = &e->trace->blocks;
	size_t kept = 0;
	ms_each_block (block, e->trace) {
		if (block->flags & MS_SPAN_SAMPLED)
			MS_TRY(ms_vec_push(&e->samples, *block));
		if (!(block->flags & MS_SPAN_SAMPLED) || block->end_ns > block->start_ns)
			blocks->items[kept++] = blocks->items[block_index];
	}
	blocks->count = kept;
	MS_TRY(ms_vec_sort_by(&e->samples, start_ns) ?: ms_vec_sort_by(&e->samples, thread));
	return ms_cover_seal(&e->pauses) ?: ms_cover_seal(&e->stalled);
}

static struct ms_error *list_blocks(struct estimator *e)
{
	const struct ms_trace *trace = e->trace;
	MS_TRY(ms_buckets_begin(&e->threads, trace->threads.count));
	ms_each_block (block, trace)
		ms_buckets_count(&e->threads, block->thread);
	size_t count = ms_buckets_seal(&e->threads);
	MS_TRY(ms_vec_reserve(&e->blocks, count));
	ms_each_block (block, trace)
		e->blocks.items[ms_buckets_place(&e->threads, block->thread)] =
			(uint32_t)block_index;
	return NULL;
}

static struct ms_error *cover_blocks(struct estimator *e, uint32_t thread)
{
	ms_cover_clear(&e->blocked);
	ms_cover_clear(&e->idle);
	const uint32_t *firsts = e->threads.firsts.items;
	for (size_t i = firsts[thread]; i < firsts[thread + 1]; i++) {
		/* One thread's blocks lie far apart, so the processor does not fetch them ahead. */
		if (i + FETCH_AHEAD < firsts[thread + 1])
			__builtin_prefetch(
				&e->trace->blocks.items[e->blocks.items[i + FETCH_AHEAD]]);
		const struct ms_block *block = MS_BLOCK_AT(e->trace, e->blocks.items[i]);
		MS_TRY(ms_cover_add(&e->blocked, 0, block->start_ns, block->end_ns));
		if (block->kind == MS_BLOCK_IDLE)
			MS_TRY(ms_cover_add(&e->idle, 0, block->start_ns, block->end_ns));
	}
	return ms_cover_seal(&e->blocked) ?: ms_cover_seal(&e->idle);
}

static inline struct ms_error *add_free(struct estimator *e, struct ms_span part)
{
	if (++e->pieces > MAX_PIECES)
		return ms_error_new(
			MS_ERR_FORMAT,
			"pauses and blocks cut the threads' time into more than %d pieces",
			MAX_PIECES);
	e->free_ns += ms_span_ns(part);
	return ms_vec_push(&e->free_parts, part);
}

/* Adds the parts of a span that none of the covers has, from the one at `level` on. */
static struct ms_error *add_uncovered(struct estimator *e, uint32_t thread, struct ms_span rest,
				      size_t level)
{
	const struct ms_cover *covers[] = { &e->blocked, &e->stalled, &e->pauses };
	const uint32_t keys[] = { 0, thread, ms_process_of(e->trace, thread) };
	if (!ms_span_ns(rest))
		return NULL;
	while (level < MS_COUNT_OF(keys) && !covers[level]->spans.count)
		level++;
	if (level == MS_COUNT_OF(keys))
		return add_free(e, rest);
	struct ms_cover_slice covered = ms_cover_find(covers[level], keys[level], rest);
	bool is_last =
		level + 1 == MS_COUNT_OF(keys) || !(e->stalled.spans.count + e->pauses.spans.count);
	ms_vec_each (span, &covered) {
		struct ms_span gap = { rest.start_ns, span->start_ns };
		MS_TRY(is_last && ms_span_ns(gap) ? add_free(e, gap)
						  : add_uncovered(e, thread, gap, level + 1));
		rest.start_ns = span->end_ns;
	}
	return add_uncovered(e, thread, rest, level + 1);
}

static struct ms_error *find_free(struct estimator *e, uint32_t thread, struct ms_span span)
{
	e->free_parts.count = 0;
	e->free_ns = 0;
	return add_uncovered(e, thread, span, 0);
}

static struct ms_error *add_block(struct estimator *e, struct ms_block like, struct ms_span span)
{
	like.start_ns = span.start_ns;
	like.end_ns = span.end_ns;
	/* A row may stand for many locks, but a thread keeps to one GIL. */
	if (like.kind != MS_BLOCK_LOCK || e->trace->locks.items[like.lock].kind != MS_LOCK_GIL)
		like.object = MS_UNKNOWN;
	like.owner = MS_NONE;
	like.flags = MS_SPAN_ESTIMATED | (like.flags & MS_SPAN_SAMPLED);
	return ms_span_ns(span) ? ms_blocks_add(&e->trace->blocks, like) : NULL;
}

static struct ms_block plain_block(uint32_t thread, enum ms_block_kind kind)
{
	return (struct ms_block){ .thread = thread, .lock = MS_NONE, .kind = kind };
}

/* The lower, the longer it is. */
static unsigned rank_of(struct ms_span part)
{
	return (unsigned)__builtin_clzll((uint64_t)(part.end_ns - part.start_ns));
}

/* Fills `length_ns` of the free time, after skipping `skip_ns` of it. That is counted through the
 * parts in order of time or, if `by_rank`, of rank and then time. */
static struct ms_error *fill_free(struct estimator *e, struct ms_block like, int64_t skip_ns,
				  int64_t length_ns, bool by_rank)
{
	struct ms_blocks *blocks = &e->trace->blocks;
	size_t first = blocks->count;
	int64_t before_ns[64 + 1] = { 0 };
	if (by_rank) {
		ms_vec_each (part, &e->free_parts)
			before_ns[rank_of(*part) + 1] += part->end_ns - part->start_ns;
		for (size_t rank = 1; rank < MS_COUNT_OF(before_ns); rank++)
			before_ns[rank] += before_ns[rank - 1];
	}
	ms_vec_each (part, &e->free_parts) {
		int64_t *passed_ns = &before_ns[by_rank ? rank_of(*part) : 0];
		int64_t from_ns = part->start_ns + skip_ns - *passed_ns;
		*passed_ns += part->end_ns - part->start_ns;
		struct ms_span span = ms_span_clip(*part, from_ns, from_ns + length_ns);
		if (ms_span_ns(span))
			MS_TRY(blocks->count > first ? ms_blocks_repeat(blocks, first, span)
						     : add_block(e, like, span));
	}
	return NULL;
}

static struct ms_error *fill_idle_ends(struct estimator *e, const struct ms_time_sum *sum,
				       int64_t ready_ns)
{
	struct ms_cover_slice idles = ms_cover_find(&e->idle, 0, MS_SPAN_OF(sum));
	for (size_t i = idles.count; ready_ns && i--;) {
		struct ms_span end =
			ms_span_clip(MS_SPAN_OF(&idles.items[i]), sum->start_ns, sum->end_ns);
		end = ms_span_clip(end, end.end_ns - ready_ns, end.end_ns);
		ready_ns -= ms_span_ns(end);
		MS_TRY(add_block(e, plain_block(sum->thread, MS_BLOCK_READY), end));
	}
	return NULL;
}

static int64_t distance_ns(const struct ms_block *sample, const struct ms_time_sum *sum)
{
	if (sample->thread != sum->thread)
		return INT64_MAX;
	return ms_max(0, ms_max(sample->start_ns - sum->end_ns, sum->start_ns - sample->end_ns));
}

/* The sums come in the order of the samples. */
static struct ms_block nearest_sample(struct estimator *e, const struct ms_time_sum *sum)
{
	const struct ms_block *samples = e->samples.items;
	size_t *next = &e->next_sample;
	while (*next < e->samples.count &&
	       (samples[*next].thread < sum->thread ||
		(samples[*next].thread == sum->thread && samples[*next].end_ns <= sum->start_ns)))
		++*next;
	int64_t before_ns = *next ? distance_ns(&samples[*next - 1], sum) : INT64_MAX;
	int64_t after_ns = *next < e->samples.count ? distance_ns(&samples[*next], sum) : INT64_MAX;
	if (ms_min(before_ns, after_ns) > MS_EVIDENCE_NS)
		return plain_block(sum->thread, MS_BLOCK_UNEXPLAINED);
	return samples[*next - (before_ns < after_ns)];
}

static int64_t share_of(int64_t amount, int64_t part, int64_t whole)
{
	return whole ? (int64_t)((__int128)amount * part / whole) : 0;
}

/* The idleness that counts as GC time instead, or somewhat more. */
static int64_t stalled_idle_ns(const struct estimator *e, const struct ms_time_sum *sum)
{
	uint32_t process = ms_process_of(e->trace, sum->thread);
	/* By the thread's idles, since every thread shares all the pauses. */
	struct ms_cover_slice idles = ms_cover_find(&e->idle, 0, MS_SPAN_OF(sum));
	int64_t idle_ns = 0;
	ms_vec_each (idle, &idles) {
		struct ms_span part = ms_span_clip(MS_SPAN_OF(idle), sum->start_ns, sum->end_ns);
		idle_ns += ms_cover_ns(&e->pauses, process, part) +
			   ms_cover_ns(&e->stalled, sum->thread, part);
	}
	return idle_ns;
}

/* Takes from `sum` what does not fit in the free time. */
static struct ms_error *place_excess(struct estimator *e, struct ms_time_sum *sum,
				     int64_t *ready_ns)
{
	struct ms_span span = MS_SPAN_OF(sum);
	int64_t excess_ns = sum->running_ns + *ready_ns - e->free_ns;
	int64_t blocked_ns = ms_cover_ns(&e->blocked, 0, span);
	int64_t idle_ns = ms_cover_ns(&e->idle, 0, span);
	int64_t waking_ns = ms_min(ms_min(excess_ns, *ready_ns), blocked_ns);
	excess_ns -= waking_ns;
	*ready_ns -= waking_ns;
	/* The rest is work within stalls and blocks, as a collector's or a spinning waiter's is. */
	int64_t preempted_ns = share_of(excess_ns, *ready_ns, sum->running_ns + *ready_ns);
	*ready_ns = ms_min(*ready_ns - preempted_ns, e->free_ns);
	int64_t woken_ns = share_of(waking_ns, idle_ns, blocked_ns);
	sum->running_in_idle_ns =
		ms_min(ms_max(idle_ns - woken_ns - stalled_idle_ns(e, sum), 0),
		       share_of(excess_ns - preempted_ns, idle_ns, ms_span_ns(span) - e->free_ns));
	return fill_idle_ends(e, sum, woken_ns);
}

static int64_t shortfall_ns(const struct estimator *e, const struct ms_time_sum *sum)
{
	return e->free_ns - sum->running_ns - sum->ready_ns;
}

/* Takes back from the next sums the ready time that they have no room for. */
static struct ms_error *reclaim_ready(struct estimator *e, struct ms_time_sum *sum)
{
	const struct ms_time_sum *end = e->trace->time_sums.items + e->trace->time_sums.count;
	int64_t wanted_ns = shortfall_ns(e, sum);
	for (struct ms_time_sum *late = sum + 1;
	     wanted_ns && late < end && late <= sum + MS_LATE_SUMS && late->thread == sum->thread &&
	     late->start_ns == late[-1].end_ns;
	     late++) {
		MS_TRY(find_free(e, late->thread, MS_SPAN_OF(late)));
		int64_t taken_ns = ms_min(ms_min(wanted_ns, late->ready_ns),
					  ms_max(0, -shortfall_ns(e, late)));
		late->ready_ns -= taken_ns;
		sum->ready_ns += taken_ns;
		wanted_ns -= taken_ns;
	}
	return find_free(e, sum->thread, MS_SPAN_OF(sum));
}

static struct ms_error *place_sum(struct estimator *e, struct ms_time_sum *sum)
{
	MS_TRY(find_free(e, sum->thread, MS_SPAN_OF(sum)));
	if (shortfall_ns(e, sum) > 0 && !(nearest_sample(e, sum).flags & MS_SPAN_SAMPLED))
		MS_TRY(reclaim_ready(e, sum));
	int64_t ready_ns = sum->ready_ns, blocked_ns = e->free_ns - sum->running_ns - ready_ns;
	if (blocked_ns < 0)
		MS_TRY(place_excess(e, sum, &ready_ns));
	blocked_ns = ms_max(blocked_ns, 0);
	int64_t running_ns = e->free_ns - ready_ns - blocked_ns;
	sum->free_ns = e->free_ns;
	sum->free_running_ns = running_ns;

	/* Sums of different threads begin together, but their blocks must not all coincide. Nor may
	 * they move when only a part of a recording is read. */
	uint64_t noise = ((uint64_t)sum->start_ns + (uint64_t)e->trace->first_ns +
			  (uint64_t)e->trace->threads.items[sum->thread].id) *
			 UINT64_C(0x9e3779b97f4a7c15);
	int64_t skip_ns = share_of(running_ns, (int64_t)(noise >> 48), 1 << 16);
	/* Among many short gaps, the long ones are those in which the thread did not run. */
	bool by_rank = e->free_parts.count > FEW_PARTS;
	skip_ns = by_rank ? 0 : skip_ns;
	if (blocked_ns)
		MS_TRY(fill_free(e, nearest_sample(e, sum), skip_ns, blocked_ns, by_rank));
	if (ready_ns)
		MS_TRY(fill_free(e, plain_block(sum->thread, MS_BLOCK_READY), skip_ns + blocked_ns,
				 ready_ns, by_rank));

	if (!ms_overlap_ns(MS_SPAN_OF(sum), e->trace->wanted))
		return NULL;
	/* Weighed by how much of it could have been placed wrongly. */
	double doubtful_ns =
		(double)(e->free_ns - ms_max(running_ns, ms_max(ready_ns, blocked_ns)));
	e->mixed_ns += doubtful_ns;
	e->mixed_squares += doubtful_ns * (double)ms_span_ns(MS_SPAN_OF(sum));
	return NULL;
}

static struct ms_error *place_unmeasured(struct estimator *e, uint32_t thread, struct ms_span span)
{
	if (!ms_span_ns(span) || !ms_is_unit(e->trace, thread))
		return NULL;
	MS_TRY(find_free(e, thread, span));
	return fill_free(e, plain_block(thread, MS_BLOCK_UNEXPLAINED), 0, e->free_ns, false);
}

/* Keeps a sum within the part of its thread's life that no earlier one covers. */
static void trim_sum(struct ms_time_sum *sum, struct ms_span rest)
{
	int64_t length_ns = ms_span_ns(MS_SPAN_OF(sum));
	sum->start_ns = ms_min(ms_max(sum->start_ns, rest.start_ns), rest.end_ns);
	sum->end_ns = ms_min(ms_max(sum->end_ns, sum->start_ns), rest.end_ns);
	sum->running_ns = share_of(sum->running_ns, ms_span_ns(MS_SPAN_OF(sum)), length_ns);
	sum->ready_ns = share_of(sum->ready_ns, ms_span_ns(MS_SPAN_OF(sum)), length_ns);
}

struct ms_error *ms_trace_estimate(struct ms_trace *trace)
{
	if (!trace->time_sums.count)
		return NULL;
	MS_CLEANUP(free_estimator) struct estimator e = { .trace = trace };
	MS_TRY(gather_observed(&e) ?: list_blocks(&e));
	MS_TRY(ms_vec_sort_by(&trace->time_sums, start_ns)
		       ?: ms_vec_sort_by(&trace->time_sums, thread));
	size_t next = 0;
	for (uint32_t thread = 0; thread < trace->threads.count; thread++) {
		struct ms_span rest = MS_SPAN_OF(&trace->threads.items[thread]);
		MS_TRY(cover_blocks(&e, thread));
		for (;
		     next < trace->time_sums.count && trace->time_sums.items[next].thread == thread;
		     next++) {
			struct ms_time_sum *sum = &trace->time_sums.items[next];
			trim_sum(sum, rest);
			MS_TRY(place_unmeasured(&e, thread,
						(struct ms_span){ rest.start_ns, sum->start_ns }));
			MS_TRY(place_sum(&e, sum));
			rest.start_ns = sum->end_ns;
		}
		MS_TRY(place_unmeasured(&e, thread, rest));
	}
	trace->sum_interval_ns = e.mixed_ns > 0 ? (int64_t)(e.mixed_squares / e.mixed_ns) : 0;
	return NULL;
}
