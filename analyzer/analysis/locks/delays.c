#include "analysis/locks/delays.h"

#include "base/sort.h"

enum level {
	GC,
	IO,
	READY
};

/* The kinds of block that each level adds. */
static const unsigned own_kinds[MS_DELAY_LEVELS] = { [IO] = MS_BLOCK_IO, [READY] = MS_BLOCK_READY };

/* A level's spans are gone through twice: to be counted, and then to be placed. Until it is sealed,
 * `before_ns` holds each one's end. */
static inline void add_span(struct ms_delay_level *level, uint32_t thread, struct ms_span span)
{
	if (span.end_ns <= span.start_ns)
		return;
	if (level->points.count)
		level->points.items[ms_buckets_place(&level->threads, thread)] =
			(struct ms_delay_point){ span.start_ns, span.end_ns };
	else
		ms_buckets_count(&level->threads, thread);
}

static inline void add_unpaused(const struct ms_delay_meter *meter, struct ms_delay_level *level,
				uint32_t thread, struct ms_span rest)
{
	const struct ms_thread_losses *losses = meter->losses;
	rest = ms_span_clip(rest, meter->range.start_ns, meter->range.end_ns);
	struct ms_cover_slice pauses = { 0 };
	if (losses->full_pauses.spans.count)
		pauses = ms_cover_find(&losses->full_pauses,
				       ms_process_of(losses->view->trace, thread), rest);
	ms_vec_each (pause, &pauses) {
		add_span(level, thread, (struct ms_span){ rest.start_ns, pause->start_ns });
		rest.start_ns = pause->end_ns;
	}
	add_span(level, thread, rest);
}

static void add_spans(const struct ms_delay_meter *meter, struct ms_delay_level *level,
		      unsigned kinds)
{
	const struct ms_thread_losses *losses = meter->losses;
	const struct ms_trace *trace = losses->view->trace;
	ms_vec_each (stall, &losses->own_stalls.spans)
		add_unpaused(meter, level, stall->key, MS_SPAN_OF(stall));
	ms_vec_each (exposed, &losses->exposed.spans) {
		struct ms_cover_slice pauses =
			ms_cover_find(&losses->all_pauses, ms_process_of(trace, exposed->key),
				      MS_SPAN_OF(exposed));
		ms_vec_each (pause, &pauses)
			add_unpaused(
				meter, level, exposed->key,
				ms_span_clip(MS_SPAN_OF(exposed), pause->start_ns, pause->end_ns));
	}
	/* A holder may be of a process that the view leaves out. */
	ms_scan_each (block, &losses->view->blocks, kinds, meter->blocks, .within = meter->range)
		add_unpaused(meter, level, block->thread, MS_SPAN_OF(block));
	for (uint32_t thread = 0; thread < trace->threads.count; thread++)
		add_span(level, thread, (struct ms_span){ MS_NEVER, MS_NEVER + 1 });
}

/* What an earlier span covers is cut from each, which may leave it empty. */
static struct ms_error *seal_thread(struct ms_delay_point *points, size_t count)
{
	MS_TRY(ms_sort_records(points, count, sizeof *points, 0, sizeof points->start_ns));
	for (int64_t end_ns = 0, before_ns = 0; count--; points++) {
		int64_t start_ns = ms_max(points->start_ns, end_ns);
		end_ns = ms_max(points->before_ns, start_ns);
		*points = (struct ms_delay_point){ start_ns, before_ns };
		before_ns += end_ns - start_ns;
	}
	return NULL;
}

static struct ms_error *build_level(const struct ms_delay_meter *meter,
				    struct ms_delay_level *level, unsigned kinds)
{
	size_t threads = meter->losses->view->trace->threads.count;
	level->points.count = level->hints.count = 0;
	MS_TRY(ms_buckets_begin(&level->threads, threads));
	add_spans(meter, level, kinds);
	size_t count = ms_buckets_seal(&level->threads);
	if (count == threads)
		return NULL;
	MS_TRY(ms_vec_reserve(&level->points, count));
	level->points.count = count;
	add_spans(meter, level, kinds);
	const uint32_t *firsts = level->threads.firsts.items;
	for (size_t i = 0; i < threads; i++) {
		MS_TRY(seal_thread(level->points.items + firsts[i], firsts[i + 1] - firsts[i]));
		MS_TRY(ms_vec_push(&level->hints, firsts[i]));
	}
	return NULL;
}

