/* Contends on stacks whose bounds no profiler knows: a coroutine's, with a guard page right above
 * it, and a signal handler's. An unwinder that trusts the thread's bounds reads past the end. */
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "targets/contend.h"

enum {
	STACK_SIZE = 1 << 16,
	GUARD_SIZE = 1 << 16
};

static void *guarded_stack(void)
{
	char *stack = mmap(NULL, STACK_SIZE + GUARD_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(stack != MAP_FAILED && mprotect(stack + STACK_SIZE, GUARD_SIZE, PROT_NONE) == 0);
	return memset(stack, 0x7f, STACK_SIZE);
}

NAMED static void in_coroutine(void)
{
	contend();
}

static void in_handler(int number)
{
	(void)number;
	CHECK(pthread_mutex_lock(&mu) == 0 && pthread_mutex_unlock(&mu) == 0);
}

NAMED static void interrupted(void)
{
	CHECK(raise(SIGUSR1) == 0);
}

int main(void)
{
	alarm(60);
	ucontext_t here, coroutine;
	CHECK(getcontext(&coroutine) == 0);
	coroutine.uc_stack = (stack_t){ .ss_sp = guarded_stack(), .ss_size = STACK_SIZE };
	coroutine.uc_link = &here;
	makecontext(&coroutine, in_coroutine, 0);
	CHECK(swapcontext(&here, &coroutine) == 0);

	CHECK(sigaltstack(&(stack_t){ .ss_sp = guarded_stack(), .ss_size = STACK_SIZE }, NULL) ==
	      0);
	CHECK(sigaction(SIGUSR1,
			&(struct sigaction){ .sa_handler = in_handler, .sa_flags = SA_ONSTACK },
			NULL) == 0);
	pthread_t thread = start_holder();
	interrupted();
	pthread_join(thread, NULL);
	puts("ok");
}
