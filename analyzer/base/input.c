#include "base/input.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/vec.h"

enum {
	BLOCK_SIZE = 128 * 1024,
	MAGIC_SIZE = 4,
	FREE_EXPANSION = 32 << 20,
	MAX_EXPANSION = 500,
	GZIP_WINDOW_BITS = 15 + 16
};

enum coding {
	CODING_NONE,
	CODING_GZIP,
	CODING_ZSTD
};

struct ms_input {
	int fd; /* -1 when reading memory */
	uint8_t *block;
	struct ms_reader raw; /* stored bytes not yet decoded */
	enum coding coding;
	z_stream gzip;
	ZSTD_DStream *zstd;
	bool in_frame, ended, limits_expansion;
	MS_VEC(uint8_t) plain;
	size_t consumed; /* of plain */
	uint64_t offset;
	uint64_t stored_read, stored_size, excused;
};

void (*ms_input_watcher)(uint64_t done, uint64_t total);

static struct ms_error *read_some(struct ms_input *input, uint8_t *to, size_t size, size_t *got)
{
	ssize_t count = input->fd < 0 ? 0 : TEMP_FAILURE_RETRY(read(input->fd, to, size));
	if (count < 0)
		return ms_error_os("cannot read");
	*got = (size_t)count;
	input->stored_read += *got;
	if (count && ms_input_watcher)
		ms_input_watcher(input->stored_read, input->stored_size);
	return NULL;
}

