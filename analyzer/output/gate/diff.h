/* diff.h: the changes between two sets of runs. */
#ifndef MS_OUTPUT_GATE_DIFF_H
#define MS_OUTPUT_GATE_DIFF_H

#include "analysis/gate/changes.h"
#include "output/gate/warnings.h"

/* Of locks, holders and passes, each prints the `top` that changed most. The text leaves out what
 * is the same in every run. */
struct ms_error *ms_changes_print_text(const struct ms_changes *changes, size_t top, FILE *out);
struct ms_error *ms_changes_print_json(const struct ms_changes *changes, size_t top,
				       const struct ms_sentences *warnings, FILE *out);

#endif
