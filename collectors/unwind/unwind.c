#include "unwind/unwind.h"

#include "core/memory.h"
#include "core/thread.h"

#ifdef MS_X86_64

#include "unwind/cfi.h"

/* An entry is one word, so that it needs no lock: the bits of the address that its set does not
 * imply, then the rule, with its distances in words. */
enum {
	SET_BITS = 14,
	WAYS = 4,
	ADDRESS_BITS = 47,
	KIND_BITS = 3,
	BP_BITS = 9,
	SIZE_BITS = 19,
	RULE_BITS = KIND_BITS + BP_BITS + SIZE_BITS,
	WORD = sizeof(uintptr_t),
};

/* By way, so that the few hundred addresses of most programs touch few pages. */
static struct rule_cache {
	_Atomic uint64_t ways[WAYS][1 << SET_BITS];
} * cache;

bool ms_unwind_start(void)
{
	cache = ms_memory_map(sizeof *cache);
	return cache && ms_cfi_start();
}

void ms_unwind_forget_code(void)
{
	ms_memory_clear(cache, sizeof *cache);
}

static uint64_t pack(uintptr_t pc, struct ms_frame_rule rule)
{
	if ((rule.frame_size | rule.bp_depth) % WORD || rule.frame_size / WORD >> SIZE_BITS ||
	    rule.bp_depth / WORD >> BP_BITS)
		rule = (struct ms_frame_rule){ .kind = MS_FRAME_COMPLEX };
	return pc >> SET_BITS << RULE_BITS | rule.frame_size / WORD << (KIND_BITS + BP_BITS) |
	       rule.bp_depth / WORD << KIND_BITS | rule.kind;
}

static struct ms_frame_rule unpack(uint64_t entry)
{
	return (struct ms_frame_rule){ entry & ((1 << KIND_BITS) - 1),
				       (entry >> (KIND_BITS + BP_BITS) & ((1 << SIZE_BITS) - 1)) *
					       WORD,
				       (entry >> KIND_BITS & ((1 << BP_BITS) - 1)) * WORD, false };
}

__attribute__((noinline)) static struct ms_frame_rule learn(size_t set, size_t way, uintptr_t pc)
{
	struct ms_frame_rule rule = ms_cfi_rule(pc);
	if (pc >> ADDRESS_BITS)
		return rule;
	cache->ways[way < WAYS ? way : ms_cycles() / 64 % WAYS][set] = pack(pc, rule);
	return rule;
}

static inline struct ms_frame_rule rule_for(uintptr_t pc)
{
	size_t set = (pc ^ pc >> SET_BITS) & ((1 << SET_BITS) - 1), way = 0;
	for (; way < WAYS; way++) {
		uint64_t entry = atomic_load_explicit(&cache->ways[way][set], memory_order_relaxed);
		if (entry >> RULE_BITS == pc >> SET_BITS)
			return unpack(entry);
		if (!entry)
			break;
	}
	return learn(set, way, pc);
}

struct readable_range {
	uintptr_t low, high;
};

/* On a stack that we do not know, such as a coroutine's, the kernel vouches for each page. */
static inline bool read_word(struct readable_range *range, uintptr_t address, uintptr_t *value)
{
	if (address % WORD)
		return false;
	if (MS_UNLIKELY(address < range->low || address >= range->high)) {
		if (!ms_memory_readable(address))
			return false;
		range->low = address & -(uintptr_t)MS_PAGE_SIZE;
		range->high = range->low + MS_PAGE_SIZE;
	}
	*value = *(const uintptr_t *)ms_pointer(address);
	return true;
}

/* Only the thread's own stack is sure to be there next time. */
static inline void add_word(struct ms_stack_fingerprint *fingerprint, uintptr_t address,
			    uintptr_t value)
{
	fingerprint->whole &= fingerprint->count < MS_FINGERPRINT_WORDS &&
			      (address == (uintptr_t)&fingerprint->bp ||
			       (address > ms_self.stack_low && address < ms_self.stack_high));
	if (fingerprint->whole) {
		fingerprint->words[fingerprint->count].at = ms_pointer(address);
		fingerprint->words[fingerprint->count++].value = value;
	}
}

/* The rule that holds for this one call of a function with a realigned frame. */
__attribute__((noinline)) static struct ms_frame_rule
resolve_realigned(uintptr_t distance, uintptr_t bp, struct readable_range range,
		  struct ms_stack_fingerprint *fingerprint)
{
	uintptr_t sp;
	if (!read_word(&range, bp - distance, &sp) || sp <= bp)
		return (struct ms_frame_rule){ .kind = MS_FRAME_COMPLEX };
	if (fingerprint)
		add_word(fingerprint, bp - distance, sp);
	return (struct ms_frame_rule){ MS_FRAME_FROM_BP, sp - bp, sp - bp, false };
}

