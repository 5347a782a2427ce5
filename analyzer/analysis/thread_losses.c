#include "analysis/thread_losses.h"

#include "model/stalls.h"

static struct ms_error *add_stall(struct ms_thread_losses *out, const struct ms_stall_part *stall)
{
	int64_t start_ns = stall->start_ns, end_ns = stall->end_ns;
	if (!ms_cause_stops_process(stall->cause))
		return ms_cover_add(&out->own_stalls, ms_stall_payer(stall), start_ns, end_ns);
	if (stall->reach != MS_REACH_GLOBAL_LOCK)
		return ms_cover_add(&out->full_pauses, stall->process, start_ns, end_ns);
	return stall->thread == MS_NONE
		       ? NULL
		       : ms_cover_add(&out->exposed, stall->thread, start_ns, end_ns);
}

/* Only a pause that stops no more than the holders of a global lock calls for these. */
static struct ms_error *add_global_lock(const struct ms_view *view, unsigned causes,
					struct ms_thread_losses *out)
{
	ms_stalls_each (stall, view, .causes = causes & MS_CAUSES_PROCESS_WIDE)
		MS_TRY(ms_cover_add(&out->all_pauses, stall->process, stall->start_ns,
				    stall->end_ns));
	ms_view_each_block (wait, view, MS_BLOCK_LOCK)
		if (view->trace->locks.items[wait->lock].kind == MS_LOCK_GIL)
			MS_TRY(ms_cover_add(&out->exposed, wait->thread, wait->start_ns,
					    wait->end_ns));
	return NULL;
}

struct ms_error *ms_thread_losses_build(const struct ms_view *view, unsigned causes,
					struct ms_thread_losses *out)
{
	*out = (struct ms_thread_losses){ .view = view };
	bool has_global_lock = false;
	ms_stalls_each (stall, view, .causes = causes) {
		has_global_lock |= stall->reach == MS_REACH_GLOBAL_LOCK;
		MS_TRY(add_stall(out, stall));
	}
	if (has_global_lock)
		MS_TRY(add_global_lock(view, causes, out));
	MS_TRY(ms_cover_seal(&out->full_pauses));
	MS_TRY(ms_cover_seal(&out->all_pauses));
	MS_TRY(ms_cover_seal(&out->exposed));
	return ms_cover_seal(&out->own_stalls);
}

void ms_thread_losses_free(struct ms_thread_losses *losses)
{
	ms_cover_free(&losses->full_pauses);
	ms_cover_free(&losses->all_pauses);
	ms_cover_free(&losses->exposed);
	ms_cover_free(&losses->own_stalls);
}

int64_t ms_paused_ns(const struct ms_thread_losses *losses, uint32_t thread, struct ms_span span)
{
	uint32_t process = ms_process_of(losses->view->trace, thread);
	int64_t ns = ms_cover_ns(&losses->full_pauses, process, span);
	if (!losses->exposed.spans.count)
		return ns;
	struct ms_cover_slice exposed = ms_cover_find(&losses->exposed, thread, span);
	ms_vec_each (one, &exposed) {
		struct ms_span part = ms_span_clip(span, one->start_ns, one->end_ns);
		ns += ms_cover_ns(&losses->all_pauses, process, part) -
		      ms_cover_ns(&losses->full_pauses, process, part);
	}
	return ns;
}

int64_t ms_lost_to_gc_ns(const struct ms_thread_losses *losses, uint32_t thread,
			 struct ms_span span)
{
	int64_t ns = ms_paused_ns(losses, thread, span);
	struct ms_cover_slice stalls = ms_cover_find(&losses->own_stalls, thread, span);
	ms_vec_each (stall, &stalls) {
		struct ms_span part = ms_span_clip(span, stall->start_ns, stall->end_ns);
		ns += ms_span_ns(part) - ms_paused_ns(losses, thread, part);
	}
	return ns;
}

/* Keeps whichever starts first: `first`, or the cover's first part of `span`. */
static bool take_earlier(const struct ms_cover *cover, uint32_t key, struct ms_span span,
			 struct ms_span *first)
{
	struct ms_cover_slice found = ms_cover_find(cover, key, span);
	if (!found.count || found.items->start_ns >= first->start_ns)
		return false;
	*first = ms_span_clip(span, found.items->start_ns, found.items->end_ns);
	return true;
}

struct ms_span ms_first_gc_span(const struct ms_thread_losses *losses, uint32_t thread,
				struct ms_span span)
{
	uint32_t process = ms_process_of(losses->view->trace, thread);
	struct ms_span first = { span.end_ns, span.end_ns };
	take_earlier(&losses->full_pauses, process, span, &first);
	take_earlier(&losses->own_stalls, thread, span, &first);
	struct ms_cover_slice exposed = ms_cover_find(&losses->exposed, thread, span);
	ms_vec_each (one, &exposed)
		if (one->start_ns >= first.start_ns ||
		    take_earlier(&losses->all_pauses, process,
				 ms_span_clip(span, one->start_ns, one->end_ns), &first))
			break;
	return first;
}
