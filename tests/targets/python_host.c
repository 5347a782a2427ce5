/* Embeds the libpython named first, loaded late, and runs each later argument in a freshly
 * initialised interpreter. One that begins with "#sub" runs in a subinterpreter. */
#include <dlfcn.h>

#include "targets/target.h"

static void *library;

static void *find(const char *name)
{
	void *symbol = dlsym(library, name);
	CHECK(symbol);
	return symbol;
}

static void run(const char *code)
{
	CHECK(((int (*)(const char *))find("PyRun_SimpleString"))(code) == 0);
}

static void run_in_subinterpreter(const char *code)
{
	void *outer = ((void *(*)(void))find("PyThreadState_Get"))();
	void *inner = ((void *(*)(void))find("Py_NewInterpreter"))();
	CHECK(inner);
	run(code);
	((void (*)(void *))find("Py_EndInterpreter"))(inner);
	((void *(*)(void *))find("PyThreadState_Swap"))(outer);
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	library = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL);
	CHECK(library);
	for (int i = 2; i < argc; i++) {
		((void (*)(void))find("Py_Initialize"))();
		(strncmp(argv[i], "#sub", 4) == 0 ? run_in_subinterpreter : run)(argv[i]);
		CHECK(((int (*)(void))find("Py_FinalizeEx"))() == 0);
	}
}
