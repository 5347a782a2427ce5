/* patch.h: redirects the four functions through which glibc sleeps on and wakes its locks. glibc
 * calls them directly, so they cannot be interposed: each gets a jump over its first bytes.
 * .checked: nothing is written unless all four look as expected and no other thread can be in one.
 * .alike:   a replacement keeps the protocol of the lock word, so any mix of old and new is
 *           correct.
 */
#pragma once

#include "events.h"

/* In glibc's order. `shared` is FUTEX_PRIVATE_FLAG for a lock that processes share, or else 0. */
struct ms_libc_replacements {
	void (*wait_private)(int *word);
	void (*wait)(int *word, int shared);
	void (*wake_private)(int *word);
	void (*wake)(int *word, int shared);
};

enum ms_patch_result ms_libc_patch(const struct ms_libc_replacements *replacements);
