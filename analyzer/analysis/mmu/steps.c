#include "analysis/mmu/steps.h"

#define MAX_SCALE (INT64_C(1) << 62)

enum {
	MOST_WORDS = 6 /* of a packed piece */
};

/* Returns where the piece ends. */
static inline uint32_t *pack(uint32_t *at, uint64_t gap_ns, uint64_t length_ns, uint32_t number)
{
	uint32_t *first = at++, word = (uint32_t)length_ns % (1 << MS_LENGTH_BITS) |
				       number % (1 << MS_NUMBER_BITS) << MS_LENGTH_BITS;
	if (gap_ns) {
		word |= MS_HAS_GAP;
		*at++ = (uint32_t)gap_ns;
	}
	if (length_ns >> MS_LENGTH_BITS | number >> MS_NUMBER_BITS) {
		word |= MS_HAS_MORE;
		*at++ = (uint32_t)length_ns >> MS_LENGTH_BITS |
			number >> MS_NUMBER_BITS << (32 - MS_LENGTH_BITS);
	}
	if ((gap_ns | length_ns) >> 32 | number >> (MS_LENGTH_BITS + MS_NUMBER_BITS)) {
		word |= MS_HAS_HIGH;
		*at++ = (uint32_t)(gap_ns >> 32);
		*at++ = (uint32_t)(length_ns >> 32);
		*at++ = number;
	}
	*first = word;
	return at;
}

static inline uint64_t hash_share(const struct ms_share *share)
{
	return (uint64_t)share->active << 24 | share->stalled;
}

static inline bool is_same_share(const struct ms_share *a, const struct ms_share *b)
{
	return a->stalled == b->stalled && a->active == b->active;
}

MS_ALWAYS_INLINE struct ms_error *number_share(struct ms_steps *steps, struct ms_share share,
					       uint32_t *number)
{
	if (share.active < MS_FEW_UNITS) {
		steps->few_actives |= 1U << share.active;
		*number = share.active * MS_FEW_UNITS + share.stalled;
		return NULL;
	}
	MS_TRY(ms_pool_add(&steps->shares, number, &share, hash_share, is_same_share));
	*number += MS_FEW_UNITS * MS_FEW_UNITS;
	return NULL;
}

MS_ALWAYS_INLINE struct ms_error *pack_piece(struct ms_steps *steps, struct ms_span span,
					     struct ms_share share)
{
	uint32_t number = 0;
	MS_TRY(number_share(steps, share, &number));
	MS_TRY(ms_vec_reserve(&steps->packed, steps->packed.count + MOST_WORDS));
	uint32_t *end = pack(steps->packed.items + steps->packed.count,
			     (uint64_t)(span.start_ns - steps->packed_until_ns),
			     (uint64_t)(span.end_ns - span.start_ns), number);
	steps->packed.count = (size_t)(end - steps->packed.items);
	steps->packed_until_ns = span.end_ns;
	steps->packed_count++;
	return NULL;
}

/* For a function that is packed. */
MS_ALWAYS_INLINE struct ms_error *extend(struct ms_steps *steps, struct ms_span span,
					 struct ms_share share)
{
	struct ms_share last = steps->last_share;
	if ((span.start_ns <= steps->last.end_ns) &
	    ((uint64_t)last.stalled * share.active == (uint64_t)share.stalled * last.active)) {
		steps->last.end_ns = ms_max(steps->last.end_ns, span.end_ns);
		return NULL;
	}
	if (last.stalled)
		MS_TRY(pack_piece(steps, steps->last, last));
	steps->last = span;
	steps->last_share = share;
	return NULL;
}

static struct ms_error *begin_packing(struct ms_steps *steps)
{
	steps->last_share = (struct ms_share){ 0, 1 };
	ms_vec_each (piece, &steps->pieces)
		MS_TRY(extend(steps, *piece, (struct ms_share){ 1, 1 }));
	ms_vec_free(&steps->pieces);
	return NULL;
}

