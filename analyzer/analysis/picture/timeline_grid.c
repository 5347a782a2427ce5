#include "analysis/picture/timeline_grid.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"

struct ms_error *ms_name_longest_passes(const struct ms_view *view, uint32_t names[MS_NAMED_PASSES])
{
	const struct ms_trace *trace = view->trace;
	MS_AUTO_VEC(int64_t) self_ns = { 0 };
	MS_TRY(ms_vec_resize(&self_ns, trace->symbols.strings.count + 1));
	ms_vec_each (pass, &trace->passes) {
		int64_t ns = ms_view_ns(MS_IN(view, pass));
		self_ns.items[pass->name] += ns;
		if (pass->parent != MS_NONE)
			self_ns.items[trace->passes.items[pass->parent].name] -= ns;
	}
	self_ns.items[0] = 0;
	for (size_t rank = 0; rank < MS_NAMED_PASSES; rank++) {
		uint32_t *longest = &names[rank];
		*longest = 0;
		for (uint32_t name = 1; name < self_ns.count; name++)
			if (self_ns.items[name] > self_ns.items[*longest])
				*longest = name;
		self_ns.items[*longest] = 0;
	}
	return NULL;
}

/* What a lane may show. Those of the processes come first, and then those of the threads. */
struct candidate {
	int64_t stalled_ns, focus_ns;
	int64_t blocked_ns; /* idle or unexplained */
	bool has_passes, is_in_doubt;
	uint32_t lane; /* 1 + its index, if it was chosen */
};

/* A lane's cell before it is rounded to levels. */
struct cell_times {
	int64_t active_ns, unexplained_ns, path_ns, stalled_ns[MS_CAUSE_COUNT],
		pass_ns[MS_NAMED_PASSES + 1];
};

struct counted {
	int64_t until_ns[MS_CAUSE_COUNT]; /* how far each stacked share has been counted */
};

struct builder {
	const struct ms_view *view;
	const struct ms_time_index *index;
	const struct ms_trace *trace;
	struct ms_grid_request request;
	struct ms_timeline_grid *out;
	MS_VEC(struct candidate) candidates;
	MS_VEC(struct cell_times) times; /* by lane, then column */
	MS_VEC(struct counted) counted;	 /* by lane */
	int64_t longest_ns;
	size_t longest_candidate;
	size_t recent_column;
};

static void free_builder(struct builder *b)
{
	ms_vec_free(&b->candidates);
	ms_vec_free(&b->times);
	ms_vec_free(&b->counted);
}

static struct ms_lane lane_of(const struct builder *b, size_t candidate)
{
	if (candidate < b->trace->processes.count)
		return (struct ms_lane){ .process = (uint32_t)candidate, .thread = MS_NONE };
	uint32_t thread = (uint32_t)(candidate - b->trace->processes.count);
	return (struct ms_lane){ .process = b->trace->threads.items[thread].process,
				 .thread = thread };
}

static size_t thread_candidate(const struct builder *b, uint32_t thread)
{
	return b->trace->processes.count + thread;
}

static struct ms_span life_of(const struct builder *b, struct ms_lane lane)
{
	return lane.thread == MS_NONE ? ms_process_life(b->view, lane.process)
				      : ms_thread_life(b->view, lane.thread);
}

static bool is_shown(const struct builder *b, uint32_t process)
{
	return b->request.process == MS_NONE ? ms_view_has(b->view, process)
					     : b->request.process == process;
}

enum group {
	PROCESSES,
	UNITS,
	TASKS, /* they wait, but utilization does not fall */
	GROUP_COUNT
};

static enum group group_of(const struct builder *b, size_t candidate)
{
	uint32_t thread = lane_of(b, candidate).thread;
	if (thread == MS_NONE)
		return PROCESSES;
	return b->trace->threads.items[thread].flags & MS_THREAD_UNIT ? UNITS : TASKS;
}

/* The column of a time within the stretch, or the first for an earlier time. */
static inline size_t column_at(struct builder *b, int64_t time_ns)
{
	const struct ms_time_column *columns = b->out->columns.items;
	if (time_ns >= columns[b->recent_column].start_ns &&
	    time_ns < columns[b->recent_column].end_ns)
		return b->recent_column;
	size_t last = b->out->columns.count - 1;
	double share =
		(double)(time_ns - b->request.span.start_ns) / (double)ms_span_ns(b->request.span);
	size_t at = share > 0 ? (size_t)(share * (double)last) : 0;
	while (at < last && columns[at].end_ns <= time_ns)
		at++;
	return b->recent_column = at;
}

