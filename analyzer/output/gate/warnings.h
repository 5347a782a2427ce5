/* warnings.h: what a reader of a verdict or a comparison should know about its runs. */
#ifndef MS_OUTPUT_GATE_WARNINGS_H
#define MS_OUTPUT_GATE_WARNINGS_H

#include "analysis/gate/survey.h"
#include "output/json.h"

/* Whole sentences about the runs, each kept once. They hold the program's own bytes. */
struct ms_warnings {
	struct ms_symbols sentences;
};

MS_PRINTF(2, 3)
struct ms_error *ms_warnings_add(struct ms_warnings *warnings, const char *format, ...);
/* Says so if the machine was too busy to be trusted. */
struct ms_error *ms_warnings_add_busy(struct ms_warnings *warnings, const struct ms_survey *survey);
/* What the values of each quantity leave out or assume. */
struct ms_error *ms_warnings_add_caveats(struct ms_warnings *warnings,
					 const struct ms_survey *survey);
json_t *ms_warnings_json(const struct ms_warnings *warnings);

#endif
