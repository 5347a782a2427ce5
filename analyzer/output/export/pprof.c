/* pprof.c: the lock profile for `go tool pprof`, gzipped.
 * .parts: each sample, location and string is a Profile of its own; joined, they are one.
 * .ids:   a string's index is its id among the escaped strings, and a location's id is its frame's
 *         plus one. .utf8: protobuf demands UTF-8, so other bytes are spelled as in our JSON.
 */
#include <string.h>

#include "formats/pprof.h"
#include "output/export/escaped_strings.h"
#include "output/export/export.h"
#include "output/export/gzip_stream.h"
#include "output/format/json.h"

enum {
	MAPPING_ID = 1
};

struct writer {
	const struct ms_export *job;
	const struct ms_symbols *symbols;
	FILE *gzip;
	struct ms_escaped_strings escapes;
	struct ms_map written_frames;
	struct ms_map function_ids; /* by name and file */
	MS_VEC(uint8_t) packed;
	MS_VEC(uint64_t) location_ids; /* of one sample */
};

static char *spell_utf8(const char *text)
{
	json_t *string = ms_json_string(text);
	char *escaped = string ? strdup(json_string_value(string)) : NULL;
	json_decref(string);
	return escaped;
}

static struct ms_error *write_part(struct writer *writer, const Pprof__Profile *part)
{
	MS_TRY(ms_vec_resize(&writer->packed, pprof__profile__get_packed_size(part)));
	pprof__profile__pack(part, writer->packed.items);
	fwrite(writer->packed.items, 1, writer->packed.count, writer->gzip);
	return NULL;
}

/* Writes a Profile that holds one item of one repeated field. */
#define WRITE_ONE(writer, field, item)                                                             \
	({                                                                                         \
		Pprof__Profile part = PPROF__PROFILE__INIT;                                        \
		__typeof__(*part.field) only = (item);                                             \
		part.n_##field = 1;                                                                \
		part.field = &only;                                                                \
		write_part(writer, &part);                                                         \
	})

static struct ms_error *index_text(struct writer *writer, const char *text, int64_t *index)
{
	uint32_t id = 0;
	struct ms_error *err = ms_escape_text(&writer->escapes, text, &id);
	*index = id;
	return err;
}

static struct ms_error *index_string(struct writer *writer, uint32_t string, int64_t *index)
{
	uint32_t id = 0;
	struct ms_error *err = ms_escape(&writer->escapes, string, &id);
	*index = id;
	return err;
}

static struct ms_error *write_comment(struct writer *writer, const char *text)
{
	int64_t index;
	MS_TRY(index_text(writer, text, &index));
	return WRITE_ONE(writer, comments, index);
}

static struct ms_error *write_head(struct writer *writer)
{
	const struct ms_view *view = &writer->job->analysis->view;
	Pprof__ValueType count = PPROF__VALUE_TYPE__INIT, delay = PPROF__VALUE_TYPE__INIT;
	MS_TRY(index_text(writer, MS_PPROF_COUNT, &count.type));
	MS_TRY(index_text(writer, "count", &count.unit));
	MS_TRY(index_text(writer, MS_PPROF_DELAY, &delay.type));
	MS_TRY(index_text(writer, "nanoseconds", &delay.unit));
	Pprof__Profile head = PPROF__PROFILE__INIT;
	head.sample_types = (Pprof__ValueType *[]){ &count, &delay };
	head.n_sample_types = 2;
	head.period_type = &count;
	head.period = 1;
	head.duration_ns = view->duration_ns;
	if (view->trace->run.wall_start_ns != MS_UNKNOWN)
		head.time_ns = view->trace->run.wall_start_ns + view->range.start_ns;
	MS_TRY(write_part(writer, &head));

	Pprof__Mapping mapping = PPROF__MAPPING__INIT; /* keeps pprof from looking for a binary */
	mapping.id = MAPPING_ID;
	mapping.has_functions = true;
	MS_TRY(WRITE_ONE(writer, mappings, &mapping));
	if (ms_confidence_in(view, MS_SEES_WAITS, 0).level != MS_FIGURE_WHOLE)
		MS_TRY(write_comment(writer, MS_PPROF_INCOMPLETE));
	return write_comment(writer, writer->job->side == MS_SIDE_HOLDER ? MS_PPROF_BY_HOLDER
									 : MS_PPROF_BY_WAITER);
}

/* With no system name, pprof shows the name as it is. */
static struct ms_error *write_function(struct writer *writer, int64_t name, int64_t file,
				       uint64_t *id)
{
	uint64_t key = ms_pair_key((uint32_t)name, (uint32_t)file);
	const uint64_t *known = ms_map_find(&writer->function_ids, key);
	*id = known ? *known : writer->function_ids.count + 1;
	if (known)
		return NULL;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	function.id = *id;
	function.name = name;
	function.file = file;
	MS_TRY(ms_map_put(&writer->function_ids, key, *id));
	return WRITE_ONE(writer, functions, &function);
}

