#include "output/labels.h"

#include <inttypes.h>
#include <string.h>

#define NAME_COLUMNS 64

static bool has_safepoints(const struct ms_trace *trace)
{
	ms_vec_each (stall, &trace->stalls)
		if (stall->cause == MS_CAUSE_SAFEPOINT)
			return true;
	return false;
}

struct ms_short_text ms_causes_label(const struct ms_trace *trace, unsigned causes)
{
	static const char *const plurals[MS_CAUSE_COUNT] = { "GC pauses",     "safepoints",
							     "GC assists",    "sweeping",
							     "background GC", "locks" };
	const char *words[MS_CAUSE_COUNT];
	size_t count = 0;
	if (causes == MS_CAUSES_ALL &&
	    trace->observed & ~MS_CAUSE_BIT(MS_CAUSE_SAFEPOINT) & causes && !has_safepoints(trace))
		causes &= ~MS_CAUSE_BIT(MS_CAUSE_SAFEPOINT);
	if ((causes & MS_CAUSES_GC) == MS_CAUSES_GC && trace->observed & MS_CAUSES_GC) {
		words[count++] = "GC";
		causes &= ~MS_CAUSES_GC;
	}
	for (size_t cause = 0; cause < MS_CAUSE_COUNT; cause++)
		if (causes & trace->observed & MS_CAUSE_BIT(cause))
			words[count++] = plurals[cause];

	struct ms_short_text label = { "" };
	char *at = label.text;
	for (size_t i = 0; i < count; i++)
		at = stpcpy(stpcpy(at, !i ? "" : i + 1 < count ? ", " : " and "), words[i]);
	return label;
}

/* Whether a name such as "P3" or "goroutine 7" already says the number. */
static bool ends_with_number(const char *name, const char *number)
{
	size_t digits = strlen(name);
	while (digits && strchr("0123456789", name[digits - 1]))
		digits--;
	return strcmp(name + digits, number) == 0;
}

static struct ms_short_text numbered(const char *name, const char *noun, int64_t id)
{
	char number[24];
	snprintf(number, sizeof number, "%" PRId64, id);
	struct ms_short_text label = ms_text_fit(*name ? name : noun, NAME_COLUMNS);
	size_t used = strlen(label.text);
	if (id != MS_UNKNOWN && !ends_with_number(name, number))
		snprintf(label.text + used, sizeof label.text - used, *name ? " (%s)" : " %s",
			 number);
	return label;
}

struct ms_short_text ms_lane_label(const struct ms_trace *trace, uint32_t process, uint32_t thread)
{
	if (thread != MS_NONE) {
		const struct ms_thread *owner = &trace->threads.items[thread];
		return numbered(ms_trace_string(trace, owner->name), "thread", owner->id);
	}
	if (trace->processes.count == 1)
		return (struct ms_short_text){ "whole process" };
	const struct ms_process *owner = &trace->processes.items[process];
	return numbered(ms_trace_string(trace, owner->name), "process", owner->pid);
}
