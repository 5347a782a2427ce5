/* Every way in which one thread wakes or starts another. In each scenario, `sleeper` blocks until
 * `waker` lets it go. */
#include <linux/futex.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "targets/target.h"

enum way {
	SIGNAL,
	BROADCAST,
	SEMAPHORE,
	BARRIER,
	FUTEX,
	FUTEX_OPERATION,
	JOIN,
	WAY_COUNT
};

static const char *const way_names[] = { "signal", "broadcast",	      "semaphore", "barrier",
					 "futex",  "futex_operation", "join" };

static struct objects {
	pthread_mutex_t mutex;
	pthread_cond_t condition;
	pthread_barrier_t barrier;
	sem_t semaphore;
	int word, other_word;
	pid_t sleeper_tid;
} * objects;

static enum way way;
static int private_flag;
static pthread_t waker_thread;

NAMED static void sleeper(void)
{
	pthread_mutex_lock(&objects->mutex);
	publish_tid(&objects->sleeper_tid);
	if (way == SIGNAL || way == BROADCAST)
		CHECK(pthread_cond_wait(&objects->condition, &objects->mutex) == 0);
	else if (way == SEMAPHORE)
		CHECK(sem_wait(&objects->semaphore) == 0);
	else if (way == BARRIER)
		pthread_barrier_wait(&objects->barrier);
	else if (way == JOIN)
		CHECK(pthread_join(waker_thread, NULL) == 0);
	else
		CHECK(syscall(SYS_futex, &objects->word, FUTEX_WAIT | private_flag, 0, NULL) == 0);
	pthread_mutex_unlock(&objects->mutex);
}

NAMED static void *waker(void *unused)
{
	await_blocked(&objects->sleeper_tid);
	if (way == SIGNAL)
		CHECK(pthread_cond_signal(&objects->condition) == 0);
	else if (way == BROADCAST)
		CHECK(pthread_cond_broadcast(&objects->condition) == 0);
	else if (way == SEMAPHORE)
		CHECK(sem_post(&objects->semaphore) == 0);
	else if (way == BARRIER)
		CHECK(pthread_barrier_wait(&objects->barrier) != 0); /* it is the last to arrive */
	else if (way == FUTEX)
		CHECK(syscall(SYS_futex, &objects->word, FUTEX_WAKE | private_flag, 1) == 1);
	else if (way == FUTEX_OPERATION)
		CHECK(syscall(SYS_futex, &objects->word, FUTEX_WAKE_OP | private_flag, 1, 1L,
			      &objects->other_word, 0) == 1);
	return unused;
}

static void make_objects(bool shared)
{
	objects = mmap(NULL, sizeof *objects, PROT_READ | PROT_WRITE,
		       MAP_ANONYMOUS | (shared ? MAP_SHARED : MAP_PRIVATE), -1, 0);
	CHECK(objects != MAP_FAILED);
	pthread_mutexattr_t of_mutex;
	pthread_condattr_t of_condition;
	pthread_barrierattr_t of_barrier;
	pthread_mutexattr_init(&of_mutex);
	pthread_mutexattr_setpshared(&of_mutex, shared);
	pthread_condattr_init(&of_condition);
	pthread_condattr_setpshared(&of_condition, shared);
	pthread_barrierattr_init(&of_barrier);
	pthread_barrierattr_setpshared(&of_barrier, shared);
	CHECK(pthread_mutex_init(&objects->mutex, &of_mutex) == 0 &&
	      pthread_cond_init(&objects->condition, &of_condition) == 0 &&
	      pthread_barrier_init(&objects->barrier, &of_barrier, 2) == 0 &&
	      sem_init(&objects->semaphore, shared, 0) == 0);
	private_flag = shared ? 0 : FUTEX_PRIVATE_FLAG;
}

static void reap(pid_t pid)
{
	int status;
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
}

