#include "import/go/merge.h"

#include <inttypes.h>

#include "base/sort.h"

enum {
	CACHE_LINE = 64,
	SAMPLE_FIELDS = 5, /* the time comes first */
	MAX_SAMPLES = 1 << 24,
	/* How many threads may be searched for a ready event, per byte of the generation. Real
	 * traces need next to none; without a limit, a crafted one would take quadratic time. */
	SEARCHES_PER_BYTE = 64,
};

/* One thread's place among its events, in an index of its own or a prefetched one. */
struct cursor {
	struct ms_go_event_ref *piece, *next;
	const struct ms_go_event_ref *stretch; /* the first that `on_stretch` has not had */
	uint32_t next_batch;		       /* among the generation's events, or MS_NONE */
	uint32_t thread;		       /* the scheduler's index */
	struct ms_go_batch_reader batch;
	struct ms_go_event_ref *borrowed; /* or NULL */
	struct ms_go_event_ref own[MS_GO_PIECE_LENGTH + 1];
};

struct entry {
	int64_t time_ns;
	struct cursor *cursor;
};

struct merge {
	struct ms_go_stream *stream;
	const struct ms_go_generation *generation;
	MS_VEC(struct cursor) cursors;
	MS_VEC(struct entry) heap;
	MS_VEC(int64_t) samples; /* their times */
	size_t next_sample;
	size_t searches_left;
	bool ignored[MS_GO_EVENT_TYPES]; /* types found to matter to nobody */
};

static void merge_free(struct merge *merge)
{
	ms_go_prefetch_stop(merge->stream->prefetch);
	merge->stream->prefetch = NULL;
	ms_vec_free(&merge->cursors);
	ms_vec_free(&merge->heap);
	ms_vec_free(&merge->samples);
}

static inline int64_t stamp(struct ms_go_clock *clock, int64_t time_ns)
{
	clock->largest_shift_ns = ms_max(clock->largest_shift_ns, clock->now_ns - time_ns);
	return clock->now_ns = ms_max(time_ns, clock->now_ns + 1);
}