/* The frame after the trace's last stands for an unknown stack. */
static struct ms_error *write_location(struct writer *writer, size_t frame_id)
{
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	Pprof__Location location = PPROF__LOCATION__INIT;
	int64_t name = 0, file = 0;
	if (frame_id < writer->symbols->frames.count) {
		const struct ms_frame *frame = &writer->symbols->frames.items[frame_id];
		MS_TRY(index_string(writer, frame->function, &name));
		MS_TRY(index_string(writer, frame->file, &file));
		line.line = frame->line;
		location.frame_flags = frame->flags;
	} else {
		MS_TRY(index_text(writer, ms_unknown_frame(writer->job->side == MS_SIDE_HOLDER),
				  &name));
	}
	MS_TRY(write_function(writer, name, file, &line.function_id));
	location.id = frame_id + 1;
	location.mapping_id = MAPPING_ID;
	location.n_lines = 1;
	location.lines = &lines;
	return WRITE_ONE(writer, locations, &location);
}

static struct ms_error *use_frame(struct writer *writer, size_t frame_id)
{
	if (!ms_map_find(&writer->written_frames, frame_id)) {
		MS_TRY(ms_map_put(&writer->written_frames, frame_id, 0));
		MS_TRY(write_location(writer, frame_id));
	}
	return ms_vec_push(&writer->location_ids, frame_id + 1);
}

static struct ms_error *write_sample(struct writer *writer, const struct ms_wait_sample *sample)
{
	writer->location_ids.count = 0;
	ms_stack_each (at, writer->symbols, sample->stack)
		MS_TRY(use_frame(writer, writer->symbols->stacks.items[at - 1].frame));
	if (!sample->stack)
		MS_TRY(use_frame(writer, writer->symbols->frames.count));

	const struct ms_lock *family =
		&writer->job->analysis->view.trace->locks.items[sample->lock];
	Pprof__Label lock = PPROF__LABEL__INIT, kind = PPROF__LABEL__INIT,
		     pass = PPROF__LABEL__INIT;
	MS_TRY(index_text(writer, MS_PPROF_LOCK, &lock.key));
	MS_TRY(index_string(writer, family->name, &lock.text));
	MS_TRY(index_text(writer, MS_PPROF_KIND, &kind.key));
	MS_TRY(index_text(writer, ms_lock_kind_name(family->kind), &kind.text));
	MS_TRY(index_text(writer, MS_PPROF_PASS, &pass.key));
	MS_TRY(index_string(writer, sample->pass, &pass.text));

	Pprof__Sample stored = PPROF__SAMPLE__INIT;
	stored.location_ids = writer->location_ids.items;
	stored.n_location_ids = writer->location_ids.count;
	stored.values = (int64_t[]){ sample->count, sample->wait_ns };
	stored.n_values = 2;
	stored.labels = (Pprof__Label *[]){ &lock, &kind, &pass };
	stored.n_labels = sample->pass ? 3 : 2;
	return WRITE_ONE(writer, samples, &stored);
}

static struct ms_error *write_profile(struct writer *writer)
{
	MS_AUTO_FREE struct ms_flat_samples samples = { 0 };
	MS_TRY(ms_samples_build(writer->job->analysis, writer->job->side, &samples));
	MS_TRY(write_head(writer));
	ms_vec_each (sample, &samples.list)
		MS_TRY(write_sample(writer, sample));
	for (uint32_t id = 0; id <= writer->escapes.escaped.strings.count; id++) {
		const char *text = ms_escaped(&writer->escapes, id);
		ProtobufCBinaryData bytes = { strlen(text), (uint8_t *)text };
		MS_TRY(WRITE_ONE(writer, strings, bytes));
	}
	return NULL;
}

static struct ms_error *write_pprof(const struct ms_export *job)
{
	struct writer writer = { .job = job,
				 .symbols = &job->analysis->view.trace->symbols,
				 .escapes = { .source = &job->analysis->view.trace->symbols,
					      .escape = spell_utf8 } };
	MS_TRY(ms_gzip_open(job->out, &writer.gzip));
	struct ms_error *err = write_profile(&writer);
	fclose(writer.gzip);
	ms_escaped_strings_free(&writer.escapes);
	ms_map_free(&writer.written_frames);
	ms_map_free(&writer.function_ids);
	ms_vec_free(&writer.packed);
	ms_vec_free(&writer.location_ids);
	return err;
}

const struct ms_exporter ms_export_pprof = {
	.subject = "lock waits",
	.needs = MS_SEES_WAITS | MS_SEES_PASSES,
	.required = MS_SEES_WAITS,
	.has_sides = true,
	.is_binary = true,
	.write = write_pprof,
};
