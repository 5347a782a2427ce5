#include "analysis/mmu/backdrop.h"

static struct ms_error *make_guide(struct ms_backdrop *backdrop)
{
	const struct ms_span *pauses = backdrop->steps.pieces.items;
	size_t count = backdrop->steps.pieces.count - 1;
	int64_t end_ns = count ? pauses[count - 1].end_ns : 0;
	while ((size_t)(end_ns >> backdrop->slot_bits) > count)
		backdrop->slot_bits++;
	size_t pause = 0;
	for (int64_t slot = 0; slot <= end_ns >> backdrop->slot_bits; slot++) {
		while (pauses[pause].end_ns <= slot << backdrop->slot_bits)
			pause++;
		MS_TRY(ms_vec_push(&backdrop->guide, pause));
	}
	return ms_vec_push(&backdrop->guide, count);
}

struct ms_error *ms_backdrop_seal(struct ms_backdrop *backdrop)
{
	MS_TRY(ms_steps_close(&backdrop->steps));
	MS_TRY(ms_vec_reserve(&backdrop->before_ns, backdrop->steps.pieces.count));
	int64_t before_ns = 0;
	ms_vec_each (pause, &backdrop->steps.pieces) {
		MS_TRY(ms_vec_push(&backdrop->before_ns, before_ns));
		before_ns += ms_span_ns(*pause);
	}
	return make_guide(backdrop);
}

void ms_backdrop_free(struct ms_backdrop *backdrop)
{
	ms_steps_free(&backdrop->steps);
	ms_vec_free(&backdrop->before_ns);
	ms_vec_free(&backdrop->guide);
}
