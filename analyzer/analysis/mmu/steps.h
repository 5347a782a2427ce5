/* steps.h: the loss 1 - u(t) as a step function, and the area under it. A zeroed one is empty.
 * .pieces: it is 0 but for its pieces, which are sorted, never empty, and touch only where the loss
 *          changes. Once sealed, a piece at MS_NEVER follows the last, so walks need no bounds.
 * .exact:  a rate is an integer count of 1/scale, and the scale is a multiple of every count of
 *          active units, so areas are integers and equal windows compare equal wherever they lie.
 *          If no such scale fits, rates are rounded by less than 2^-61.
 * .whole:  a function that is only ever 0 or 1 has scale 1, and keeps its pieces as plain spans.
 * .packed: any other has several pieces for each stall, so it keeps most in one or two words: the
 *          gap before each, its length, and the number of its share.
 * .marks:  marks cut time into cells of MS_CELL_PIECES pieces. Within a cell the area stays in a
 *          band around a straight line, which bounds any window without a look at its pieces.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/pool.h"
#include "base/search.h"
#include "base/span.h"
#include "base/vec.h"

#define MS_CELL_PIECES 128
#define MS_MANY_PIECES 4096
/* A band is widened by this share of its area: more than rounding can take from a bound. */
#define MS_BAND_MARGIN 2e-14

/* Nanoseconds times a rate. */
typedef __int128 ms_area;

/* The start of a cell, which ends at the next mark. All but `area` count nanoseconds. */
struct ms_mark {
	ms_area area;
	int64_t time_ns;
	double lost, slope;  /* the line */
	double above, below; /* the band */
	size_t offset;	     /* of its first piece, if they are packed */
};

struct ms_share {
	uint32_t stalled, active;
};

/* A share of fewer units than this is numbered by its two counts, which spares a search. */
#define MS_FEW_UNITS 16

struct ms_steps {
	MS_VEC(struct ms_span) pieces; /* if whole */
	MS_VEC(uint32_t) packed;
	uint32_t few_actives;		 /* a bit for each count below MS_FEW_UNITS that occurs */
	MS_POOL(struct ms_share) shares; /* of more units; they are numbered after the others */
	MS_VEC(int64_t) rates;		 /* by the number of a share; none if whole */
	MS_VEC(struct ms_mark) marks;	 /* from time 0 to MS_NEVER */
	int64_t scale;
	bool is_walked_only; /* by cursors, so that it may be packed even if it is whole */
	/* The last piece is not packed while it may still grow. */
	struct ms_span last;
	struct ms_share last_share;
	int64_t packed_until_ns;
	size_t packed_count;
};

/* A place in the pieces. */
struct ms_cursor {
	ms_area before; /* the area of the pieces before this one */
	struct ms_span piece;
	int64_t rate;
	const void *next;
	const int64_t *rates; /* NULL if whole */
};

/* Spans come in order of start. They may overlap only while every share so far is 1. */
struct ms_error *ms_steps_add_share(struct ms_steps *steps, struct ms_span span,
				    struct ms_share share);

struct ms_piece {
	struct ms_span span;
	struct ms_share share;
	struct ms_steps *steps;
};

/* The same for many, which is quicker. */
struct ms_error *ms_steps_add_pieces(const struct ms_piece *pieces, size_t count);

static inline bool ms_steps_outgrow(const struct ms_steps *steps)
{
	return steps->is_walked_only && steps->pieces.count >= MS_MANY_PIECES;
}

static inline struct ms_error *ms_steps_add(struct ms_steps *steps, struct ms_span span)
{
	if (span.end_ns <= span.start_ns)
		return NULL;
	if (steps->last_share.active || ms_steps_outgrow(steps))
		return ms_steps_add_share(steps, span, (struct ms_share){ 1, 1 });
	size_t count = steps->pieces.count;
	if (!count || span.start_ns > steps->pieces.items[count - 1].end_ns)
		return ms_vec_push(&steps->pieces, span);
	steps->pieces.items[count - 1].end_ns =
		ms_max(steps->pieces.items[count - 1].end_ns, span.end_ns);
	return NULL;
}

/* Ends the pieces, which is enough to walk them. */
struct ms_error *ms_steps_close(struct ms_steps *steps);
/* Ends the pieces and marks them, which the functions below need. */
struct ms_error *ms_steps_seal(struct ms_steps *steps);
void ms_steps_free(struct ms_steps *steps);

/* The index of the mark whose cell holds a time. */
size_t ms_steps_cell(const struct ms_steps *steps, int64_t time_ns);
/* At the first piece that does not end before the time. */
struct ms_cursor ms_steps_find(const struct ms_steps *steps, int64_t time_ns);
/* The area before a time. */
ms_area ms_steps_area(const struct ms_steps *steps, int64_t time_ns);

