/* module_list.c: leaves the collector out of dl_iterate_phdr for two callers.
 * .asan:  AddressSanitizer's library refuses to start unless it is the first that was loaded.
 *         It asks before our constructor runs.
 * .libgc: it would scan our data for pointers, and collect less often for having more to scan.
 *         A module that merely contains libgc may also unwind through us, so it sees them all.
 */
#include "core/arch.h"
#include "core/elf.h"
#include "core/memory.h"
#include "core/process.h"
#include "core/real.h"

typedef int module_visitor(struct dl_phdr_info *module, size_t size, void *context);

struct visit {
	module_visitor *function;
	void *context;
};

static int skip_collector(struct dl_phdr_info *module, size_t size, void *context)
{
	const struct visit *visit = context;
	return module->dlpi_name == ms_elf_module_at(&ms_real)->l_name
		       ? 0
		       : visit->function(module, size, visit->context);
}

static bool has_started;

__attribute__((constructor)) static void note_start(void)
{
	has_started = true;
}

/* A sanitizer replaces strstr, and may not be ready for a call. */
static bool is_libgc(const char *path)
{
	static const char name[] = "/libgc.so";
	size_t matched = 0;
	for (; *path && name[matched]; path++)
		matched = *path == name[matched] ? matched + 1 : *path == '/';
	return !name[matched];
}

static bool is_hidden_from(uintptr_t site)
{
	/* An unwinder calls for each frame of each exception. */
	static _Atomic uint64_t last_other;
	uint64_t key = ms_hash_step(ms_process.unloads, site);
	if (last_other == key)
		return false;
	const struct link_map *caller = ms_elf_module_at(ms_pointer(site));
	if (caller &&
	    (is_libgc(caller->l_name) || (!has_started && ms_elf_symbol(caller, "__asan_init"))))
		return true;
	last_other = key;
	return false;
}

MS_EXPORT int dl_iterate_phdr(module_visitor *function, void *context)
{
	ms_real_ready();
	if (!is_hidden_from((uintptr_t)__builtin_return_address(0)))
		return ms_real.dl_iterate_phdr(function, context);
	return ms_real.dl_iterate_phdr(skip_collector, &(struct visit){ function, context });
}
