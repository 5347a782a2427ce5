/* The sample's text format. What it accepts must optimize, and be written so that it reads back. */
#include "fuzz/fuzz.h"
#include "unit/graphopt_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	heap_start();
	struct module *module = module_new(1);
	if (read_bytes(module, data, size))
		return 0;
	size_t changes[PASS_COUNT] = { 0 };
	for (struct function *function = module->first; function; function = function->next)
		optimize(function, changes);
	if (!survives_round_trip(module))
		abort();
	return 0;
}