/* The first piece that ends after a time. This and the next are for a whole function, and need no
 * marks. */
static inline size_t ms_steps_after(const struct ms_steps *steps, int64_t time_ns)
{
	const struct ms_span *pieces = steps->pieces.items;
	return ms_first_where(i, 0, steps->pieces.count - 1, pieces[i].end_ns > time_ns);
}

/* The same, if it is `piece` or a later one. */
static inline size_t ms_steps_advance(const struct ms_steps *steps, size_t piece, int64_t time_ns)
{
	const struct ms_span *pieces = steps->pieces.items;
	return ms_first_near(i, piece, steps->pieces.count - 1, pieces[i].end_ns > time_ns);
}

/* The time lost. A whole number of nanoseconds comes out exact. */
static inline double ms_area_ns(ms_area area, int64_t scale)
{
	const int64_t exact = INT64_C(1) << 53; /* up to here, a double holds every whole number */
	if (scale == 1 || (area >= 0 && area <= exact && scale <= exact))
		return (double)(int64_t)area / (double)scale;
	int64_t whole_ns = (int64_t)(area / scale);
	return (double)whole_ns +
	       (double)(int64_t)(area - (ms_area)whole_ns * scale) / (double)scale;
}

/* The area before a time that lies in the cursor's piece, or in the gap before it. */
static inline ms_area ms_cursor_area(const struct ms_cursor *cursor, int64_t time_ns)
{
	return cursor->before + (ms_area)ms_max(time_ns - cursor->piece.start_ns, 0) * cursor->rate;
}

/* A packed piece's first word has the low bits of its length and its number, and says which other
 * words follow. */
enum {
	MS_LENGTH_BITS = 20,
	MS_NUMBER_BITS = 9,
	MS_HAS_GAP = 1 << 29,  /* its low 32 bits */
	MS_HAS_MORE = 1 << 30, /* the rest of the length's low 32 bits, and more of the number */
};
#define MS_HAS_HIGH (1U << 31) /* three: the high halves of the two times, and the number */

/* Takes the next piece, and leaves `before` as it is. */
static inline void ms_cursor_load(struct ms_cursor *cursor)
{
	if (!cursor->rates) {
		cursor->piece = *(const struct ms_span *)cursor->next;
		cursor->next = (const struct ms_span *)cursor->next + 1;
		return;
	}
	const uint32_t *at = cursor->next, first = *at++;
	uint64_t gap_ns = first & MS_HAS_GAP ? *at++ : 0, length_ns = first % (1 << MS_LENGTH_BITS);
	uint32_t number = (first >> MS_LENGTH_BITS) % (1 << MS_NUMBER_BITS);
	if (first & MS_HAS_MORE) {
		length_ns |= *at << MS_LENGTH_BITS;
		number |= *at++ >> (32 - MS_LENGTH_BITS) << MS_NUMBER_BITS;
	}
	if (first & MS_HAS_HIGH) {
		gap_ns |= (uint64_t)*at++ << 32;
		length_ns |= (uint64_t)*at++ << 32;
		number = *at++;
	}
	cursor->piece.start_ns = cursor->piece.end_ns + (int64_t)gap_ns;
	cursor->piece.end_ns = cursor->piece.start_ns + (int64_t)length_ns;
	cursor->rate = cursor->rates[number];
	cursor->next = at;
}

static inline void ms_cursor_next(struct ms_cursor *cursor)
{
	ms_area before = cursor->before +
			 (ms_area)(cursor->piece.end_ns - cursor->piece.start_ns) * cursor->rate;
	/* In halves: gcc would move the whole through the stack, and wait to read it back. */
	uint64_t halves[2];
	memcpy(halves, &before, sizeof halves);
	__asm__("" : "+r"(halves[0]), "+r"(halves[1]));
	memcpy(&cursor->before, &halves[0], sizeof *halves);
	memcpy((char *)&cursor->before + sizeof *halves, &halves[1], sizeof *halves);
	ms_cursor_load(cursor);
}

/* At a piece of a whole function. */
static inline struct ms_cursor ms_whole_cursor(const struct ms_span *piece, ms_area before)
{
	return (struct ms_cursor){ before, *piece, 1, piece + 1, NULL };
}

/* What a window lost, and its length. By their ratio, windows of any length compare. */
struct ms_density {
	double lost_ns, length_ns;
};

static inline double ms_density_value(struct ms_density density)
{
	return density.lost_ns / density.length_ns;
}

/* A window must be a little denser to count, or rounding would let equal ones take turns. */
static inline double ms_density_to_beat(struct ms_density density)
{
	return ms_density_value(density) * (1 + 4e-15);
}

static inline void ms_density_raise(struct ms_density *density, struct ms_density other)
{
	if (ms_density_value(other) > ms_density_value(*density))
		*density = other;
}
