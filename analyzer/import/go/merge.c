#include "import/go/merge.h"

#include <inttypes.h>

#include "base/sort.h"

enum {
	SAMPLE_FIELDS = 5, /* the time comes first */
	MAX_SAMPLES = 1 << 24,
	/* How many threads may be searched for a ready event, per byte of the generation. Real
	 * traces need next to none; without a limit, a crafted one would take quadratic time. */
	SEARCHES_PER_BYTE = 64,
};

static const struct {
	bool known;
	uint8_t arg_count, traits;
} layouts[MS_GO_EVENT_TYPES] = {
#define LAYOUT(name, code, args, traits) [code] = { true, args, traits },
	MS_GO_EVENTS(LAYOUT)
#undef LAYOUT
};

/* One thread's place in its batches. */
struct cursor {
	struct ms_go_event event; /* its next one */
	size_t event_pos;
	struct ms_reader payload;
	int64_t clock_ns;
	uint32_t next_batch, last_batch; /* indexes; `next_batch` is MS_NONE after the last */
	uint32_t thread;
};

struct entry {
	int64_t time_ns;
	struct cursor *cursor;
};

struct sample {
	int64_t time_ns;
};

struct merge {
	struct ms_go_stream *stream;
	const struct ms_go_generation *generation;
	MS_VEC(struct cursor) cursors; /* in order of first appearance */
	MS_VEC(uint32_t) successors;   /* for each batch, the next of its thread */
	MS_VEC(struct entry) heap;
	MS_VEC(struct sample) samples;
	size_t next_sample;
	size_t searches_left;
};

static void merge_free(struct merge *merge)
{
	ms_vec_free(&merge->cursors);
	ms_vec_free(&merge->successors);
	ms_vec_free(&merge->heap);
	ms_vec_free(&merge->samples);
}

/* Like Go, this rounds each delta down, not their sum. */
static inline struct ms_error *add_ticks(const struct merge *merge, const struct ms_reader *place,
					 uint64_t ticks, int64_t *time_ns)
{
	double delta_ns = (double)ticks * merge->generation->ns_per_tick;
	if (delta_ns >= (double)MS_TIME_MAX || (*time_ns += (int64_t)delta_ns) > MS_TIME_MAX)
		return ms_reader_error(place,
				       "a time is more than 70 years from the clock's origin");
	return NULL;
}

static inline int64_t stamp(struct ms_go_stream *stream, int64_t time_ns)
{
	if (time_ns > stream->now_ns)
		return stream->now_ns = time_ns;
	if (stream->now_ns - time_ns > stream->largest_shift_ns)
		stream->largest_shift_ns = stream->now_ns - time_ns;
	return ++stream->now_ns;
}

static struct ms_error *open_batch(const struct merge *merge, struct cursor *cursor)
{
	const struct ms_go_batch *batch = &merge->generation->events.items[cursor->next_batch];
	cursor->next_batch = merge->successors.items[cursor->next_batch];
	cursor->payload = ms_go_batch_payload(merge->generation, batch);
	cursor->clock_ns = 0;
	return add_ticks(merge, &cursor->payload, batch->base_ticks, &cursor->clock_ns);
}

static inline bool is_exhausted(const struct cursor *cursor)
{
	return !ms_reader_left(&cursor->payload) && cursor->next_batch == MS_NONE;
}

static inline struct ms_error *decode_event(const struct merge *merge, struct cursor *cursor)
{
	if (!ms_reader_left(&cursor->payload))
		MS_TRY(open_batch(merge, cursor));
	struct ms_reader *payload = &cursor->payload;
	uint8_t type = payload->data[payload->pos]; /* no batch is empty */
	if (!layouts[type].known)
		return ms_reader_error(payload, "%d is not the type of an event", type);
	cursor->event.type = type;
	cursor->event.traits = layouts[type].traits;
	cursor->event_pos = payload->pos++;
	uint64_t ticks;
	MS_TRY(ms_reader_varint(payload, "an event", &ticks));
	for (size_t i = 0; i < layouts[type].arg_count; i++)
		MS_TRY(ms_reader_varint(payload, "an event", &cursor->event.args[i]));
	return add_ticks(merge, payload, ticks, &cursor->clock_ns);
}

