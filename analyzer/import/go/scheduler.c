#include "import/go/scheduler.h"

#include <inttypes.h>

enum {
	MAX_THREADS = 1 << 22,
	MAX_GOROUTINES = 1 << 23, /* alive at once */
};

enum proc_status {
	PROC_UNSEEN,
	PROC_RUNNING,
	PROC_IDLE,
	PROC_SYSCALL,
	PROC_ABANDONED, /* in a system call, on a thread that is unknown or gone */
};

/* One event on its way through the scheduler. */
struct step {
	struct ms_go_scheduler *scheduler;
	struct ms_go_thread *thread;
	struct ms_go_event *event;
	bool *ready;
};

struct ms_error *ms_go_scheduler_thread(struct ms_go_scheduler *scheduler, uint64_t id,
					uint32_t *index)
{
	const uint64_t *known = ms_map_find(&scheduler->thread_indexes, id);
	*index = (uint32_t)(known ? *known : scheduler->threads.count);
	if (known)
		return NULL;
	if (*index == MAX_THREADS)
		return ms_error_new(MS_ERR_FORMAT, "more than %d threads", MAX_THREADS);
	MS_TRY(ms_vec_push(&scheduler->threads, (struct ms_go_thread){ MS_NONE, MS_NONE }));
	return ms_map_put(&scheduler->thread_indexes, id, *index);
}

static struct ms_error *contradiction(const char *what, uint64_t id)
{
	return ms_error_new(MS_ERR_FORMAT,
			    "this event contradicts what earlier ones said of %s %" PRIu64, what,
			    id);
}

static struct ms_error *not_yet(const struct step *step)
{
	*step->ready = false;
	return NULL;
}

/* Moves the resource from one status to the other, if that is its next step. */
static bool take_turn(const struct step *step, struct ms_go_resource *resource, uint64_t sequence,
		      uint32_t from, uint32_t to)
{
	if (!resource || resource->status != from || sequence != resource->sequence + 1 ||
	    resource->generation != step->scheduler->generation)
		return false;
	resource->sequence = sequence;
	resource->status = to;
	return true;
}

static struct ms_go_resource *named_proc(const struct step *step)
{
	uint64_t id = step->event->args[0];
	return id < step->scheduler->procs.count ? &step->scheduler->procs.items[id] : NULL;
}

static struct ms_go_resource *own_proc(const struct step *step)
{
	return &step->scheduler->procs.items[step->event->proc];
}

static struct ms_error *state_proc(const struct step *step)
{
	struct ms_go_scheduler *scheduler = step->scheduler;
	uint64_t id = step->event->args[0], status = step->event->args[1];
	if (id >= MS_GO_MAX_PROCS)
		return ms_error_new(MS_ERR_FORMAT, "more than %d Ps", MS_GO_MAX_PROCS);
	if (status < PROC_RUNNING || status > PROC_ABANDONED)
		return ms_error_new(MS_ERR_FORMAT, "%" PRIu64 " is no status of a P", status);
	if (id >= scheduler->procs.count)
		MS_TRY(ms_vec_resize(&scheduler->procs, id + 1));
	if (status == PROC_RUNNING || status == PROC_SYSCALL)
		step->thread->proc = (uint32_t)id;
	struct ms_go_resource *proc = &scheduler->procs.items[id];
	/* The runtime has lost track of its thread, but we have not. */
	if (status == PROC_ABANDONED && proc->status == PROC_SYSCALL)
		status = PROC_SYSCALL;
	if (proc->status != PROC_UNSEEN && proc->status != status)
		return contradiction("P", id);
	*proc = (struct ms_go_resource){ scheduler->generation, 0, id, (uint32_t)status };
	return NULL;
}

static struct ms_error *start_proc(const struct step *step)
{
	if (step->thread->proc != MS_NONE ||
	    !take_turn(step, named_proc(step), step->event->args[1], PROC_IDLE, PROC_RUNNING))
		return not_yet(step);
	step->thread->proc = (uint32_t)step->event->args[0];
	return NULL;
}

