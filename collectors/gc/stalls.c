#include "gc/stalls.h"

#include "core/stream.h"

void ms_stall_begin(enum mutscope_cause cause, bool of_interpreter, const char *label)
{
	if (!ms_enter())
		return;
	ms_emit_text(&(struct ms_event){ .code = MS_EVENT_STALL_BEGIN,
					 .detail = (uint8_t)cause,
					 .number = of_interpreter,
					 .time_ns = ms_now_ns() },
		     NULL, 0, label);
	ms_leave();
}

void ms_stall_end(void)
{
	if (!ms_enter())
		return;
	ms_emit_mark(MS_EVENT_STALL_END, 0, ms_now_ns());
	ms_leave();
}
