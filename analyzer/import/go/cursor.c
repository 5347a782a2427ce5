#include "import/go/cursor.h"

static struct ms_error *open_batch(struct ms_go_cursor *cursor,
				   const struct ms_go_generation *generation,
				   struct ms_go_scout *scout)
{
	uint32_t index = cursor->next_batch;
	const struct ms_go_batch *batch = &generation->events.items[index];
	cursor->next_batch = batch->successor;
	MS_TRY(ms_go_tape_open(&cursor->tape, generation, batch));
	cursor->borrowed = ms_go_scout_borrow(scout, index);
	if (cursor->borrowed)
		cursor->tape.payload.pos = batch->size;
	return NULL;
}

struct ms_error *ms_go_cursor_refill(struct ms_go_cursor *cursor,
				     const struct ms_go_generation *generation,
				     struct ms_go_scout *scout)
{
	if (cursor->borrowed)
		ms_go_scout_give_back(scout, cursor->borrowed);
	cursor->borrowed = NULL;
	if (!ms_reader_left(&cursor->tape.payload) && cursor->next_batch != MS_NONE)
		MS_TRY(open_batch(cursor, generation, scout));
	cursor->next = cursor->borrowed ?: cursor->own;
	if (cursor->borrowed)
		return NULL;
	return ms_go_tape_measure(&cursor->tape, generation, cursor->own, MS_GO_RUN_LENGTH);
}
