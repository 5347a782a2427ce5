#include "import/jfr/chunk.h"

#include <inttypes.h>
#include <string.h>

#include "model/trace.h"

enum {
	FORMAT_MAJOR = 2,
	FLAG_COMPRESSED_INTEGERS = 1,
	TYPE_METADATA = 0,
	TYPE_CHECKPOINT = 1,
	MAX_CHUNK_MIB = 512,
	MAX_CONSTANTS = 1 << 23, /* in one chunk */
	MAX_NESTING = 16
};

bool ms_jfr_has_magic(const uint8_t *head, size_t size)
{
	return size >= sizeof "FLR" && memcmp(head, "FLR", sizeof "FLR") == 0;
}

static struct ms_error *read_version(struct ms_reader *bytes)
{
	uint64_t magic, major, minor;
	if (!ms_jfr_has_magic(bytes->data, bytes->size))
		return ms_reader_error(bytes, "no chunk starts where the last one ended");
	MS_TRY(ms_reader_be(bytes, "the chunk's header", 4, &magic));
	MS_TRY(ms_reader_be(bytes, "the chunk's header", 2, &major));
	MS_TRY(ms_reader_be(bytes, "the chunk's header", 2, &minor));
	if (major != FORMAT_MAJOR)
		return ms_error_new(
			MS_ERR_FORMAT,
			"JFR format %" PRIu64 ".%" PRIu64
			" is %s than format 2, which JDK 11 to 25 write and mutscope reads",
			major, minor, major < FORMAT_MAJOR ? "older" : "newer");
	return NULL;
}

struct ms_error *ms_jfr_header_read(struct ms_reader bytes, struct ms_jfr_header *out)
{
	enum {
		SIZE,
		CHECKPOINT,
		METADATA,
		START,
		DURATION,
		START_TICKS,
		FREQUENCY,
		WORDS
	};
	const struct ms_reader start = bytes;
	uint64_t words[WORDS], state, flags;
	MS_TRY(read_version(&bytes));
	for (size_t i = 0; i < WORDS; i++)
		MS_TRY(ms_reader_be(&bytes, "the chunk's header", 8, &words[i]));
	MS_TRY(ms_reader_be(&bytes, "the chunk's header", 2, &state));
	MS_TRY(ms_reader_be(&bytes, "the chunk's header", 2, &flags));
	*out = (struct ms_jfr_header){ .size = words[SIZE],
				       .start_ns = (int64_t)words[START],
				       .duration_ns = (int64_t)words[DURATION],
				       .start_ticks = words[START_TICKS],
				       .ticks_per_second = words[FREQUENCY],
				       .unfinished = state || !words[METADATA] };
	if (!words[METADATA]) { /* never flushed, so the rest of the header is not yet valid */
		out->size = MS_JFR_HEADER_SIZE;
		return NULL;
	}
	if (out->size <= MS_JFR_HEADER_SIZE || out->size > (uint64_t)MAX_CHUNK_MIB << 20)
		return ms_reader_error(&start,
				       "a chunk claims %" PRIu64 " bytes; the limit is %d MiB",
				       out->size, MAX_CHUNK_MIB);
	if (!(flags & FLAG_COMPRESSED_INTEGERS))
		return ms_reader_error(&start, "the chunk's integers are not compressed, as every "
					       "JDK's are");
	if (words[START] > MS_TIME_MAX || words[DURATION] > MS_TIME_MAX || !words[FREQUENCY])
		return ms_reader_error(&start, "the chunk's clock is out of range");
	return NULL;
}

static struct ms_error *read_value(const struct ms_jfr_metadata *metadata, size_t type,
				   struct ms_reader *reader, int depth, uint64_t *number);

static inline struct ms_error *read_item(const struct ms_jfr_metadata *metadata,
					 const struct ms_jfr_field *field, struct ms_reader *reader,
					 int depth, uint64_t *number)
{
	if (field->pooled || metadata->types.items[field->type].kind == MS_JFR_INTEGER)
		return ms_jfr_integer(reader, "a field", number);
	return read_value(metadata, field->type, reader, depth + 1, number);
}

/* With `out` NULL, skips them. */
static struct ms_error *read_fields(const struct ms_jfr_metadata *metadata, size_t type_index,
				    struct ms_reader *reader, int depth, struct ms_jfr_record *out)
{
	const struct ms_jfr_type *type = &metadata->types.items[type_index];
	if (!type->field_count)
		return ms_reader_error(reader, "a value's type has no fields");
	if (depth >= MAX_NESTING)
		return ms_reader_error(reader, "values nest more than %d deep", MAX_NESTING);
	if (out)
		*out = (struct ms_jfr_record){ 0 };
	for (size_t i = 0; i < type->field_count; i++) {
		const struct ms_jfr_field *field = &metadata->fields.items[type->first_field + i];
		struct ms_jfr_value value = { field, 0, reader->pos };
		if (field->array) {
			MS_TRY(ms_jfr_count(reader, "the length of an array", &value.number));
			value.position = reader->pos;
			for (uint64_t left = value.number, item; left; left--)
				MS_TRY(read_item(metadata, field, reader, depth, &item));
		} else {
			MS_TRY(read_item(metadata, field, reader, depth, &value.number));
		}
		if (out)
			out->values[field->role] = value;
	}
	return NULL;
}

