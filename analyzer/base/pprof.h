/* pprof.h: pprof's messages, and the words by which mutscope knows a profile of its own. */
#ifndef MS_BASE_PPROF_H
#define MS_BASE_PPROF_H

#include "pprof.pb-c.h"

/* Sample types. */
#define MS_PPROF_COUNT "contentions"
#define MS_PPROF_DELAY "delay"

/* Comments. */
#define MS_PPROF_BY_HOLDER "mutscope: by holder"
#define MS_PPROF_BY_WAITER "mutscope: by waiter"
#define MS_PPROF_INCOMPLETE "mutscope: incomplete"

/* Labels. */
#define MS_PPROF_LOCK "lock"
#define MS_PPROF_KIND "kind"
#define MS_PPROF_PASS "pass"

/* The one frame of a sample whose stack is not known. */
#define MS_UNKNOWN_HOLDER_FRAME "[unknown holder]"
#define MS_UNKNOWN_WAITER_FRAME "[unknown waiter]"

#endif
