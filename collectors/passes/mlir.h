/* mlir.h: the passes of an MLIR that lies in a shared library, such as TensorFlow's.
 * .signature: the function that runs each pass is interposed by its mangled name, which spells out
 *             its parameters. A version with others never reaches us.
 * .named:     a pass is named after its class, from its type information; none of its code is run.
 */
#ifndef MS_PASSES_MLIR_H
#define MS_PASSES_MLIR_H

#include <link.h>

/* The program reports MLIR's passes itself, so they must not be reported twice. */
void ms_mlir_stand_aside(void);

/* Together these say, as the process ends, whether MLIR could have run passes unseen. */
void ms_mlir_unloading(const struct link_map *module);
void ms_mlir_exiting(void);

#endif
