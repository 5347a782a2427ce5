/* labels.h: what plots and the HTML report call things. */
#ifndef MS_OUTPUT_LABELS_H
#define MS_OUTPUT_LABELS_H

#include "model/trace.h"
#include "output/text.h"

/* "GC", "GC and locks", "stw, assist and locks". */
struct ms_short_text ms_causes_label(const struct ms_trace *trace, unsigned causes);
/* A thread by its name and number; with MS_NONE, its whole process. */
struct ms_short_text ms_lane_label(const struct ms_trace *trace, uint32_t process, uint32_t thread);

#endif
