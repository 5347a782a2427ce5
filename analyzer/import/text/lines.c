#include "import/text/lines.h"

#include <errno.h>
#include <inttypes.h>

enum {
	HEAD_SIZE = 4096,
	MAGIC_SIZE = 64,
	UTF16_PAIR_SIZE = 4,
	MAX_HOLE_GIB = 2
};

static const char utf8_bom[] = "\xef\xbb\xbf";

/* Told by a BOM or, without one, by two ASCII characters. */
static const char *utf16_name(const struct ms_reader *head)
{
	if (head->size < UTF16_PAIR_SIZE)
		return NULL;
	const uint8_t *bytes = head->data;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) ||
	    (bytes[0] && !bytes[1] && bytes[2] && !bytes[3]))
		return "UTF-16LE";
	if ((bytes[0] == 0xfe && bytes[1] == 0xff) ||
	    (!bytes[0] && bytes[1] && !bytes[2] && bytes[3]))
		return "UTF-16BE";
	return NULL;
}

static bool is_nul(char c)
{
	return !c;
}

static struct ms_error *extend_plain(struct ms_lines *lines, size_t more)
{
	size_t kept = ms_text_size(lines->unread);
	struct ms_reader view;
	ms_input_skip(lines->input, lines->shown - kept);
	MS_TRY(ms_input_peek(lines->input, kept + more, &view));
	lines->shown = view.size;
	if (view.data)
		lines->unread = (struct ms_text){ (const char *)view.data,
						  (const char *)view.data + view.size };
	return NULL;
}

static struct ms_error *extend_utf16(struct ms_lines *lines, size_t more)
{
	struct ms_reader view;
	MS_TRY(ms_input_peek(lines->input, more + UTF16_PAIR_SIZE, &view));
	size_t kept = ms_text_size(lines->unread), room = 2 * view.size + 1;
	if (kept && lines->unread.at != lines->converted.items)
		memmove(lines->converted.items, lines->unread.at, kept);
	MS_TRY(ms_vec_reserve(&lines->converted, kept + room));

	char *from = (char *)view.data, *to = lines->converted.items + kept;
	size_t left = view.size;
	/* Half a character at the end (EINVAL) waits for the next call, or is dropped. */
	while (left && iconv(lines->from_utf16, &from, &left, &to, &room) == (size_t)-1 &&
	       errno == EILSEQ) {
		*to++ = '?';
		room--;
		from += 2;
		left -= 2;
	}
	ms_input_skip(lines->input, view.size - left);
	lines->unread = (struct ms_text){ lines->converted.items, to };
	return NULL;
}

/* Makes `unread` longer, unless the input has ended. */
static struct ms_error *extend(struct ms_lines *lines, size_t more)
{
	MS_TRY(lines->is_utf16 ? extend_utf16(lines, more) : extend_plain(lines, more));
	/* Some spreadsheets still end lines with a lone CR, but so does a progress bar. */
	if (lines->newline == '\r' && ms_text_has(lines->unread, "\n"))
		lines->newline = '\n';
	return NULL;
}

struct ms_error *ms_lines_open(struct ms_lines *lines, struct ms_input *input)
{
	struct ms_text none = ms_text_of("");
	*lines = (struct ms_lines){ .line = none, .input = input, .unread = none, .newline = '\r' };
	ms_input_limit_expansion(input);
	struct ms_reader head;
	MS_TRY(ms_input_peek(input, HEAD_SIZE, &head));
	const char *encoding = utf16_name(&head);
	if (encoding) {
		lines->from_utf16 = iconv_open("UTF-8", encoding);
		if ((intptr_t)lines->from_utf16 == -1)
			return ms_error_os("cannot convert from %s", encoding);
		lines->is_utf16 = true;
	}
	return extend(lines, HEAD_SIZE);
}

bool ms_lines_look_binary(const struct ms_lines *lines)
{
	struct ms_text head = lines->unread;
	ms_take_while(&head, is_nul);
	size_t size = ms_text_size(head);
	return memchr(head.at, '\0', size < MAGIC_SIZE ? size : MAGIC_SIZE) != NULL;
}

void ms_lines_close(struct ms_lines *lines)
{
	if (lines->is_utf16)
		iconv_close(lines->from_utf16);
	lines->is_utf16 = false;
	ms_vec_free(&lines->converted);
}

/* A log that is truncated while its writer has it open starts with a hole as long as it was. */
static struct ms_error *skip_hole(struct ms_lines *lines)
{
	for (uint64_t size = 0; size >> 30 < MAX_HOLE_GIB;) {
		size_t part = ms_text_size(ms_take_while(&lines->unread, is_nul));
		ms_input_excuse(lines->input, part);
		size += part;
		if (ms_text_is_empty(lines->unread))
			MS_TRY(extend(lines, 1));
		if (ms_text_is_empty(lines->unread) || *lines->unread.at)
			return NULL;
	}
	return ms_error_new(MS_ERR_FORMAT, "line %" PRIu64 ": more than %d GiB of NUL bytes",
			    lines->number + 1, MAX_HOLE_GIB);
}

/* Buffers the whole of the next line, and gives its size without the line end. */
static struct ms_error *buffer_line(struct ms_lines *lines, size_t *size)
{
	for (*size = 0; *size <= MS_LINE_MAX;) {
		struct ms_text fresh = { lines->unread.at + *size, lines->unread.end }, before;
		if (ms_take_until(&fresh, lines->newline, &before)) {
			*size += ms_text_size(before);
			break;
		}
		*size = ms_text_size(lines->unread);
		MS_TRY(extend(lines, 1));
		if (ms_text_size(lines->unread) == *size)
			break;
	}
	if (*size <= MS_LINE_MAX)
		return NULL;
	return ms_error_new(MS_ERR_FORMAT, "line %" PRIu64 ": longer than the limit of %d MiB",
			    lines->number + 1, MS_LINE_MAX >> 20);
}

struct ms_error *ms_lines_refill(struct ms_lines *lines)
{
	size_t size;
	MS_TRY(skip_hole(lines));
	MS_TRY(buffer_line(lines, &size));
	struct ms_text line = { lines->unread.at, lines->unread.at + size };
	lines->done = ms_text_is_empty(lines->unread);
	if (lines->done) {
		lines->line = line;
		return NULL;
	}
	lines->unread.at = line.end;
	lines->unended = !ms_take_char(&lines->unread, lines->newline);
	ms_take(&line, utf8_bom); /* on any line, since files get concatenated */
	ms_lines_accept(lines, line);
	return NULL;
}
