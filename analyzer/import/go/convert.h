/* convert.h: turns the stream of events into the model's records.
 * .start:  the trace starts when GOMAXPROCS is first stated. Earlier events change state, but
 *          records are clipped to the start.
 * .units:  the Ps are the units, and P0 is thread 0. A goroutine becomes a thread only when a
 *          record refers to it.
 * .state:  stalls follow from what each P is doing, not from counting events up and down.
 */
#pragma once

#include "import/go/merge.h"
#include "import/go/tables.h"
#include "model/handoffs.h"

#define MS_GO_PROCESS 0	       /* a trace holds one */
#define MS_GO_MAX_REGIONS 1024 /* open at once in a goroutine */

/* A stall or a block that has begun; a zeroed one has not, since no event is stamped 0. */
struct ms_go_open_stall {
	int64_t start_ns;
	uint32_t label;
	uint8_t cause, reach;
};

struct ms_go_open_block {
	int64_t start_ns;
	struct ms_go_stack stack;
	uint32_t label;
	bool is_idle;
};

struct ms_go_open_region {
	int64_t start_ns;
	uint32_t name;
};

struct ms_go_proc {
	uint32_t unit; /* a thread, while its id is below GOMAXPROCS */
	struct ms_go_open_stall assist, sweep, worker;
};

struct ms_go_goroutine {
	bool alive, assisting, marking;
	bool regions_known; /* it cannot be in a region that began before the trace */
	uint32_t thread;    /* or 0 */
	uint32_t proc;	    /* the P that it runs on, or MS_NONE */
	uint32_t early_regions, skipped_regions;
	int64_t start_ns; /* or MS_NO_TIME */
	struct ms_go_open_stall pause;
	struct ms_go_open_block block;
	MS_VEC(struct ms_go_open_region) regions; /* outermost first */
	int64_t stepped_ns;			  /* how far its runs of passes have got */
	MS_VEC(uint32_t) early_runs; /* those that a region from before the trace may yet claim */
};

struct ms_go_converter {
	struct ms_trace *trace;
	size_t touched_stalls, touched_runs, touched_steps; /* in bytes; see MS_GO_MAKE_ROOM */
	bool keeps_waits, keeps_wakeups, keeps_regions, keeps_runs;
	struct ms_go_stream stream;
	struct ms_go_tables tables;
	uint32_t proc_count; /* GOMAXPROCS */
	size_t unit_count;
	MS_VEC(struct ms_go_proc) procs;	   /* by id */
	MS_VEC(struct ms_go_goroutine) goroutines; /* by the scheduler's slot */
	struct ms_map locks;			   /* name and kind -> index */
	struct ms_unlocks unlocks;
	int64_t stackless_waits, misnested_regions, skipped_regions;
};

/* `needs` as an importer gets it. The converter must stay where it is. */
void ms_go_convert_begin(struct ms_go_converter *converter, struct ms_trace *trace, unsigned needs);
struct ms_error *ms_go_convert_generation(struct ms_go_converter *converter,
					  const struct ms_go_generation *generation);
/* Ends the trace, and with it all that is open. */
struct ms_error *ms_go_convert_end(struct ms_go_converter *converter);
void ms_go_converter_free(struct ms_go_converter *converter);

/* The rest is for the converter's parts. */

static inline struct ms_go_goroutine *ms_go_goroutine(const struct ms_go_converter *converter,
						      uint32_t slot)
{
	return &converter->goroutines.items[slot];
}

static inline bool ms_go_has_started(const struct ms_go_converter *converter)
{
	return converter->proc_count > 0;
}

static inline int64_t ms_go_clip(const struct ms_go_converter *converter, int64_t time_ns)
{
	return ms_max(time_ns, converter->trace->first_ns);
}

/* touch_ahead.c */

/* Page faults would take a fifth of the merge's time. So the tables that grow fastest have their
 * memory touched ahead, by this many bytes or up to twice that. */
#define MS_GO_TOUCH_AHEAD ((size_t)256 << 10)

/* Leaves room for MS_GO_TOUCH_AHEAD more bytes in a vector, and yields an error or NULL. */
#define MS_GO_MAKE_ROOM(converter, vec, touched)                                                   \
	((vec)->count * sizeof *(vec)->items + MS_GO_TOUCH_AHEAD <= *(touched)                     \
		 ? (struct ms_error *)NULL                                                         \
		 : ms_go_touch_ahead(converter, &(vec)->items, &(vec)->capacity, (vec)->count,     \
				     sizeof *(vec)->items, touched))
struct ms_error *ms_go_touch_ahead(const struct ms_go_converter *converter, void *items,
				   size_t *capacity, size_t count, size_t item_size,
				   size_t *touched);

/* stalls.c */
ms_go_handler ms_go_on_procs_change, ms_go_on_proc_status, ms_go_on_pause_begin, ms_go_on_pause_end,
	ms_go_on_assist_begin, ms_go_on_assist_end, ms_go_on_sweep_begin, ms_go_on_sweep_end,
	ms_go_on_label;
void ms_go_enter_proc(struct ms_go_converter *converter, uint32_t slot, uint32_t proc,
		      int64_t time_ns);
struct ms_error *ms_go_leave_proc(struct ms_go_converter *converter, uint32_t slot,
				  int64_t time_ns);
struct ms_error *ms_go_finish_stalls(struct ms_go_converter *converter, int64_t end_ns);

/* goroutines.c */
/* The goroutine's thread, which is added on first use. The trace must have started. */
struct ms_error *ms_go_thread_of(struct ms_go_converter *converter, uint32_t slot,
				 uint32_t *thread);
ms_go_handler ms_go_on_block, ms_go_on_found_waiting, ms_go_on_unblock, ms_go_note_creation,
	ms_go_note_switch;
struct ms_error *ms_go_finish_blocks(struct ms_go_converter *converter, int64_t end_ns);

/* regions.c */
ms_go_handler ms_go_on_region_begin, ms_go_on_region_end;
/* Ends all of the goroutine's regions. */
struct ms_error *ms_go_leave_regions(struct ms_go_converter *converter, uint32_t slot,
				     int64_t end_ns, uint32_t flags);
struct ms_error *ms_go_finish_regions(struct ms_go_converter *converter, int64_t end_ns);

/* region_runs.c */
ms_go_stretch_handler ms_go_on_regions;
/* Adds the last run of a goroutine that ends inside a region. */
struct ms_error *ms_go_end_runs(struct ms_go_converter *converter, uint32_t slot, int64_t end_ns);
