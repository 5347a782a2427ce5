/* Threads whose time is known: by the kernel's own totals, or by the one thing that each does. */
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "targets/target.h"

#define MS 1000000L

struct totals {
	long running_ns, ready_ns;
};

static struct totals totals;
static volatile char sink;

static long cpu_ns(void)
{
	struct timespec used;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000 * MS + used.tv_nsec;
}

static void compute(long length_ns)
{
	for (long until_ns = cpu_ns() + length_ns; cpu_ns() < until_ns;)
		for (int i = 0; i < 10000; i++)
			sink++;
}

/* Its first number lags by up to a tick while the thread runs. */
static struct totals read_schedstat(const char *path)
{
	char text[80] = { 0 };
	int fd = open(path, O_RDONLY);
	CHECK(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
	return (struct totals){ strtol(text, NULL, 10), strtol(strchr(text, ' '), NULL, 10) };
}

static void count(struct totals more, long sign)
{
	__atomic_add_fetch(&totals.running_ns, sign * more.running_ns, __ATOMIC_RELAXED);
	__atomic_add_fetch(&totals.ready_ns, sign * more.ready_ns, __ATOMIC_RELAXED);
}

/* It starts a new time slice, so that it is unlikely to be queued again before it ends. */
static void count_self(long sign)
{
	sched_yield();
	long ready_ns = read_schedstat("/proc/thread-self/schedstat").ready_ns;
	count((struct totals){ cpu_ns(), ready_ns }, sign);
}

static void print_totals(void)
{
	printf("{\"running_ns\": %ld, \"ready_ns\": %ld}\n", totals.running_ns, totals.ready_ns);
}

static void name_self(const char *name)
{
	CHECK(prctl(PR_SET_NAME, name) == 0);
}

static void share_one_processor(void)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

/* Returns when the test writes a line, or closes the input. */
static void await_test(void)
{
	char line;
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &line, 1) >= 0);
}

static void *work(void *length_ns)
{
	name_self("worker");
	compute((long)length_ns);
	count_self(1);
	return NULL;
}

/* A thread's delay after its last sample cannot be told from a block, unless it stayed awake. */
static void stay_awake(void)
{
	compute(30 * MS);
}

static void *work_and_doze(void *unused)
{
	name_self("worker");
	for (int i = 0; i < 300; i++) {
		compute(MS / 4);
		usleep(300);
	}
	stay_awake();
	count_self(1);
	return unused;
}

static void run_teams(int teams, void *(*function)(void *), long argument)
{
	share_one_processor();
	while (teams--) {
		pthread_t team[4];
		for (int i = 0; i < 4; i++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			team[i] = start_thread(function, (void *)argument);
		for (int i = 0; i < 4; i++)
			CHECK(pthread_join(team[i], NULL) == 0);
	}
}

static void long_threads(void)
{
	run_teams(1, work, 100 * MS);
}

static void short_threads(void)
{
	run_teams(30, work, 3 * MS);
}

static void dozing_threads(void)
{
	run_teams(1, work_and_doze, 0);
}

static void one_job(void)
{
	name_self("worker");
	compute(8 * MS);
	count_self(1);
	print_totals();
	exit(0);
}

/* Some only fork, some call exec too, and some are spawned. */
static void short_processes(void)
{
	char *words[] = { "worker", "one_job", NULL };
	share_one_processor();
	for (int team = 0; team < 12; team++) {
		CHECK(posix_spawn(&(pid_t){ 0 }, "/proc/self/exe", NULL, NULL, words, environ) ==
		      0);
		if (fork() == 0)
			one_job();
		if (fork() == 0) {
			name_self("worker");
			execv("/proc/self/exe", words);
		}
		while (wait(NULL) > 0)
			;
	}
}

static int open_listener(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 1) == 0);
	return fd;
}

NAMED static void wait_for_work(const char *how)
{
	int ends[2];
	char byte;
	struct epoll_event event;
	if (strcmp(how, "socket") == 0)
		CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && read(ends[0], &byte, 1));
	else if (strcmp(how, "pipe") == 0)
		CHECK(pipe(ends) == 0 && read(ends[0], &byte, 1));
	else if (strcmp(how, "epoll") == 0)
		epoll_wait(epoll_create1(0), &event, 1, -1);
	else if (strcmp(how, "poll") == 0)
		poll(NULL, 0, -1);
	else if (strcmp(how, "accept") == 0)
		CHECK(accept(open_listener(), NULL, NULL) >= 0);
	else if (strcmp(how, "sleep") == 0)
		usleep(-1U);
	else
		wait(NULL);
	CHECK(!"the call was interrupted");
}

struct idler {
	const char *how;
	pid_t tid;
};

static void *idle(void *argument)
{
	struct idler *idler = argument;
	name_self(idler->how);
	publish_tid(&idler->tid);
	wait_for_work(idler->how);
	return NULL;
}

