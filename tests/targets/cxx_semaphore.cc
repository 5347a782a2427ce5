/* A thread waits for a std::binary_semaphore that is used as a lock, or else for a std::latch. */
#include <latch>
#include <semaphore>
#include <thread>

#include "targets/target.h"

static std::binary_semaphore turn(1);
static std::latch started(1);
static pid_t tid;

NAMED static void take_turn()
{
	publish_tid(&tid);
	turn.acquire();
	turn.release();
}

NAMED static void await_start()
{
	publish_tid(&tid);
	started.wait();
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	turn.acquire();
	std::thread waiter(strcmp(argv[1], "latch") == 0 ? await_start : take_turn);
	await_blocked(&tid);
	usleep(100000);
	turn.release();
	started.count_down();
	waiter.join();
}
