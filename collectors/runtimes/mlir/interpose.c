/* interpose.c: the passes of an MLIR that lies in a shared library, such as TensorFlow's.
 * .signature: the function that runs each pass is interposed by its mangled name, which spells out
 *             its parameters. A version with others never reaches us.
 * .named:     a pass is named after its class, from its type information; none of its code is run.
 * .hidden:    where that function is not exported, as in jaxlib, each pass's own virtual method is
 *             followed instead.
 */
#include "runtimes/virtual/virtual.h"

#define RUN_PREFIX "_ZN4mlir6detail17OpToOpPassAdaptor3run"
#define RUN RUN_PREFIX "EPNS_4PassEPNS_9OperationENS_15AnalysisManagerEbj"
/* It only hands nested passes to threads. */
#define ADAPTOR "N4mlir6detail17OpToOpPassAdaptorE"

/* The Itanium C++ ABI: a pass begins with a pointer to just past its type's description. */
struct type_info {
	const void *virtual_table;
	const char *mangled_name;
};

struct mlir_pass {
	const struct type_info *const *virtual_table;
};

/* An AnalysisManager is one pointer, and a LogicalResult one bool. */
typedef bool run_function(struct mlir_pass *pass, void *operation, void *analyses, bool verify,
			  unsigned generation);

MS_EXPORT run_function ms_mlir_run __asm__(RUN);

static _Atomic bool in_reach, out_of_reach, reported_no_rtti;

static run_function *_Atomic last_original;

static run_function *defined_in(const struct link_map *module)
{
	return module == ms_elf_module_at(&in_reach) ? NULL : ms_elf_symbol(module, RUN);
}

/* Python loads libraries with RTLD_LOCAL, and there may be several copies of MLIR. The caller is
 * in the same source file as its own, unless it left by a tail call. */
static run_function *find_original(const void *caller, const struct mlir_pass *pass)
{
	const struct link_map *home = ms_elf_module_at(caller);
	run_function *found = last_original;
	if (home && home == ms_elf_module_at(found))
		return found;
	found = defined_in(home) ?: defined_in(ms_elf_module_at(pass->virtual_table));
	for (const struct link_map *module = _r_debug.r_map; module && !found;
	     module = module->l_next)
		found = defined_in(module);
	if (!found)
		abort(); /* as the loader would have, at a call of an undefined function */
	last_original = found;
	return found;
}

static bool begin(const struct mlir_pass *pass)
{
	if (ms_program_reports_mlir) /* they must not be reported twice */
		return false;
	const struct type_info *type = pass->virtual_table[-1];
	if (!type) {
		if (!atomic_exchange(&reported_no_rtti, true))
			ms_report_hook(MS_RUNTIME_MLIR, "its MLIR was built without RTTI, which "
							"names them; " MS_MLIR_ADVICE);
		return false;
	}
	/* GCC marks the types of one file with a star. */
	const char *name = type->mangled_name + (type->mangled_name[0] == '*');
	if (__builtin_strcmp(name, ADAPTOR) == 0)
		return false;
	ms_pass_begin(MS_RUNTIME_MLIR, MS_PASS_TYPE, name);
	return true;
}

static void end(const bool *began)
{
	if (*began)
		ms_pass_end();
}

bool ms_mlir_run(struct mlir_pass *pass, void *operation, void *analyses, bool verify,
		 unsigned generation)
{
	run_function *original = find_original(__builtin_return_address(0), pass);
	/* The cleanup also runs when an exception passes through. */
	__attribute__((cleanup(end), unused)) bool began = begin(pass);
	return original(pass, operation, analyses, verify, generation);
}

static void report_hidden(enum ms_virtual_result result)
{
	if (result == MS_VIRTUAL_FOLLOWED)
		ms_report_hook(MS_RUNTIME_MLIR, NULL);
}

static void loaded(const struct link_map *module)
{
	static const struct ms_virtual_row rows[] = {
		{ "N4mlir4PassE",
		  { "14runOnOperationEv" },
		  .except = { ADAPTOR },
		  .is_bare = true },
		{ NULL },
	};
	static const struct ms_virtual_request request = { MS_RUNTIME_MLIR, rows, report_hidden };
	if (ms_is_xla_backend(module) && !ms_elf_symbol(module, RUN))
		ms_virtual_follow(module, &request);
}

static void examine(const struct link_map *module)
{
	if (module == ms_elf_module_at(&in_reach) || !ms_elf_mentions(module, RUN_PREFIX))
		return;
	void *target = ms_elf_import(module, RUN);
	if (target && target != ms_elf_symbol(module, RUN))
		in_reach = true;
	else
		out_of_reach = true;
}

static bool may_have_missed_passes(void)
{
	return ms_process.arena && !ms_mlir_pass_began;
}

static void unloading(const struct link_map *module)
{
	if (may_have_missed_passes())
		examine(module);
}

static void unloaded(void)
{
	last_original = NULL;
}

/* One that is built on MlirOptMain, and exports its MLIR to plugins. */
static bool is_stock_tool(void)
{
	return ms_elf_mentions(_r_debug.r_map, "_ZN4mlir11MlirOptMainE");
}

/* Says whether MLIR could have run passes unseen. */
static void exiting(void)
{
	if (!may_have_missed_passes())
		return;
	for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
		examine(module);
	if (ms_program_reports_mlir)
		ms_report_hook(MS_RUNTIME_MLIR,
			       "if any ran, its action handler had been replaced, as it is by "
			       "--log-actions-to and similar options");
	else if (out_of_reach && is_stock_tool())
		ms_report_hook(MS_RUNTIME_MLIR,
			       "it needs mutscope's MLIR plugin; " MS_PLUGIN_ADVICE(
				       "--load-dialect-plugin=", MS_MLIR_PLUGIN_FILE));
	else if (out_of_reach)
		ms_report_hook(MS_RUNTIME_MLIR, "its MLIR is linked in, or is of a version that "
						"cannot be followed; " MS_MLIR_ADVICE);
	else if (in_reach)
		ms_report_hook(MS_RUNTIME_MLIR, NULL);
}

/* The child is another process to the recorder, which must be told again. */
static void forked(void)
{
	reported_no_rtti = false;
}

const struct ms_runtime_hooks ms_mlir_hooks = { .loaded = loaded,
						.forked = forked,
						.unloading = unloading,
						.unloaded = unloaded,
						.exiting = exiting };
