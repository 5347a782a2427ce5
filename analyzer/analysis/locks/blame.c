/* blame.c: a wait's body meets a run of consecutive releases. Short runs are walked. To walk long
 * ones would be quadratic in the number of waiters, so one sweep over the releases serves all that
 * are under way.
 */
#include "analysis/locks/blame.h"

#include "analysis/locks/wait_releases.h"
#include "base/duration.h"
#include "base/sort.h"
#include "model/pass_tree.h"

/* A wait that begins so long after a release was not woken by it. tracefile/selection.c counts on
 * that. */
#define STALE_RELEASE_NS (100 * MS_MS)

/* The releases that one wait meets. */
struct run {
	struct ms_span body;
	int64_t tail_ns;
	uint32_t lock, first, last;
	uint32_t tail; /* a place, or MS_NONE */
};

enum {
	FEW_PLACES = 8, /* are walked faster than they are swept */
	/* Runs are swept in batches that stay in the cache, unless they are so long that each batch
	 * would go over the same releases. */
	BATCH_RUNS = 4096,
	SHORT_RUN = 256,
	RECENT_SHARES = 256,
	/* Delays are measured for one part of the blocks at a time, to save memory. */
	PARTS = 32
};

/* The share of a lock for the releases of one shape, while their pass stays the same. */
struct recent_share {
	struct ms_span times;
	uint32_t lock, shape, share;
};

struct splitter {
	const struct ms_blame_index *index;
	const struct ms_view *view;
	struct ms_span scope;
	struct ms_blame_list *out;
	bool is_cut;
	struct ms_map shares; /* by a hash of lock, holder and pass, or the next free key */
	struct recent_share recent[RECENT_SHARES];
	MS_VEC(uint32_t) first_runs;  /* by pass, the one that stands for it; or empty */
	MS_VEC(struct run) runs;      /* that are yet to be swept */
	size_t run_places;	      /* that they cover, summed */
	struct ms_map walked;	      /* stack -> the last wait whose walk met it */
	struct ms_delay_meter *meter; /* NULL unless delays are wanted */
	/* For delays, by place: how long before it, plus 1, its thread ended a wait for the lock.
	 */
	MS_VEC(uint32_t) awake;
	size_t part_size;
	int64_t part_ends_ns[PARTS]; /* the latest end of a wait in each */
	struct ms_map long_awake;    /* by place, those that 32 bits cannot hold */
};

static void free_splitter(struct splitter *splitter)
{
	ms_map_free(&splitter->shares);
	ms_vec_free(&splitter->first_runs);
	ms_vec_free(&splitter->runs);
	ms_map_free(&splitter->walked);
	ms_vec_free(&splitter->awake);
	ms_map_free(&splitter->long_awake);
}

static struct ms_error *look_up_share(struct splitter *splitter, uint32_t place,
				      struct recent_share *recent)
{
	const struct ms_trace *trace = splitter->view->trace;
	struct ms_wake release = place == MS_NONE ? (struct ms_wake){ .thread = MS_NONE }
						  : ms_wakes_get(&trace->wakes, place);
	const struct ms_pass *pass = NULL;
	recent->times = (struct ms_span){ 0, MS_NEVER };
	if (release.thread != MS_NONE && trace->passes.count) {
		recent->times.start_ns = release.time_ns;
		pass = ms_pass_until(trace, release.thread, release.time_ns, &recent->times.end_ns);
	}
	if (pass && splitter->first_runs.count)
		pass = &trace->passes.items[splitter->first_runs.items[pass - trace->passes.items]];
	bool by_time = trace->pass_runs.count; /* which do not say until when a pass lasts */
	if (by_time)
		recent->times = (struct ms_span){ 0 };
	const uint64_t parts[] = { ms_pair_key(release.thread, release.stack), recent->lock,
				   by_time ? (uint64_t)release.time_ns : (uintptr_t)pass };
	for (uint64_t key = ms_hash_bytes(parts, sizeof parts);; key++) {
		MS_TRY(ms_map_number(&splitter->shares, key, &recent->share));
		if (recent->share == splitter->out->count)
			break;
		const struct ms_blame *known = &splitter->out->items[recent->share];
		if (known->lock == recent->lock && known->thread == release.thread &&
		    known->stack == release.stack && known->pass == pass &&
		    (!by_time || known->time_ns == release.time_ns))
			return NULL;
	}
	return ms_vec_push(splitter->out, (struct ms_blame){ .time_ns = release.time_ns,
							     .pass = pass,
							     .lock = recent->lock,
							     .thread = release.thread,
							     .stack = release.stack });
}

