#include "import/pprof/tables.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "import/go/frames.h"

enum {
	MAX_PART_MIB = 1,
	MAX_STRING = 1 << 14,  /* longer ones are cut */
	MAX_ENTRIES = 1 << 22, /* in each table */
	MAX_FRAMES_USED = 1 << 25,
	/* From a root to any frame. Inlining lets a few bytes add thousands. */
	MAX_PATHS = 8 * 1000 * 1000,
	ALL_FRAME_FLAGS = MS_FRAME_INLINED | MS_FRAME_UNNAMED | MS_FRAME_CUT | MS_FRAME_WRAPPER
};

struct ms_error *ms_pprof_take_part(struct ms_reader *bytes, struct ms_pprof_part *out)
{
	struct ms_reader rest = *bytes;
	uint64_t tag, size = 0, unused;
	*out = (struct ms_pprof_part){ 0 };
	MS_TRY(ms_reader_varint(&rest, "the profile", &tag));
	out->field = tag >> 3;
	switch (out->field ? (int)(tag & 7) : -1) {
	case PROTOBUF_C_WIRE_TYPE_VARINT:
		MS_TRY(ms_reader_varint(&rest, "the profile", &unused));
		break;
	case PROTOBUF_C_WIRE_TYPE_64BIT:
		size = sizeof(uint64_t);
		break;
	case PROTOBUF_C_WIRE_TYPE_32BIT:
		size = sizeof(uint32_t);
		break;
	case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
		MS_TRY(ms_reader_varint(&rest, "the profile", &size));
		break;
	default:
		return ms_reader_error(bytes, "not a field of a pprof profile");
	}
	MS_TRY(ms_reader_slice(&rest, "the profile", size, &out->value));
	return ms_reader_slice(bytes, "the profile", rest.pos - bytes->pos, &out->whole);
}

static struct ms_error *visit_part(const struct ms_reader *whole, ms_pprof_visitor *visit,
				   void *context)
{
	if (whole->size > (size_t)MAX_PART_MIB << 20)
		return ms_error_new(MS_ERR_FORMAT, "a field is larger than %d MiB", MAX_PART_MIB);
	Pprof__Profile *part = pprof__profile__unpack(NULL, whole->size, whole->data);
	if (!part)
		return ms_error_new(MS_ERR_FORMAT, "a field of the profile is damaged");
	struct ms_error *err = visit(context, part);
	pprof__profile__free_unpacked(part, NULL);
	return err;
}

struct ms_error *ms_pprof_each(struct ms_reader bytes, enum ms_pprof_field field,
			       ms_pprof_visitor *visit, void *context)
{
	for (struct ms_pprof_part part; ms_reader_left(&bytes);) {
		MS_TRY(ms_pprof_take_part(&bytes, &part));
		struct ms_error *err =
			part.field == field ? visit_part(&part.whole, visit, context) : NULL;
		if (err)
			return ms_error_wrap(err, "byte %" PRIu64, part.whole.origin);
	}
	return NULL;
}

static struct ms_error *check_room(size_t count, const char *what)
{
	return count < MAX_ENTRIES
		       ? NULL
		       : ms_error_new(MS_ERR_FORMAT, "more than %d %s", MAX_ENTRIES, what);
}

static struct ms_error *missing(const char *what, uint64_t id)
{
	return ms_error_new(MS_ERR_FORMAT, "the profile has no %s %" PRIu64 "; is it cut short?",
			    what, id);
}

static struct ms_error *add_strings(void *context, const Pprof__Profile *part)
{
	struct ms_pprof_tables *tables = context;
	for (size_t i = 0; i < part->n_strings; i++) {
		uint32_t id;
		MS_TRY(check_room(tables->strings.count, "strings"));
		size_t size = part->strings[i].len;
		MS_TRY(ms_symbols_add_text(tables->symbols, (const char *)part->strings[i].data,
					   size < MAX_STRING ? size : MAX_STRING, &id));
		MS_TRY(ms_vec_push(&tables->strings, id));
	}
	return NULL;
}

struct ms_error *ms_pprof_read_strings(struct ms_pprof_tables *tables, struct ms_reader bytes)
{
	return ms_pprof_each(bytes, MS_PPROF_STRINGS, add_strings, tables);
}

static struct ms_error *string_id(const struct ms_pprof_tables *tables, int64_t index, uint32_t *id)
{
	*id = 0;
	if ((uint64_t)index >= tables->strings.count)
		return missing("string", (uint64_t)index);
	*id = tables->strings.items[index];
	return NULL;
}

struct ms_error *ms_pprof_string(const struct ms_pprof_tables *tables, int64_t index,
				 const char **out)
{
	uint32_t id;
	struct ms_error *err = string_id(tables, index, &id);
	*out = ms_string(tables->symbols, id);
	return err;
}

static struct ms_error *add_mappings(void *context, const Pprof__Profile *part)
{
	struct ms_pprof_tables *tables = context;
	for (size_t i = 0; i < part->n_mappings; i++) {
		const Pprof__Mapping *stored = part->mappings[i];
		struct ms_pprof_mapping mapping = { .bias = stored->start - stored->offset };
		MS_TRY(check_room(tables->mappings.count, "mappings"));
		MS_TRY(string_id(tables, stored->file, &mapping.file));
		MS_TRY(ms_map_put(&tables->mapping_indexes, stored->id, tables->mappings.count));
		MS_TRY(ms_vec_push(&tables->mappings, mapping));
	}
	return NULL;
}

