/* suggest.h: the valid word that a mistyped one most likely meant. */
#ifndef MS_BASE_SUGGEST_H
#define MS_BASE_SUGGEST_H

#include <stdbool.h>
#include <stddef.h>

/* Start with { .typed = word }, and offer each valid word. */
struct ms_suggestion {
	const char *typed;
	const char *nearest; /* NULL until a word is offered; the first of equals */
	size_t distance;
};

void ms_suggestion_offer(struct ms_suggestion *suggestion, const char *valid);
/* Whether the nearest word is near enough to be what was meant. */
bool ms_suggestion_is_close(const struct ms_suggestion *suggestion);

#endif
