/* Contends on a PTHREAD_STACK_MIN thread with about 3 KiB of stack left. Large static TLS
 * makes pthread_create fail; unwinding on the thread's own stack overflows it. */
#include <alloca.h>
#include <limits.h>

#include "targets/contend.h"

static sem_t ready, go;

static void *tight(void *arg)
{
	pthread_attr_t attr;
	void *low;
	size_t size;
	CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
	pthread_attr_getstack(&attr, &low, &size);
	pthread_attr_destroy(&attr);
	long spare = (char *)__builtin_frame_address(0) - (char *)low - 3072;
	CHECK(spare > 4096);
	volatile char *pad = alloca(spare);
	pad[0] = 0;
	sem_post(&ready);
	while (sem_wait(&go)) {
	}
	pthread_mutex_lock(&mu);
	pthread_mutex_unlock(&mu);
	return pad[0] ? NULL : arg;
}

int main(void)
{
	alarm(60);
	pthread_attr_t attr;
	pthread_t t;
	sem_init(&ready, 0, 0), sem_init(&go, 0, 0);
	pthread_attr_init(&attr);
	CHECK(pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
	CHECK(pthread_create(&t, &attr, tight, NULL) == 0);
	while (sem_wait(&ready)) {
	}
	pthread_t h = start_holder();
	sem_post(&go);
	pthread_join(t, NULL), pthread_join(h, NULL);
	puts("ok");
}
