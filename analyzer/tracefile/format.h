/* format.h: the native trace file, for its reader and its writer. See docs/trace-format.md.
 *
 * .chunks:  a header, then chunks, each checksummed and compressed, appended as the program runs.
 * .restart: strings, frames and stacks are numbered from the last chunk marked RESTART, which also
 *           declares the living processes and threads again. So the header, and any run of chunks
 *           from there, is a trace.
 * .open:    each chunk ends with what was still open, as PROVISIONAL rows; the next replaces them.
 * .bulk:    a chunk may have a second zstd frame, which a reader of another time can leave packed.
 *           It holds waits and idles that lie within the chunk, and releases that do, other than a
 *           thread's first and last of an instance. The first frame lists what it holds.
 * .extends: a reader skips tables and columns that it does not know, and takes missing columns
 *           as 0. So add them at the end, and never reuse a number. MS_FILE_VERSION changes only
 *           when an older reader would be misled.
 * .padded:  a reader refuses what expands too much, so the writer pads a chunk that would.
 * .model:   a writer is given the model's causes and `observed`, and codes.h translates them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MS_FILE_MAGIC "\x89mutscope\r\n\x1a"
#define MS_CHUNK_MAGIC "CHNK"

enum {
	MS_FILE_VERSION = 1,
	MS_FILE_MAGIC_SIZE = sizeof MS_FILE_MAGIC - 1,
	/* magic, u16 version, u16 size, u64 events lost with unwritten chunks, u32 CRC */
	MS_FILE_HEADER_SIZE = 28,
	/* magic, u32 flags, i64 start, i64 end, u32 stored size, u32 plain size, u32 CRC of the
	 * stored bytes, u32 CRC of this header */
	MS_CHUNK_HEADER_SIZE = 40,
	MS_CRC_SIZE = 4,
	MS_CHUNK_MAX_SIZE = 1 << 29,
	MS_SECTION_MAX_ROWS = 1 << 16,
	/* Timestamps are noisy, so real chunks shrink less than tenfold. */
	MS_MAX_EXPANSION = 32,
};

/* An encoded chunk, on its way to the trace file and to whoever watches the recording. */
struct ms_chunk {
	const uint8_t *data;
	size_t size;
	size_t definitions_size; /* an estimate of what a restart would have to repeat */
	int64_t start_ns, end_ns;
	int64_t events; /* what would be missed without it */
	bool restarts;
};

enum ms_chunk_flag {
	MS_CHUNK_RESTART = 1 << 0,
	MS_CHUNK_LAST = 1 << 1
};
enum ms_column_coding {
	MS_COLUMN_PLAIN,
	MS_COLUMN_DELTA
};
enum {
	MS_ROW_GLOBAL_LOCK = 1 << 2, /* a flag of a stall: MS_REACH_GLOBAL_LOCK */
	MS_ROW_PROVISIONAL = 1 << 16,
	MS_ROW_ALIVE = -1
};

#define MS_ROW_SHARED_INSTANCE (INT64_C(1) << 46)

/* In the order in which a chunk holds them, so that a row refers only to earlier ones. */
enum ms_file_table {
	MS_TABLE_STRINGS,
	MS_TABLE_FRAMES,
	MS_TABLE_STACKS,
	MS_TABLE_RUN,
	MS_TABLE_NOTES,
	MS_TABLE_PROCESSES,
	MS_TABLE_THREADS,
	MS_TABLE_LOCKS,
	MS_TABLE_COUNTS,
	MS_TABLE_STALLS,
	MS_TABLE_IDLES,
	MS_TABLE_WAITS,
	MS_TABLE_RELEASES,
	MS_TABLE_PASSES,
	MS_TABLE_HOLDS,
	MS_TABLE_NESTINGS,
	MS_TABLE_TIMES,
	MS_TABLE_SAMPLED,
	MS_TABLE_TRIGGERS,
	MS_TABLE_BULK,
	MS_TABLE_COUNT
};

/* Whether later chunks of a segment depend on its rows. */
static inline bool ms_table_defines(uint64_t table)
{
	return table <= MS_TABLE_LOCKS && table != MS_TABLE_RUN;
}

/* Rows. Times count from the start of the recording. Processes, threads and locks have ids from 1
 * that are never reused; a later row with the same id replaces the earlier. */

struct ms_frame_row {
	int64_t function, file, module, line, flags;
};

struct ms_stack_row {
	int64_t caller, frame;
};

/* `cpu_ns` and `dropped_events` are those of this chunk alone. A snapshot that a rule caused opens
 * with an empty chunk, whose row has only `broken_rule`. */
struct ms_run_row {
	int64_t command, exit_status, timed_out, cpu_count, cpu_ns, load_milli, wall_start_ns,
		dropped_events, broken_rule;
};

/* A warning. It may explain why some bits of `observed` are missing, or say that the figures of
 * some are lower bounds. With the same bits in both, it is no warning but an MS_GAP_BLENDED. */
struct ms_note_row {
	int64_t text, explains, undercounts;
};

struct ms_process_row {
	int64_t start_ns, id, end_ns, pid, name, observed;
};

