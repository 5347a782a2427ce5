#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "import/log/stamp.h"
#include "import/text/lines.h"
#include "unit/support.h"

static void decimals_are_exact(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int i = 0; i < 20000; i++) {
		int64_t ns = random_below(&seed, MS_TIME_MAX) >> random_below(&seed, 60),
			got_ns = -1;
		enum ms_unit unit = 3 * (1 + random_below(&seed, 3));
		int64_t unit_ns = (int64_t)ms_powers_of_ten[unit];
		char text[64];
		/* The digits past the nanosecond round down. */
		snprintf(text, sizeof text, "%" PRId64 "%c%0*" PRId64 "%.*s", ns / unit_ns,
			 ".,"[i % 2], (int)unit, ns % unit_ns, i % 7, "499999");
		struct ms_text rest = ms_text_of(text);
		struct ms_decimal number = { 0 };
		assert_true(ms_take_decimal(&rest, &number) && ms_text_is_empty(rest));
		assert_true(ms_decimal_ns(number, unit, &got_ns));
		assert_int_equal(got_ns, ns);
	}
}

static void dates_agree_with_the_c_library(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int i = 0; i < 20000; i++) {
		time_t utc = 86400 + random_below(&seed, INT64_C(4000000000));
		int ahead = (int)random_below(&seed, 1440) - 720;
		time_t local = utc + ahead * 60;
		char text[64];
		struct tm fields;
		size_t size = strftime(text, sizeof text, "%FT%T", gmtime_r(&local, &fields));
		snprintf(text + size, sizeof text - size, ".25%c%02d%s%02d", ahead < 0 ? '-' : '+',
			 abs(ahead) / 60, i % 2 ? ":" : "", abs(ahead) % 60);
		struct ms_text rest = ms_text_of(text);
		struct ms_stamp stamp = MS_NO_STAMP;
		assert_true(ms_take_date(&rest, &stamp) && ms_text_is_empty(rest));
		assert_int_equal(stamp.wall_ns, utc * MS_SECOND + 250 * MS_MS);
		assert_int_equal(stamp.step_ns, 10 * MS_MS);
	}
}

static void search_agrees_with_the_c_library(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int i = 0; i < 20000; i++) {
		char text[13] = "", word[4] = "";
		for (int64_t at = random_below(&seed, sizeof text); at--;)
			text[at] = " ab"[random_below(&seed, 3)];
		for (int64_t at = 1 + random_below(&seed, sizeof word - 1); at--;)
			word[at] = " ab"[random_below(&seed, 3)];
		assert_ptr_equal(ms_text_find(ms_text_of(text), word), strstr(text, word));
	}
}

/* Enough lines to cross many buffers, each with a character that takes two UTF-16 units. */
static void every_encoding_gives_the_same_lines(void **state)
{
	(void)state;
	enum {
		LINES = 30000,
		ROOM = 64 * LINES
	};
	MS_AUTO_FREE char *plain = malloc(ROOM), *coded = malloc(ROOM);
	static const char *const encodings[] = { "UTF-8", "UTF-16", "UTF-16LE", "UTF-16BE" };
	size_t size = 0;
	for (int i = 0; i < LINES; i++)
		size += (size_t)snprintf(plain + size, ROOM - size, "no %d \xf0\x9f\x95\x92\r\n",
					 i);
	for (size_t e = 0; e < MS_COUNT_OF(encodings); e++) {
		char *from = plain, *to = coded, wanted[32];
		size_t left = size - strlen("\r\n"), room = ROOM;
		iconv_t converter = iconv_open(encodings[e], "UTF-8");
		assert_int_equal(iconv(converter, &from, &left, &to, &room), 0);
		iconv_close(converter);

		MS_CLEANUP(ms_input_close) struct ms_input *input = NULL;
		MS_CLEANUP(ms_lines_close) struct ms_lines lines = { 0 };
		assert_ok(ms_input_open_memory(coded, ROOM - room, &input));
		assert_ok(ms_lines_open(&lines, input));
		for (int i = 0; i < LINES; i++) {
			assert_ok(ms_lines_next(&lines));
			snprintf(wanted, sizeof wanted, "no %d \xf0\x9f\x95\x92", i);
			assert_true(ms_text_is(lines.line, wanted));
			assert_int_equal(lines.unended, i == LINES - 1);
		}
		assert_ok(ms_lines_next(&lines));
		assert_true(lines.done);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decimals_are_exact),
		cmocka_unit_test(dates_agree_with_the_c_library),
		cmocka_unit_test(search_agrees_with_the_c_library),
		cmocka_unit_test(every_encoding_gives_the_same_lines),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
