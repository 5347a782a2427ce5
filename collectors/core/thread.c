#include "core/thread.h"

#include <string.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "core/arch.h"
#include "core/kernel.h"
#include "core/times.h"

_Static_assert(sizeof(struct ms_workspace) <= MS_BLOCK_SIZE, "a workspace is one block");

enum {
	MAX_TRUSTED_MAIN_STACK = 64 << 20
};

__thread struct ms_self ms_self;

void ms_thread_read_name(void)
{
	if (!ms_self.name[0])
		MS_SYSCALL(prctl, PR_GET_NAME, ms_self.name);
	memcpy(ms_self.slot->name, ms_self.name, sizeof ms_self.name);
}

void ms_thread_set_name(pthread_t thread, const char *name)
{
	/* Static TLS lies at one distance from every thread's descriptor. */
	char *to = ms_pointer((uintptr_t)ms_self.name - pthread_self() + thread);
	size_t length = strnlen(name, sizeof ms_self.name - 1);
	for (size_t i = 0; i < sizeof ms_self.name; i++)
		to[i] = (char)(i < length ? name[i] : 0);
}

/* glibc does not notice when the other threads have ended. Their folder has a link for each. */
static bool is_alone(void)
{
	struct stat tasks;
	return __libc_single_threaded ||
	       (ms_self.tid == ms_process.pid && ms_kernel_stat("/proc/self/task", &tasks) &&
		tasks.st_nlink == 3);
}

void ms_thread_note_end(void)
{
	ms_thread_read_name();
	ms_times_read(&ms_self.slot->last_times, is_alone());
}

void ms_thread_find_main_stack(void)
{
	struct rlimit limit;
	if (ms_kernel_tid() != ms_process.pid ||
	    MS_SYSCALL(prlimit64, 0, RLIMIT_STACK, NULL, &limit) != 0)
		return;
	rlim_t size =
		limit.rlim_cur < MAX_TRUSTED_MAIN_STACK ? limit.rlim_cur : MAX_TRUSTED_MAIN_STACK;
	ms_self.stack_high = (uintptr_t)ms_main_stack_end;
	ms_self.stack_low = ms_self.stack_high - size;
}

static bool hold_for_life(pthread_mutex_t *life)
{
	pthread_mutexattr_t attributes;
	ms_libc.pthread_mutexattr_init(&attributes);
	ms_libc.pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	ms_libc.pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	return ms_libc.pthread_mutex_init(life, &attributes) == 0 &&
	       ms_libc.pthread_mutex_lock(life) == 0;
}

bool ms_thread_attach(int32_t tid, bool alone)
{
	struct ms_arena *arena = ms_process.arena;
	uint32_t number = ms_pool_take(&arena->slot_pool, arena->next_free_slot);
	if (!number) {
		ms_self.refused = true;
		arena->refused_threads++;
		return false;
	}
	struct ms_slot *slot = ms_self.slot = &arena->slots[number - 1];
	memset(slot, 0, sizeof *slot);
	slot->pid = ms_process.pid;
	slot->tid = ms_self.tid = tid;
	slot->process = ms_process.number;
	slot->parent_tid = ms_self.parent_tid;
	slot->parent_process = ms_self.parent_process;
	slot->handle = (uintptr_t)pthread_self();
	slot->pid_namespace = ms_process.pid_namespace;
	/* A new thread's counters start at zero, and count its wait for its first time slice. */
	slot->first_times.time_ns = ms_self.created_ns;
	ms_times_read(ms_self.created_ns ? &slot->running_times : &slot->first_times, alone);
	slot->start_ns = slot->first_times.time_ns ?: ms_now_ns();
	slot->watched = hold_for_life(&slot->life);
	ms_thread_read_name();
	ms_self.block = ms_block_take(&slot->first_block, offsetof(struct ms_stream_block, bytes));
	ms_self.workspace =
		ms_block_take(&slot->workspace_block, offsetof(struct ms_workspace, frames));
	ms_self.refused = !ms_self.block || !ms_self.workspace;
	arena->refused_threads += ms_self.refused;
	slot->live = true;
	return !ms_self.refused;
}

void ms_thread_leave_parent(void)
{
	struct ms_self parent = ms_self;
	ms_self = (struct ms_self){ .busy = true,
				    .entered = parent.entered,
				    .parent_tid = parent.tid,
				    .parent_process = ms_process.number,
				    .saved_errno = parent.saved_errno,
				    .errno_at = parent.errno_at,
				    .stack_low = parent.stack_low,
				    .stack_high = parent.stack_high,
				    .glibc_tid = parent.glibc_tid };
	memcpy(ms_self.name, parent.name, sizeof ms_self.name);
}

static struct ms_event *next_event(void)
{
	return (struct ms_event *)(ms_self.block->bytes + ms_self.block_used);
}

/* A signal handler may jump out at any point, so this can be done again from its start. */
void ms_thread_finish_move(void)
{
	if (!ms_self.next_block)
		return;
	struct ms_stream_block *block = ms_block_at(ms_self.next_block);
	if (ms_self.block != block) {
		ms_self.full_block = ms_self.block;
		atomic_signal_fence(memory_order_seq_cst);
		ms_self.block = block;
	}
	ms_self.block_used = 0;
	/* Once it is linked, the recorder may free it. */
	if (ms_self.full_block)
		atomic_compare_exchange_strong(&ms_self.full_block->next, &(uint32_t){ 0 },
					       ms_self.next_block);
	ms_self.full_block = NULL;
	atomic_signal_fence(memory_order_seq_cst);
	ms_self.next_block = 0;
}

bool ms_thread_move_to_new_block(void)
{
	uint32_t number;
	struct ms_stream_block *block =
		ms_block_take(&number, offsetof(struct ms_stream_block, bytes));
	if (!block) {
		ms_self.slot->in_gap = true;
		ms_thread_count_drop();
		return false;
	}
	ms_self.next_block = number;
	atomic_signal_fence(memory_order_seq_cst);
	ms_thread_finish_move();
	if (ms_self.slot->in_gap) {
		*next_event() =
			(struct ms_event){ .size = sizeof(struct ms_event), .code = MS_EVENT_GAP };
		ms_event_commit(next_event());
		ms_self.slot->in_gap = false;
	}
	return true;
}

void *ms_event_reserve(const void *event, size_t size, size_t whole_size)
{
	whole_size = (whole_size + 7) & ~(size_t)7;
	void *room = ms_event_room(whole_size);
	if (!room)
		return NULL;
	memcpy(room, event, size);
	memcpy((char *)room + offsetof(struct ms_event, size), &(uint16_t){ (uint16_t)whole_size },
	       sizeof(uint16_t));
	return room;
}

void ms_event_commit(const void *event)
{
	struct ms_event head;
	memcpy(&head, event, sizeof head);
	ms_event_publish(head.code, head.size);
}

bool ms_emit_text(const void *event, size_t size, const char *text)
{
	size_t length = text ? strnlen(text, MS_MAX_TEXT - 1) : 0;
	char *room = ms_event_reserve(event, size, size + length + 1);
	if (!room)
		return false;
	if (length)
		memcpy(room + size, text, length);
	room[size + length] = '\0';
	ms_event_commit(room);
	return true;
}