static struct ms_error *read_value(const struct ms_jfr_metadata *metadata, size_t type,
				   struct ms_reader *reader, int depth, uint64_t *number)
{
	switch (metadata->types.items[type].kind) {
	case MS_JFR_BYTE:
		return ms_reader_be(reader, "a field", 1, number);
	case MS_JFR_INTEGER:
		return ms_jfr_integer(reader, "a field", number);
	case MS_JFR_FLOAT:
		return ms_reader_be(reader, "a field", sizeof(float), number);
	case MS_JFR_DOUBLE:
		return ms_reader_be(reader, "a field", sizeof(double), number);
	case MS_JFR_STRING:
		return ms_jfr_string(reader, NULL);
	default:
		return read_fields(metadata, type, reader, depth, NULL);
	}
}

/* `event` ends where the event does, and keeps the chunk's positions. */
static inline struct ms_error *take_event(struct ms_reader *bytes, uint64_t *type_id,
					  struct ms_reader *event)
{
	uint64_t size;
	*event = *bytes;
	MS_TRY(ms_jfr_integer(event, "an event's size", &size));
	if (size > ms_reader_left(bytes) || bytes->pos + size <= event->pos)
		return ms_reader_error(
			bytes, "an event of %" PRIu64 " bytes does not fit its chunk", size);
	event->size = bytes->pos + size;
	MS_TRY(ms_jfr_integer(event, "an event's type", type_id));
	bytes->pos = event->size;
	return NULL;
}

static struct ms_error *index_pool(struct ms_jfr_chunk *chunk, struct ms_reader *event)
{
	uint64_t type_id, count;
	MS_TRY(ms_jfr_integer(event, "a pool's type", &type_id));
	MS_TRY(ms_jfr_count(event, "the size of a pool", &count));
	const uint64_t *type = ms_map_find(&chunk->metadata.type_indexes, type_id);
	if (!type)
		return ms_reader_error(event, "a pool has the undescribed type %" PRIu64, type_id);
	struct ms_map *pool = &chunk->pools.items[*type];
	for (uint64_t key, unused; count--;) {
		if (chunk->constant_count == MAX_CONSTANTS)
			return ms_reader_error(event, "a chunk has more than %d constants",
					       MAX_CONSTANTS);
		MS_TRY(ms_jfr_integer(event, "a constant's key", &key));
		size_t known = pool->count;
		MS_TRY(ms_map_put(pool, key, event->pos));
		chunk->constant_count += pool->count - known;
		MS_TRY(read_value(&chunk->metadata, *type, event, 0, &unused));
	}
	return NULL;
}

static struct ms_error *index_checkpoint(struct ms_jfr_chunk *chunk, struct ms_reader *event)
{
	uint64_t unused, pools;
	MS_TRY(ms_jfr_integer(event, "a checkpoint's start", &unused));
	MS_TRY(ms_jfr_integer(event, "a checkpoint's duration", &unused));
	MS_TRY(ms_jfr_integer(event, "a checkpoint's link", &unused));
	MS_TRY(ms_reader_be(event, "a checkpoint's purpose", 1, &unused));
	MS_TRY(ms_jfr_count(event, "the number of pools", &pools));
	while (pools--)
		MS_TRY(index_pool(chunk, event));
	return NULL;
}

static void free_pools(struct ms_jfr_chunk *chunk)
{
	ms_vec_each (pool, &chunk->pools)
		ms_map_free(pool);
	ms_vec_free(&chunk->pools);
	chunk->constant_count = 0;
}

static struct ms_error *index_constants(struct ms_jfr_chunk *chunk)
{
	free_pools(chunk);
	MS_TRY(ms_vec_resize(&chunk->pools, chunk->metadata.types.count));
	chunk->string_type = SIZE_MAX;
	for (size_t i = 0; i < chunk->metadata.types.count; i++)
		if (chunk->metadata.types.items[i].kind == MS_JFR_STRING)
			chunk->string_type = i;
	for (struct ms_reader rest = chunk->bytes, event; ms_reader_left(&rest);) {
		uint64_t type_id = 0;
		MS_TRY(take_event(&rest, &type_id, &event));
		if (type_id == TYPE_CHECKPOINT)
			MS_TRY(index_checkpoint(chunk, &event));
	}
	return NULL;
}

/* Walks the events rather than follow the header's offsets, which a cut leaves dangling. Each
 * metadata event repeats those before it. */
