#include "base/input.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/vec.h"

enum {
	BLOCK_SIZE = 128 * 1024,
	FREE_EXPANSION = 32 << 20,
	MAX_EXPANSION = 500
};

struct ms_input {
	gzFile file; /* or one of the next two */
	struct ms_reader memory;
	struct ms_input_member member;
	struct ms_error *failure; /* of those, on its way through the decoder */
	struct archive *decoder;
	uint8_t *block;
	uint64_t supplied, decoded;
	bool ended, is_cut;
	MS_VEC(uint8_t) plain;
	size_t consumed, touched; /* of plain */
	uint64_t offset;
	uint64_t file_size; /* 0 for a pipe */
	/* A member counts toward the limit of the archive's input. */
	struct ms_input *outermost;
	bool limits_expansion;
	uint64_t decoded_in_members, excused;
};

void (*ms_input_watcher)(uint64_t done, uint64_t total);

static uint64_t stored_bytes(const struct ms_input *input)
{
	return input->file_size ? (uint64_t)gzoffset(input->file) : input->supplied;
}

static struct ms_error *read_file(struct ms_input *input, uint8_t *to, size_t *got)
{
	int count = gzread(input->file, to, BLOCK_SIZE), status;
	const char *why = gzerror(input->file, &status);
	if (status == Z_ERRNO)
		return ms_error_os("cannot read");
	if (count < 0)
		return ms_error_new(MS_ERR_FORMAT, "damaged compressed data (%s)",
				    strstr(why, ": ") ? strstr(why, ": ") + 2 : why);
	*got = (size_t)count;
	input->is_cut |= !count && status == Z_BUF_ERROR;
	if (count && ms_input_watcher)
		ms_input_watcher(stored_bytes(input), input->file_size);
	return NULL;
}

/* A small input in memory, of which a fuzzer opens thousands a second, needs no whole block. */
static size_t block_size(const struct ms_input *input)
{
	size_t left = ms_reader_left(&input->memory);
	return input->file || input->member.read || left >= BLOCK_SIZE ? BLOCK_SIZE : left + 1;
}

static struct ms_error *read_source(struct ms_input *input, uint8_t *to, size_t *got)
{
	*got = 0;
	if (input->file) {
		MS_TRY(read_file(input, to, got));
	} else if (input->member.read) {
		MS_TRY(input->member.read(input->member.context, to, BLOCK_SIZE, got));
	} else if (ms_reader_left(&input->memory)) {
		*got = block_size(input) - 1;
		memcpy(to, input->memory.data + input->memory.pos, *got);
		input->memory.pos += *got;
	}
	input->supplied += *got;
	return NULL;
}

static la_ssize_t supply(struct archive *decoder, void *context, const void **data)
{
	(void)decoder;
	struct ms_input *input = context;
	size_t size = 0;
	*data = input->block;
	input->failure = input->failure ?: read_source(input, input->block, &size);
	return input->failure ? -1 : (la_ssize_t)size;
}

/* Its own words are the library's only sign of a stream that ends too soon: then xz makes no
 * progress, and zip has zlib's Z_BUF_ERROR. */
bool ms_unpacking_was_cut(struct archive *archive)
{
	const char *why = archive_error_string(archive) ?: "";
	return strcasestr(why, "truncated") || strstr(why, "No progress") || strstr(why, "(-5)");
}

static struct ms_error *end_in_failure(struct ms_input *input)
{
	struct ms_error *failure = input->failure;
	input->failure = NULL;
	input->ended = true;
	if (failure)
		return failure;
	if (!ms_unpacking_was_cut(input->decoder))
		return ms_error_new(MS_ERR_FORMAT, "damaged compressed data (%s)",
				    archive_error_string(input->decoder) ?: "?");
	input->is_cut = true;
	return NULL;
}

static struct ms_error *start(struct ms_input *input)
{
	input->block = malloc(block_size(input));
	struct archive *decoder = input->decoder = archive_read_new();
	if (!input->block || !decoder)
		return &ms_out_of_memory;
	/* Not all filters, since some of the others run programs. */
	archive_read_support_filter_gzip(decoder);
	archive_read_support_filter_zstd(decoder);
	archive_read_support_filter_xz(decoder);
	archive_read_support_filter_bzip2(decoder);
	archive_read_support_format_empty(decoder);
	archive_read_support_format_raw(decoder);
	struct archive_entry *entry;
	int status = archive_read_open(decoder, input, NULL, supply, NULL)
			     ?: archive_read_next_header(decoder, &entry);
	input->ended = status == ARCHIVE_EOF;
	return input->failure || status < ARCHIVE_OK ? end_in_failure(input) : NULL;
}

