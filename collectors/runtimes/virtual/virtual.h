/* virtual.h: makes a pass of each call of a virtual method, in every C++ class that derives from a
 * given one. It changes the classes' virtual tables, and so misses only calls that bypass them.
 * .found:   the classes are found by their type information, which even a stripped library has.
 * .learned: a method's place in the tables is learned anew in each module, from the symbols of its
 *           own overrides. No layout is assumed.
 * .once:    a method that calls another of the same object, as an overload does, is one run.
 */
#pragma once

#include "runtimes/runtimes.h"

enum {
	MS_MAX_VIRTUAL_ROWS = 16
};

/* Names are mangled. A method is given by how its symbol goes on after the name of the class. */
struct ms_virtual_row {
	const char *base; /* or how the names of a template's instances begin */
	/* No parameter is a floating-point number, and the first is a pointer or a reference. */
	const char *methods[3];
	/* A const method that returns a string view or, if it has the tag B5cxx11, a std::string.
	 * It may be the whole symbol of one that classes inherit. Where there is none or it is not
	 * found, a pass is named after its class. */
	const char *namer;
	const char *prefix; /* of what that returns */
	/* The name of a phase that only surrounds passes, and so is not missed if it is absent. */
	const char *phase;
	const char *except[4]; /* parts of the names of classes that only run other passes */
	bool is_bare;	       /* the method has neither parameters nor a result */
};

enum ms_virtual_result {
	MS_VIRTUAL_ABSENT, /* the module has no such class */
	MS_VIRTUAL_FOLLOWED,
	MS_VIRTUAL_UNNAMED, /* no symbol locates the method of some row */
	MS_VIRTUAL_REFUSED, /* the tables cannot be changed */
};

struct ms_virtual_request {
	enum ms_runtime_id runtime;
	const struct ms_virtual_row *rows; /* they end with one that has no base */
	void (*answer)(enum ms_virtual_result result);
};

/* Call it from the `loaded` hook; the request must last. One search of a module serves all that
 * are made for it, once every runtime has been told of it. */
void ms_virtual_follow(const struct link_map *module, const struct ms_virtual_request *request);
void ms_virtual_serve_requests(void);