struct ms_error *ms_delay_meter_move(struct ms_delay_meter *meter, struct ms_span range)
{
	if (range.start_ns >= meter->range.start_ns && range.end_ns <= meter->range.end_ns)
		return NULL;
	meter->range = range;
	unsigned present = meter->losses->view->blocks.present, kinds = 0;
	for (enum level level = GC; level <= READY; level++) {
		kinds |= own_kinds[level];
		if (level == GC || present & own_kinds[level])
			MS_TRY(build_level(meter, &meter->levels[level], kinds));
	}
	meter->has_gc = meter->levels[GC].points.count || meter->losses->full_pauses.spans.count;
	return NULL;
}

void ms_delay_meter_free(struct ms_delay_meter *meter)
{
	for (size_t level = 0; level < MS_DELAY_LEVELS; level++) {
		ms_vec_free(&meter->levels[level].points);
		ms_buckets_free(&meter->levels[level].threads);
		ms_vec_free(&meter->levels[level].hints);
	}
}

/* `next` is the first point after the time. */
static inline int64_t covered_before(const struct ms_delay_point *points, size_t first, size_t next,
				     int64_t time_ns)
{
	if (next == first)
		return 0;
	return ms_min(points[next].before_ns,
		      points[next - 1].before_ns + time_ns - points[next - 1].start_ns);
}

MS_ALWAYS_INLINE int64_t covered_ns(struct ms_delay_level *level, uint32_t thread,
				    struct ms_span span)
{
	const struct ms_delay_point *points = level->points.items;
	size_t first = level->threads.firsts.items[thread],
	       never = level->threads.firsts.items[thread + 1] - 1;
	uint32_t *hint = &level->hints.items[thread];
	size_t from = ms_first_around(i, first, never, *hint, points[i].start_ns > span.start_ns);
	size_t to = ms_first_near(i, from, never, points[i].start_ns > span.end_ns);
	*hint = (uint32_t)from;
	return covered_before(points, first, to, span.end_ns) -
	       covered_before(points, first, from, span.start_ns);
}

/* How much of a span the level covers; `lower_ns` if it has no points. */
MS_ALWAYS_INLINE int64_t level_ns(struct ms_delay_level *level, uint32_t thread,
				  struct ms_span span, int64_t lower_ns)
{
	return level->points.count ? covered_ns(level, thread, span) : lower_ns;
}

MS_ALWAYS_INLINE void measure(struct ms_delay_meter *meter, const struct ms_delayed *delayed,
			      struct ms_span span, bool is_waking, struct ms_delays *sum)
{
	if (!ms_span_ns(span))
		return;
	uint32_t thread = delayed->thread;
	int64_t own_ns = 0, gc_ns = 0;
	if (meter->has_gc) {
		own_ns = level_ns(&meter->levels[GC], thread, span, 0);
		gc_ns = own_ns + ms_fully_paused_ns(meter->losses, thread, span);
		sum->ns[MS_DELAY_GC] += delayed->waiters * gc_ns;
	}
	if (is_waking) {
		sum->ns[MS_DELAY_WAKING] += delayed->waiters * (ms_span_ns(span) - gc_ns);
		return;
	}
	int64_t with_io_ns = level_ns(&meter->levels[IO], thread, span, own_ns);
	int64_t with_ready_ns = level_ns(&meter->levels[READY], thread, span, with_io_ns);
	sum->ns[MS_DELAY_IO] += delayed->waiters * (with_io_ns - own_ns);
	sum->ns[MS_DELAY_READY] += delayed->waiters * (with_ready_ns - with_io_ns);
}

void ms_delays_measure(struct ms_delay_meter *meter, const struct ms_delayed *delayed,
		       struct ms_delays *sum)
{
	struct ms_span span = delayed->span;
	measure(meter, delayed, ms_span_clip(span, 0, delayed->awake_ns), true, sum);
	measure(meter, delayed, ms_span_clip(span, delayed->awake_ns, INT64_MAX), false, sum);
}
