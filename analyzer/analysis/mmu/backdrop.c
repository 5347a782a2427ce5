#include "analysis/mmu/backdrop.h"

struct ms_error *ms_backdrop_seal(struct ms_backdrop *backdrop)
{
	MS_TRY(ms_steps_close(&backdrop->steps));
	MS_TRY(ms_vec_reserve(&backdrop->before_ns, backdrop->steps.pieces.count));
	int64_t before_ns = 0;
	ms_vec_each (pause, &backdrop->steps.pieces) {
		MS_TRY(ms_vec_push(&backdrop->before_ns, before_ns));
		before_ns += ms_span_ns(*pause);
	}
	return NULL;
}

void ms_backdrop_free(struct ms_backdrop *backdrop)
{
	ms_steps_free(&backdrop->steps);
	ms_vec_free(&backdrop->before_ns);
}
