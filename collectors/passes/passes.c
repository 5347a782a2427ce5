#include "passes/passes.h"

#include "core/stream.h"

void ms_pass_begin(const char *name)
{
	if (!ms_enter())
		return;
	ms_emit_text((struct ms_event){ .code = MS_EVENT_PASS_BEGIN, .time_ns = ms_now_ns() }, NULL,
		     0, name);
	ms_leave();
}

void ms_pass_end(void)
{
	if (!ms_enter())
		return;
	ms_emit_mark(MS_EVENT_PASS_END, 0, ms_now_ns());
	ms_leave();
}
