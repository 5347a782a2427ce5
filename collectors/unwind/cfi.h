/* cfi.h: one step up an x86-64 stack. rules.c reads ordinary frames, and libunwind passes the rest.
 *
 * Its local mode takes the loader's lock, keeps a pipe open, and needs kilobytes of the thread's
 * stack. So it runs in its remote mode, on accessors of ours, on a spare stack. Signals are blocked
 * meanwhile, because a collector that stopped the thread there would scan the wrong stack.
 */
#pragma once

#include "unwind/unwind.h"

enum ms_frame_rule_kind {
	MS_FRAME_OUTERMOST,
	MS_FRAME_FROM_SP,
	MS_FRAME_FROM_BP,
	MS_FRAME_REALIGNED,
	MS_FRAME_COMPLEX, /* such as a signal's: only ms_cfi_step can pass it */
};

/* How to find the caller of the code at one address. The caller's sp is sp or bp plus `frame_size`;
 * the return address is just below that, and the saved bp is `bp_depth` below it (0: unchanged).
 * A frame that GCC realigns keeps the caller's sp `frame_size` below bp, and its bp at bp. */
struct ms_frame_rule {
	enum ms_frame_rule_kind kind;
	uintptr_t frame_size, bp_depth;
	bool guessed; /* the code has no table */
};

/* How .eh_frame_hdr begins: version 1, a 4-byte pointer, a 4-byte count and sorted 4-byte pairs.
 * That is all that linkers write. */
#define MS_USUAL_EH_FRAME_HEADER UINT32_C(0x3b031b01)

bool ms_cfi_start(void);

/* `pc` is inside the instruction, so one less than a return address. */
struct ms_frame_rule ms_cfi_rule(uintptr_t pc);

/* Moves to the caller. Keeps `ip` a return address, even for a frame that a signal interrupted.
 * It is `refused` if signals cannot be blocked, or every spare stack is in use. */
bool ms_cfi_step(struct ms_caller *registers, bool *refused);
