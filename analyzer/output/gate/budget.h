/* budget.h: a proposal, as a budget file that can be read back. */
#ifndef MS_OUTPUT_GATE_BUDGET_H
#define MS_OUTPUT_GATE_BUDGET_H

#include <stdio.h>

#include "analysis/gate/proposal.h"

void ms_proposal_print(const struct ms_proposal *proposal, FILE *out);

#endif