struct ms_error *ms_jfr_chunk_open(struct ms_jfr_chunk *chunk, struct ms_reader bytes, bool cut)
{
	struct ms_reader header, metadata = { 0 };
	MS_TRY(ms_reader_slice(&bytes, "the chunk's header", MS_JFR_HEADER_SIZE, &header));
	chunk->bytes = bytes;
	for (struct ms_reader event; ms_reader_left(&bytes);) {
		uint64_t type_id = 0;
		struct ms_error *err = take_event(&bytes, &type_id, &event);
		if (err && !cut)
			return err;
		if (err) {
			ms_error_free(err);
			chunk->bytes.size = bytes.pos;
			break;
		}
		if (type_id == TYPE_METADATA)
			metadata = event;
	}
	if (metadata.data)
		MS_TRY(ms_jfr_metadata_read(&metadata, &chunk->metadata));
	else if (!cut)
		return ms_reader_error(&header, "the chunk has no metadata");
	return chunk->metadata.types.count ? index_constants(chunk) : NULL;
}

void ms_jfr_chunk_free(struct ms_jfr_chunk *chunk)
{
	free_pools(chunk);
	ms_jfr_metadata_free(&chunk->metadata);
}

struct ms_error *ms_jfr_next_event(struct ms_jfr_chunk *chunk, enum ms_jfr_kind *kind,
				   struct ms_jfr_record *out)
{
	const struct ms_jfr_metadata *metadata = &chunk->metadata;
	*kind = MS_JFR_OTHER;
	for (struct ms_reader event; ms_reader_left(&chunk->bytes);) {
		uint64_t type_id = 0;
		MS_TRY(take_event(&chunk->bytes, &type_id, &event));
		const uint64_t *type = ms_map_find(&metadata->type_indexes, type_id);
		if (type_id > TYPE_CHECKPOINT && type &&
		    metadata->types.items[*type].kind >= MS_JFR_GC_PAUSE) {
			*kind = metadata->types.items[*type].kind;
			return read_fields(metadata, *type, &event, 0, out);
		}
	}
	return NULL;
}

static size_t find_constant(const struct ms_jfr_chunk *chunk, size_t type, uint64_t key)
{
	const uint64_t *position = ms_map_find(&chunk->pools.items[type], key);
	return position ? *position : 0;
}

size_t ms_jfr_locate(const struct ms_jfr_chunk *chunk, const struct ms_jfr_value *value)
{
	const struct ms_jfr_field *field = value->field;
	if (!field || field->array)
		return 0;
	return field->pooled ? find_constant(chunk, field->type, value->number) : value->position;
}

static struct ms_reader reader_at(const struct ms_jfr_chunk *chunk, size_t position)
{
	struct ms_reader reader = chunk->bytes;
	reader.pos = position;
	return reader;
}

struct ms_error *ms_jfr_read_record(const struct ms_jfr_chunk *chunk,
				    const struct ms_jfr_value *value, size_t *position,
				    struct ms_jfr_record *out)
{
	struct ms_reader reader = reader_at(chunk, *position);
	MS_TRY(read_fields(&chunk->metadata, value->field->type, &reader, 0, out));
	*position = reader.pos;
	return NULL;
}

struct ms_error *ms_jfr_read_text(const struct ms_jfr_chunk *chunk,
				  const struct ms_jfr_value *value, struct ms_jfr_text *out)
{
	out->size = 0;
	out->text[0] = '\0';
	struct ms_reader reader = reader_at(chunk, ms_jfr_locate(chunk, value));
	if (!reader.pos)
		return NULL;
	/* A symbol, a collector's name and the like are records of one string. */
	const struct ms_jfr_type *type = &chunk->metadata.types.items[value->field->type];
	if (type->kind == MS_JFR_OTHER && type->field_count == 1) {
		const struct ms_jfr_field *only = &chunk->metadata.fields.items[type->first_field];
		if (!only->pooled && !only->array)
			type = &chunk->metadata.types.items[only->type];
	}
	if (type->kind != MS_JFR_STRING)
		return NULL;
	MS_TRY(ms_jfr_peek_string(reader, out));
	reader.pos = out->pooled ? find_constant(chunk, chunk->string_type, out->key) : 0;
	return reader.pos ? ms_jfr_peek_string(reader, out) : NULL;
}

struct ms_error *ms_jfr_find_named(const struct ms_jfr_chunk *chunk, enum ms_jfr_kind kind,
				   const char *name, bool *found)
{
	for (size_t type = 0; type < chunk->pools.count; type++) {
		if (chunk->metadata.types.items[type].kind != kind)
			continue;
		ms_map_each (constant, &chunk->pools.items[type]) {
			struct ms_reader reader = reader_at(chunk, constant->value);
			struct ms_jfr_record record = { 0 };
			struct ms_jfr_text text;
			MS_TRY(read_fields(&chunk->metadata, type, &reader, 0, &record));
			MS_TRY(ms_jfr_read_text(chunk, &record.values[MS_JFR_NAME], &text));
			*found |= strcmp(text.text, name) == 0;
		}
	}
	return NULL;
}