/* It is good until the next call. */
MS_ALWAYS_INLINE struct ms_error *find_share(struct splitter *splitter, uint32_t lock,
					     uint32_t place, struct ms_blame **share)
{
	struct ms_packed_wake release = place == MS_NONE ? (struct ms_packed_wake){ 0, MS_NONE }
							 : splitter->index->wakes.items[place];
	struct recent_share *recent =
		&splitter->recent[(release.shape + lock * 37) % RECENT_SHARES];
	if (recent->shape != release.shape || recent->lock != lock ||
	    release.time_ns < recent->times.start_ns || release.time_ns >= recent->times.end_ns) {
		recent->shape = release.shape;
		recent->lock = lock;
		MS_TRY(look_up_share(splitter, place, recent));
	}
	*share = &splitter->out->items[recent->share];
	return NULL;
}

/* An unknown holder and a release without a stack are one to the reader: stack 0. */
static uint32_t stack_at(const struct splitter *splitter, uint32_t place)
{
	return place == MS_NONE ? 0 : ms_wake_shape(&splitter->index->wakes, place)->stack;
}

static inline uint32_t process_of(const struct splitter *splitter, uint32_t lock)
{
	return splitter->view->trace->locks.items[lock].process;
}

/* How much of a lock's time is both in scope and kept. */
static inline int64_t counted_ns(const struct splitter *splitter, uint32_t lock,
				 struct ms_span span)
{
	span = ms_span_clip(span, splitter->scope.start_ns, splitter->scope.end_ns);
	return splitter->is_cut ? ms_view_ns(splitter->view, process_of(splitter, lock), span)
				: ms_span_ns(span);
}

/* Until when, in a span of its stretch, the lock was free for the thread that made a release. */
MS_ALWAYS_INLINE int64_t awake_ns(const struct splitter *splitter, uint32_t place,
				  struct ms_span span)
{
	const struct ms_blame_index *index = splitter->index;
	uint64_t awake = splitter->awake.items[place];
	if (ms_wake_shape(&index->wakes, place)->none_asleep)
		return INT64_MAX;
	/* Where a waiter's own release was passed over, the holder was woken only after the span.
	 */
	if (!awake || ms_owned_until_ns(index, place - 1) > span.start_ns)
		return 0;
	if (awake == UINT32_MAX)
		awake = *ms_map_find(&splitter->long_awake, place);
	return ms_release_ns(index, place) + 1 - (int64_t)awake;
}

MS_ALWAYS_INLINE void measure(struct splitter *splitter, struct ms_blame *share,
			      struct ms_delayed delayed)
{
	if (delayed.thread == MS_NONE)
		return;
	share->has_delays = true;
	if (!splitter->is_cut) {
		ms_delays_measure(splitter->meter, &delayed, &share->delays);
		return;
	}
	struct ms_kept_parts parts =
		ms_view_parts(splitter->view, process_of(splitter, share->lock), delayed.span);
	while (ms_next_part(&parts, &delayed.span))
		ms_delays_measure(splitter->meter, &delayed, &share->delays);
}

/* Charges a release with `ns`, the counted part of a span of its stretch, for each of `waiters`. */
MS_ALWAYS_INLINE void charge_held(struct splitter *splitter, struct ms_blame *share, uint32_t place,
				  struct ms_span span, int64_t ns, int64_t waiters)
{
	share->blame_ns += waiters * ns;
	if (splitter->meter && ns)
		measure(splitter, share,
			(struct ms_delayed){ span, awake_ns(splitter, place, span), waiters,
					     share->thread });
}

