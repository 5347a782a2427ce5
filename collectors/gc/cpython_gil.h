/* cpython_gil.h: the GIL as one lock, pieced together from the pthread calls that make it up.
 * .redirected: only the interpreter's own calls come here, so no other program pays for this.
 * .signals:    the interpreter signals one condition at each release and another at each
 *              acquisition, both under one mutex. So counts are exact, and no release is missed.
 * .evicted:    a thread that is made to let go asks again at once, but may first be kept in the
 *              handover for milliseconds. Its wait counts from its release.
 * .inner:      the mutexes and conditions inside a GIL are recorded as nothing else.
 */
#ifndef MS_GC_CPYTHON_GIL_H
#define MS_GC_CPYTHON_GIL_H

#include <link.h>
#include <stdbool.h>

struct ms_gil_listener {
	void (*created)(bool is_main);
	void (*taken)(void); /* on the thread that now holds it */
};

/* Call it before the module creates a GIL. Returns false if its calls cannot all be followed. */
bool ms_gil_follow(const struct link_map *module, const struct ms_gil_listener *listener);

#endif