/* pzstd begins its files with a skippable frame. */
static bool starts_zstd_frame(const uint8_t *data)
{
	uint32_t magic;
	memcpy(&magic, data, sizeof magic);
	return le32toh(magic) == ZSTD_MAGICNUMBER ||
	       (le32toh(magic) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static struct ms_error *detect_coding(struct ms_input *input)
{
	const struct ms_reader *raw = &input->raw;
	if (raw->size < MAGIC_SIZE)
		return NULL;
	if (memcmp(raw->data, "\x1f\x8b\x08", 3) == 0) {
		if (inflateInit2(&input->gzip, GZIP_WINDOW_BITS) != Z_OK)
			return &ms_out_of_memory;
		input->coding = CODING_GZIP;
	} else if (starts_zstd_frame(raw->data)) {
		input->zstd = ZSTD_createDStream();
		if (!input->zstd)
			return &ms_out_of_memory;
		input->coding = CODING_ZSTD;
	}
	return NULL;
}

static struct ms_error *start_file(struct ms_input *input, const char *path)
{
	input->fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					   : open(path, O_RDONLY | O_CLOEXEC);
	if (input->fd < 0)
		return ms_error_os("cannot open");
	struct stat file;
	if (fstat(input->fd, &file) == 0 && S_ISREG(file.st_mode))
		input->stored_size = (uint64_t)file.st_size;
	input->raw.data = input->block = malloc(BLOCK_SIZE);
	if (!input->block)
		return &ms_out_of_memory;
	for (size_t got = 1; got && input->raw.size < MAGIC_SIZE; input->raw.size += got)
		MS_TRY(read_some(input, input->block + input->raw.size,
				 BLOCK_SIZE - input->raw.size, &got));
	return detect_coding(input);
}

struct ms_error *ms_input_open(const char *path, struct ms_input **out)
{
	*out = calloc(1, sizeof **out);
	if (!*out)
		return &ms_out_of_memory;
	struct ms_error *err = start_file(*out, path);
	if (err)
		ms_input_close(out);
	return err;
}

struct ms_error *ms_input_open_memory(const void *data, size_t size, struct ms_input **out)
{
	*out = calloc(1, sizeof **out);
	if (!*out)
		return &ms_out_of_memory;
	**out = (struct ms_input){ .fd = -1, .raw = { .data = data, .size = size } };
	struct ms_error *err = detect_coding(*out);
	if (err)
		ms_input_close(out);
	return err;
}

void ms_input_close(struct ms_input **input)
{
	struct ms_input *closing = *input;
	if (!closing)
		return;
	if (closing->fd >= 0)
		close(closing->fd);
	if (closing->coding == CODING_GZIP)
		inflateEnd(&closing->gzip);
	ZSTD_freeDStream(closing->zstd);
	ms_vec_free(&closing->plain);
	free(closing->block);
	free(closing);
	*input = NULL;
}

static struct ms_error *decode_gzip(struct ms_input *input, uint8_t *to, size_t *got)
{
	z_stream *stream = &input->gzip;
	size_t left = ms_reader_left(&input->raw), offered = left < BLOCK_SIZE ? left : BLOCK_SIZE;
	stream->next_in = (uint8_t *)input->raw.data + input->raw.pos;
	stream->avail_in = (uInt)offered;
	stream->next_out = to;
	stream->avail_out = BLOCK_SIZE;
	int status = inflate(stream, Z_NO_FLUSH);
	input->raw.pos += offered - stream->avail_in;
	*got = BLOCK_SIZE - stream->avail_out;
	if (status == Z_MEM_ERROR)
		return &ms_out_of_memory;
	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
		return ms_reader_error(&input->raw, "damaged gzip data (%s)", stream->msg ?: "?");
	input->in_frame = status != Z_STREAM_END;
	if (status == Z_STREAM_END)
		inflateReset(stream); /* another member may follow */
	return NULL;
}

static struct ms_error *decode_zstd(struct ms_input *input, void *to, size_t *got)
{
	ZSTD_inBuffer in = { input->raw.data, input->raw.size, input->raw.pos };
	ZSTD_outBuffer out = { to, BLOCK_SIZE, 0 };
	size_t status = ZSTD_decompressStream(input->zstd, &out, &in);
	if (ZSTD_isError(status))
		return ms_reader_error(&input->raw, "damaged zstd data (%s)",
				       ZSTD_getErrorName(status));
	input->raw.pos = in.pos;
	input->in_frame = status != 0;
	*got = out.pos;
	return NULL;
}

/* Yields up to BLOCK_SIZE plain bytes, possibly none. */
static struct ms_error *decode(struct ms_input *input, uint8_t *to, size_t *got)
{
	struct ms_reader *raw = &input->raw;
	size_t left = ms_reader_left(raw);
	if (input->coding == CODING_NONE) {
		if (left) {
			*got = left < BLOCK_SIZE ? left : BLOCK_SIZE;
			memcpy(to, raw->data + raw->pos, *got);
			raw->pos += *got;
		} else {
			MS_TRY(read_some(input, to, BLOCK_SIZE, got));
		}
		input->ended = *got == 0;
		return NULL;
	}
	if (!left) {
		MS_TRY(read_some(input, input->block, BLOCK_SIZE, &left));
		*raw = (struct ms_reader){ raw->data, left, 0, raw->origin + raw->size };
	}
	if (left || input->in_frame)
		MS_TRY(input->coding == CODING_GZIP ? decode_gzip(input, to, got)
						    : decode_zstd(input, to, got));
	input->ended = !left && !*got;
	return NULL;
}

/* A small input in memory, of which a fuzzer opens thousands a second, needs no whole block. */
static size_t room_for_decoding(const struct ms_input *input)
{
	size_t left = ms_reader_left(&input->raw);
	bool is_copied = input->fd < 0 && input->coding == CODING_NONE;
	return is_copied && left < BLOCK_SIZE ? left + 1 : BLOCK_SIZE;
}

void ms_input_limit_expansion(struct ms_input *input)
{
	input->limits_expansion = input->coding != CODING_NONE;
}

void ms_input_excuse(struct ms_input *input, size_t size)
{
	input->excused += size;
}

static struct ms_error *check_expansion(const struct ms_input *input)
{
	uint64_t plain = input->offset + input->plain.count - input->consumed;
	uint64_t stored = input->raw.origin + input->raw.pos;
	if (!input->limits_expansion ||
	    plain <= FREE_EXPANSION + input->excused + MAX_EXPANSION * stored)
		return NULL;
	return ms_reader_error(&input->raw,
			       "the compressed data expands to more than %d times its size; "
			       "unpack it first if that is meant",
			       MAX_EXPANSION);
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
		MS_TRY(ms_vec_reserve(&input->plain,
				      input->plain.count + room_for_decoding(input)));
		size_t got = 0;
		MS_TRY(decode(input, input->plain.items + input->plain.count, &got));
		input->plain.count += got;
		MS_TRY(check_expansion(input));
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
	return input->ended && input->in_frame;
}