static struct ms_error *stop_proc(const struct step *step)
{
	own_proc(step)->status = PROC_IDLE;
	step->thread->proc = MS_NONE;
	return NULL;
}

static struct ms_error *steal_proc(const struct step *step)
{
	const uint64_t *args = step->event->args;
	if (take_turn(step, named_proc(step), args[1], PROC_ABANDONED, PROC_IDLE))
		return NULL;
	if (!take_turn(step, named_proc(step), args[1], PROC_SYSCALL, PROC_IDLE))
		return not_yet(step);
	const uint64_t *victim = ms_map_find(&step->scheduler->thread_indexes, args[2]);
	if (!victim || step->scheduler->threads.items[*victim].proc != args[0])
		return contradiction("P", args[0]);
	step->scheduler->threads.items[*victim].proc = MS_NONE;
	return NULL;
}

/* Also makes it the event's target. */
static inline struct ms_go_resource *named_goroutine(const struct step *step)
{
	struct ms_go_scheduler *scheduler = step->scheduler;
	struct ms_go_resource *goroutines = scheduler->goroutines.items;
	uint64_t id = step->event->args[0];
	uint32_t *slot = &scheduler->recent_slots[id % MS_COUNT_OF(scheduler->recent_slots)];
	if (!goroutines || goroutines[*slot].id != id || goroutines[*slot].status == MS_GO_DEAD) {
		const uint64_t *found = ms_map_find(&scheduler->slots, id);
		if (!found)
			return NULL;
		*slot = (uint32_t)*found;
	}
	step->event->target = *slot;
	return &goroutines[*slot];
}

static struct ms_go_resource *own_goroutine(const struct step *step)
{
	return &step->scheduler->goroutines.items[step->event->goroutine];
}

static struct ms_error *create(const struct step *step, enum ms_go_status status)
{
	struct ms_go_scheduler *scheduler = step->scheduler;
	uint64_t id = step->event->args[0];
	if (ms_map_find(&scheduler->slots, id))
		return contradiction("goroutine", id);
	size_t slot = scheduler->goroutines.count;
	if (scheduler->free_slots.count)
		slot = scheduler->free_slots.items[--scheduler->free_slots.count];
	else if (slot == MAX_GOROUTINES)
		return ms_error_new(MS_ERR_FORMAT, "more than %d goroutines are alive at once",
				    MAX_GOROUTINES);
	else
		MS_TRY(ms_vec_resize(&scheduler->goroutines, slot + 1));
	scheduler->goroutines.items[slot] =
		(struct ms_go_resource){ scheduler->generation, 0, id, status };
	step->event->target = (uint32_t)slot;
	return ms_map_put(&scheduler->slots, id, slot);
}

/* A thread from outside Go calls in. */
static struct ms_error *create_in_syscall(const struct step *step)
{
	MS_TRY(create(step, MS_GO_SYSCALL));
	step->thread->goroutine = step->event->target;
	return NULL;
}

static struct ms_error *state_goroutine(const struct step *step)
{
	struct ms_go_scheduler *scheduler = step->scheduler;
	const uint64_t *args = step->event->args;
	uint64_t status = args[2];
	if (status < MS_GO_RUNNABLE || status > MS_GO_WAITING)
		return ms_error_new(MS_ERR_FORMAT, "%" PRIu64 " is no status of a goroutine",
				    status);
	struct ms_go_resource *known = named_goroutine(step);
	if (step->event->target == MS_NONE)
		MS_TRY(create(step, (enum ms_go_status)status));
	else if (known->status != status)
		return contradiction("goroutine", args[0]);
	else
		*known =
			(struct ms_go_resource){ scheduler->generation, 0, args[0], known->status };
	if (status == MS_GO_RUNNING)
		step->thread->goroutine = step->event->target;
	if (status == MS_GO_SYSCALL) {
		uint32_t thread;
		MS_TRY(ms_go_scheduler_thread(scheduler, args[1], &thread));
		scheduler->threads.items[thread].goroutine = step->event->target;
	}
	return NULL;
}