static size_t stall_candidate(const struct builder *b, const struct ms_stall_part *stall)
{
	return ms_cause_stops_process(stall->cause) ? stall->process
						    : thread_candidate(b, stall->thread);
}

MS_ALWAYS_INLINE void visit_stalls(struct builder *b,
				   void (*visit)(struct builder *, const struct ms_stall_part *))
{
	struct ms_span within = b->request.span;
	ms_stalls_each (stall, b->view, b->request.options.causes | b->request.more_causes,
			b->index, .within = within)
		if (is_shown(b, stall->process) && stall->start_ns < within.end_ns &&
		    stall->end_ns > within.start_ns)
			visit(b, stall);
}

/* A JVM collects inside a safepoint, which is always a little longer than the pause. */
static bool is_mostly_gc(const struct builder *b, const struct ms_stall_part *safepoint)
{
	int64_t gc_ns = 0;
	ms_stalls_each (pause, b->view, b->request.options.causes & MS_CAUSE_BIT(MS_CAUSE_STW),
			b->index, .within = MS_SPAN_OF(safepoint))
		if (pause->process == safepoint->process)
			gc_ns += ms_overlap_ns(MS_SPAN_OF(pause), MS_SPAN_OF(safepoint));
	return gc_ns > ms_span_ns(MS_SPAN_OF(safepoint)) / 2;
}

MS_ALWAYS_INLINE void weigh_stall(struct builder *b, const struct ms_stall_part *stall)
{
	size_t candidate = stall_candidate(b, stall);
	int64_t *stalled_ns = &b->candidates.items[candidate].stalled_ns;
	if (__builtin_add_overflow(*stalled_ns, ms_overlap_ns(MS_SPAN_OF(stall), b->request.span),
				   stalled_ns))
		*stalled_ns = INT64_MAX;
	if (!(b->request.options.causes & MS_CAUSE_BIT(stall->cause)))
		return;
	int64_t *focus_ns = &b->candidates.items[candidate].focus_ns;
	*focus_ns =
		ms_min(*focus_ns + ms_overlap_ns(MS_SPAN_OF(stall), b->request.focus), MS_TIME_MAX);
	if (group_of(b, candidate) == TASKS || stall->cause == MS_CAUSE_BACKGROUND)
		return;
	int64_t length_ns = ms_span_ns(MS_SPAN_OF(stall));
	struct ms_time_column *column = &b->out->columns.items[column_at(b, stall->start_ns)];
	if (length_ns > column->longest_ns &&
	    !(stall->cause == MS_CAUSE_SAFEPOINT && is_mostly_gc(b, stall))) {
		column->longest_ns = length_ns;
		column->longest_cause = stall->cause;
	}
	if (length_ns > b->longest_ns) {
		b->longest_ns = length_ns;
		b->longest_candidate = candidate;
	}
}

static bool deserves_lane(const struct builder *b, size_t at)
{
	const struct candidate *candidate = &b->candidates.items[at];
	struct ms_lane lane = lane_of(b, at);
	return is_shown(b, lane.process) &&
	       (candidate->stalled_ns || candidate->has_passes || candidate->is_in_doubt ||
		(group_of(b, at) == UNITS && ms_overlap_ns(life_of(b, lane), b->request.span) &&
		 ms_view_observed(b->view, lane.process) & b->request.options.causes));
}

struct contender {
	int64_t merit; /* the lower, the better */
	size_t candidate;
};

/* Processes and tasks may each take a quarter of the lanes, and any that threads leave. */
static void share_lanes(size_t lanes, const size_t wanted[GROUP_COUNT], size_t quota[GROUP_COUNT])
{
	const struct {
		enum group group;
		size_t most;
	} rounds[] = { { PROCESSES, (lanes + 3) / 4 },
		       { TASKS, lanes / 4 },
		       { UNITS, lanes },
		       { PROCESSES, lanes },
		       { TASKS, lanes / 2 } };
	for (size_t i = 0; i < MS_COUNT_OF(rounds); i++) {
		enum group group = rounds[i].group;
		for (; lanes && quota[group] < wanted[group] && quota[group] < rounds[i].most;
		     lanes--)
			quota[group]++;
	}
}

enum merit {
	FOCUS,
	BUSY,
	STALLED
};