/* The tail of a wait that got the lock is the waiter's own delay. */
static inline struct ms_error *charge_tail(struct splitter *splitter, const struct ms_block *wait,
					   uint32_t place, struct ms_span tail, int64_t ns)
{
	struct ms_blame *share;
	MS_TRY(find_share(splitter, wait->lock, place, &share));
	if (place != MS_NONE && !ms_got_lock(wait)) {
		charge_held(splitter, share, place, tail, ns, 1);
		return NULL;
	}
	share->blame_ns += ns;
	if (splitter->meter && place != MS_NONE)
		measure(splitter, share, (struct ms_delayed){ tail, INT64_MAX, 1, wait->thread });
	return NULL;
}

/* `met` says whether the body already met the tail's stack. */
static inline struct ms_error *end_run(struct splitter *splitter, const struct run *run, bool met)
{
	struct ms_blame *share;
	MS_TRY(find_share(splitter, run->lock, run->tail_ns ? run->tail : run->last, &share));
	share->waits_ended++;
	share->waits_begun += run->tail_ns && !met;
	return NULL;
}

/* The stacks that one wait has met. Most meet only one, which then needs no map. */
struct walk {
	size_t wait;
	uint32_t stack; /* the latest, or MS_NONE */
};

static inline struct ms_error *meet(struct splitter *splitter, struct walk *walk, uint32_t stack,
				    bool *had_met)
{
	*had_met = stack == walk->stack;
	if (!*had_met && walk->stack != MS_NONE) {
		MS_TRY(ms_map_put(&splitter->walked, walk->stack, walk->wait));
		const uint64_t *walker = ms_map_find(&splitter->walked, stack);
		*had_met = walker && *walker == walk->wait;
	}
	walk->stack = stack;
	return NULL;
}

/* It passes over releases that the thread made during its own wait, as a signal handler might. */
MS_ALWAYS_INLINE struct ms_error *walk_run(struct splitter *splitter, size_t wait, uint32_t thread,
					   struct run *run, uint32_t end)
{
	const struct ms_blame_index *index = splitter->index;
	struct walk walk = { wait, MS_NONE };
	uint32_t last = run->last;
	struct ms_span body = run->body;
	bool had_met;
	for (uint32_t next = run->first; ms_span_ns(body); next = run->last + 1) {
		run->last = ms_next_by_other(index, thread, next, end);
		struct ms_span part = body;
		if (run->last < last)
			part = ms_span_clip(body, body.start_ns,
					    ms_owned_until_ns(index, run->last));
		body.start_ns += ms_span_ns(part);
		int64_t ns = counted_ns(splitter, run->lock, part);
		if (!ns)
			continue;
		struct ms_blame *share;
		MS_TRY(find_share(splitter, run->lock, run->last, &share));
		MS_TRY(meet(splitter, &walk, share->stack, &had_met));
		share->waits_begun += !had_met;
		charge_held(splitter, share, run->last, part, ns, 1);
	}
	MS_TRY(meet(splitter, &walk, stack_at(splitter, run->tail), &had_met));
	return end_run(splitter, run, had_met);
}

static void blame_handover(const struct ms_blame_index *index, const struct ms_block *wait,
			   struct ms_wait_releases *met)
{
	if (index->view->trace->locks.items[wait->lock].kind != MS_LOCK_GIL ||
	    met->all->first == met->all->end ||
	    (met->tail != MS_NONE && !(wait->flags & MS_SPAN_ESTIMATED)))
		return;
	uint32_t next = met->first;
	bool is_nearer =
		next == met->all->first ||
		(next < met->all->end && ms_release_ns(index, next) - wait->end_ns <
						 wait->start_ns - ms_release_ns(index, next - 1));
	met->tail = is_nearer ? next : next - 1;
	met->body.end_ns = wait->start_ns;
}

