/* phases.c: the phases that graph compilers run in Python, as passes, with no option.
 * Each is a function whose call is replaced as in imports.c, so the program sees no new frame.
 * Under 3.11 that sees only calls from C or with `*arguments`, so two phases have other rows there.
 */
#include <string.h>

#include "core/memory.h"
#include "runtimes/cpython/cpython.h"

#define TF_FRAMEWORK "tensorflow.python.framework."
#define TF_FUNCTION "tensorflow.python.eager.polymorphic_function."
#define TF_LITE "tensorflow.lite.python."
#define TRACING "tf.function tracing"
#define FREEZING "freeze variables"

static struct phase {
	const char *module, *class_name, *function, *pass;
	enum {
		ITSELF,
		WRAPPED, /* the function inside its decorator */
		TRACED	 /* each function that this constructor is given to trace */
	} followed;
	enum {
		ALWAYS,
		UNLESS_3_11,
		ONLY_3_11
	} when;
	const ms_py *found;
} phases[] = {
	{ TF_FRAMEWORK "func_graph", NULL, "func_graph_from_py_func", TRACING,
	  .when = UNLESS_3_11 },
	{ TF_FUNCTION "tracing_compilation", "TracingOptions", "__init__", .followed = TRACED,
	  .when = ONLY_3_11 },
	{ TF_FRAMEWORK "convert_to_constants", NULL, "convert_variables_to_constants_v2_as_graph",
	  FREEZING, .when = UNLESS_3_11 },
	{ TF_LITE "lite", "TFLiteFrozenGraphConverterV2", "_freeze_concrete_function", FREEZING,
	  WRAPPED, .when = ONLY_3_11 },
	{ TF_LITE "lite", "TFLiteKerasModelConverterV2", "_freeze_keras_model", FREEZING, WRAPPED,
	  .when = ONLY_3_11 },
	{ TF_LITE "lite", "TFLiteConverterBase", "_convert_and_export_metrics",
	  .pass = "TFLite conversion" },
	{ TF_LITE "optimize.calibrator", "Calibrator", "calibrate", "TFLite calibration",
	  .followed = WRAPPED },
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

static ms_py *call_as_tracing(ms_py *function, ms_py *const *arguments, size_t count, ms_py *names)
{
	ms_pass_begin(MS_RUNTIME_PYTHON_PASSES, MS_PASS_NAME, TRACING);
	ms_py *result = ms_python.call_function(function, arguments, count, names);
	ms_pass_end();
	return result;
}

/* What follows `self` is TensorFlow's own wrapper of the program's function, and runs only to be
 * traced. A copy of the options passes the same wrapper by keyword. */
static ms_py *follow_traced(ms_py *function, ms_py *const *arguments, size_t count, ms_py *names)
{
	if ((count & SSIZE_MAX) > 1)
		ms_python_replace_call(arguments[1], call_as_tracing);
	return ms_python.call_function(function, arguments, count, names);
}

static void follow(struct phase *phase, ms_py *module)
{
	if (phase->when == (ms_python.minor_version == 11 ? UNLESS_3_11 : ONLY_3_11))
		return;
	ms_py *owner = phase->class_name ? ms_python_member(module, phase->class_name) : module;
	ms_py *function = owner ? ms_python.PyObject_GetAttrString(owner, phase->function) : NULL;
	if (function && phase->followed == WRAPPED) {
		ms_py *wrapper = function;
		function = ms_python.PyObject_GetAttrString(wrapper, "__wrapped__");
		ms_python.Py_DecRef(wrapper);
	}
	if (ms_python_replace_call(function,
				   phase->followed == TRACED ? follow_traced : call_as_pass))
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