/* The lower, the better; 0 or more for none. */
static int64_t merit_of(const struct builder *b, size_t at, enum merit merit)
{
	const struct candidate *candidate = &b->candidates.items[at];
	if (merit == FOCUS)
		return b->longest_ns && at == b->longest_candidate ? INT64_MIN
								   : -candidate->focus_ns;
	if (merit == STALLED)
		return candidate->stalled_ns ? -candidate->stalled_ns : !candidate->has_passes;
	int64_t lived_ns = ms_overlap_ns(life_of(b, lane_of(b, at)), b->request.span);
	if (group_of(b, at) != UNITS || !(b->view->observed & MS_SEES_LIFETIMES))
		return 0;
	return ms_min(candidate->stalled_ns, lived_ns) + ms_min(candidate->blocked_ns, lived_ns) -
	       lived_ns;
}

static struct ms_error *choose_lanes(struct builder *b)
{
	MS_AUTO_VEC(struct contender) contenders = { 0 };
	size_t wanted[GROUP_COUNT] = { 0 }, quota[GROUP_COUNT] = { 0 };
	for (size_t at = 0; at < b->candidates.count; at++) {
		if (!deserves_lane(b, at))
			continue;
		MS_TRY(ms_vec_push(&contenders, (struct contender){ 0, at }));
		wanted[group_of(b, at)]++;
	}
	share_lanes(b->request.lanes, wanted, quota);
	size_t busy_lanes = quota[UNITS] / 3;
	for (enum merit merit = FOCUS; merit <= STALLED; merit++) {
		ms_vec_each (contender, &contenders)
			contender->merit = merit_of(b, contender->candidate, merit);
		MS_TRY(ms_vec_sort_by(&contenders, merit));
		size_t turns = merit == FOCUS ? busy_lanes + 1 : busy_lanes;
		ms_vec_each (contender, &contenders) {
			if (merit != STALLED && (contender->merit >= 0 || !turns--))
				break;
			struct candidate *candidate = &b->candidates.items[contender->candidate];
			size_t *room = &quota[group_of(b, contender->candidate)];
			if (!candidate->lane && *room) {
				candidate->lane = 1;
				--*room;
			}
		}
	}
	for (enum group group = 0; group < GROUP_COUNT; group++) {
		for (size_t at = 0; at < b->candidates.count; at++) {
			if (!b->candidates.items[at].lane || group_of(b, at) != group)
				continue;
			MS_TRY(ms_vec_push(&b->out->lanes, lane_of(b, at)));
			b->candidates.items[at].lane = (uint32_t)b->out->lanes.count;
		}
	}
	b->out->left_out = contenders.count - b->out->lanes.count;
	return NULL;
}

/* Adds the parts of a span, times `sign`, to one member of the tallies of a candidate's lane. */
static void spread(struct builder *b, size_t candidate, size_t member, struct ms_span span,
		   int sign)
{
	uint32_t lane = b->candidates.items[candidate].lane;
	if (!lane || !ms_overlap_ns(span, b->request.span))
		return;
	size_t count = b->out->columns.count;
	for (size_t at = column_at(b, span.start_ns); at < count; at++) {
		const struct ms_time_column *column = &b->out->columns.items[at];
		if (column->start_ns >= span.end_ns)
			break;
		char *sums = (char *)&b->times.items[(lane - 1) * count + at];
		*(int64_t *)(sums + member) += sign * ms_overlap_ns(span, MS_SPAN_OF(column));
	}
}

static void sum_in_lane(struct builder *b, size_t candidate, enum ms_cause first,
			struct ms_span span)
{
	uint32_t lane = b->candidates.items[candidate].lane;
	for (size_t cause = first; lane && ms_span_ns(span) && cause < MS_CAUSE_COUNT; cause++) {
		int64_t *until_ns = &b->counted.items[lane - 1].until_ns[cause];
		if (span.end_ns <= *until_ns)
			break;
		spread(b, candidate, offsetof(struct cell_times, stalled_ns[cause]),
		       ms_span_clip(span, *until_ns, INT64_MAX), 1);
		*until_ns = span.end_ns;
	}
}

MS_ALWAYS_INLINE void sum_stall(struct builder *b, const struct ms_stall_part *stall)
{
	sum_in_lane(b, stall_candidate(b, stall), stall->cause, MS_SPAN_OF(stall));
	if (!ms_cause_stops_process(stall->cause))
		return;
	ms_vec_each (lane, &b->out->lanes)
		if (lane->thread != MS_NONE && lane->process == stall->process &&
		    (stall->reach != MS_REACH_GLOBAL_LOCK || lane->thread == stall->thread))
			sum_in_lane(
				b, thread_candidate(b, lane->thread), stall->cause,
				ms_span_clip(life_of(b, *lane), stall->start_ns, stall->end_ns));
}

