#include "core/stream.h"

#include <string.h>

void *ms_block_take(uint32_t *number, size_t zeroed)
{
	struct ms_arena *arena = ms_process.arena;
	uint32_t taken = ms_pool_take(&arena->block_pool, arena->next_free_block);
	if (!taken)
		return NULL;
	void *block = memset(ms_block_at(taken), 0, zeroed);
	__atomic_store_n(number, taken, __ATOMIC_RELEASE);
	return block;
}

static struct ms_event *next_event(void)
{
	return (struct ms_event *)(ms_self.block->bytes + ms_self.block_used);
}

static bool move_to_new_block(void)
{
	uint32_t number;
	struct ms_block *block = ms_block_take(&number, offsetof(struct ms_block, bytes));
	if (!block) {
		ms_self.slot->in_gap = true;
		ms_thread_count_drop();
		return false;
	}
	ms_self.block->next = number;
	ms_self.block = block;
	ms_self.block_used = 0;
	if (ms_self.slot->in_gap) {
		*next_event() =
			(struct ms_event){ .size = sizeof(struct ms_event), .code = MS_EVENT_GAP };
		ms_event_commit(next_event());
		ms_self.slot->in_gap = false;
	}
	return true;
}

struct ms_event *ms_event_reserve(const struct ms_event *header, size_t size)
{
	uint16_t whole_size = (uint16_t)(sizeof *header + ((size + 7) & ~(size_t)7));
	bool fits = ms_self.block_used + whole_size <= sizeof ms_self.block->bytes;
	if (MS_UNLIKELY(!fits || ms_self.slot->in_gap) && !move_to_new_block())
		return NULL;
	struct ms_event *event = next_event();
	*event = *header;
	event->size = whole_size;
	return event;
}

void ms_event_commit(const struct ms_event *event)
{
	ms_self.block_used += event->size;
	atomic_store_explicit(&ms_self.block->used, ms_self.block_used, memory_order_release);
}

bool ms_emit(const struct ms_event *header, const void *words, size_t size)
{
	struct ms_event *event = ms_event_reserve(header, size);
	if (!event)
		return false;
	if (size)
		memcpy(event->words, words, size);
	ms_event_commit(event);
	return true;
}

bool ms_emit_text(const struct ms_event *header, const uint64_t *words, size_t count,
		  const char *text)
{
	size_t length = text ? strnlen(text, MS_MAX_TEXT - 1) : 0;
	struct ms_event *event = ms_event_reserve(header, count * sizeof *words + length + 1);
	if (!event)
		return false;
	for (size_t i = 0; i < count; i++)
		event->words[i] = words[i];
	char *copy = (char *)&event->words[count];
	if (length)
		memcpy(copy, text, length);
	copy[length] = '\0';
	ms_event_commit(event);
	return true;
}

void ms_report_hook(enum ms_hook hook, const char *failure)
{
	if (!ms_enter())
		return;
	if (hook == MS_HOOK_GC)
		ms_process.gc_hooked = !failure;
	ms_emit_text(&(struct ms_event){ .code = MS_EVENT_HOOK,
					 .detail = failure ? MS_HOOK_FAILED : MS_HOOK_WORKS,
					 .number = hook,
					 .time_ns = ms_now_ns() },
		     NULL, 0, failure);
	ms_leave();
}
