/* phases.c: the phases that graph compilers run in Python, as passes, with no option.
 * Each is a function whose call is replaced as in imports.c, so the program sees no new frame.
 * Under 3.11 that sees only calls with `*arguments`, and a phase that has others is left out.
 */
#include <string.h>

#include "core/memory.h"
#include "runtimes/cpython/cpython.h"

#define TF_FRAMEWORK "tensorflow.python.framework."
#define TF_LITE "tensorflow.lite.python."

static struct phase {
	const char *module, *class_name, *function, *pass;
	bool is_decorated,
		has_plain_calls; /* the first: it is the function inside that is followed */
	const ms_py *found;
} phases[] = {
	{ TF_FRAMEWORK "func_graph", NULL, "func_graph_from_py_func", .pass = "tf.function tracing",
	  .has_plain_calls = true },
	{ TF_FRAMEWORK "convert_to_constants", NULL, "convert_variables_to_constants_v2_as_graph",
	  .pass = "freeze variables", .has_plain_calls = true },
	{ TF_LITE "lite", "TFLiteConverterBase", "_convert_and_export_metrics",
	  .pass = "TFLite conversion" },
	{ TF_LITE "optimize.calibrator", "Calibrator", "calibrate", .pass = "TFLite calibration",
	  .is_decorated = true },
};

static ms_py *call_as_pass(ms_py *function, ms_py *const *arguments, size_t count, ms_py *names)
{
	const char *pass = NULL;
	for (size_t i = 0; i < MS_COUNT_OF(phases); i++)
		pass = phases[i].found == function ? phases[i].pass : pass;
	if (pass)
		ms_pass_begin(MS_RUNTIME_PYTHON_PASSES, MS_PASS_NAME, pass);
	ms_py *result = ms_python.call_function(function, arguments, count, names);
	if (pass)
		ms_pass_end();
	return result;
}

static void follow(struct phase *phase, ms_py *module)
{
	if (phase->has_plain_calls && ms_python.minor_version == 11)
		return;
	ms_py *owner = phase->class_name ? ms_python_member(module, phase->class_name) : module;
	ms_py *function = owner ? ms_python.PyObject_GetAttrString(owner, phase->function) : NULL;
	if (function && phase->is_decorated) {
		ms_py *wrapper = function;
		function = ms_python.PyObject_GetAttrString(wrapper, "__wrapped__");
		ms_python.Py_DecRef(wrapper);
	}
	if (ms_python_replace_call(function, call_as_pass))
		phase->found = function;
	ms_python.Py_DecRef(function);
	ms_python.PyErr_Clear();
}

void ms_python_phases_follow(const char *name, ms_py *module)
{
	if (strcmp(name, "torch._dynamo.utils") == 0)
		ms_python_dynamo_follow(module);
	for (size_t i = 0; i < MS_COUNT_OF(phases); i++)
		if (strcmp(name, phases[i].module) == 0)
			follow(&phases[i], module);
}
