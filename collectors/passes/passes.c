#include "passes/passes.h"

#include "core/stream.h"

static _Atomic bool began;

static void begin(enum ms_pass_detail detail, const char *text)
{
	if (!ms_enter())
		return;
	if (!began)
		began = true;
	ms_emit_text(&(struct ms_event){ .code = MS_EVENT_PASS_BEGIN,
					 .detail = detail,
					 .time_ns = ms_now_ns() },
		     NULL, 0, text);
	ms_leave();
}

void ms_pass_begin(const char *name)
{
	begin(MS_PASS_NAME, name);
}

void ms_pass_begin_type(const char *mangled_type)
{
	begin(MS_PASS_TYPE, mangled_type);
}

void ms_pass_end(void)
{
	if (!ms_enter())
		return;
	ms_emit_mark(MS_EVENT_PASS_END, 0, ms_now_ns());
	ms_leave();
}

bool ms_passes_began(void)
{
	return began;
}