static inline bool wake(const struct step *step, enum ms_go_status from, enum ms_go_status to)
{
	return take_turn(step, named_goroutine(step), step->event->args[1], from, to);
}

static struct ms_error *start(const struct step *step)
{
	if (!wake(step, MS_GO_RUNNABLE, MS_GO_RUNNING))
		return not_yet(step);
	if (step->thread->goroutine != MS_NONE)
		return contradiction("goroutine", own_goroutine(step)->id);
	step->thread->goroutine = step->event->target;
	return NULL;
}

/* The thread's goroutine leaves it. */
static struct ms_error *leave(const struct step *step, enum ms_go_status status)
{
	struct ms_go_resource *goroutine = own_goroutine(step);
	goroutine->status = status;
	step->thread->goroutine = MS_NONE;
	if (status != MS_GO_DEAD)
		return NULL;
	ms_map_remove(&step->scheduler->slots, goroutine->id);
	return ms_vec_push(&step->scheduler->free_slots, step->event->goroutine);
}

/* A coroutine switch is three events to Go: one goroutine wakes, one leaves, the first starts. */
static struct ms_error *switch_to(const struct step *step, enum ms_go_status own_status)
{
	if (!wake(step, MS_GO_WAITING, MS_GO_RUNNING))
		return not_yet(step);
	MS_TRY(leave(step, own_status));
	step->thread->goroutine = step->event->target;
	step->event->extra_ns = 2;
	return NULL;
}

static struct ms_error *begin_syscall(const struct step *step)
{
	struct ms_go_resource *proc = own_proc(step);
	if (!take_turn(step, proc, step->event->args[0], proc->status, PROC_SYSCALL))
		return contradiction("P", step->event->proc);
	own_goroutine(step)->status = MS_GO_SYSCALL;
	return NULL;
}

static struct ms_error *end_syscall(const struct step *step)
{
	if (own_proc(step)->status != PROC_SYSCALL)
		return contradiction("P", step->event->proc);
	own_proc(step)->status = PROC_RUNNING;
	own_goroutine(step)->status = MS_GO_RUNNING;
	return NULL;
}

/* The call took so long that its P was stolen; the theft comes first. */
static struct ms_error *end_blocked_syscall(const struct step *step)
{
	if (step->thread->proc != MS_NONE && own_proc(step)->status == PROC_SYSCALL)
		return not_yet(step);
	return leave(step, MS_GO_RUNNABLE);
}

/* A thread from outside Go returns. Go makes the loss of its P an event of its own. */
static struct ms_error *destroy_in_syscall(const struct step *step)
{
	if (step->thread->proc != MS_NONE) {
		own_proc(step)->status = PROC_ABANDONED;
		step->thread->proc = MS_NONE;
		step->event->extra_ns = 1;
	}
	return leave(step, MS_GO_DEAD);
}

/* The collector's count runs on across generations, and a trace may open at any value. */
static struct ms_error *count_collection(const struct step *step)
{
	struct ms_go_scheduler *scheduler = step->scheduler;
	uint64_t sequence = step->event->args[0];
	if (scheduler->gc_seen ? sequence != scheduler->gc_sequence + 1
			       : step->event->type == MS_GO_EV_GC_END)
		return not_yet(step);
	scheduler->gc_seen = true;
	scheduler->gc_sequence = sequence;
	return NULL;
}