static inline struct ms_error *split_wait(struct splitter *splitter, size_t at,
					  const struct ms_block *wait)
{
	const struct ms_blame_index *index = splitter->index;
	struct ms_wait_releases met = ms_find_releases(index, wait);
	if (wait->flags & (MS_SPAN_SAMPLED | MS_SPAN_ESTIMATED) && ms_got_lock(wait))
		blame_handover(index, wait, &met);
	struct ms_span tail = { met.body.end_ns, wait->end_ns };
	struct ms_span body =
		ms_span_clip(met.body, splitter->scope.start_ns, splitter->scope.end_ns);
	if (splitter->is_cut)
		body = ms_view_hull(splitter->view, process_of(splitter, wait->lock), body);
	struct run run = { body,       counted_ns(splitter, wait->lock, tail),
			   wait->lock, met.first,
			   met.last,   met.tail };
	if (run.tail_ns)
		MS_TRY(charge_tail(splitter, wait, run.tail, tail, run.tail_ns));
	if (!ms_span_ns(run.body)) {
		struct ms_blame *share;
		MS_TRY(find_share(splitter, run.lock, run.tail, &share));
		share->waits_ended += !(wait->flags & MS_SPAN_ESTIMATED);
		share->waits_begun += !(wait->flags & MS_SPAN_ESTIMATED);
		return NULL;
	}
	if (run.last - run.first >= FEW_PLACES) {
		run.first = ms_first_near(i, run.first, run.last,
					  ms_owned_until_ns(index, i) > run.body.start_ns);
		run.last = ms_first_where(i, run.first, run.last,
					  ms_owned_until_ns(index, i) >= run.body.end_ns);
	}
	if (run.last - run.first < FEW_PLACES ||
	    ms_releases_among(index, wait->thread, run.first, run.last))
		return walk_run(splitter, at, wait->thread, &run, met.all->end);
	splitter->run_places += run.last - run.first;
	return ms_vec_push(&splitter->runs, run);
}

uint32_t ms_blame_waker(const struct ms_blame_index *index, const struct ms_block *wait)
{
	return ms_got_lock(wait) ? ms_find_releases(index, wait).tail : MS_NONE;
}

/* For a wait that meets the scope's times. */
static inline bool is_to_split(const struct ms_view *view, const struct ms_blame_scope *scope,
			       const struct ms_block *wait)
{
	uint32_t process = ms_process_of(view->trace, wait->thread);
	struct ms_span inside = ms_span_clip(MS_SPAN_OF(wait), scope->start_ns, scope->end_ns);
	if (!ms_view_keeps(view, process, inside) ||
	    (scope->thread != MS_NONE && scope->thread != wait->thread) ||
	    (scope->process != MS_NONE && scope->process != process))
		return false;
	return !scope->begun_in || ms_cover_has(scope->begun_in, wait->thread,
						ms_view_hull(MS_IN(view, wait)).start_ns);
}

struct closing {
	uint32_t lock, last, run;
};

/* Runs open in the order of their indexes, so the runs that have not met a stack are those that
 * opened after the sweep last saw it. */
struct sweep {
	MS_VEC(struct closing) closings;
	MS_VEC(uint32_t) closed_tree;	/* a Fenwick tree that counts closed runs, by index */
	struct ms_map opened_when_seen; /* by stack */
	size_t opened, closed;
};

static void free_sweep(struct sweep *sweep)
{
	ms_vec_free(&sweep->closings);
	ms_vec_free(&sweep->closed_tree);
	ms_map_free(&sweep->opened_when_seen);
}

static size_t first_run_new_to(const struct sweep *sweep, uint32_t stack)
{
	const uint64_t *opened = ms_map_find(&sweep->opened_when_seen, stack);
	return opened ? *opened : 0;
}

static int64_t count_under_way_from(const struct sweep *sweep, size_t first_run)
{
	size_t closed_before = 0;
	for (size_t node = first_run; node; node &= node - 1)
		closed_before += sweep->closed_tree.items[node - 1];
	return (int64_t)(sweep->opened - first_run - (sweep->closed - closed_before));
}

static struct ms_error *close_run(struct splitter *splitter, struct sweep *sweep)
{
	size_t index = sweep->closings.items[sweep->closed++].run;
	for (size_t node = index + 1; node <= sweep->closed_tree.count; node += node & -node)
		sweep->closed_tree.items[node - 1]++;
	const struct run *run = &splitter->runs.items[index];
	return end_run(splitter, run,
		       index < first_run_new_to(sweep, stack_at(splitter, run->tail)));
}

static void charge_part(struct splitter *splitter, struct ms_blame *share, uint32_t place,
			struct ms_span span, size_t waiters)
{
	charge_held(splitter, share, place, span, counted_ns(splitter, share->lock, span),
		    (int64_t)waiters);
}

