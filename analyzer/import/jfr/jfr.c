/* jfr.c: Java Flight Recorder files, one chunk in memory at a time.
 * .runs:   chunks that follow on from each other are one run. After a gap, or in another JVM, a new
 *          one begins, so time that was not recorded never counts as free of stalls.
 * .repeat: dumps that overlap share chunks; each counts once.
 */
#include <inttypes.h>

#include "import/import.h"
#include "import/jfr/run.h"

struct recording {
	struct ms_input *input;
	struct ms_trace *trace;
	unsigned needs;
	struct ms_jfr_chunk chunk;
	struct ms_jfr_run run;
	struct ms_map seen; /* a hash of the start of each chunk */
	bool ended;
};

static struct ms_error *end_cut(struct recording *recording, struct ms_reader last)
{
	recording->ended = true;
	recording->trace->complete = false;
	return ms_trace_warn(recording->trace,
			     "The recording is cut off at byte %" PRIu64
			     ", so its last events are missing.",
			     last.origin + last.size);
}

static struct ms_error *add_chunk(struct recording *recording, const struct ms_jfr_header *header,
				  struct ms_reader bytes, bool cut)
{
	const uint64_t start[] = { (uint64_t)header->start_ns, header->start_ticks };
	uint64_t identity = ms_hash_bytes(start, sizeof start);
	if (ms_map_find(&recording->seen, identity))
		return ms_trace_warn(recording->trace,
				     "The file repeats some of its chunks; each counts once.");
	struct ms_jfr_run *run = &recording->run;
	if (run->trace && !ms_jfr_run_is_continued_by(run, header)) {
		MS_TRY(ms_jfr_run_end(run));
		ms_jfr_run_free(run);
		run->trace = NULL;
		/* Another JVM's type ids may mean something else. */
		ms_jfr_metadata_free(&recording->chunk.metadata);
	}
	MS_TRY(ms_jfr_chunk_open(&recording->chunk, bytes, cut));
	if (!recording->chunk.metadata.types.count)
		return NULL;
	MS_TRY(ms_map_put(&recording->seen, identity, 0));
	if (!run->trace)
		MS_TRY(ms_jfr_run_begin(run, recording->trace, recording->needs, header));
	return ms_jfr_run_add_chunk(run, header, &recording->chunk, cut);
}

/* A JVM that was killed leaves a chunk with half a flush behind it. */
static struct ms_error *skip_to_chunk(struct ms_input *input)
{
	static const char start[] = "FLR\0\0\2";
	const size_t size = sizeof start - 1;
	for (struct ms_reader view;;) {
		MS_TRY(ms_input_peek(input, size, &view));
		const uint8_t *found =
			view.size < size ? NULL : memmem(view.data, view.size, start, size);
		if (found || view.size < size) {
			ms_input_skip(input, found ? (size_t)(found - view.data) : view.size);
			return NULL;
		}
		ms_input_skip(input, view.size - size + 1);
	}
}

static struct ms_error *read_chunk(struct recording *recording)
{
	struct ms_reader bytes;
	MS_TRY(ms_input_peek(recording->input, MS_JFR_HEADER_SIZE, &bytes));
	recording->ended = !bytes.size;
	if (recording->ended)
		return NULL;
	if (bytes.size < MS_JFR_HEADER_SIZE)
		return end_cut(recording, bytes);
	struct ms_jfr_header header;
	MS_TRY(ms_jfr_header_read(bytes, &header));
	MS_TRY(ms_input_peek(recording->input, header.size, &bytes));
	bool cut = bytes.size < header.size;
	bytes.size = cut ? bytes.size : header.size;
	if (header.size > MS_JFR_HEADER_SIZE)
		MS_TRY(add_chunk(recording, &header, bytes, cut));
	if (cut)
		return end_cut(recording, bytes);
	ms_input_skip(recording->input, bytes.size);
	if (!header.unfinished)
		return NULL;
	recording->trace->complete = false;
	MS_TRY(ms_trace_warn(recording->trace,
			     "The JVM had not finished the chunk at byte %" PRIu64
			     ", so the events after its last flush are missing.",
			     bytes.origin));
	return skip_to_chunk(recording->input);
}

static struct ms_error *read_chunks(struct recording *recording)
{
	struct ms_trace *trace = recording->trace;
	while (!recording->ended)
		MS_TRY(read_chunk(recording));
	if (!trace->processes.count)
		return ms_error_new(MS_ERR_FORMAT, "the recording is cut off before its metadata, "
						   "without which no event can be read");
	if (recording->run.trace)
		MS_TRY(ms_jfr_run_end(&recording->run));
	if (trace->processes.count == 1)
		return NULL;
	return ms_trace_warn(trace,
			     "The file holds %zu recordings that do not follow on from each other; "
			     "each is its own series.",
			     trace->processes.count);
}

static struct ms_error *read_jfr(struct ms_input *input, unsigned needs, struct ms_trace *trace)
{
	ms_input_limit_expansion(input);
	struct recording recording = { .input = input, .trace = trace, .needs = needs };
	struct ms_error *err = read_chunks(&recording);
	ms_jfr_run_free(&recording.run);
	ms_jfr_chunk_free(&recording.chunk);
	ms_map_free(&recording.seen);
	return err;
}

const struct ms_importer ms_import_jfr = {
	.name = "jfr",
	.title = "flight recording",
	.summary = "Java Flight Recorder files, JDK 11 to 25",
	.sniff = ms_jfr_has_magic,
	.read = read_jfr,
};