MS_ALWAYS_INLINE struct ms_error *add_share(struct ms_steps *steps, struct ms_span span,
					    struct ms_share share)
{
	if (span.end_ns <= span.start_ns || !share.stalled)
		return NULL;
	if (!steps->last_share.active) {
		if (share.stalled == share.active && !ms_steps_outgrow(steps))
			return ms_steps_add(steps, span);
		MS_TRY(begin_packing(steps));
	}
	return extend(steps, span, share);
}

struct ms_error *ms_steps_add_share(struct ms_steps *steps, struct ms_span span,
				    struct ms_share share)
{
	return add_share(steps, span, share);
}

struct ms_error *ms_steps_add_pieces(const struct ms_piece *pieces, size_t count)
{
	for (size_t i = 0; i < count; i++)
		MS_TRY(add_share(pieces[i].steps, pieces[i].span, pieces[i].share));
	return NULL;
}

/* Returns false once no multiple of every count fits; the scale is then as fine as it can be. */
static bool refine_scale(int64_t *scale, uint32_t active)
{
	int64_t factor = active / ms_max(ms_common_divisor(*scale, active), 1);
	bool fits = factor <= MAX_SCALE / *scale;
	*scale *= fits ? ms_max(factor, 1) : MAX_SCALE / *scale;
	return fits;
}

static void find_scale(struct ms_steps *steps)
{
	for (uint32_t active = 1; active < MS_FEW_UNITS; active++)
		if (steps->few_actives >> active & 1)
			refine_scale(&steps->scale, active);
	ms_vec_each (share, &steps->shares)
		if (!refine_scale(&steps->scale, share->active))
			return;
}

static int64_t rate_of(const struct ms_steps *steps, struct ms_share share)
{
	return (int64_t)(((ms_area)steps->scale * share.stalled + share.active / 2) / share.active);
}

static struct ms_error *find_rates(struct ms_steps *steps)
{
	size_t actives =
		steps->shares.count ? MS_FEW_UNITS : 32 - (size_t)__builtin_clz(steps->few_actives);
	MS_TRY(ms_vec_resize(&steps->rates, actives * MS_FEW_UNITS));
	for (uint32_t active = 1; active < actives; active++)
		for (uint32_t stalled = 1; steps->few_actives >> active & 1 && stalled <= active;
		     stalled++)
			steps->rates.items[active * MS_FEW_UNITS + stalled] =
				rate_of(steps, (struct ms_share){ stalled, active });
	ms_vec_each (share, &steps->shares)
		MS_TRY(ms_vec_push(&steps->rates, rate_of(steps, *share)));
	return NULL;
}

struct ms_error *ms_steps_close(struct ms_steps *steps)
{
	const struct ms_span never = { MS_NEVER, MS_NEVER };
	steps->scale = 1;
	if (!steps->last_share.active)
		return ms_vec_push(&steps->pieces, never);
	MS_TRY(pack_piece(steps, steps->last, steps->last_share));
	MS_TRY(pack_piece(steps, never, (struct ms_share){ 0, 1 }));
	find_scale(steps);
	return find_rates(steps);
}

/* At the first piece of a cell. */
static inline struct ms_cursor cursor_at(const struct ms_steps *steps, size_t cell)
{
	const struct ms_mark *mark = &steps->marks.items[cell];
	if (!steps->rates.count) {
		size_t first = cell * MS_CELL_PIECES, never = steps->pieces.count - 1;
		return ms_whole_cursor(&steps->pieces.items[first < never ? first : never],
				       mark->area);
	}
	struct ms_cursor cursor = { mark->area,
				    { 0, mark->time_ns },
				    0,
				    steps->packed.items + mark->offset,
				    steps->rates.items };
	ms_cursor_load(&cursor);
	return cursor;
}

