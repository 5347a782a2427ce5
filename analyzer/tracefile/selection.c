#include "tracefile/selection.h"

#include "base/duration.h"
#include "base/search.h"
#include "base/sort.h"

/* A wait that begins so soon after the range can show that a lock was free within it (blame.c). */
#define MARGIN_NS (100 * MS_MS)

enum {
	SPARE_SUMS = 16
};

/* A wake whose time is MS_NO_TIME stands for none. */
struct ms_selected_object {
	struct ms_span blocked;
	/* A thread's own release ends no wait of its own, so `second` is by another than `next`. */
	struct ms_wake last, next, second;
};

void ms_selection_begin(struct ms_selection *selection, struct ms_span range)
{
	selection->range = (struct ms_span){ range.start_ns - MARGIN_NS, range.end_ns + MARGIN_NS };
	selection->earliest_ns = selection->range.start_ns;
}

static void widen(struct ms_span *span, struct ms_span other)
{
	*span = (struct ms_span){ ms_min(span->start_ns, other.start_ns),
				  ms_max(span->end_ns, other.end_ns) };
}

/* The sums are one thread's, in order. */
static void widen_to_sums(struct ms_span *kept, const struct ms_time_sum *sums, size_t count)
{
	size_t first = 0;
	while (first < count && sums[first].end_ns < kept->start_ns)
		first++;
	size_t end = ms_first_where(i, first, count, sums[i].start_ns > kept->end_ns);
	for (size_t i = first > SPARE_SUMS ? first - SPARE_SUMS : 0;
	     i < count && i < end + SPARE_SUMS; i++)
		widen(kept, MS_SPAN_OF(&sums[i]));
}

static struct ms_error *learn_threads(struct ms_selection *selection, struct ms_trace *first)
{
	MS_TRY(ms_vec_sort_by(&first->time_sums, start_ns));
	MS_TRY(ms_vec_sort_by(&first->time_sums, thread));
	const struct ms_time_sum *sums = first->time_sums.items;
	for (size_t thread = 0, at = 0, end; thread < first->threads.count; thread++, at = end) {
		struct ms_span kept = selection->range;
		end = ms_first_near(i, at, first->time_sums.count, sums[i].thread > thread);
		if (end > at)
			widen_to_sums(&kept, sums + at, end - at);
		selection->earliest_ns = ms_min(selection->earliest_ns, kept.start_ns);
		MS_TRY(ms_vec_push(&selection->by_thread, kept));
	}
	return NULL;
}

static struct ms_error *learn_object(struct ms_selection *selection, const struct ms_block *block)
{
	const struct ms_wake none = { .time_ns = MS_NO_TIME };
	uint32_t index;
	MS_TRY(ms_map_number(&selection->object_index, (uint64_t)block->object, &index));
	if (index == selection->objects.count)
		MS_TRY(ms_vec_push(
			&selection->objects,
			(struct ms_selected_object){ selection->range, none, none, none }));
	widen(&selection->objects.items[index].blocked, MS_SPAN_OF(block));
	return NULL;
}

struct ms_error *ms_selection_learn(struct ms_selection *selection, struct ms_trace *first)
{
	ms_each_block (block, first)
		if (block->object != MS_UNKNOWN &&
		    ms_selection_keeps(selection, block->thread, MS_SPAN_OF(block)))
			MS_TRY(learn_object(selection, block));
	selection->is_known = true;
	return learn_threads(selection, first);
}

void ms_selection_free(struct ms_selection *selection)
{
	ms_vec_free(&selection->by_thread);
	ms_map_free(&selection->object_index);
	ms_vec_free(&selection->objects);
}

static bool is_sooner(const struct ms_wake *wake, const struct ms_wake *other)
{
	return other->time_ns == MS_NO_TIME || wake->time_ns < other->time_ns;
}

/* Wakes do not come in order of time. */
static void set_aside(struct ms_selected_object *object, const struct ms_wake *wake)
{
	if (wake->time_ns < object->blocked.start_ns) {
		if (wake->time_ns >= object->last.time_ns)
			object->last = *wake;
	} else if (is_sooner(wake, &object->next)) {
		if (wake->thread != object->next.thread)
			object->second = object->next;
		object->next = *wake;
	} else if (wake->thread != object->next.thread && is_sooner(wake, &object->second)) {
		object->second = *wake;
	}
}

static struct ms_selected_object *find_object(const struct ms_selection *selection, int64_t object)
{
	const uint64_t *index = ms_map_find(&selection->object_index, (uint64_t)object);
	return index ? &selection->objects.items[*index] : NULL;
}

static bool keeps_wakes(const struct ms_selection *selection,
			const struct ms_selected_object *object, struct ms_span span)
{
	struct ms_span kept = object ? object->blocked : selection->range;
	return span.start_ns <= kept.end_ns && span.end_ns >= kept.start_ns;
}

bool ms_selection_keeps_wakes(const struct ms_selection *selection, int64_t object,
			      struct ms_span span)
{
	return keeps_wakes(selection, find_object(selection, object), span);
}

struct ms_error *ms_selection_offer(struct ms_selection *selection, const struct ms_wake *wake,
				    struct ms_trace *trace)
{
	struct ms_selected_object *object = find_object(selection, wake->object);
	struct ms_span held = { wake->time_ns - (int64_t)wake->read_ns, wake->time_ns };
	/* One is enough to show that the input has the stacks of holders. */
	bool is_first_stack = wake->stack && !selection->has_wake_stack;
	selection->has_wake_stack |= is_first_stack;
	if (is_first_stack || keeps_wakes(selection, object, held))
		return ms_wakes_add(&trace->wakes, *wake);
	if (object)
		set_aside(object, wake);
	return NULL;
}

struct ms_error *ms_selection_finish(const struct ms_selection *selection, struct ms_trace *trace)
{
	ms_vec_each (object, &selection->objects) {
		const struct ms_wake wakes[] = { object->last, object->next, object->second };
		for (size_t i = 0; i < sizeof wakes / sizeof(struct ms_wake); i++)
			if (wakes[i].time_ns != MS_NO_TIME)
				MS_TRY(ms_wakes_add(&trace->wakes, wakes[i]));
	}
	return NULL;
}
