#include "output/export/gzip_stream.h"

#include <stdlib.h>
#include <zlib.h>

#define LEVEL 3 /* the next takes twice as long to save 7% */
#define GZIP_WINDOW_BITS (15 + 16)
#define MEMORY_LEVEL 8

struct gzip {
	z_stream state;
	FILE *out;
};

static void compress_bytes(struct gzip *gzip, const char *bytes, size_t size, int flush)
{
	unsigned char compressed[1 << 14];
	gzip->state.next_in = (unsigned char *)bytes;
	gzip->state.avail_in = (uInt)size;
	do {
		gzip->state.next_out = compressed;
		gzip->state.avail_out = sizeof compressed;
		deflate(&gzip->state, flush); /* cannot fail on a stream that is set up */
		fwrite(compressed, 1, sizeof compressed - gzip->state.avail_out, gzip->out);
	} while (!gzip->state.avail_out);
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t size)
{
	struct gzip *gzip = cookie;
	compress_bytes(gzip, bytes, size, Z_NO_FLUSH);
	return ferror(gzip->out) ? 0 : (ssize_t)size;
}

static int finish(void *cookie)
{
	struct gzip *gzip = cookie;
	compress_bytes(gzip, NULL, 0, Z_FINISH);
	deflateEnd(&gzip->state);
	free(gzip);
	return 0;
}

struct ms_error *ms_gzip_open(FILE *out, FILE **stream)
{
	struct gzip *gzip = calloc(1, sizeof *gzip);
	if (!gzip)
		return &ms_out_of_memory;
	gzip->out = out;
	*stream = NULL;
	if (deflateInit2(&gzip->state, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) == Z_OK)
		*stream = fopencookie(
			gzip, "w",
			(cookie_io_functions_t){ .write = write_bytes, .close = finish });
	if (*stream)
		return NULL;
	deflateEnd(&gzip->state);
	free(gzip);
	return &ms_out_of_memory;
}
