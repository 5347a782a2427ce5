#include "import/jfr/wire.h"

#include <inttypes.h>
#include <string.h>

enum {
	INTEGER_MAX_BYTES = 9,
	SURROGATE_LEAD = 0xed
};

enum encoding {
	STRING_NULL,
	STRING_EMPTY,
	STRING_POOLED,
	STRING_UTF8,
	STRING_UTF16,
	STRING_LATIN1
};

struct ms_error *ms_jfr_long_integer(struct ms_reader *reader, const char *field, uint64_t *out)
{
	*out = 0;
	for (size_t i = 0; i < ms_reader_left(reader); i++) {
		uint8_t byte = reader->data[reader->pos + i];
		bool last = byte < 0x80 || i == INTEGER_MAX_BYTES - 1;
		*out |= (uint64_t)(last ? byte : byte & 0x7f) << (7 * i);
		if (last) {
			reader->pos += i + 1;
			return NULL;
		}
	}
	return ms_reader_error(reader, "%s is cut short", field);
}

struct ms_error *ms_jfr_count(struct ms_reader *reader, const char *field, uint64_t *out)
{
	MS_TRY(ms_jfr_integer(reader, field, out));
	if (*out > ms_reader_left(reader))
		return ms_reader_error(reader, "%s is %" PRIu64 ", more than its event can hold",
				       field, *out);
	return NULL;
}

static void append_byte(struct ms_jfr_text *out, uint32_t byte)
{
	if (out->size < MS_JFR_TEXT_MAX)
		out->text[out->size++] = (char)byte;
}

static void append_character(struct ms_jfr_text *out, uint32_t code)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	append_byte(out, leads[more] | code >> (6 * more));
	while (more--)
		append_byte(out, 0x80 | (code >> (6 * more) & 0x3f));
}

/* The ten bits of the surrogate that `bytes` spell, if it is of the half `mark`; or -1. */
static int surrogate_bits(const uint8_t *bytes, uint8_t mark)
{
	if (bytes[0] != SURROGATE_LEAD || (bytes[1] & 0xf0) != mark)
		return -1;
	return (bytes[1] & 0x0f) << 6 | (bytes[2] & 0x3f);
}

/* Java spells a character beyond U+FFFF as two surrogates, even in its UTF-8. */
static void join_surrogates(struct ms_jfr_text *text)
{
	const uint8_t *bytes = (const uint8_t *)text->text;
	const uint8_t *first = memchr(bytes, SURROGATE_LEAD, text->size);
	if (!first)
		return;
	size_t size = text->size;
	text->size = (size_t)(first - bytes);
	for (size_t i = text->size; i < size;) {
		int high = size - i >= 6 ? surrogate_bits(&bytes[i], 0xa0) : -1;
		int low = high >= 0 ? surrogate_bits(&bytes[i + 3], 0xb0) : -1;
		if (low >= 0) {
			append_character(text, 0x10000 + (uint32_t)(high << 10 | low));
			i += 6;
		} else {
			append_byte(text, bytes[i++]);
		}
	}
}

static struct ms_error *read_characters(struct ms_reader *reader, enum encoding encoding,
					uint64_t limit, struct ms_jfr_text *out)
{
	uint64_t length;
	MS_TRY(ms_jfr_count(reader, "the length of a string", &length));
	length = length < limit ? length : limit;
	if (encoding == STRING_UTF16) {
		for (uint64_t unit; length--;) {
			MS_TRY(ms_jfr_integer(reader, "a string", &unit));
			if (out)
				append_character(out, (uint16_t)unit);
		}
		return NULL;
	}
	struct ms_reader bytes = { 0 };
	MS_TRY(ms_reader_slice(reader, "a string", length, &bytes));
	if (!out)
		return NULL;
	size_t size = bytes.size < MS_JFR_TEXT_MAX ? bytes.size : MS_JFR_TEXT_MAX;
	if (encoding == STRING_UTF8) {
		memcpy(out->text, bytes.data, size);
		out->size = size;
		return NULL;
	}
	for (size_t i = 0; i < size; i++)
		append_character(out, bytes.data[i]);
	return NULL;
}

static struct ms_error *read_string(struct ms_reader *reader, uint64_t limit,
				    struct ms_jfr_text *out)
{
	uint64_t encoding, key = 0;
	MS_TRY(ms_jfr_integer(reader, "a string", &encoding));
	if (encoding > STRING_LATIN1)
		return ms_reader_error(reader, "a string has the unknown encoding %" PRIu64,
				       encoding);
	if (out)
		out->size = 0;
	if (encoding == STRING_POOLED)
		MS_TRY(ms_jfr_integer(reader, "a string's key", &key));
	else if (encoding > STRING_POOLED)
		MS_TRY(read_characters(reader, encoding, limit, out));
	if (out) {
		join_surrogates(out);
		out->text[out->size] = '\0';
		out->pooled = encoding == STRING_POOLED;
		out->key = key;
	}
	return NULL;
}

struct ms_error *ms_jfr_string(struct ms_reader *reader, struct ms_jfr_text *out)
{
	return read_string(reader, UINT64_MAX, out);
}

struct ms_error *ms_jfr_peek_string(struct ms_reader reader, struct ms_jfr_text *out)
{
	return read_string(&reader, MS_JFR_TEXT_MAX, out);
}
