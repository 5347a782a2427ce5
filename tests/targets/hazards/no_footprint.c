/* Looks for what a profiler leaves behind: a descriptor, a thread, heap use, a pending or a lost
 * dlerror, and a mutex that differs from one that glibc alone has locked. */
#include <dlfcn.h>
#include <malloc.h>
#include <sys/single_threaded.h>

#include "targets/contend.h"

static int count_descriptors(void)
{
	int count = 0;
	for (int fd = 0; fd < 1024; fd++)
		count += fcntl(fd, F_GETFD) >= 0 && fcntl(fd, F_GETFD) & FD_CLOEXEC;
	return count;
}

int main(void)
{
	alarm(60);
	CHECK(__libc_single_threaded && mallinfo2().uordblks == 0 && !dlerror());
	CHECK(!dlopen("no such library", RTLD_NOW));
	contend();
	CHECK(dlerror() && count_descriptors() == 0);

	CHECK(pthread_mutex_lock(&mu) == 0);
	CHECK(mu.__data.__lock == 1 && mu.__data.__owner == gettid() && mu.__data.__nusers == 1);
	CHECK(pthread_mutex_destroy(&mu) != 0 && pthread_mutex_unlock(&mu) == 0);
	CHECK(mu.__data.__lock == 0 && mu.__data.__owner == 0 && pthread_mutex_destroy(&mu) == 0);
	puts("ok");
}