static inline size_t sift_up(struct entry *heap, size_t at, struct entry entry)
{
	for (; at && heap[(at - 1) / 2].time_ns > entry.time_ns; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
	return at;
}

static inline size_t earlier_child(const struct entry *heap, size_t count, size_t at)
{
	size_t left = 2 * at + 1;
	return left + (left + 1 < count && heap[left + 1].time_ns < heap[left].time_ns);
}

static inline void sift_down(struct entry *heap, size_t count, size_t at, struct entry entry)
{
	for (size_t child; 2 * at + 1 < count; at = child) {
		child = earlier_child(heap, count, at);
		if (heap[child].time_ns >= entry.time_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = entry;
}

static void remove_entry(struct merge *merge, size_t at)
{
	struct entry *heap = merge->heap.items;
	for (; at; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	size_t count = --merge->heap.count;
	sift_down(heap, count, 0, heap[count]);
}

/* Moves to the start of the next piece, which is empty only when the thread has no more events. */
static struct ms_error *refill(const struct merge *merge, struct cursor *cursor)
{
	if (cursor->borrowed) {
		cursor->piece += MS_GO_PIECE_LENGTH + 1;
		cursor->stretch = cursor->next = cursor->piece;
		if (cursor->next->time_ns != MS_GO_INDEX_END)
			return NULL;
		ms_go_prefetch_give_back(merge->stream->prefetch, cursor->borrowed);
		cursor->borrowed = NULL;
	}
	if (!ms_reader_left(&cursor->batch.payload) && cursor->next_batch != MS_NONE) {
		const struct ms_go_batch *batch =
			&merge->generation->events.items[cursor->next_batch];
		MS_TRY(ms_go_batch_open(&cursor->batch, merge->generation, batch));
		cursor->borrowed =
			ms_go_prefetch_borrow(merge->stream->prefetch, cursor->next_batch);
		cursor->next_batch = batch->successor;
	}
	cursor->stretch = cursor->next = cursor->piece = cursor->borrowed ?: cursor->own;
	if (!cursor->borrowed)
		return ms_go_batch_index(&cursor->batch, merge->generation, cursor->own);
	cursor->batch.payload.pos = cursor->batch.payload.size;
	return NULL;
}

static struct ms_error *at_event(const struct cursor *cursor, const struct ms_go_event_ref *event,
				 struct ms_error *err)
{
	return ms_error_wrap(err, "byte %" PRIu64, cursor->batch.payload.origin + event->pos);
}

static struct ms_error *hand_over(struct ms_go_stream *stream, const struct cursor *cursor,
				  const struct ms_go_event_ref *first)
{
	struct ms_go_event event = { .type = first->type,
				     .traits = ms_go_shapes[first->type].traits };
	bool ready;
	struct ms_error *err =
		ms_go_scheduler_apply(&stream->scheduler, cursor->thread, &event, &ready);
	const struct ms_go_stretch stretch = { &cursor->batch, first, cursor->next,
					       event.goroutine };
	err = err ?: stream->on_stretch(stream->converter, &stretch);
	return err ? at_event(cursor, first, err) : NULL;
}

/* Hands over the thread's regions so far, before it can change goroutine or lose its index. */
static inline struct ms_error *end_stretch(struct ms_go_stream *stream, struct cursor *cursor)
{
	const struct ms_go_event_ref *first = cursor->stretch;
	cursor->stretch = cursor->next;
	while (first < cursor->next && !ms_go_is_region(first->type))
		first++;
	return first < cursor->next ? hand_over(stream, cursor, first) : NULL;
}

/* Moves the thread at this place in the heap on to its next event. */
static struct ms_error *advance(struct merge *merge, size_t at)
{
	struct cursor *cursor = merge->heap.items[at].cursor;
	if ((++cursor->next)->time_ns == MS_GO_INDEX_END) {
		if (merge->stream->on_stretch)
			MS_TRY(end_stretch(merge->stream, cursor));
		MS_TRY(refill(merge, cursor));
		if (cursor->next->time_ns == MS_GO_INDEX_END) {
			remove_entry(merge, at);
			return NULL;
		}
	}
	struct entry entry = { cursor->next->time_ns, cursor };
	if (sift_up(merge->heap.items, at, entry) == at)
		sift_down(merge->heap.items, merge->heap.count, at, entry);
	return NULL;
}

static struct ms_error *deliver(struct ms_go_stream *stream, const struct cursor *cursor,
				bool *ready)
{
	struct ms_go_event event;
	event.type = cursor->next->type;
	event.traits = ms_go_shapes[event.type].traits;
	if (!(event.traits & MS_GO_UNREAD))
		MS_TRY(ms_go_batch_decode(&cursor->batch, cursor->next, event.args));
	MS_TRY(ms_go_scheduler_apply(&stream->scheduler, cursor->thread, &event, ready));
	if (!*ready)
		return NULL;
	event.time_ns = stamp(&stream->clock, cursor->next->time_ns);
	stream->clock.now_ns += event.extra_ns;
	ms_go_handler *handler = stream->handlers[event.type];
	return handler ? handler(stream->converter, &event) : NULL;
}

/* The thread before this place in the heap was not ready. */
static struct ms_error *prepare_search(struct merge *merge, size_t at)
{
	const char *fault = NULL;
	if (at == merge->heap.count)
		fault = "no thread can go on: this event waits for one that the trace lacks";
	else if (at == 1 && merge->searches_left < merge->heap.count)
		fault = "the events of the threads are too far out of order";
	if (fault)
		return at_event(merge->heap.items[0].cursor, merge->heap.items[0].cursor->next,
				ms_error_new(MS_ERR_FORMAT, "%s", fault));
	if (at > 1)
		return NULL;
	merge->searches_left -= merge->heap.count;
	return ms_vec_sort_by(&merge->heap, time_ns);
}

static bool matters(const struct ms_go_stream *stream, size_t type)
{
	return stream->handlers[type] || ms_go_shapes[type].traits & MS_GO_ORDERED;
}

static struct ms_error *deliver_earliest(struct merge *merge)
{
	for (size_t at = 0;;) {
		struct cursor *cursor = merge->heap.items[at].cursor;
		bool ready = true;
		struct ms_error *err = NULL;
		uint8_t type = cursor->next->type;
		merge->ignored[type] = !matters(merge->stream, type);
		if (merge->stream->on_stretch && ms_go_shapes[type].traits & MS_GO_ORDERED)
			MS_TRY(end_stretch(merge->stream, cursor));
		if (!merge->ignored[type])
			err = deliver(merge->stream, cursor, &ready);
		else
			cursor->next->time_ns = stamp(&merge->stream->clock, cursor->next->time_ns);
		if (err)
			return at_event(cursor, cursor->next, err);
		if (ready)
			return advance(merge, at);
		MS_TRY(prepare_search(merge, ++at));
	}
}

/* Whether the event matters to nobody, and its thread's next comes before the limit. */
static inline bool can_skip(const struct merge *merge, const struct ms_go_event_ref *event,
			    int64_t limit_ns)
{
	return merge->ignored[event->type] && event[1].time_ns < limit_ns;
}

/* While the top and its earlier child stay ahead of the rest, the heap's only move is to swap those
 * two. Kept apart from its caller, the loop has all that it needs in registers. */
static __attribute__((noinline)) void skip_in_pair(struct merge *merge, int64_t limit_ns)
{
	struct entry *heap = merge->heap.items;
	size_t count = merge->heap.count, child = earlier_child(heap, count, 0);
	const size_t rest[] = { 3 - child, 2 * child + 1, 2 * child + 2 };
	for (size_t i = 0; i < MS_COUNT_OF(rest); i++)
		if (rest[i] < count)
			limit_ns = ms_min(limit_ns, heap[rest[i]].time_ns);
	struct cursor *const pair[] = { heap[0].cursor, heap[child].cursor };
	struct ms_go_event_ref *top = pair[0]->next, *other = pair[1]->next;
	struct ms_go_clock clock = merge->stream->clock;
	size_t swapped = 0;
	while (can_skip(merge, top, limit_ns)) {
		__builtin_prefetch((const char *)top + (size_t)4 * CACHE_LINE, 1);
		top->time_ns = stamp(&clock, top->time_ns);
		struct ms_go_event_ref *next = ++top;
		if (other->time_ns < next->time_ns) { /* a tie stays */
			top = other;
			other = next;
			swapped ^= 1;
		}
	}
	merge->stream->clock = clock;
	pair[swapped]->next = top;
	pair[!swapped]->next = other;
	heap[0] = (struct entry){ top->time_ns, pair[swapped] };
	heap[child] = (struct entry){ other->time_ns, pair[!swapped] };
}

/* A short cut through the events that only move the clock, which are often nine in ten. It stops
 * short of the next CPU sample, and of the end of any index. */
static void skip_ignored(struct merge *merge)
{
	struct entry *heap = merge->heap.items;
	size_t count = merge->heap.count;
	int64_t limit_ns = merge->next_sample < merge->samples.count
				   ? merge->samples.items[merge->next_sample]
				   : MS_GO_INDEX_END;
	if (count > 1 && can_skip(merge, heap[0].cursor->next, limit_ns))
		skip_in_pair(merge, limit_ns);
	struct ms_go_clock clock = merge->stream->clock;
	while (can_skip(merge, heap[0].cursor->next, limit_ns)) {
		struct cursor *cursor = heap[0].cursor;
		/* A prefetched index is in another core's cache, and the processor fetches ahead by
		 * itself for only a few threads at once. */
		__builtin_prefetch((const char *)cursor->next + (size_t)2 * CACHE_LINE);
		__builtin_prefetch(cursor->batch.payload.data + cursor->next->pos + CACHE_LINE);
		cursor->next->time_ns = stamp(&clock, cursor->next->time_ns);
		cursor->next++;
		sift_down(heap, count, 0, (struct entry){ cursor->next->time_ns, cursor });
	}
	merge->stream->clock = clock;
}

static inline void pass_samples(struct merge *merge, int64_t before_ns)
{
	while (merge->next_sample < merge->samples.count &&
	       merge->samples.items[merge->next_sample] < before_ns)
		stamp(&merge->stream->clock, merge->samples.items[merge->next_sample++]);
}

static struct ms_error *load_samples(struct merge *merge)
{
	ms_vec_each (batch, &merge->generation->samples) {
		struct ms_reader reader = ms_go_batch_payload(merge->generation, batch);
		for (reader.pos = 1; ms_reader_left(&reader);) {
			uint64_t fields[SAMPLE_FIELDS];
			int64_t time_ns = 0;
			if (merge->samples.count == MAX_SAMPLES)
				return ms_reader_error(&reader,
						       "a generation has more than %d CPU samples",
						       MAX_SAMPLES);
			MS_TRY(ms_go_read_entry(&reader, "a CPU sample", MS_GO_SAMPLE,
						SAMPLE_FIELDS, fields));
			if (!ms_go_add_ticks(merge->generation, fields[0], &time_ns))
				return ms_go_time_error(&reader);
			MS_TRY(ms_vec_push(&merge->samples, time_ns));
		}
	}
	return ms_vec_sort(&merge->samples);
}

static struct ms_error *fill_heap(struct merge *merge)
{
	const struct ms_go_generation *generation = merge->generation;
	MS_TRY(ms_vec_resize(&merge->cursors, generation->threads.count));
	MS_TRY(ms_vec_resize(&merge->heap, generation->threads.count));
	for (size_t i = 0; i < generation->threads.count; i++) {
		struct cursor *cursor = &merge->cursors.items[i];
		cursor->next_batch = generation->threads.items[i];
		uint64_t id = generation->events.items[cursor->next_batch].thread;
		MS_TRY(ms_go_scheduler_thread(&merge->stream->scheduler, id, &cursor->thread));
		MS_TRY(refill(merge, cursor)); /* no batch is empty */
		sift_up(merge->heap.items, i, (struct entry){ cursor->next->time_ns, cursor });
	}
	return NULL;
}

struct ms_error *ms_go_merge(struct ms_go_stream *stream, const struct ms_go_generation *generation)
{
	MS_CLEANUP(merge_free)
	struct merge merge = { stream, generation,
			       .searches_left = generation->bytes.size * SEARCHES_PER_BYTE };
	MS_TRY(load_samples(&merge));
	MS_TRY(fill_heap(&merge));
	stream->prefetch = ms_go_prefetch_start(generation, &stream->room);

	int64_t opening_ns = 0;
	if (!ms_go_add_ticks(generation, generation->first_ticks, &opening_ns))
		return ms_go_time_error(&generation->bytes);
	stamp(&stream->clock, opening_ns);
	stream->scheduler.generation = generation->number;
	while (merge.heap.count) {
		if (merge.ignored[merge.heap.items[0].cursor->next->type])
			skip_ignored(&merge);
		pass_samples(&merge, merge.heap.items[0].time_ns);
		MS_TRY(deliver_earliest(&merge));
	}
	pass_samples(&merge, INT64_MAX);
	return NULL;
}