/* Takes over the file in `source`. */
static struct ms_error *open_source(struct ms_input source, struct ms_input **out)
{
	*out = malloc(sizeof **out);
	if (!*out) {
		gzclose(source.file);
		return &ms_out_of_memory;
	}
	**out = source;
	(*out)->outermost = source.outermost ?: *out;
	struct ms_error *err = start(*out);
	if (err)
		ms_input_close(out);
	return err;
}

struct ms_error *ms_input_open(const char *path, struct ms_input **out)
{
	*out = NULL;
	int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					: open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return ms_error_os("cannot open");
	struct stat status;
	bool has_size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	gzFile file = gzdopen(fd, "r");
	if (!file) {
		close(fd);
		return &ms_out_of_memory;
	}
	gzbuffer(file, BLOCK_SIZE / 4); /* so that zlib reads a plain block in place */
	return open_source(
		(struct ms_input){ .file = file,
				   .file_size = has_size ? (uint64_t)status.st_size : 0 },
		out);
}

struct ms_error *ms_input_open_memory(const void *data, size_t size, struct ms_input **out)
{
	return open_source((struct ms_input){ .memory = { .data = data, .size = size } }, out);
}

struct ms_error *ms_input_open_member(struct ms_input *archive, struct ms_input_member member,
				      struct ms_input **out)
{
	return open_source((struct ms_input){ .member = member, .outermost = archive->outermost },
			   out);
}

void ms_input_close(struct ms_input **input)
{
	struct ms_input *closing = *input;
	if (!closing)
		return;
	archive_read_free(closing->decoder);
	gzclose(closing->file);
	ms_error_free(closing->failure);
	ms_vec_free(&closing->plain);
	free(closing->block);
	free(closing);
	*input = NULL;
}

void ms_input_limit_expansion(struct ms_input *input)
{
	input->outermost->limits_expansion = true;
}

void ms_input_excuse(struct ms_input *input, size_t size)
{
	input->outermost->excused += size;
}

static struct ms_error *count_expansion(struct ms_input *input, size_t size)
{
	struct ms_input *file = input->outermost;
	file->decoded_in_members += input == file ? 0 : size;
	uint64_t stored = stored_bytes(file);
	uint64_t limit = FREE_EXPANSION + file->excused + MAX_EXPANSION * stored;
	if (!file->limits_expansion ||
	    (file->decoded <= limit && file->decoded_in_members <= limit))
		return NULL;
	return ms_reader_error(&(struct ms_reader){ .origin = stored },
			       "the compressed data expands to more than %d times its size; "
			       "unpack it first if that is meant",
			       MAX_EXPANSION);
}

/* Each of these two puts a block behind the plain bytes, or ends the stream. */

static struct ms_error *decode(struct ms_input *input, size_t *size)
{
	const void *data;
	la_int64_t offset;
	int status = archive_read_data_block(input->decoder, &data, size, &offset);
	input->ended = input->failure || status != ARCHIVE_OK;
	if (input->ended) {
		*size = 0;
		return input->failure || status != ARCHIVE_EOF ? end_in_failure(input) : NULL;
	}
	MS_TRY(ms_vec_reserve(&input->plain, input->plain.count + *size));
	memcpy(input->plain.items + input->plain.count, data, *size);
	return NULL;
}

/* Where the decoder has nothing to undo, this saves a copy. */
static struct ms_error *pass_on(struct ms_input *input, size_t *size)
{
	MS_TRY(ms_vec_reserve(&input->plain, input->plain.count + block_size(input)));
	if (input->plain.count > input->touched) {
		ms_touch_pages(input->plain.items + input->plain.count, block_size(input));
		input->touched = input->plain.count;
	}
	MS_TRY(read_source(input, input->plain.items + input->plain.count, size));
	input->ended = !*size;
	return NULL;
}

struct ms_error *ms_input_peek(struct ms_input *input, size_t wanted, struct ms_reader *view)
{
	while (input->plain.count - input->consumed < wanted && !input->ended) {
		if (input->consumed) {
			input->plain.count -= input->consumed;
			memmove(input->plain.items, input->plain.items + input->consumed,
				input->plain.count);
			input->consumed = 0;
		}
		size_t size = 0;
		bool is_plain = archive_filter_count(input->decoder) == 1;
		MS_TRY(is_plain && input->decoded == input->supplied ? pass_on(input, &size)
								     : decode(input, &size));
		input->plain.count += size;
		input->decoded += size;
		MS_TRY(count_expansion(input, size));
	}
	*view = (struct ms_reader){ input->plain.items ? input->plain.items + input->consumed
						       : NULL,
				    input->plain.count - input->consumed, 0, input->offset };
	return NULL;
}

void ms_input_skip(struct ms_input *input, size_t size)
{
	input->consumed += size;
	input->offset += size;
}

bool ms_input_was_cut(const struct ms_input *input)
{
	return input->is_cut || (input->member.is_cut && *input->member.is_cut);
}
