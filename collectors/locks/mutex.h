/* mutex.h: pthread and C11 mutexes. */
#ifndef MS_LOCKS_MUTEX_H
#define MS_LOCKS_MUTEX_H

#include <pthread.h>

#include "core/arch.h"

/* Tests what the fast path assumes of glibc's mutex, and turns that path on if it all holds. */
void ms_mutex_check_layout(void);

/* A condition wait has retaken its mutex. That is a new hold, but no acquisition of the program's.
 */
void ms_mutex_returned(pthread_mutex_t *mutex, const struct ms_caller *caller);

#endif