static struct ms_error *add_functions(void *context, const Pprof__Profile *part)
{
	struct ms_pprof_tables *tables = context;
	for (size_t i = 0; i < part->n_functions; i++) {
		const Pprof__Function *function = part->functions[i];
		struct ms_frame frame = { 0 };
		MS_TRY(check_room(tables->functions.count, "functions"));
		MS_TRY(string_id(tables, function->name ?: function->system_name, &frame.function));
		MS_TRY(string_id(tables, function->file, &frame.file));
		frame.flags = ms_go_frame_flags(ms_string(tables->symbols, frame.function));
		MS_TRY(ms_map_put(&tables->function_indexes, function->id,
				  tables->functions.count));
		MS_TRY(ms_vec_push(&tables->functions, frame));
	}
	return NULL;
}

static struct ms_error *add_frame(struct ms_pprof_tables *tables, const struct ms_frame *frame)
{
	uint32_t id;
	MS_TRY(check_room(tables->frames.count, "frames"));
	MS_TRY(ms_symbols_add_frame(tables->symbols, frame, &id));
	return ms_vec_push(&tables->frames, id);
}

static struct ms_error *add_unnamed_frame(struct ms_pprof_tables *tables,
					  const Pprof__Location *location)
{
	const uint64_t *index = ms_map_find(&tables->mapping_indexes, location->mapping_id);
	struct ms_pprof_mapping mapping =
		index ? tables->mappings.items[*index] : (struct ms_pprof_mapping){ 0 };
	struct ms_frame frame = { .module = mapping.file, .flags = MS_FRAME_UNNAMED };
	char name[256];
	snprintf(name, sizeof name, "%.200s+0x%" PRIx64,
		 basename(ms_string(tables->symbols, mapping.file)),
		 location->address - mapping.bias);
	MS_TRY(ms_symbols_add_string(tables->symbols, name, &frame.function));
	return add_frame(tables, &frame);
}

static struct ms_error *add_line(struct ms_pprof_tables *tables, const Pprof__Line *line,
				 uint32_t flags)
{
	const uint64_t *function = ms_map_find(&tables->function_indexes, line->function_id);
	if (!function)
		return missing("function", line->function_id);
	struct ms_frame frame = tables->functions.items[*function];
	frame.line = line->line > 0 && line->line <= UINT32_MAX ? (uint32_t)line->line : 0;
	frame.flags |= flags;
	return add_frame(tables, &frame);
}

static struct ms_error *add_locations(void *context, const Pprof__Profile *part)
{
	struct ms_pprof_tables *tables = context;
	for (size_t i = 0; i < part->n_locations; i++) {
		const Pprof__Location *location = part->locations[i];
		uint32_t first = (uint32_t)tables->frames.count;
		uint32_t flags = location->frame_flags & ALL_FRAME_FLAGS;
		if (!location->n_lines)
			MS_TRY(add_unnamed_frame(tables, location));
		for (size_t line = location->n_lines; line-- > 0; flags |= MS_FRAME_INLINED)
			MS_TRY(add_line(tables, location->lines[line], flags));
		MS_TRY(ms_map_put(&tables->locations, location->id,
				  ms_pair_key(first, (uint32_t)tables->frames.count - first)));
	}
	return NULL;
}

struct ms_error *ms_pprof_read_locations(struct ms_pprof_tables *tables, struct ms_reader bytes)
{
	MS_TRY(ms_pprof_each(bytes, MS_PPROF_MAPPINGS, add_mappings, tables));
	MS_TRY(ms_pprof_each(bytes, MS_PPROF_FUNCTIONS, add_functions, tables));
	return ms_pprof_each(bytes, MS_PPROF_LOCATIONS, add_locations, tables);
}

struct ms_error *ms_pprof_stack(struct ms_pprof_tables *tables, const Pprof__Sample *sample,
				uint32_t *stack)
{
	*stack = 0;
	for (size_t i = sample->n_location_ids; i-- > 0;) {
		const uint64_t *location = ms_map_find(&tables->locations, sample->location_ids[i]);
		if (!location)
			return missing("location", sample->location_ids[i]);
		size_t first = *location >> 32, count = (uint32_t)*location;
		tables->frames_used += count;
		if (tables->frames_used > MAX_FRAMES_USED)
			return ms_error_new(MS_ERR_FORMAT, "the samples have more than %d frames",
					    MAX_FRAMES_USED);
		for (size_t frame = first; frame < first + count; frame++)
			MS_TRY(ms_symbols_add_stack(tables->symbols, tables->frames.items[frame],
						    *stack, stack));
	}
	if (tables->symbols->stacks.count > MAX_PATHS)
		return ms_error_new(MS_ERR_FORMAT,
				    "the samples have more than %d distinct call paths", MAX_PATHS);
	return NULL;
}

void ms_pprof_tables_free(struct ms_pprof_tables *tables)
{
	ms_vec_free(&tables->strings);
	ms_vec_free(&tables->mappings);
	ms_vec_free(&tables->frames);
	ms_map_free(&tables->mapping_indexes);
	ms_vec_free(&tables->functions);
	ms_map_free(&tables->function_indexes);
	ms_map_free(&tables->locations);
}
