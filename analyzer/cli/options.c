#include "cli/options.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/copy.h"
#include "base/duration.h"
#include "model/cause.h"

static struct ms_error *parse_switch(const struct ms_option *option, const char *text, void *field)
{
	(void)option, (void)text;
	*(bool *)field = true;
	return NULL;
}

static struct ms_error *parse_text(const struct ms_option *option, const char *text, void *field)
{
	if (!*text)
		return ms_error_new(MS_ERR_USAGE, "%s is empty", option->value);
	*(const char **)field = text;
	return NULL;
}

static struct ms_error *parse_texts(const struct ms_option *option, const char *text, void *field)
{
	struct ms_words *words = field;
	MS_TRY(parse_text(option, text, &text));
	return ms_vec_push(&words->list, text);
}

static struct ms_error *parse_choice(const struct ms_option *option, const char *text, void *field)
{
	char listed[256] = "";
	for (int i = 0; option->choices[i]; i++) {
		if (strcmp(text, option->choices[i]) == 0) {
			memcpy(field, &i, sizeof i);
			return NULL;
		}
		size_t used = strlen(listed);
		const char *joint = option->choices[i + 1] ? ", " : " or ";
		snprintf(listed + used, sizeof listed - used, "%s%s", i ? joint : "",
			 option->choices[i]);
	}
	return ms_error_new(MS_ERR_USAGE, "'%s' is not a choice; use %s", text, listed);
}

static struct ms_error *parse_whole(const char *text, int least, int64_t *out)
{
	char *end;
	long long value = strtoll(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || value < least || value > INT32_MAX)
		return ms_error_new(MS_ERR_USAGE, "'%s' is not a whole number from %d to %d", text,
				    least, INT32_MAX);
	*out = value;
	return NULL;
}

static struct ms_error *parse_count(const struct ms_option *option, const char *text, void *field)
{
	(void)option;
	return parse_whole(text, 0, field);
}

static struct ms_error *parse_positive(const struct ms_option *option, const char *text,
				       void *field)
{
	(void)option;
	return parse_whole(text, 1, field);
}

static struct ms_error *parse_time(const struct ms_option *option, const char *text, void *field)
{
	(void)option;
	return ms_duration_parse(text, field);
}

static struct ms_error *parse_duration(const struct ms_option *option, const char *text,
				       void *field)
{
	MS_TRY(parse_time(option, text, field));
	return *(int64_t *)field ? NULL : ms_error_new(MS_ERR_USAGE, "'%s' is not above 0", text);
}

static struct ms_error *parse_each(const char *text, void *field,
				   struct ms_error *(*add)(const char *item, void *field))
{
	MS_AUTO_FREE char *copy = NULL;
	MS_TRY(ms_copy_string(text, &copy));
	for (char *rest = copy; rest;) {
		const char *item = strsep(&rest, ",");
		MS_TRY(add(item + strspn(item, " "), field));
	}
	return NULL;
}

static struct ms_error *add_duration(const char *text, void *field)
{
	struct ms_durations *durations = field;
	int64_t ns;
	MS_TRY(parse_duration(NULL, text, &ns));
	return ms_vec_push(&durations->list, ns);
}

static struct ms_error *parse_durations(const struct ms_option *option, const char *text,
					void *field)
{
	(void)option;
	return parse_each(text, field, add_duration);
}

static struct ms_error *add_share(const char *text, void *field)
{
	struct ms_shares *shares = field;
	char *end;
	double share = strtod(text, &end);
	bool percent = strcmp(end, "%") == 0;
	share /= percent ? 100 : 1;
	if (end == text || (*end && !percent) || !(share >= 0 && share <= 1))
		return ms_error_new(MS_ERR_USAGE,
				    "'%s' is not a share from 0 to 1; write it like 0.01 or 1%%",
				    text);
	return ms_vec_push(&shares->list, share);
}

static struct ms_error *parse_shares(const struct ms_option *option, const char *text, void *field)
{
	(void)option;
	return parse_each(text, field, add_share);
}

static struct ms_error *parse_causes(const struct ms_option *option, const char *text, void *field)
{
	(void)option;
	return ms_causes_parse(text, field);
}

const struct ms_option_type ms_option_switch = { .parse = parse_switch };
const struct ms_option_type ms_option_text = { .parse = parse_text };
const struct ms_option_type ms_option_texts = { .parse = parse_texts, .is_list = true };
const struct ms_option_type ms_option_output = { .parse = parse_text };
const struct ms_option_type ms_option_files = { .parse = parse_texts,
						.is_list = true,
						.is_input = true };
const struct ms_option_type ms_option_inputs = {
	.parse = parse_texts, .is_list = true, .is_input = true, .is_greedy = true
};
const struct ms_option_type ms_option_choice = { .parse = parse_choice };
const struct ms_option_type ms_option_count = { .parse = parse_count };
const struct ms_option_type ms_option_positive = { .parse = parse_positive };
const struct ms_option_type ms_option_time = { .parse = parse_time };
const struct ms_option_type ms_option_duration = { .parse = parse_duration };
const struct ms_option_type ms_option_durations = { .parse = parse_durations, .is_list = true };
const struct ms_option_type ms_option_shares = { .parse = parse_shares, .is_list = true };
const struct ms_option_type ms_option_causes = { .parse = parse_causes };