static inline size_t sift_up(struct entry *heap, size_t at, struct entry entry)
{
	for (; at && heap[(at - 1) / 2].time_ns > entry.time_ns; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
	return at;
}

static inline void sift_down(struct entry *heap, size_t count, size_t at, struct entry entry)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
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

/* Moves the thread at this place in the heap on to its next event. */
static inline struct ms_error *advance(struct merge *merge, size_t at)
{
	struct cursor *cursor = merge->heap.items[at].cursor;
	if (is_exhausted(cursor)) {
		remove_entry(merge, at);
		return NULL;
	}
	MS_TRY(decode_event(merge, cursor));
	struct entry entry = { cursor->clock_ns, cursor };
	if (sift_up(merge->heap.items, at, entry) == at)
		sift_down(merge->heap.items, merge->heap.count, at, entry);
	return NULL;
}

static struct ms_error *at_event(const struct cursor *cursor, struct ms_error *err)
{
	return ms_error_wrap(err, "byte %" PRIu64, cursor->payload.origin + cursor->event_pos);
}

static inline struct ms_error *deliver(struct ms_go_stream *stream, struct cursor *cursor,
				       bool *ready)
{
	struct ms_go_event *event = &cursor->event;
	ms_go_handler *handler = stream->handlers[event->type];
	if (!handler && !(event->traits & MS_GO_ORDERED)) {
		stamp(stream, cursor->clock_ns);
		*ready = true;
		return NULL;
	}
	MS_TRY(ms_go_scheduler_apply(&stream->scheduler, cursor->thread, event, ready));
	if (!*ready)
		return NULL;
	event->time_ns = stamp(stream, cursor->clock_ns);
	stream->now_ns += event->extra_ns;
	return handler ? handler(stream->recorder, event) : NULL;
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
		return at_event(merge->heap.items[0].cursor,
				ms_error_new(MS_ERR_FORMAT, "%s", fault));
	if (at > 1)
		return NULL;
	merge->searches_left -= merge->heap.count;
	return ms_vec_sort_by(&merge->heap, time_ns);
}

static inline struct ms_error *deliver_next(struct merge *merge)
{
	for (size_t at = 0;;) {
		struct cursor *cursor = merge->heap.items[at].cursor;
		bool ready;
		struct ms_error *err = deliver(merge->stream, cursor, &ready);
		if (err)
			return at_event(cursor, err);
		if (ready)
			return advance(merge, at);
		MS_TRY(prepare_search(merge, ++at));
	}
}

static inline void pass_samples(struct merge *merge, int64_t before_ns)
{
	while (merge->next_sample < merge->samples.count &&
	       merge->samples.items[merge->next_sample].time_ns < before_ns)
		stamp(merge->stream, merge->samples.items[merge->next_sample++].time_ns);
}

static struct ms_error *load_samples(struct merge *merge)
{
	ms_vec_each (batch, &merge->generation->samples) {
		struct ms_reader reader = ms_go_batch_payload(merge->generation, batch);
		for (reader.pos = 1; ms_reader_left(&reader);) {
			uint64_t fields[SAMPLE_FIELDS];
			struct sample sample = { 0 };
			if (merge->samples.count == MAX_SAMPLES)
				return ms_reader_error(&reader,
						       "a generation has more than %d CPU samples",
						       MAX_SAMPLES);
			MS_TRY(ms_go_read_entry(&reader, "a CPU sample", MS_GO_SAMPLE,
						SAMPLE_FIELDS, fields));
			MS_TRY(add_ticks(merge, &reader, fields[0], &sample.time_ns));
			MS_TRY(ms_vec_push(&merge->samples, sample));
		}
	}
	return ms_vec_sort_by(&merge->samples, time_ns);
}

/* Gives each thread a cursor, and chains its batches. */
static struct ms_error *link_batches(struct merge *merge)
{
	MS_CLEANUP(ms_map_free) struct ms_map cursor_indexes = { 0 };
	for (uint32_t i = 0; i < merge->generation->events.count; i++) {
		uint64_t thread_id = merge->generation->events.items[i].thread;
		const uint64_t *known = ms_map_find(&cursor_indexes, thread_id);
		MS_TRY(ms_vec_push(&merge->successors, MS_NONE));
		if (known) {
			struct cursor *cursor = &merge->cursors.items[*known];
			merge->successors.items[cursor->last_batch] = i;
			cursor->last_batch = i;
			continue;
		}
		struct cursor cursor = { .next_batch = i, .last_batch = i };
		MS_TRY(ms_go_scheduler_thread(&merge->stream->scheduler, thread_id,
					      &cursor.thread));
		MS_TRY(ms_map_put(&cursor_indexes, thread_id, merge->cursors.count));
		MS_TRY(ms_vec_push(&merge->cursors, cursor));
	}
	return NULL;
}

static struct ms_error *fill_heap(struct merge *merge)
{
	MS_TRY(ms_vec_reserve(&merge->heap, merge->cursors.count));
	ms_vec_each (cursor, &merge->cursors) {
		MS_TRY(decode_event(merge, cursor));
		sift_up(merge->heap.items, merge->heap.count++,
			(struct entry){ cursor->clock_ns, cursor });
	}
	return NULL;
}

struct ms_error *ms_go_merge(struct ms_go_stream *stream, const struct ms_go_generation *generation)
{
	MS_CLEANUP(merge_free)
	struct merge merge = { stream, generation,
			       .searches_left = generation->bytes.size * SEARCHES_PER_BYTE };
	MS_TRY(load_samples(&merge));
	MS_TRY(link_batches(&merge));
	MS_TRY(fill_heap(&merge));

	int64_t opening_ns = 0;
	MS_TRY(add_ticks(&merge, &generation->bytes, generation->first_ticks, &opening_ns));
	stamp(stream, opening_ns);
	stream->scheduler.generation = generation->number;
	while (merge.heap.count) {
		pass_samples(&merge, merge.heap.items[0].time_ns);
		MS_TRY(deliver_next(&merge));
	}
	pass_samples(&merge, INT64_MAX);
	return NULL;
}
