/* formats.c: every input format. Those with a magic number come before the text formats. */
#include "import/import.h"

/* clang-format off */
extern const struct ms_importer ms_import_native;
extern const struct ms_importer ms_import_go;
extern const struct ms_importer ms_import_jfr;
extern const struct ms_importer ms_import_pprof;
extern const struct ms_importer ms_import_jvm;
extern const struct ms_importer ms_import_v8;
extern const struct ms_importer ms_import_gctrace;
extern const struct ms_importer ms_import_csv;

const struct ms_importer *const ms_importers[] = {
	&ms_import_native,
	&ms_import_go,
	&ms_import_jfr,
	&ms_import_pprof,
	&ms_import_jvm,
	&ms_import_v8,
	&ms_import_gctrace,
	&ms_import_csv,
	NULL,
};
/* clang-format on */
