#include "base/reader.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
	VARINT_MAX_BYTES = 10
};

struct ms_error *ms_reader_error(const struct ms_reader *reader, const char *format, ...)
{
	char cause[256];
	va_list args;
	va_start(args, format);
	vsnprintf(cause, sizeof cause, format, args);
	va_end(args);
	return ms_error_new(MS_ERR_FORMAT, "byte %" PRIu64 ": %s", reader->origin + reader->pos,
			    cause);
}

struct ms_error *ms_reader_slice(struct ms_reader *reader, const char *field, uint64_t size,
				 struct ms_reader *out)
{
	if (ms_reader_left(reader) < size)
		return ms_reader_error(reader, "%s is cut short", field);
	*out = (struct ms_reader){ reader->data + reader->pos, size, 0,
				   reader->origin + reader->pos };
	reader->pos += size;
	return NULL;
}

struct ms_error *ms_reader_le(struct ms_reader *reader, const char *field, size_t size,
			      uint64_t *out)
{
	struct ms_reader bytes = { 0 };
	MS_TRY(ms_reader_slice(reader, field, size, &bytes));
	*out = 0;
	for (size_t i = bytes.size; i-- > 0;)
		*out = *out << 8 | bytes.data[i];
	return NULL;
}

struct ms_error *ms_reader_be(struct ms_reader *reader, const char *field, size_t size,
			      uint64_t *out)
{
	MS_TRY(ms_reader_le(reader, field, size, out));
	*out = __builtin_bswap64(*out) >> (64 - 8 * size);
	return NULL;
}

struct ms_error *ms_reader_long_varint(struct ms_reader *reader, const char *field, uint64_t *out)
{
	uint64_t value = 0;
	for (size_t i = 0; i < ms_reader_left(reader); i++) {
		uint8_t byte = reader->data[reader->pos + i];
		if (i == VARINT_MAX_BYTES - 1 && byte > 1)
			return ms_reader_error(reader, "%s does not fit in 64 bits", field);
		value |= (uint64_t)(byte & 0x7f) << (7 * i);
		if (byte < 0x80) {
			reader->pos += i + 1;
			*out = value;
			return NULL;
		}
	}
	return ms_reader_error(reader, "%s is cut short", field);
}