void ms_unwind(const struct ms_caller *caller, struct ms_walk *walk)
{
	struct ms_caller at = *caller;
	bool on_own_stack = at.sp > ms_self.stack_low && at.sp < ms_self.stack_high;
	struct readable_range range = { at.sp, on_own_stack ? ms_self.stack_high : 0 };
	struct ms_stack_fingerprint *fingerprint = walk->fingerprint;
	uintptr_t found_at = 0, bp_found_at = fingerprint ? (uintptr_t)&fingerprint->bp : 0;
	if (fingerprint) {
		fingerprint->whole = true;
		fingerprint->count = 0;
	}
	while (at.ip > 1 << SET_BITS) {
		if (walk->depth == walk->limit) {
			walk->cut = true;
			return;
		}
		if (walk->found_at)
			walk->found_at[walk->depth] = found_at;
		walk->frames[walk->depth++] = at.ip;

		struct ms_frame_rule rule = rule_for(at.ip - 1);
		if (MS_UNLIKELY(rule.kind == MS_FRAME_REALIGNED))
			rule = resolve_realigned(rule.frame_size, at.bp, range, fingerprint);
		if (MS_UNLIKELY(rule.kind != MS_FRAME_FROM_SP && rule.kind != MS_FRAME_FROM_BP)) {
			struct ms_caller stepped = at;
			if (fingerprint && rule.kind != MS_FRAME_OUTERMOST)
				fingerprint->whole = false;
			if (rule.kind != MS_FRAME_COMPLEX || !ms_cfi_step(&stepped, &walk->cut))
				return;
			at = stepped;
			found_at = 0;
			continue;
		}
		uintptr_t sp = (rule.kind == MS_FRAME_FROM_SP ? at.sp : at.bp) + rule.frame_size;
		found_at = sp - WORD;
		if (fingerprint && rule.kind == MS_FRAME_FROM_BP)
			add_word(fingerprint, bp_found_at, at.bp);
		if (sp <= at.sp || !read_word(&range, found_at, &at.ip) ||
		    (rule.bp_depth && !read_word(&range, sp - rule.bp_depth, &at.bp)))
			return;
		if (fingerprint)
			add_word(fingerprint, found_at, at.ip);
		bp_found_at = rule.bp_depth ? sp - rule.bp_depth : bp_found_at;
		at.sp = sp;
	}
}

/* A signal's frame is complex, and generated code may hide one. */
bool ms_unwind_lacks_frame(const struct ms_caller *caller, const struct ms_live_frame *wanted)
{
	struct readable_range range = { caller->sp, ms_self.stack_high };
	for (struct ms_caller at = *caller; at.ip != wanted->ip || at.sp != wanted->sp;) {
		struct ms_frame_rule rule = ms_cfi_rule(at.ip - 1);
		if (rule.kind == MS_FRAME_REALIGNED)
			rule = resolve_realigned(rule.frame_size, at.bp, range, NULL);
		if (rule.kind == MS_FRAME_OUTERMOST ||
		    (at.sp > wanted->sp && wanted->sp > ms_self.stack_low))
			return true;
		uintptr_t sp = (rule.kind == MS_FRAME_FROM_SP ? at.sp : at.bp) + rule.frame_size;
		if (rule.kind == MS_FRAME_COMPLEX || rule.guessed || sp <= at.sp ||
		    sp > range.high || !read_word(&range, sp - WORD, &at.ip) ||
		    (rule.bp_depth && sp - rule.bp_depth >= range.low &&
		     !read_word(&range, sp - rule.bp_depth, &at.bp)))
			return false;
		at.sp = sp;
	}
	return false;
}

#else

/* Elsewhere libgcc_s walks the stack: safe under the loader's lock, but slower and hungrier. */
#include <unwind.h>

bool ms_unwind_start(void)
{
	return true;
}

void ms_unwind_forked(void)
{
}

void ms_unwind_forget_code(void)
{
}

bool ms_unwind_lacks_frame(const struct ms_caller *caller, const struct ms_live_frame *wanted)
{
	(void)caller, (void)wanted;
	return false;
}

struct libgcc_walk {
	uintptr_t first_ip; /* 0 once the walk has left the collector */
	struct ms_walk *walk;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument)
{
	struct libgcc_walk *search = argument;
	struct ms_walk *walk = search->walk;
	uintptr_t ip = _Unwind_GetIP(context);
	if (!ip || (search->first_ip && ip != search->first_ip))
		return _URC_NO_REASON;
	search->first_ip = 0;
	walk->cut = walk->depth == walk->limit;
	if (walk->cut)
		return _URC_END_OF_STACK;
	if (walk->found_at)
		walk->found_at[walk->depth] = 0;
	walk->frames[walk->depth++] = ip;
	return _URC_NO_REASON;
}

void ms_unwind(const struct ms_caller *caller, struct ms_walk *walk)
{
	_Unwind_Backtrace(visit, &(struct libgcc_walk){ caller->ip, walk });
}

#endif