static struct ms_error *check_context(const struct step *step)
{
	const struct ms_go_event *event = step->event;
	if (event->traits & MS_GO_ON_PROC && event->proc == MS_NONE)
		return ms_error_new(MS_ERR_FORMAT, "an event of type %d is on a thread with no P",
				    event->type);
	if (!(event->traits & (MS_GO_IN_GOROUTINE | MS_GO_IN_SYSCALL)))
		return NULL;
	if (event->goroutine == MS_NONE)
		return ms_error_new(MS_ERR_FORMAT,
				    "an event of type %d is on a thread with no goroutine",
				    event->type);
	if (own_goroutine(step)->status !=
	    (event->traits & MS_GO_IN_SYSCALL ? MS_GO_SYSCALL : MS_GO_RUNNING))
		return contradiction("goroutine", own_goroutine(step)->id);
	return NULL;
}

static struct ms_error *take_effect(const struct step *step)
{
	switch (step->event->type) {
	case MS_GO_EV_PROC_STATUS:
		return state_proc(step);
	case MS_GO_EV_PROC_START:
		return start_proc(step);
	case MS_GO_EV_PROC_STOP:
		return stop_proc(step);
	case MS_GO_EV_PROC_STEAL:
		return steal_proc(step);
	case MS_GO_EV_STATUS:
	case MS_GO_EV_STATUS_STACK:
		return state_goroutine(step);
	case MS_GO_EV_CREATE:
		return create(step, MS_GO_RUNNABLE);
	case MS_GO_EV_CREATE_BLOCKED:
		return create(step, MS_GO_WAITING);
	case MS_GO_EV_CREATE_SYSCALL:
		return create_in_syscall(step);
	case MS_GO_EV_START:
		return start(step);
	case MS_GO_EV_STOP:
		return leave(step, MS_GO_RUNNABLE);
	case MS_GO_EV_BLOCK:
		return leave(step, MS_GO_WAITING);
	case MS_GO_EV_DESTROY:
		return leave(step, MS_GO_DEAD);
	case MS_GO_EV_UNBLOCK:
		return wake(step, MS_GO_WAITING, MS_GO_RUNNABLE) ? NULL : not_yet(step);
	case MS_GO_EV_SWITCH:
		return switch_to(step, MS_GO_WAITING);
	case MS_GO_EV_SWITCH_DESTROY:
		return switch_to(step, MS_GO_DEAD);
	case MS_GO_EV_SYSCALL_BEGIN:
		return begin_syscall(step);
	case MS_GO_EV_SYSCALL_END:
		return end_syscall(step);
	case MS_GO_EV_SYSCALL_BLOCKED:
		return end_blocked_syscall(step);
	case MS_GO_EV_DESTROY_SYSCALL:
		return destroy_in_syscall(step);
	case MS_GO_EV_GC_ACTIVE:
	case MS_GO_EV_GC_BEGIN:
	case MS_GO_EV_GC_END:
		return count_collection(step);
	case MS_GO_EV_SWEEP_ACTIVE:
		return named_proc(step) ? NULL : contradiction("P", step->event->args[0]);
	case MS_GO_EV_ASSIST_ACTIVE:
		return named_goroutine(step) ? NULL
					     : contradiction("goroutine", step->event->args[0]);
	default:
		return NULL;
	}
}

struct ms_error *ms_go_scheduler_apply(struct ms_go_scheduler *scheduler, uint32_t thread,
				       struct ms_go_event *event, bool *ready)
{
	const struct step step = { scheduler, &scheduler->threads.items[thread], event, ready };
	event->proc = step.thread->proc;
	event->goroutine = step.thread->goroutine;
	event->target = MS_NONE;
	event->extra_ns = 0;
	*ready = true;
	return check_context(&step) ?: take_effect(&step);
}

void ms_go_scheduler_free(struct ms_go_scheduler *scheduler)
{
	ms_vec_free(&scheduler->threads);
	ms_vec_free(&scheduler->procs);
	ms_vec_free(&scheduler->goroutines);
	ms_vec_free(&scheduler->free_slots);
	ms_map_free(&scheduler->thread_indexes);
	ms_map_free(&scheduler->slots);
}
