#include "output/progress.h"

#include <stdarg.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/input.h"
#include "output/text.h"

#define FIRST_NS (500 * MS_MS)
#define EVERY_NS (100 * MS_MS)
#define ERASE_LINE "\033[K"

enum {
	NAME_COLUMNS = 36
};

static struct {
	const char *name;
	int64_t next_ns;
	bool shown;
} reading;

/* A job in the background must not draw over what its user is typing. */
static bool is_watched(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return ms_is_terminal(stderr) && (foreground < 0 || foreground == getpgrp());
}

static void show_reading(uint64_t done, uint64_t total)
{
	int64_t now_ns = ms_monotonic_ns();
	if (now_ns < reading.next_ns || !is_watched())
		return;
	reading.next_ns = now_ns + EVERY_NS;
	reading.shown = true;
	fprintf(stderr, "reading %s: %.0f MB", ms_text_fit(reading.name, NAME_COLUMNS).text,
		(double)done / 1e6);
	if (total >= done && total)
		fprintf(stderr, " (%.0f%%)", 100 * (double)done / (double)total);
	fputs(ERASE_LINE "\r", stderr);
	fflush(stderr);
}

void ms_progress_begin_reading(const char *name)
{
	reading.name = name;
	reading.next_ns = ms_monotonic_ns() + FIRST_NS;
	ms_input_watcher = ms_is_terminal(stderr) ? show_reading : NULL;
}

void ms_progress_end(void)
{
	ms_input_watcher = NULL;
	if (reading.shown) {
		fputs(ERASE_LINE, stderr);
		fflush(stderr);
	}
	reading.shown = false;
}

void ms_progress_note(const char *format, ...)
{
	if (!is_watched())
		return;
	ms_style_set(stderr, MS_STYLE_DIM);
	fputs("mutscope: ", stderr);
	va_list args;
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	ms_style_set(stderr, MS_STYLE_PLAIN);
	fputc('\n', stderr);
}
