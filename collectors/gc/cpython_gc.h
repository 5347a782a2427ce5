/* cpython_gc.h: the collections of CPython's main interpreter, through its list of callbacks.
 * .hidden: the program gets a list of its own as gc.callbacks, so it can neither see nor clear
 *          ours. Nothing is imported, no audit hook is added, and the gc tracks no object of ours.
 * .theirs: the interpreter still calls the program's callbacks itself, and reports their errors.
 *          They run outside the pause.
 */
#ifndef MS_GC_CPYTHON_GC_H
#define MS_GC_CPYTHON_GC_H

#include <stdbool.h>

/* Call it with the GIL, once after each initialisation, before the program has imported gc. */
bool ms_python_gc_hook(void);

#endif
