/* The collector's unwinder against libgcc's, on random chains of every shape of frame. */
#include <unwind.h>

#include "core/memory.h"
#include "core/real.h"
#include "core/thread.h"
#include "unit/support.h"
#include "unwind/unwind.h"

enum {
	LONGEST_CHAIN = 12,
	MOST_FRAMES = 64
};

struct chain {
	uint64_t seed;
	int64_t left;
};

struct frames {
	uintptr_t list[MOST_FRAMES];
	size_t count;
};

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument)
{
	struct frames *frames = argument;
	if (_Unwind_GetIP(context) && frames->count < MOST_FRAMES)
		frames->list[frames->count++] = _Unwind_GetIP(context);
	return _URC_NO_REASON;
}

__attribute__((noinline)) static void compare_walks(void)
{
	struct frames theirs = { 0 }, ours;
	_Unwind_Backtrace(note_frame, &theirs);
	struct ms_stack_fingerprint fingerprint = { 0 };
	struct ms_walk walk = { ours.list, .limit = MOST_FRAMES, .fingerprint = &fingerprint };
	struct ms_caller caller = MS_CALLER();
	ms_unwind(&caller, &walk);
	assert_int_equal(walk.depth, theirs.count - 1);
	assert_memory_equal(ours.list, theirs.list + 1, walk.depth * sizeof *ours.list);
#ifdef MS_X86_64
	/* It would not be whole if a frame had needed libunwind, and its system calls. */
	assert_true(ms_fingerprint_matches(&fingerprint, &caller));
#endif
}

static void call_next(struct chain *chain);

/* The memory is in use until after the call. */
#define CALL_WITH(chain, memory)                                                                   \
	({                                                                                         \
		call_next(chain);                                                                  \
		__asm__ volatile("" : : "r"(memory) : "memory");                                   \
	})

__attribute__((noinline)) static void with_fixed_frame(struct chain *chain)
{
	char memory[200];
	CALL_WITH(chain, memory);
}

__attribute__((noinline)) static void with_variable_frame(struct chain *chain)
{
	char memory[1 + random_below(&chain->seed, 500)];
	CALL_WITH(chain, memory);
}

__attribute__((noinline)) static void with_aligned_frame(struct chain *chain)
{
	_Alignas(64) char memory[64];
	CALL_WITH(chain, memory);
}

/* GCC also makes these where it keeps AVX registers on the stack, as all through TensorFlow. */
__attribute__((noinline)) static void with_realigned_frame(struct chain *chain)
{
	_Alignas(64) char aligned[64];
	char memory[1 + random_below(&chain->seed, 500)];
	CALL_WITH(chain, memory);
	__asm__ volatile("" : : "r"(aligned) : "memory");
}

static void call_next(struct chain *chain)
{
	static void (*const shapes[])(struct chain *) = { with_fixed_frame, with_variable_frame,
							  with_aligned_frame,
							  with_realigned_frame };
	if (chain->left--)
		shapes[random_below(&chain->seed, MS_COUNT_OF(shapes))](chain);
	else
		compare_walks();
}

static void every_shape_of_frame_is_walked_as_libgcc_does(void **state)
{
	(void)state;
	ms_real_ready();
	ms_process.pid = getpid();
	ms_thread_find_main_stack();
	assert_true(ms_unwind_start());
	struct chain chain = { .seed = test_seed() };
	for (int round = 0; round < 2000; round++) {
		chain.left = random_below(&chain.seed, LONGEST_CHAIN);
		call_next(&chain);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_shape_of_frame_is_walked_as_libgcc_does),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
