/* tensorflow.c: the passes of TensorFlow that are not MLIR's: its own graph passes, Grappler's
 * optimizers, and those of XLA and the LLVM inside it, which JAX and PJRT plugins have too. */
#include <string.h>

#include "runtimes/llvm/rows.h"
#include "runtimes/virtual/virtual.h"

static const struct ms_virtual_row rows[] = {
	{ "N10tensorflow21GraphOptimizationPassE", .methods = { "3RunER" } },
	{ "N10tensorflow24FunctionOptimizationPassE", .methods = { "3RunER" } },
	{ "N10tensorflow8grappler14GraphOptimizerE", .methods = { "8OptimizeEP" },
	  .namer = "4nameB5cxx11Ev", .prefix = "grappler::" },
	{ "N3xla16HloPassInterfaceE", .methods = { "3RunE", "7RunImplE", "16RunOnModuleGroupEP" },
	  .namer = "4nameEv", .prefix = "xla::" },
	{ "N3xla8CompilerE", .methods = { "10RunBackendE" }, .phase = "XLA code generation" },
	MS_LLVM_OPTIMIZER_ROW("llvm::"),
	MS_LLVM_CODE_GENERATOR_ROWS("llvm::"),
	{ NULL },
};
_Static_assert(sizeof rows / sizeof *rows <= MS_MAX_VIRTUAL_ROWS, "each row has its votes");

static bool present;
static const char *failure;

static bool exports_a_base(const struct link_map *module)
{
	return ms_elf_symbol(module, "_ZTIN10tensorflow21GraphOptimizationPassE") ||
	       ms_elf_symbol(module, "_ZTIN10tensorflow8grappler14GraphOptimizerE") ||
	       ms_elf_symbol(module, MS_SIGN_XLA);
}

/* A user's library of passes may export nothing, but it has to register them. */
static bool is_registry(const char *symbol)
{
	static const char start[] = "_ZN10tensorflow";
	return strncmp(symbol, start, strlen(start)) == 0 &&
	       (strstr(symbol, "OptimizationPassRegistry") || strstr(symbol, "OptimizerRegistry"));
}

static void report(enum ms_virtual_result result)
{
	if (result == MS_VIRTUAL_ABSENT)
		return;
	present = true;
	if (result == MS_VIRTUAL_UNNAMED)
		failure = "its TensorFlow or XLA is stripped, or of a version that cannot be "
			  "followed";
	else if (result == MS_VIRTUAL_REFUSED)
		failure = "the virtual tables of its TensorFlow or XLA cannot be changed here";
	ms_report_hook(MS_RUNTIME_TENSORFLOW, failure);
}

static void loaded(const struct link_map *module)
{
	static const struct ms_virtual_request request = { MS_RUNTIME_TENSORFLOW, rows, report };
	if (exports_a_base(module) || ms_is_xla_backend(module) ||
	    (present && ms_elf_may_import(module, is_registry)))
		ms_virtual_follow(module, &request);
}

static void forked(void)
{
	if (failure)
		ms_report_hook(MS_RUNTIME_TENSORFLOW, failure);
}

const struct ms_runtime_hooks ms_tensorflow_hooks = { .loaded = loaded, .forked = forked };
