#include "base/suggest.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
	MAX_COMPARED = 64
};

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

static bool alike(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours each count as one. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, MAX_COMPARED), columns = strnlen(b, MAX_COMPARED);
	uint8_t cost[MAX_COMPARED + 1][MAX_COMPARED + 1] = { 0 };
	for (size_t j = 0; j <= columns; j++)
		cost[0][j] = j;
	for (size_t i = 1; i <= rows; i++) {
		cost[i][0] = i;
		for (size_t j = 1; j <= columns; j++) {
			cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) &&
			    alike(a[i - 2], b[j - 1]))
				cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[rows][columns];
}

void ms_suggestion_offer(struct ms_suggestion *suggestion, const char *valid)
{
	size_t distance = edit_distance(suggestion->typed, valid);
	size_t length = strlen(suggestion->typed);
	if (length >= 3 && strncmp(suggestion->typed, valid, length) == 0)
		distance = least(distance, 1); /* an abbreviation */
	if (!suggestion->nearest || distance < suggestion->distance) {
		suggestion->nearest = valid;
		suggestion->distance = distance;
	}
}

bool ms_suggestion_is_close(const struct ms_suggestion *suggestion)
{
	return suggestion->nearest && suggestion->distance <= (strlen(suggestion->typed) + 1) / 3;
}
