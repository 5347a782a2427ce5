#include "analysis/picture/events.h"

#include "base/heap.h"
#include "base/sort.h"

#define FIRST_SPANS 3

enum sort {
	STALLS,
	IDLES,
	PASSES,
	PATH,
	SORT_COUNT
};

/* Of the room, in tenths. */
static const size_t shares[SORT_COUNT] = { [STALLS] = 6, [IDLES] = 1, [PASSES] = 2, [PATH] = 1 };

/* The longest events of a span. */
struct choice {
	const struct ms_trace *trace;
	const struct ms_time_index *index;
	const struct ms_critical_path *path;
	const uint32_t *lane_of;
	size_t room, met;
	bool all_or_none; /* it gives up once there are too many */
	MS_VEC(struct ms_lane_event) heaps[SORT_COUNT];
	int64_t longest_lost_ns[SORT_COUNT];
};

static void free_choice(struct choice *choice)
{
	for (size_t i = 0; i < SORT_COUNT; i++)
		ms_vec_free(&choice->heaps[i]);
}

static int64_t length_of(const struct ms_lane_event *event)
{
	return event->end_ns - event->start_ns;
}

static bool is_shorter(const struct ms_lane_event *a, const struct ms_lane_event *b)
{
	return length_of(a) < length_of(b);
}

MS_ALWAYS_INLINE void lose(struct choice *choice, enum sort sort, const struct ms_lane_event *event)
{
	choice->longest_lost_ns[sort] = ms_max(choice->longest_lost_ns[sort], length_of(event));
}

/* `owner` is a place in `lane_of`. */
MS_ALWAYS_INLINE struct ms_error *offer(struct choice *choice, enum sort sort, struct ms_span span,
					size_t owner, enum ms_event_source source, size_t record)
{
	struct ms_lane_event event = { span.start_ns, span.end_ns, choice->lane_of[owner], source,
				       (uint32_t)record };
	if (event.lane == MS_NONE)
		return NULL;
	choice->met++;
	__typeof__(choice->heaps[0]) *heap = &choice->heaps[sort];
	if (heap->count < choice->room)
		return ms_heap_push(heap, is_shorter, event);
	if (!heap->count || !is_shorter(heap->items, &event)) {
		lose(choice, sort, &event);
		return NULL;
	}
	lose(choice, sort, heap->items);
	heap->items[0] = event;
	ms_heap_sink_top(heap, is_shorter);
	return NULL;
}

static bool gave_up(const struct choice *choice)
{
	return choice->all_or_none && choice->met > choice->room;
}

static struct ms_error *offer_stall(struct choice *choice, size_t at)
{
	const struct ms_stall *stall = &choice->trace->stalls.items[at];
	bool stops_process = ms_cause_stops_process(stall->cause);
	if (stops_process)
		MS_TRY(offer(choice, STALLS, MS_SPAN_OF(stall),
			     choice->trace->threads.count + stall->process, MS_EVENT_STALL, at));
	/* A pause that does not stop every thread is shown on its own thread too. */
	if (stall->thread == MS_NONE || (stops_process && stall->reach != MS_REACH_GLOBAL_LOCK))
		return NULL;
	return offer(choice, STALLS, MS_SPAN_OF(stall), stall->thread, MS_EVENT_STALL, at);
}

static struct ms_error *offer_all(struct choice *choice, struct ms_span within)
{
	const struct ms_trace *trace = choice->trace;
	ms_span_index_each (at, &choice->index->stalls, within) {
		MS_TRY(offer_stall(choice, at));
		if (gave_up(choice))
			return NULL;
	}
	ms_span_index_each (at, &choice->index->blocks, within) {
		const struct ms_block *block = MS_BLOCK_AT(trace, at);
		MS_TRY(offer(choice, block->kind == MS_BLOCK_IDLE ? IDLES : STALLS,
			     MS_SPAN_OF(block), block->thread, MS_EVENT_BLOCK, at));
		if (gave_up(choice))
			return NULL;
	}
	ms_span_index_each (at, &choice->index->passes, within) {
		const struct ms_pass *pass = &trace->passes.items[at];
		MS_TRY(offer(choice, PASSES, MS_SPAN_OF(pass), pass->thread, MS_EVENT_PASS, at));
		if (gave_up(choice))
			return NULL;
	}
	const struct ms_path_span *spans = choice->path ? choice->path->spans.items : NULL;
	size_t count = spans ? choice->path->spans.count : 0;
	for (size_t at = ms_first_where(i, 0, count, spans[i].end_ns > within.start_ns);
	     at < count && spans[at].start_ns < within.end_ns; at++)
		MS_TRY(offer(choice, PATH, MS_SPAN_OF(&spans[at]), spans[at].thread, MS_EVENT_PATH,
			     at));
	return NULL;
}

