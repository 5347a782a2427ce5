/* evidence.h: why a rule is broken, as lines that are safe for a terminal. */
#ifndef MS_OUTPUT_GATE_EVIDENCE_H
#define MS_OUTPUT_GATE_EVIDENCE_H

#include <stdio.h>

#include "analysis/gate/evidence.h"

struct ms_error *ms_evidence_print(const struct ms_evidence *evidence, FILE *out);

#endif
