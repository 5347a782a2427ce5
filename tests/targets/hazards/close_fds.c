/* Like a daemon, closes every descriptor above 2 and reuses the numbers. A profiler or
 * unwinder that kept a descriptor would then read, write or close the program's files. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "targets/contend.h"

static void *fresh_stack(void *arg)
{
	volatile char pad[40000]; /* stack pages that no unwinder has validated yet */
	pad[0] = 0;
	contend();
	return pad[0] ? NULL : arg;
}

int main(void)
{
	alarm(60);
	contend();
	closefrom(3);
	for (int fd = 3; fd < 35; fd++)
		CHECK(memfd_create("data", 0) == fd && pwrite(fd, "payload", 7, 0) == 7);
	pthread_t t;
	CHECK(pthread_create(&t, NULL, fresh_stack, NULL) == 0);
	pthread_join(t, NULL);
	for (int fd = 3; fd < 35; fd++) {
		char buf[16];
		CHECK(read(fd, buf, sizeof buf) == 7 && memcmp(buf, "payload", 7) == 0);
	}
	puts("ok");
}
