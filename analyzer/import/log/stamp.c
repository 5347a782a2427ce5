#include "import/log/stamp.h"

enum {
	SHORTEST_DATE = sizeof "2031-05-04T09:00:00Z" - 1,
	YEAR_LIMIT = 2100 /* keeps a date, plus or less any uptime, within 64 bits */
};

static inline bool take_pair(struct ms_text *text, int most, int *out)
{
	if (ms_text_size(*text) < 2 || !ms_is_digit(text->at[0]) || !ms_is_digit(text->at[1]))
		return false;
	*out = (text->at[0] - '0') * 10 + text->at[1] - '0';
	text->at += 2;
	return *out <= most;
}

/* Not timegm, which would cost more than the rest of a line. Years start in March, so that a leap
 * day comes last. */
static int64_t days_since_1970(int year, int month, int day)
{
	enum {
		DAYS_BEFORE_1970 = 719469
	};
	if (month <= 2) {
		year--;
		month += 12;
	}
	return year * 365 + year / 4 - year / 100 + year / 400 + (153 * (month - 3) + 2) / 5 + day -
	       DAYS_BEFORE_1970;
}

static bool take_day(struct ms_text *text, int64_t *days)
{
	int century, year, month, day;
	if (!take_pair(text, YEAR_LIMIT / 100 - 1, &century) || !take_pair(text, 99, &year) ||
	    !ms_take_char(text, '-') || !take_pair(text, 12, &month) || !ms_take_char(text, '-') ||
	    !take_pair(text, 31, &day) || !month || !day)
		return false;
	*days = days_since_1970(century * 100 + year, month, day);
	return *days >= 0;
}

static bool take_zone(struct ms_text *text, int *minutes_ahead)
{
	*minutes_ahead = 0;
	if (ms_take_char(text, 'Z'))
		return true;
	bool behind = ms_take_char(text, '-');
	int hours, minutes;
	if ((!behind && !ms_take_char(text, '+')) || !take_pair(text, 23, &hours))
		return false;
	ms_take_char(text, ':');
	if (!take_pair(text, 59, &minutes))
		return false;
	*minutes_ahead = (behind ? -1 : 1) * (hours * 60 + minutes);
	return true;
}

bool ms_take_date(struct ms_text *text, struct ms_stamp *stamp)
{
	if (ms_text_size(*text) < SHORTEST_DATE || text->at[4] != '-')
		return false;
	struct ms_text rest = *text;
	struct ms_decimal seconds;
	int64_t days, seconds_ns;
	int hour, minute, ahead;
	if (!take_day(&rest, &days) || !ms_take_char(&rest, 'T') || !take_pair(&rest, 23, &hour) ||
	    !ms_take_char(&rest, ':') || !take_pair(&rest, 59, &minute) ||
	    !ms_take_char(&rest, ':') || !ms_take_decimal(&rest, &seconds) ||
	    !ms_decimal_ns(seconds, MS_UNIT_S, &seconds_ns) || seconds_ns >= 61 * MS_SECOND ||
	    !take_zone(&rest, &ahead))
		return false;
	stamp->wall_ns = ((days * 24 + hour) * 60 + minute - ahead) * 60 * MS_SECOND + seconds_ns;
	if (stamp->uptime_ns == MS_NO_TIME)
		stamp->step_ns = ms_decimal_step_ns(seconds, MS_UNIT_S);
	*text = rest;
	return true;
}