static size_t pass_member(const struct builder *b, const struct ms_pass *pass)
{
	size_t rank = 0;
	while (rank < MS_NAMED_PASSES && (!pass->name || b->request.pass_names[rank] != pass->name))
		rank++;
	return offsetof(struct cell_times, pass_ns[rank]);
}

static void sum_lanes(struct builder *b)
{
	visit_stalls(b, sum_stall);
	if (b->request.path)
		ms_vec_each (span, &b->request.path->spans)
			spread(b, thread_candidate(b, span->thread),
			       offsetof(struct cell_times, path_ns), MS_SPAN_OF(span), 1);
	const size_t active = offsetof(struct cell_times, active_ns);
	ms_vec_each (lane, &b->out->lanes)
		spread(b,
		       lane->thread == MS_NONE ? lane->process : thread_candidate(b, lane->thread),
		       active, life_of(b, *lane), 1);
	ms_span_index_each (at, &b->index->blocks, b->request.span) {
		const struct ms_block *block = MS_BLOCK_AT(b->trace, at);
		size_t candidate = thread_candidate(b, block->thread);
		if (block->kind == MS_BLOCK_IDLE)
			spread(b, candidate, active, MS_SPAN_OF(block), -1);
		else if (block->kind & MS_BLOCK_DOUBTFUL)
			spread(b, candidate, offsetof(struct cell_times, unexplained_ns),
			       MS_SPAN_OF(block), 1);
	}
	ms_span_index_each (at, &b->index->passes, b->request.span) {
		const struct ms_pass *pass = &b->trace->passes.items[at];
		size_t candidate = thread_candidate(b, pass->thread);
		struct ms_span part = ms_span_clip(b->request.span, pass->start_ns, pass->end_ns);
		struct ms_kept_parts parts =
			ms_view_parts(b->view, ms_process_of(b->trace, pass->thread), part);
		while (ms_next_part(&parts, &part)) {
			spread(b, candidate, pass_member(b, pass), part, 1);
			if (pass->parent != MS_NONE)
				spread(b, candidate,
				       pass_member(b, &b->trace->passes.items[pass->parent]), part,
				       -1);
		}
	}
}

static uint8_t level_of(int64_t part_ns, int64_t whole_ns)
{
	if (part_ns <= 0)
		return 0;
	return (uint8_t)lround((double)part_ns / (double)whole_ns * MS_LANE_LEVELS) ?: 1;
}

static struct ms_lane_cell round_times(const struct cell_times *sums, int64_t column_ns)
{
	struct ms_lane_cell cell = { .active = level_of(sums->active_ns, column_ns),
				     .on_path = level_of(sums->path_ns, column_ns),
				     .explained = level_of(sums->active_ns - sums->unexplained_ns,
							   column_ns) };
	for (size_t cause = 0; cause < MS_CAUSE_COUNT; cause++)
		cell.stalled[cause] = level_of(sums->stalled_ns[cause], column_ns);
	size_t longest = 0;
	int64_t in_passes_ns = 0;
	for (size_t rank = 0; rank <= MS_NAMED_PASSES; rank++) {
		in_passes_ns += sums->pass_ns[rank];
		if (sums->pass_ns[rank] > sums->pass_ns[longest])
			longest = rank;
	}
	if (in_passes_ns && in_passes_ns >= sums->active_ns - in_passes_ns)
		cell.pass = (uint8_t)(longest + 1);
	return cell;
}

static struct ms_error *fill_lanes(struct builder *b)
{
	struct ms_timeline_grid *out = b->out;
	MS_TRY(ms_vec_resize(&out->cells, out->lanes.count * out->columns.count));
	MS_TRY(ms_vec_resize(&b->times, out->cells.count));
	MS_TRY(ms_vec_resize(&b->counted, out->lanes.count));
	sum_lanes(b);
	size_t at = 0;
	ms_vec_each (lane, &out->lanes) {
		lane->cells = &out->cells.items[at];
		ms_vec_each (column, &out->columns) {
			out->cells.items[at] =
				round_times(&b->times.items[at], column->end_ns - column->start_ns);
			at++;
		}
	}
	return NULL;
}

static double total_lost(const double lost[MS_CAUSE_COUNT])
{
	double total = 0;
	for (size_t cause = 0; cause < MS_CAUSE_COUNT; cause++)
		total += lost[cause];
	return total;
}