static struct ms_error *sweep_place(struct splitter *splitter, struct sweep *sweep, uint32_t lock,
				    uint32_t place)
{
	const struct run *runs = splitter->runs.items;
	const struct closing *closings = sweep->closings.items;
	size_t count = splitter->runs.count, closed_after = sweep->closed;
	struct ms_span stretch = { place ? ms_owned_until_ns(splitter->index, place - 1) : 0,
				   ms_owned_until_ns(splitter->index, place) };
	struct ms_blame *share;
	MS_TRY(find_share(splitter, lock, place, &share));
	int64_t before_ns = share->blame_ns;
	while (closed_after < count && closings[closed_after].lock == lock &&
	       closings[closed_after].last == place) {
		struct ms_span last = { stretch.start_ns,
					runs[closings[closed_after++].run].body.end_ns };
		charge_part(splitter, share, place, last, 1);
	}
	if (sweep->opened > closed_after)
		charge_part(splitter, share, place, stretch, sweep->opened - closed_after);
	while (sweep->opened < count && runs[sweep->opened].lock == lock &&
	       runs[sweep->opened].first == place) {
		struct ms_span first = { runs[sweep->opened++].body.start_ns, stretch.end_ns };
		charge_part(splitter, share, place, first, 1);
	}
	if (share->blame_ns == before_ns)
		return NULL;

	share->waits_begun += count_under_way_from(sweep, first_run_new_to(sweep, share->stack));
	MS_TRY(ms_map_put(&sweep->opened_when_seen, share->stack, sweep->opened));
	while (sweep->closed < closed_after)
		MS_TRY(close_run(splitter, sweep));
	return NULL;
}

static struct ms_error *sweep_runs(struct splitter *splitter)
{
	MS_CLEANUP(free_sweep) struct sweep sweep = { 0 };
	size_t count = splitter->runs.count;
	MS_TRY(ms_vec_sort_by(&splitter->runs, first));
	MS_TRY(ms_vec_sort_by(&splitter->runs, lock));
	MS_TRY(ms_vec_resize(&sweep.closed_tree, count));
	MS_TRY(ms_vec_resize(&sweep.closings, count));
	const struct run *runs = splitter->runs.items;
	for (uint32_t i = 0; i < count; i++)
		sweep.closings.items[i] = (struct closing){ runs[i].lock, runs[i].last, i };
	MS_TRY(ms_vec_sort_by(&sweep.closings, last));
	MS_TRY(ms_vec_sort_by(&sweep.closings, lock));
	while (sweep.opened < count) {
		uint32_t lock = runs[sweep.opened].lock, place = runs[sweep.opened].first;
		do
			MS_TRY(sweep_place(splitter, &sweep, lock, place++));
		while (sweep.closed < sweep.opened);
	}
	splitter->runs.count = splitter->run_places = 0;
	return NULL;
}

/* Moves the meter to the part of the blocks that holds this one, and says where that ends. */
static struct ms_error *begin_part(struct splitter *splitter, size_t at, size_t *end)
{
	size_t part = at / splitter->part_size;
	*end = (part + 1) * splitter->part_size;
	return sweep_runs(splitter)
		       ?: ms_delay_meter_move(
				  splitter->meter,
				  (struct ms_span){
					  splitter->view->trace->blocks.items[at].start_ns,
					  splitter->part_ends_ns[part] });
}

static struct ms_error *split_waits(struct splitter *splitter, const struct ms_blame_scope *scope)
{
	const struct ms_view *view = splitter->view;
	size_t part_end = splitter->meter ? 0 : SIZE_MAX;
	bool splits_all = splitter->meter && ms_view_keeps_all(view);
	ms_scan_each (wait, &view->blocks, MS_BLOCK_WAITS, splitter->index->blocks,
		      .within = splitter->scope) {
		if (wait_index >= part_end)
			MS_TRY(begin_part(splitter, wait_index, &part_end));
		if (!splits_all && !is_to_split(view, scope, wait))
			continue;
		MS_TRY(split_wait(splitter, wait_index, wait));
		size_t count = splitter->runs.count;
		if (count >= BATCH_RUNS && splitter->run_places <= SHORT_RUN * count)
			MS_TRY(sweep_runs(splitter));
	}
	return sweep_runs(splitter);
}

