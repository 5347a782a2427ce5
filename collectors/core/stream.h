/* stream.h: appends to the calling thread's events. Call these between ms_enter and ms_leave. */
#ifndef MS_CORE_STREAM_H
#define MS_CORE_STREAM_H

#include "core/thread.h"

/* A block for this thread, with its first bytes zeroed and its number stored; NULL if none is free.
 */
void *ms_block_take(uint32_t *number, size_t zeroed);

static inline void *ms_block_at(uint32_t number)
{
	return &ms_process.arena->blocks[number - 1];
}

/* Room for an event with `size` bytes of words, to fill and commit; NULL if it was dropped. */
struct ms_event *ms_event_reserve(const struct ms_event *header, size_t size);
void ms_event_commit(const struct ms_event *event);

/* These return whether the event was kept. Text is cut at MS_MAX_TEXT. */
bool ms_emit(const struct ms_event *header, const void *words, size_t size);
bool ms_emit_text(const struct ms_event *header, const uint64_t *words, size_t count,
		  const char *text);

static inline bool ms_emit_mark(enum ms_event_code code, uint8_t detail, int64_t time_ns)
{
	return ms_emit(&(struct ms_event){ .code = code, .detail = detail, .time_ns = time_ns },
		       NULL, 0);
}

/* Says whether a runtime's collections or passes are being seen and, if not, why. It enters and
 * leaves by itself. */
void ms_report_hook(enum ms_hook hook, const char *failure);

#endif
