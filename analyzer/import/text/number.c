#include "import/text/number.h"

#include <strings.h>

const uint64_t ms_powers_of_ten[MS_DECIMAL_DIGITS + 1] = {
	1U,
	10U,
	100U,
	1000U,
	10000U,
	100000U,
	1000000U,
	10000000U,
	100000000U,
	1000000000U,
	10000000000U,
	100000000000U,
	1000000000000U,
	10000000000000U,
	100000000000000U,
	1000000000000000U,
	10000000000000000U,
	100000000000000000U,
	1000000000000000000U,
	10000000000000000000U,
};

struct ms_decimal ms_long_decimal(struct ms_text number)
{
	struct ms_decimal out = { 0 };
	bool in_fraction = false;
	for (const char *at = number.at; at < number.end; at++) {
		if (!ms_is_digit(*at)) {
			in_fraction = true;
		} else if (out.digits < ms_powers_of_ten[MS_DECIMAL_DIGITS - 1]) {
			out.digits = out.digits * 10 + (uint64_t)(*at - '0');
			out.exponent -= in_fraction;
		} else {
			out.exponent += !in_fraction;
		}
	}
	return out;
}

static bool take_any_case(struct ms_text *text, const char *word)
{
	size_t size = strlen(word);
	if (ms_text_size(*text) < size || strncasecmp(text->at, word, size) != 0)
		return false;
	text->at += size;
	return true;
}

bool ms_unit_named(struct ms_text name, enum ms_unit *out)
{
	/* Micro is also the micro sign, in UTF-8 or Latin-1, or the Greek letter. */
	static const struct {
		const char *text;
		enum ms_unit unit;
	} prefixes[] = {
		{ "nano", MS_UNIT_NS }, { "micro", MS_UNIT_US },    { "milli", MS_UNIT_MS },
		{ "n", MS_UNIT_NS },	{ "u", MS_UNIT_US },	    { "\xc2\xb5", MS_UNIT_US },
		{ "\xb5", MS_UNIT_US }, { "\xce\xbc", MS_UNIT_US }, { "m", MS_UNIT_MS },
		{ "", MS_UNIT_S },
	};
	static const char *const endings[] = { "seconds", "second", "secs", "sec", "s" };
	size_t prefix = 0;
	while (!take_any_case(&name, prefixes[prefix].text))
		prefix++;
	*out = prefixes[prefix].unit;
	for (size_t i = 0; i < MS_COUNT_OF(endings); i++)
		if (take_any_case(&name, endings[i]))
			return ms_text_is_empty(name);
	return false;
}
