#include "model/cause.h"

#include <string.h>

/* The causes in order, then the sets. */
static const struct {
	const char *name;
	unsigned causes;
} names[] = {
	{ "stw", MS_CAUSE_BIT(MS_CAUSE_STW) },
	{ "safepoint", MS_CAUSE_BIT(MS_CAUSE_SAFEPOINT) },
	{ "assist", MS_CAUSE_BIT(MS_CAUSE_ASSIST) },
	{ "sweep", MS_CAUSE_BIT(MS_CAUSE_SWEEP) },
	{ "background", MS_CAUSE_BIT(MS_CAUSE_BACKGROUND) },
	{ "lock", MS_CAUSE_BIT(MS_CAUSE_LOCK) },
	{ "gc", MS_CAUSES_GC },
	{ "all", MS_CAUSES_ALL },
};

const char *ms_cause_name(enum ms_cause cause)
{
	return names[cause].name;
}

static unsigned causes_named(const char *word, size_t size)
{
	for (size_t i = 0; i < MS_COUNT_OF(names); i++)
		if (strlen(names[i].name) == size && memcmp(names[i].name, word, size) == 0)
			return names[i].causes;
	return 0;
}

struct ms_error *ms_causes_parse(const char *list, unsigned *causes)
{
	*causes = 0;
	for (const char *word = list;; word++) {
		size_t size = strcspn(word, ",");
		unsigned named = causes_named(word, size);
		if (!named)
			return ms_error_new(MS_ERR_USAGE,
					    "'%.*s' is not a cause; choose from stw, safepoint, "
					    "assist, sweep, background, lock, gc and all",
					    (int)size, word);
		*causes |= named;
		word += size;
		if (!*word)
			return NULL;
	}
}
