/* sleepers.h: libjvm's own calls that sleep and wake, and the Java blocks that they are part of.
 * .woken:    a blocked Java thread sleeps on a condition variable of its own. So a signal to that
 *            is the release or unpark that woke it, in the thread and under the stack that did it.
 * .pacing:   Shenandoah slows a thread that allocates by timed waits, and logs only their sum. So
 *            under Shenandoah, a timed wait that is no Java block is a stall.
 * .internal: any other wait of a program's thread is inside the JVM. One that spans a pause is
 *            idleness. The rest are unclassified: one may be for a class's initializer.
 */
#pragma once

#include "runtimes/jvm/locks.h"

/* Call it before the JVM is created. */
void ms_jvm_sleepers_start(void);

/* The block's object and holder are filled in. `lock` may be NULL; it is left when the block ends.
 */
void ms_jvm_block_begin(struct ms_jvm_thread *thread, struct mutscope_block block,
			struct ms_jvm_lock *lock);
/* It does nothing outside a block. */
void ms_jvm_block_end(struct ms_jvm_thread *thread, enum mutscope_outcome outcome);

/* By the notifier, which holds the monitor, ... */
void ms_jvm_mark_notified(struct ms_jvm_thread *waiter, struct ms_jvm_thread *notifier,
			  const void *monitor, int64_t time_ns);
/* ... and by the waiter when it next runs: if it was notified, its idleness ended then. */
void ms_jvm_begin_reentry(struct ms_jvm_thread *thread);
