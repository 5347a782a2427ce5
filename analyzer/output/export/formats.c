/* formats.c: every export format. */
#include "output/export/export.h"

/* clang-format off */
#define FORMATS(ROW) \
	ROW(pprof) \
	ROW(folded) \
	ROW(perfetto) \
	ROW(csv) \
	ROW(prometheus)

#define DECLARE(name) extern const struct ms_exporter ms_export_##name;
#define NAME(name) #name,
#define ADDRESS(name) &ms_export_##name,

FORMATS(DECLARE)
const char *const ms_export_formats[] = { FORMATS(NAME) NULL };
const struct ms_exporter *const ms_exporters[] = { FORMATS(ADDRESS) };
/* clang-format on */