/* `parent` is the thread that created it, or 0 if that is not known. One that is `of_runtime` is no
 * unit. */
struct ms_thread_row {
	int64_t start_ns, id, end_ns, tid, name, process, parent, of_runtime;
};

/* `earlier_instances` were counted in earlier chunks, which a file may no longer hold. */
struct ms_lock_def_row {
	int64_t id, process, name, kind, flags, counted, earlier_instances, label;
};

/* Those of this chunk alone. */
struct ms_count_row {
	int64_t lock, acquisitions, instances;
};

struct ms_span_row {
	int64_t start_ns, length_ns, thread, flags;
};

/* In place of a cause: no stall, but a span in which marking may have taken steps unseen. */
#define MS_ROW_MARKING 62

struct ms_stall_row {
	struct ms_span_row span;
	int64_t cause, label;
};

/* The stack that caused the pause which this thread began at this time. */
struct ms_trigger_row {
	int64_t time_ns, thread, stack;
};

/* `object` is numbered like the instances of locks, or is 0 if it is not known. */
struct ms_idle_row {
	struct ms_span_row span;
	int64_t label, stack, object;
	int64_t more; /* a row that sums short idles stands for this many besides the first */
};

/* An instance is unique in its process or, if MS_ROW_SHARED_INSTANCE is its highest bit, in the
 * trace. For an open wait, `owner_seen_ns` says when `owner` held the lock, so that a later release
 * can void it. */
struct ms_wait_row {
	struct ms_span_row span;
	int64_t lock, instance, stack, owner, owner_seen_ns;
};

/* The last two are as in struct ms_wake. */
struct ms_release_row {
	int64_t time_ns, thread, instance, stack, read_ns, none_asleep;
};

struct ms_pass_run_row {
	struct ms_span_row span;
	int64_t name, depth;
};

struct ms_holds_row {
	int64_t lock, stack, count, total_ns, max_ns;
};

/* The locks that were held, each with `held` set, and then the one that was taken. */
struct ms_nesting_row {
	int64_t time_ns, thread, held, lock, instance, stack, flags;
};

/* What the kernel counted for a thread in a span. For the rest of it the thread was blocked. */
struct ms_times_row {
	struct ms_span_row span;
	int64_t running_ns, ready_ns;
};

enum ms_sampled_reason {
	MS_SAMPLED_UNEXPLAINED,
	MS_SAMPLED_IDLE,
	MS_SAMPLED_IO,
	MS_SAMPLED_LOCK
};

/* A block that was seen from outside the process. One of no length is a glimpse of one of many
 * short ones. `object`, `lock` and `owner` are 0 if there is none. */
struct ms_sampled_row {
	struct ms_span_row span;
	int64_t reason, label, stack, object, lock, owner;
};

/* The chunk's bulk has rows of this table and thread; if they are releases, of this instance. */
struct ms_bulk_row {
	int64_t table, thread, instance;
};

#define MS_MOST_COLUMNS 16
/* A row with more does not compile. */
#define MS_COLUMNS(row)                                                                            \
	sizeof(char[sizeof(struct row) <= MS_MOST_COLUMNS * sizeof(int64_t)                        \
			    ? (int)(sizeof(struct row) / sizeof(int64_t))                          \
			    : -1])

static inline size_t ms_table_columns(enum ms_file_table table)
{
	static const size_t columns[MS_TABLE_COUNT] = {
		[MS_TABLE_FRAMES] = MS_COLUMNS(ms_frame_row),
		[MS_TABLE_STACKS] = MS_COLUMNS(ms_stack_row),
		[MS_TABLE_RUN] = MS_COLUMNS(ms_run_row),
		[MS_TABLE_NOTES] = MS_COLUMNS(ms_note_row),
		[MS_TABLE_PROCESSES] = MS_COLUMNS(ms_process_row),
		[MS_TABLE_THREADS] = MS_COLUMNS(ms_thread_row),
		[MS_TABLE_LOCKS] = MS_COLUMNS(ms_lock_def_row),
		[MS_TABLE_COUNTS] = MS_COLUMNS(ms_count_row),
		[MS_TABLE_STALLS] = MS_COLUMNS(ms_stall_row),
		[MS_TABLE_IDLES] = MS_COLUMNS(ms_idle_row),
		[MS_TABLE_WAITS] = MS_COLUMNS(ms_wait_row),
		[MS_TABLE_RELEASES] = MS_COLUMNS(ms_release_row),
		[MS_TABLE_PASSES] = MS_COLUMNS(ms_pass_run_row),
		[MS_TABLE_HOLDS] = MS_COLUMNS(ms_holds_row),
		[MS_TABLE_NESTINGS] = MS_COLUMNS(ms_nesting_row),
		[MS_TABLE_TIMES] = MS_COLUMNS(ms_times_row),
		[MS_TABLE_SAMPLED] = MS_COLUMNS(ms_sampled_row),
		[MS_TABLE_TRIGGERS] = MS_COLUMNS(ms_trigger_row),
		[MS_TABLE_BULK] = MS_COLUMNS(ms_bulk_row),
	};
	return columns[table];
}