static struct ms_error *measure_process(struct builder *b, const struct ms_utilization *utilization,
					uint32_t process)
{
	struct ms_span life = ms_process_life(b->view, process);
	if (!ms_overlap_ns(life, b->request.span))
		return NULL;
	for (size_t at = column_at(b, life.start_ns); at < b->out->columns.count; at++) {
		struct ms_time_column *column = &b->out->columns.items[at];
		if (column->start_ns >= life.end_ns)
			break;
		double lost[MS_CAUSE_COUNT];
		MS_TRY(ms_utilization_lost(utilization, process, MS_NONE, column->start_ns,
					   column->end_ns, lost));
		if (total_lost(lost) > total_lost(column->lost))
			memcpy(column->lost, lost, sizeof lost);
		const struct ms_trace *trace = b->view->trace;
		size_t next = ms_missing_after(trace, column->start_ns);
		column->observed = total_lost(column->lost) > 0 || next == trace->missing.count ||
				   trace->missing.items[next].start_ns >= column->end_ns;
	}
	return NULL;
}

static struct ms_error *cut_columns(struct builder *b)
{
	int64_t length_ns = ms_span_ns(b->request.span);
	int64_t count =
		(int64_t)b->request.columns < length_ns ? (int64_t)b->request.columns : length_ns;
	struct ms_time_column column = { .end_ns = b->request.span.start_ns };
	for (int64_t i = 1; i <= count; i++) {
		column.start_ns = column.end_ns;
		column.end_ns = b->request.span.start_ns + length_ns / count * i +
				length_ns % count * i / count;
		MS_TRY(ms_vec_push(&b->out->columns, column));
	}
	return NULL;
}

struct ms_error *ms_grid_build(struct ms_analysis *analysis, const struct ms_grid_request *request,
			       struct ms_timeline_grid *out)
{
	const struct ms_view *view = &analysis->view;
	const struct ms_trace *trace = view->trace;
	*out = (struct ms_timeline_grid){ 0 };
	MS_CLEANUP(free_builder)
	struct builder b = { .view = view, .trace = trace, .request = *request, .out = out };
	const struct ms_utilization *utilization;
	MS_TRY(ms_analysis_utilization(analysis, request->options, &utilization));
	MS_TRY(ms_analysis_time_index(analysis, &b.index));
	MS_TRY(cut_columns(&b));
	for (uint32_t process = 0; process < trace->processes.count; process++)
		if (is_shown(&b, process) &&
		    ms_view_observed(view, process) & request->options.causes)
			MS_TRY(measure_process(&b, utilization, process));

	if (!request->lanes)
		return NULL;
	MS_TRY(ms_vec_resize(&b.candidates, trace->processes.count + trace->threads.count));
	visit_stalls(&b, weigh_stall);
	ms_span_index_each (at, &b.index->blocks, request->span) {
		const struct ms_block *block = MS_BLOCK_AT(trace, at);
		struct candidate *candidate =
			&b.candidates.items[thread_candidate(&b, block->thread)];
		int64_t *ns = &candidate->blocked_ns;
		candidate->is_in_doubt |= block->kind & MS_BLOCK_DOUBTFUL;
		if (block->kind & (MS_BLOCK_IDLE | MS_BLOCK_DOUBTFUL))
			*ns = ms_min(*ns + ms_overlap_ns(MS_SPAN_OF(block), request->span),
				     MS_TIME_MAX);
	}
	ms_span_index_each (at, &b.index->passes, request->span) {
		const struct ms_pass *pass = &trace->passes.items[at];
		b.candidates.items[thread_candidate(&b, pass->thread)].has_passes |=
			ms_view_ns(view, ms_process_of(trace, pass->thread),
				   ms_span_clip(request->span, pass->start_ns, pass->end_ns)) > 0;
	}
	MS_TRY(choose_lanes(&b));
	return request->pass_names ? fill_lanes(&b) : NULL;
}

int ms_lane_level(const struct ms_lane_cell *cell, int layer)
{
	if (layer == MS_PATH_LAYER)
		return cell->on_path >= MS_LANE_LEVELS / 2 ? MS_LANE_LEVELS : 0;
	if (layer == MS_UNEXPLAINED_LAYER)
		return cell->active > cell->explained ? cell->active : 0;
	if (layer >= MS_FIRST_PASS_LAYER)
		return cell->pass == layer - MS_FIRST_PASS_LAYER + 1 ? MS_LANE_LEVELS : 0;
	if (layer == MS_ACTIVE_LAYER)
		return cell->explained;
	const uint8_t *stacked = &cell->stalled[layer - MS_FIRST_CAUSE_LAYER];
	return stacked > cell->stalled && *stacked == stacked[-1] ? 0 : *stacked;
}

void ms_grid_free(struct ms_timeline_grid *grid)
{
	ms_vec_free(&grid->columns);
	ms_vec_free(&grid->lanes);
	ms_vec_free(&grid->cells);
}