static void start_idlers(void)
{
	static struct idler idlers[] = { { "socket", 0 }, { "pipe", 0 },   { "epoll", 0 },
					 { "poll", 0 },	  { "accept", 0 }, { "sleep", 0 },
					 { "child", 0 } };
	int ends[2];
	char byte;
	CHECK(pipe(ends) == 0);
	if (fork() == 0) /* It ends with us. */
		_exit(close(ends[1]) || read(ends[0], &byte, 1));
	for (size_t i = 0; i < sizeof idlers / sizeof *idlers; i++) {
		start_thread(idle, &idlers[i]);
		await_blocked(&idlers[i].tid);
	}
}

static void idle_briefly(void)
{
	start_idlers();
	usleep(500000);
}

static void undumpable(void)
{
	CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
	start_idlers();
	long_threads();
}

static void undumpable_until_told(void)
{
	CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
	await_test();
}

enum {
	FILE_SIZE = 2 << 20,
	PAGE = 4096
};

static int make_file(void)
{
	static char page[PAGE] = "data";
	int fd = open(".", O_TMPFILE | O_RDWR, 0600);
	for (int i = 0; i < FILE_SIZE / PAGE; i++)
		CHECK(write(fd, page, sizeof page) == sizeof page);
	CHECK(fsync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM) == 0);
	return fd;
}

NAMED static void sync_once(int fd)
{
	CHECK(pwrite(fd, "new", 3, 0) == 3 && fsync(fd) == 0);
}

NAMED static void read_from_disk(int fd)
{
	char byte;
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	for (off_t at = 0; at < FILE_SIZE; at += 16L * PAGE)
		CHECK(pread(fd, &byte, 1, at) == 1);
}

NAMED static void fault_pages_in(int fd)
{
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	char *pages = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	CHECK(pages != MAP_FAILED && madvise(pages, FILE_SIZE, MADV_RANDOM) == 0);
	for (off_t at = 0; at < FILE_SIZE; at += 16L * PAGE)
		sink = pages[at];
	munmap(pages, FILE_SIZE);
}

NAMED static void nap(int unused)
{
	(void)unused;
	usleep(100);
}

struct repetition {
	void (*step)(int fd);
	int fd;
};

/* What is left of its time, after the kernel's totals, was spent blocked. */
static void *repeat(void *argument)
{
	const struct repetition *repetition = argument;
	name_self("worker");
	count_self(-1);
	long start_ns = now_ns();
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
	/* It goes on until its input has ended, too. */
	while (now_ns() - start_ns < 600 * MS || !poll(&(struct pollfd){ .events = POLLIN }, 1, 0))
		repetition->step(repetition->fd);
	stay_awake();
	count_self(1);
	printf("{\"blocked_ns\": %ld}\n",
	       now_ns() - start_ns - totals.running_ns - totals.ready_ns);
	exit(0);
}

static void with_file(void (*step)(int fd))
{
	pthread_join(start_thread(repeat, &(struct repetition){ step, make_file() }), NULL);
}

static void syncs(void)
{
	with_file(sync_once);
}

static void reads(void)
{
	with_file(read_from_disk);
}

static void faults(void)
{
	with_file(fault_pages_in);
}

static void naps(void)
{
	with_file(nap);
}

static void flush_slowly(void *unused)
{
	(void)unused;
	compute(50 * MS);
	poll(NULL, 0, 200);
}

static void *leave_work_to_destructor(void *key)
{
	name_self("worker");
	CHECK(pthread_setspecific(*(pthread_key_t *)key, "") == 0);
	return NULL;
}

static void slow_destructor(void)
{
	pthread_key_t key;
	CHECK(pthread_key_create(&key, flush_slowly) == 0);
	pthread_join(start_thread(leave_work_to_destructor, &key), NULL);
}

static void *compute_for_ever(void *unused)
{
	name_self("worker");
	for (;;)
		compute(MS);
	return unused;
}

static void busy_until_told(void)
{
	start_thread(compute_for_ever, NULL);
	printf("%d\n", getpid());
	fflush(stdout);
	await_test();
	exit(0);
}

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static void *request(void *unused)
{
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
	return unused;
}

/* Nothing runs for half a second, beside 64 threads that have no work. */
static void outage(void)
{
	static struct idler idlers[64];
	pthread_t requests[4];
	for (int i = 0; i < 64; i++) {
		idlers[i].how = "epoll";
		start_thread(idle, &idlers[i]);
	}
	await_blocked(&idlers[63].tid);
	pthread_mutex_lock(&table_lock);
	for (int i = 0; i < 4; i++)
		requests[i] = start_thread(request, NULL);
	await_waiter(&table_lock);
	usleep(500000);
	pthread_mutex_unlock(&table_lock);
	for (int i = 0; i < 4; i++)
		pthread_join(requests[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "long_threads", long_threads },
						     { "short_threads", short_threads },
						     { "dozing_threads", dozing_threads },
						     { "short_processes", short_processes },
						     { "one_job", one_job },
						     { "idle_briefly", idle_briefly },

						     { "undumpable", undumpable },
						     { "undumpable_until_told",
						       undumpable_until_told },
						     { "syncs", syncs },
						     { "reads", reads },
						     { "faults", faults },
						     { "naps", naps },
						     { "slow_destructor", slow_destructor },

						     { "busy_until_told", busy_until_told },
						     { "outage", outage },
						     { 0 } };
	run_scenario(scenarios, argc, argv);
	print_totals();
}