/* Until then the lock was free, and those behind that thread waited for it to wake too. */
static inline struct ms_error *note_awakening(struct splitter *splitter,
					      const struct ms_block *wait)
{
	const struct ms_blame_index *index = splitter->index;
	struct ms_wait_releases met = ms_find_releases(index, wait);
	if (met.tail == MS_NONE || met.end == met.all->end ||
	    ms_releaser(index, met.end) != wait->thread ||
	    wait->start_ns - ms_release_ns(index, met.tail) > STALE_RELEASE_NS)
		return NULL;
	int64_t awake = ms_release_ns(index, met.end) + 1 - wait->end_ns;
	splitter->awake.items[met.end] = (uint32_t)ms_min(awake, UINT32_MAX);
	return awake < UINT32_MAX ? NULL
				  : ms_map_put(&splitter->long_awake, met.end, (uint64_t)awake);
}

/* Finds the awakenings, and where each part ends. */
static struct ms_error *survey_waits(struct splitter *splitter)
{
	const struct ms_trace *trace = splitter->view->trace;
	MS_TRY(ms_vec_resize(&splitter->awake, trace->wakes.count));
	/* Each move of the meter goes over all threads and stalls. */
	splitter->part_size =
		trace->blocks.count / PARTS + trace->threads.count + trace->stalls.count + 1;
	size_t part = 0, end = splitter->part_size;
	ms_scan_each (wait, &splitter->view->blocks, .kinds = MS_BLOCK_WAITS) {
		for (; wait_index >= end; end += splitter->part_size)
			part++;
		splitter->part_ends_ns[part] = ms_max(splitter->part_ends_ns[part], wait->end_ns);
		MS_TRY(ms_got_lock(wait) ? note_awakening(splitter, wait) : NULL);
	}
	return NULL;
}

/* A pass may run millions of times, and a share for each run would outweigh the trace. */
static struct ms_error *find_first_runs(struct splitter *splitter)
{
	const struct ms_passes *passes = &splitter->view->trace->passes;
	MS_CLEANUP(ms_map_free) struct ms_map firsts = { 0 }; /* by that of the parent, and name */
	MS_TRY(ms_vec_resize(&splitter->first_runs, passes->count));
	uint32_t *first_runs = splitter->first_runs.items;
	for (uint32_t i = 0; i < passes->count; i++) {
		const struct ms_pass *pass = &passes->items[i];
		uint64_t path = ms_pair_key(
			pass->parent == MS_NONE ? MS_NONE : first_runs[pass->parent], pass->name);
		const uint64_t *first = ms_map_find(&firsts, path);
		first_runs[i] = first ? (uint32_t)*first : i;
		MS_TRY(first ? NULL : ms_map_put(&firsts, path, i));
	}
	return NULL;
}

static struct ms_error *split(const struct ms_blame_index *index,
			      const struct ms_blame_scope *scope, struct ms_delay_meter *meter,
			      struct ms_blame_list *out)
{
	MS_CLEANUP(free_splitter)
	struct splitter splitter = { index, index->view,	 MS_SPAN_OF(scope),
				     out,   index->view->is_cut, .meter = meter };
	if (meter)
		MS_TRY(survey_waits(&splitter) ?: find_first_runs(&splitter));
	MS_TRY(split_waits(&splitter, scope));
	ms_vec_keep(share, out, share->blame_ns || share->waits_ended);
	MS_TRY(ms_vec_sort_by(out, time_ns) ?: ms_vec_sort_by(out, stack));
	return ms_vec_sort_by(out, thread) ?: ms_vec_sort_by(out, lock);
}

struct ms_error *ms_blame_split(const struct ms_blame_index *index,
				const struct ms_blame_scope *scope, struct ms_blame_list *out)
{
	*out = (struct ms_blame_list){ 0 };
	return split(index, scope, NULL, out);
}

struct ms_error *ms_blame_split_all(const struct ms_blame_index *index,
				    const struct ms_thread_losses *losses,
				    struct ms_blame_list *out)
{
	*out = (struct ms_blame_list){ 0 };
	MS_CLEANUP(ms_delay_meter_free)
	struct ms_delay_meter meter = { losses, .blocks = index->blocks };
	return split(index, &MS_ALL_WAITING, index->wakes.count ? &meter : NULL, out);
}
