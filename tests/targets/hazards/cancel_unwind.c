/* A C program cancels a thread blocked in fgets. glibc unwinds with libgcc_s to release
 * the stream's lock; that breaks if another library's _Unwind_* symbols are found first. */
#include "targets/contend.h"

static void *reader(void *stream)
{
	char line[16];
	return fgets(line, sizeof line, stream) ? stream : NULL;
}

int main(void)
{
	alarm(60);
	contend();
	int fd[2];
	CHECK(pipe(fd) == 0);
	FILE *stream = fdopen(fd[0], "r");
	pthread_t t;
	void *result;
	CHECK(stream && pthread_create(&t, NULL, reader, stream) == 0);
	while (ftrylockfile(stream) == 0) {
		funlockfile(stream);
		usleep(1000);
	}
	pthread_cancel(t);
	pthread_join(t, &result);
	CHECK(result == PTHREAD_CANCELED);
	CHECK(ftrylockfile(stream) == 0);
	funlockfile(stream);
	puts("ok");
}
