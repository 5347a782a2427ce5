#include "output/gate/warnings.h"

#include <inttypes.h>
#include <stdarg.h>

#include "analysis/gate/busy.h"
#include "output/number.h"

struct ms_error *ms_warnings_add(struct ms_warnings *warnings, const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	int size = vasprintf(&text, format, args);
	va_end(args);
	if (size < 0)
		return &ms_out_of_memory;
	uint32_t id;
	struct ms_error *err = ms_symbols_add_string(&warnings->sentences, text, &id);
	free(text);
	return err;
}

struct ms_error *ms_warnings_add_busy(struct ms_warnings *warnings, const struct ms_survey *survey)
{
	struct ms_busy_signs signs = ms_survey_busy_signs(survey);
	if (signs.loaded_runs)
		MS_TRY(ms_warnings_add(warnings,
				       "The machine was too busy to trust the times of %zu of %zu "
				       "run%s: its load average reached %.1f on %" PRId64 " CPU%s.",
				       signs.loaded_runs, signs.runs,
				       ms_plural((int64_t)signs.runs), signs.worst_load,
				       signs.cpu_count, ms_plural(signs.cpu_count)));
	if (signs.starved_runs)
		MS_TRY(ms_warnings_add(
			warnings,
			"The machine may have been busy in %zu of %zu runs: the "
			"program's CPU share fell to %.0f%%, from %.0f%% in another run.",
			signs.starved_runs, signs.runs, 100 * signs.least_share,
			100 * signs.best_share));
	return NULL;
}

struct ms_error *ms_warnings_add_caveats(struct ms_warnings *warnings,
					 const struct ms_survey *survey)
{
	ms_vec_each (column, &survey->columns)
		if (column->caveat)
			MS_TRY(ms_warnings_add(warnings, "%s: %s", column->quantity->text,
					       ms_string(&survey->symbols, column->caveat)));
	return NULL;
}

json_t *ms_warnings_json(const struct ms_warnings *warnings)
{
	json_t *list = json_array();
	ms_vec_each (sentence, &warnings->sentences.strings)
		ms_json_append(&list, ms_json_string(*sentence));
	return list;
}