static void wake_from(const char *place)
{
	bool shared = strcmp(place, "process") == 0;
	make_objects(shared);
	if (!shared) {
		waker_thread = start_thread(waker, NULL);
		sleeper();
		CHECK(way == JOIN || pthread_join(waker_thread, NULL) == 0);
		return;
	}
	pid_t pid = fork();
	if (pid == 0)
		_exit(waker(NULL) != NULL);
	sleeper();
	reap(pid);
}

static sem_t turns[2];

NAMED static void *take_turns(void *own)
{
	for (int i = 0; i < 10000; i++) {
		if (way == BARRIER)
			pthread_barrier_wait(&objects->barrier);
		else
			CHECK(sem_post(&turns[own == turns]) == 0 && sem_wait(own) == 0);
	}
	return NULL;
}

static void flood(void)
{
	make_objects(false);
	CHECK(sem_init(&turns[0], 0, 0) == 0 && sem_init(&turns[1], 0, 0) == 0);
	pthread_t other = start_thread(take_turns, &turns[1]);
	take_turns(&turns[0]);
	struct rusage usage;
	CHECK(pthread_join(other, NULL) == 0 && getrusage(RUSAGE_SELF, &usage) == 0);
	printf("%ld\n", usage.ru_nvcsw);
}

/* Prints how long its sleeps took. */
NAMED static void back_off(void)
{
	long start_ns = now_ns();
	for (int i = 0; i < 50; i++) {
		KEEPS_ERRNO(usleep(1000));
		KEEPS_ERRNO(nanosleep(&(struct timespec){ .tv_nsec = 500000 }, NULL));
		KEEPS_ERRNO(clock_nanosleep(CLOCK_MONOTONIC, 0,
					    &(struct timespec){ .tv_nsec = 500000 }, NULL));
	}
	printf("%ld\n", now_ns() - start_ns);
	FAILS(nanosleep(&(struct timespec){ .tv_nsec = -1 }, NULL), EINVAL);
	FAILS(nanosleep(NULL, NULL), EFAULT);
}

/* The thread has the name of the way in which it starts a process, which prints that and its pid.
 */
static void *launch(void *how)
{
	char command[32], *arguments[] = { "sh", "-c", command, NULL };
	snprintf(command, sizeof command, "echo %s $$", (char *)how);
	CHECK(pthread_setname_np(pthread_self(), how) == 0);
	pid_t pid;
	if (strcmp(how, "by_system") == 0) {
		CHECK(system(command) == 0); /* NOLINT(cert-env33-c) */
	} else if (strcmp(how, "by_popen") == 0) {
		FILE *pipe = popen(command, "w"); /* NOLINT(cert-env33-c) */
		CHECK(pipe && pclose(pipe) == 0);
	} else if (strcmp(how, "by_spawn") == 0) {
		CHECK(posix_spawnp(&pid, "sh", NULL, NULL, arguments, environ) == 0);
		reap(pid);
	} else {
		/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,*.Vfork) */
		pid = strcmp(how, "by_vfork") == 0 ? vfork() : fork();
		if (pid == 0) {
			execv("/bin/sh", arguments);
			_exit(1);
		}
		reap(pid);
	}
	return NULL;
}

static void launch_in_every_way(void)
{
	static char *const ways[] = { "by_system", "by_popen", "by_spawn", "by_vfork", "by_fork" };
	pthread_t threads[sizeof ways / sizeof *ways];
	for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
		threads[i] = start_thread(launch, ways[i]);
	for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
}

/* wakers launch|back_off, or wakers WAY thread|process|flood */
int main(int argc, char **argv)
{
	if (argc == 2) {
		(strcmp(argv[1], "launch") == 0 ? launch_in_every_way : back_off)();
		return 0;
	}
	CHECK(argc == 3);
	while (strcmp(way_names[way], argv[1]) != 0)
		CHECK(++way < WAY_COUNT);
	if (strcmp(argv[2], "flood") == 0)
		flood();
	else
		wake_from(argv[2]);
}
