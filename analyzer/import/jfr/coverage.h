/* coverage.h: what one run of a recording can tell, going by its own settings and events.
 * .none:  finding no events means that none happened only if the settings would have kept them all.
 * .floor: events that a setting thinned out are used, with a warning that figures are too low.
 */
#ifndef MS_IMPORT_JFR_COVERAGE_H
#define MS_IMPORT_JFR_COVERAGE_H

#include "import/jfr/metadata.h"
#include "model/trace.h"

/* One kind of event. Settings can change during a run, so both flags may be set. */
struct ms_jfr_source {
	bool was_enabled, was_disabled, lacked_stacks;
	int64_t threshold_ns; /* the highest */
	bool used;	      /* some event of it became a record */
	int64_t shortest_ns;  /* of those */
};

struct ms_jfr_coverage {
	struct ms_jfr_source sources[MS_JFR_KIND_COUNT];
	bool is_zgc, is_shenandoah, has_virtual_threads;
};

void ms_jfr_note_setting(struct ms_jfr_source *source, const char *name, const char *value);
void ms_jfr_note_use(struct ms_jfr_source *source, int64_t duration_ns);

/* Gives the ms_observed bits, explains the missing ones, and warns about those among `needs`. */
struct ms_error *ms_jfr_state_coverage(const struct ms_jfr_coverage *coverage, unsigned needs,
				       struct ms_trace *trace, unsigned *observed);

#endif