/* A sort takes its share of the room, and what the others leave, stalls first. */
static void trim(struct choice *choice)
{
	size_t kept[SORT_COUNT], left = choice->room;
	for (size_t i = 0; i < SORT_COUNT; i++) {
		kept[i] = ms_min(choice->heaps[i].count, choice->room * shares[i] / 10);
		left -= kept[i];
	}
	for (enum sort sort = 0; sort < SORT_COUNT; sort++) {
		__typeof__(choice->heaps[0]) *heap = &choice->heaps[sort];
		size_t more = ms_min(heap->count - kept[sort], left);
		left -= more;
		while (heap->count > kept[sort] + more) {
			lose(choice, sort, heap->items);
			ms_heap_drop_top(heap, is_shorter);
		}
	}
}

static struct ms_error *take(struct choice *choice, struct ms_span within, struct ms_events *out)
{
	if (gave_up(choice))
		return NULL;
	trim(choice);
	for (size_t i = 0; i < SORT_COUNT; i++)
		ms_vec_each (event, &choice->heaps[i])
			MS_TRY(ms_vec_push(&out->list, *event));
	return choice->met <= choice->room ? ms_vec_push(&out->whole, within) : NULL;
}

static int compare_events(const void *left, const void *right)
{
	const struct ms_lane_event *a = left, *b = right;
	int order =
		ms_smaller_first(a->lane, b->lane) ?: ms_smaller_first(a->start_ns, b->start_ns);
	order = order ?: ms_smaller_first(a->source, b->source);
	return order ?: ms_smaller_first(a->record, b->record);
}

static void drop_repeats(struct ms_events *events)
{
	ms_vec_sort_with(&events->list, compare_events);
	struct ms_lane_event last = { .lane = MS_NONE };
	ms_vec_keep(event, &events->list, compare_events(event, &last) && (last = *event, true));
}

static struct ms_error *find_lanes(const struct ms_trace *trace,
				   const struct ms_timeline_grid *grid, struct ms_events *out)
{
	MS_TRY(ms_vec_resize(&out->lane_of, trace->threads.count + trace->processes.count));
	ms_vec_each (lane, &out->lane_of)
		*lane = MS_NONE;
	ms_vec_each (lane, &grid->lanes)
		out->lane_of.items[lane->thread == MS_NONE ? trace->threads.count + lane->process
							   : lane->thread] =
			(uint32_t)(lane - grid->lanes.items);
	return NULL;
}

struct ms_error *ms_events_choose(struct ms_analysis *analysis,
				  const struct ms_events_request *request, struct ms_events *out)
{
	const struct ms_view *view = &analysis->view;
	*out = (struct ms_events){ 0 };
	MS_TRY(find_lanes(view->trace, request->grid, out));
	struct choice blank = { view->trace, .path = request->path, .lane_of = out->lane_of.items };
	MS_TRY(ms_analysis_time_index(analysis, &blank.index));

	MS_CLEANUP(free_choice) struct choice all = blank;
	all.room = request->limit;
	MS_TRY(offer_all(&all, view->range));
	out->total = all.met;
	if (all.met > all.room)
		all.room /= 2;
	MS_TRY(take(&all, view->range, out));
	out->longest_lost_ns = all.longest_lost_ns[STALLS];

	for (size_t i = 0; i < request->span_count && all.met > all.room; i++) {
		MS_CLEANUP(free_choice) struct choice part = blank;
		size_t left = request->limit - out->list.count;
		part.all_or_none = i >= FIRST_SPANS;
		part.room = part.all_or_none ? (size_t)ms_min(left, request->limit / 20) : left / 2;
		MS_TRY(offer_all(&part, request->spans[i]) ?: take(&part, request->spans[i], out));
	}
	drop_repeats(out);
	return NULL;
}

void ms_events_free(struct ms_events *events)
{
	ms_vec_free(&events->list);
	ms_vec_free(&events->whole);
	ms_vec_free(&events->lane_of);
}
