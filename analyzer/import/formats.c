/* formats.c: every input format. Those with a magic number come before the text formats. */
#include "import/import.h"

/* clang-format off */
const struct ms_importer *const ms_importers[] = {
	NULL,
};
/* clang-format on */