/* Gives the last cell so many pieces, draws its line and band, and begins the next. */
static struct ms_error *end_cell(struct ms_steps *steps, size_t count)
{
	struct {
		double start_ns, end_ns, lost; /* from the mark, and to its end */
	} pieces[MS_CELL_PIECES];
	struct ms_mark *mark = &steps->marks.items[steps->marks.count - 1];
	struct ms_cursor cursor = cursor_at(steps, steps->marks.count - 1);
	double lost = 0, above = 0, below = 0, unit = 1 / (double)steps->scale;
	for (size_t i = 0; i < count; i++) {
		if (i)
			ms_cursor_next(&cursor);
		pieces[i].start_ns = (double)(cursor.piece.start_ns - mark->time_ns);
		pieces[i].end_ns = (double)(cursor.piece.end_ns - mark->time_ns);
		pieces[i].lost = lost += (double)(cursor.piece.end_ns - cursor.piece.start_ns) *
					 ((double)cursor.rate * unit);
	}
	struct ms_mark next = { .area = ms_cursor_area(&cursor, cursor.piece.end_ns),
				.time_ns = cursor.piece.end_ns };
	next.lost = ms_area_ns(next.area, steps->scale);
	if (cursor.rates)
		next.offset = (size_t)((const uint32_t *)cursor.next - steps->packed.items);
	double slope = ms_area_ns(next.area - mark->area, steps->scale) /
		       (double)(next.time_ns - mark->time_ns);
	lost = 0;
	for (size_t i = 0; i < count; lost = pieces[i++].lost) {
		below = ms_max(below, slope * pieces[i].start_ns - lost);
		above = ms_max(above, pieces[i].lost - slope * pieces[i].end_ns);
	}
	mark->slope = slope;
	mark->above = above + MS_BAND_MARGIN * next.lost;
	mark->below = below + MS_BAND_MARGIN * next.lost;
	return ms_vec_push(&steps->marks, next);
}

struct ms_error *ms_steps_seal(struct ms_steps *steps)
{
	MS_TRY(ms_steps_close(steps));
	size_t count = steps->pieces.count + steps->packed_count - 1;
	MS_TRY(ms_vec_reserve(&steps->marks, count / MS_CELL_PIECES + 3));
	MS_TRY(ms_vec_push(&steps->marks, (struct ms_mark){ 0 }));
	for (size_t first = 0; first < count; first += MS_CELL_PIECES)
		MS_TRY(end_cell(steps,
				count - first < MS_CELL_PIECES ? count - first : MS_CELL_PIECES));
	struct ms_mark *last = &steps->marks.items[steps->marks.count - 1];
	last->above = last->below = MS_BAND_MARGIN * last->lost;
	struct ms_mark never = *last;
	never.time_ns = MS_NEVER;
	return ms_vec_push(&steps->marks, never);
}

void ms_steps_free(struct ms_steps *steps)
{
	ms_vec_free(&steps->pieces);
	ms_vec_free(&steps->packed);
	ms_pool_free(&steps->shares);
	ms_vec_free(&steps->rates);
	ms_vec_free(&steps->marks);
}

size_t ms_steps_cell(const struct ms_steps *steps, int64_t time_ns)
{
	const struct ms_mark *marks = steps->marks.items;
	return ms_first_where(i, 1, steps->marks.count - 1, marks[i].time_ns > time_ns) - 1;
}

struct ms_cursor ms_steps_find(const struct ms_steps *steps, int64_t time_ns)
{
	/* A cell ends with its last piece, so one that ends at this very time is in the cell
	 * before. */
	struct ms_cursor cursor = cursor_at(steps, ms_steps_cell(steps, time_ns - 1));
	while (cursor.piece.end_ns < time_ns)
		ms_cursor_next(&cursor);
	return cursor;
}

ms_area ms_steps_area(const struct ms_steps *steps, int64_t time_ns)
{
	struct ms_cursor cursor = ms_steps_find(steps, time_ns);
	return ms_cursor_area(&cursor, time_ns);
}
