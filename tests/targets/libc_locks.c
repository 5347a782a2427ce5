/* Waits for the locks that glibc takes by itself. Each scenario prints, in nanoseconds, how long
 * its threads were seen to be kept out, and then how long their calls took. busy_arena prints only
 * how long they slept. */
#include <link.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <threads.h>

#include "targets/target.h"

enum {
	WAITERS = 3,
	HOLD_US = 100000
};

static _Atomic long figure_ns, kept_out_ns;
static pthread_t waiters[WAITERS];
static pid_t tids[WAITERS];
static sem_t may_start, is_ready;
static void (*operation)(void);

static long queued_ns(void)
{
	char text[128] = "";
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);
	CHECK(fd >= 0 && read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
	return strtol(strchr(text, ' '), NULL, 10);
}

/* A clock that runs only while this thread sleeps. It takes no lock of glibc's. */
static long slept_ns(void)
{
	for (;;) {
		struct timespec ran;
		long queued = queued_ns();
		CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ran) == 0);
		long now = now_ns();
		if (queued_ns() == queued) /* or else it was preempted between the readings */
			return now - (ran.tv_sec * 1000000000L + ran.tv_nsec) - queued;
	}
}

NAMED static void allocate(void)
{
	void *volatile block = malloc(5000);
	free(block);
}

static void *waiter(void *tid)
{
	allocate(); /* picks its arena */
	CHECK(sem_post(&is_ready) == 0 && sem_wait(&may_start) == 0);
	long before = now_ns();
	publish_tid(tid);
	operation();
	figure_ns += now_ns() - before;
	return NULL;
}

static void prepare_waiters(void (*wanted)(void))
{
	operation = wanted;
	CHECK(sem_init(&may_start, 0, 0) == 0 && sem_init(&is_ready, 0, 0) == 0);
	for (int i = 0; i < WAITERS; i++) {
		waiters[i] = start_thread(waiter, &tids[i]);
		CHECK(sem_wait(&is_ready) == 0);
	}
}

static void keep_out(int count, useconds_t length_us)
{
	long start_ns = now_ns();
	usleep(length_us);
	kept_out_ns += count * (now_ns() - start_ns);
}

/* Call it with the lock held. */
NAMED static void keep_waiters_out(void)
{
	for (int i = 0; i < WAITERS; i++)
		sem_post(&may_start);
	for (int i = 0; i < WAITERS; i++)
		await_blocked(&tids[i]);
	keep_out(WAITERS, HOLD_US);
}

static void join_waiters(void)
{
	for (int i = 0; i < WAITERS; i++)
		CHECK(pthread_join(waiters[i], NULL) == 0);
}

static ssize_t write_slowly(void *awaited_text, const char *text, size_t size)
{
	if (memmem(text, size, awaited_text, strlen(awaited_text)))
		keep_waiters_out();
	return (ssize_t)size;
}

static FILE *open_slow_file(const char *awaited_text)
{
	FILE *file = fopencookie((void *)awaited_text, "w",
				 (cookie_io_functions_t){ .write = write_slowly });
	CHECK(file);
	return file;
}

/* malloc_stats prints each arena's heading with that arena locked. */
NAMED static void hold_arena(const char *heading)
{
	FILE *usual = stderr, *slow = open_slow_file(heading);
	setbuf(slow, NULL);
	stderr = slow;
	malloc_stats();
	stderr = usual;
}

static void main_arena(void)
{
	mallopt(M_ARENA_MAX, 1);
	prepare_waiters(allocate);
	hold_arena("Arena 0");
	join_waiters();
}

static void *volatile blocks[WAITERS];
static _Atomic int blocks_used;

static void *allocate_blocks(void *unused)
{
	for (int i = 0; i < WAITERS; i++)
		blocks[i] = malloc(5000);
	return unused;
}

static void free_block(void)
{
	free(blocks[blocks_used++]);
}

/* The newest arena is number 1. */
static void second_arena(void)
{
	prepare_waiters(free_block);
	CHECK(pthread_join(start_thread(allocate_blocks, NULL), NULL) == 0);
	hold_arena("Arena 1");
	join_waiters();
}

/* A block that grows is copied under the lock. So each sleep is long beside the microseconds in
 * which an idle processor wakes up, which the kernel counts as sleep too. */
NAMED static void *build_rows(void *unused)
{
	void *volatile rows[8] = { 0 };
	long before = slept_ns();
	for (int i = 0; i < 8000; i++) {
		free(rows[i % 8]);
		rows[i % 8] = malloc(500000 + i % 900);
		rows[(i + 4) % 8] = realloc(rows[(i + 4) % 8], 1000000);
	}
	figure_ns += slept_ns() - before;
	return unused;
}

static void busy_arena(void)
{
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
	mallopt(M_ARENA_MAX, 1);
	for (int i = 0; i < WAITERS; i++)
		waiters[i] = start_thread(build_rows, NULL);
	join_waiters();
}

static FILE *journal;

static void print(void)
{
	CHECK(fprintf(journal, "%s", "") == 0 && ftell(journal) >= -1);
}

NAMED static void hold_file(FILE *file)
{
	CHECK((journal = file));
	prepare_waiters(print);
	flockfile(file);
	keep_waiters_out();
	funlockfile(file);
	join_waiters();
}

/* Holds the journal until the first waiter has slept for a while. Returns how often that woke. */
NAMED static long hold_journal(void)
{
	long before, after;
	await_blocked(&tids[0]);
	thread_state(tids[0], &before);
	keep_out(1, HOLD_US);
	await_blocked(&tids[0]); /* one that has timed out may still be queued */
	thread_state(tids[0], &after);
	funlockfile(journal);
	return after - before;
}

static void *print_once(void *after_stdin)
{
	long before = now_ns();
	flockfile(stdout);
	if (after_stdin) {
		flockfile(stdin);
		funlockfile(stdin);
	}
	publish_tid(&tids[0]);
	print();
	funlockfile(stdout);
	figure_ns += now_ns() - before;
	return NULL;
}

/* On a busy machine, a waiter that had woken would be queued when the lock is let go. */
static void one_sleep(void)
{
	CHECK((journal = fopen("/dev/null", "w")));
	flockfile(journal);
	pthread_t thread = start_thread(print_once, NULL);
	CHECK(hold_journal() == 0 && pthread_join(thread, NULL) == 0);
}

static bool sleeps_with_timeout(pid_t tid)
{
	char text[256];
	snprintf(text, sizeof text, "/proc/self/task/%d/syscall", tid);
	int fd = open(text, O_RDONLY);
	memset(text, 0, sizeof text);
	CHECK(fd >= 0 && read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
	char *rest = text;
	unsigned long call = strtoul(rest, &rest, 0), argument = 0;
	for (int i = 0; i < 4; i++)
		argument = strtoul(rest, &rest, 0);
	return call == SYS_futex && argument;
}

/* Takes the journal, and starts a thread that waits for it so soon after another wait that this is
 * recorded only once it proves to be long. A thread that was delayed between the two is replaced.
 */
static pthread_t start_second_wait(void)
{
	CHECK((journal = fopen("/dev/null", "w")));
	for (int attempt = 0;; attempt++) {
		CHECK(attempt < 2000);
		tids[0] = 0;
		flockfile(journal);
		flockfile(stdin);
		pthread_t thread = start_thread(print_once, "");
		while (__atomic_load_n((int *)stdin->_lock, __ATOMIC_RELAXED) != 2)
			;
		funlockfile(stdin);
		await_blocked(&tids[0]);
		if (sleeps_with_timeout(tids[0]))
			return thread;
		funlockfile(journal);
		CHECK(pthread_join(thread, NULL) == 0);
	}
}

static void two_in_a_row(void)
{
	pthread_t thread = start_second_wait();
	hold_journal();
	CHECK(pthread_join(thread, NULL) == 0);
}

static _Atomic bool interrupted;

static void note_signal(int number)
{
	(void)number;
	interrupted = true;
}

/* Without SA_RESTART, the signal ends the waiter's sleep. */
static void interrupt_and_release(pthread_t thread)
{
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = note_signal }, NULL) == 0);
	keep_out(1, HOLD_US / 10);
	CHECK(pthread_kill(thread, SIGUSR1) == 0);
	while (!interrupted)
		pause_briefly();
	hold_journal();
	CHECK(pthread_join(thread, NULL) == 0);
}

static void interrupted_wait(void)
{
	CHECK((journal = fopen("/dev/null", "w")));
	flockfile(journal);
	pthread_t thread = start_thread(print_once, NULL);
	await_blocked(&tids[0]);
	interrupt_and_release(thread);
}

static void interrupted_second_wait(void)
{
	interrupt_and_release(start_second_wait());
}

static void second_wait_deadlock(void)
{
	start_second_wait();
	flockfile(stdout);
}

static void opened_file(void)
{
	hold_file(fopen("/dev/null", "w"));
}

static void cookie_file(void)
{
	hold_file(open_slow_file("never"));
}

static void standard_file(void)
{
	hold_file(stdout);
}

static int visit_module(struct dl_phdr_info *module, size_t size, void *is_holder)
{
	(void)module, (void)size;
	if (is_holder)
		keep_waiters_out();
	return 1;
}

static void list_modules(void)
{
	CHECK(dl_iterate_phdr(visit_module, NULL) == 1);
}

NAMED static void loader(void)
{
	prepare_waiters(list_modules);
	CHECK(dl_iterate_phdr(visit_module, "") == 1);
	join_waiters();
}

static void tell_time(void)
{
	CHECK(localtime_r(&(time_t){ 0 }, &(struct tm){ 0 }));
}

static pid_t zone_reader_tid;

NAMED static void *read_zone(void *unused)
{
	publish_tid(&zone_reader_tid);
	tzset();
	publish_tid(&zone_reader_tid); /* so that the call is no jump */
	return unused;
}

/* tzset opens the zone's file under its lock, and a FIFO keeps it there. */
static void time_zone(void)
{
	char *path = NULL;
	CHECK(mkfifo("zone", 0600) == 0 && (path = realpath("zone", NULL)));
	CHECK(setenv("TZ", path, 1) == 0);
	prepare_waiters(tell_time);
	pthread_t reader = start_thread(read_zone, NULL);
	await_blocked(&zone_reader_tid);
	keep_waiters_out();
	int fd = open(path, O_WRONLY);
	CHECK(fd >= 0 && unlink(path) == 0 && close(fd) == 0 && pthread_join(reader, NULL) == 0);
	join_waiters();
	free(path);
}

static void close_file(void)
{
	CHECK(fclose(blocks[blocks_used++]) == 0);
}

/* Flushing every stream locks the list of them, which has no name of its own. */
NAMED static void file_list(void)
{
	for (int i = 0; i < WAITERS; i++)
		blocks[i] = fopen("/dev/null", "w");
	prepare_waiters(close_file);
	CHECK(fputs("slow", open_slow_file("slow")) >= 0 && fflush(NULL) == 0);
	join_waiters();
}

static pthread_once_t table_loaded = PTHREAD_ONCE_INIT;
static once_flag index_loaded = ONCE_FLAG_INIT;

NAMED static void load(void)
{
	keep_waiters_out();
}

static void need_table(void)
{
	CHECK(pthread_once(&table_loaded, load) == 0);
}

static void need_index(void)
{
	call_once(&index_loaded, load);
}

static void initialise(void (*need)(void))
{
	prepare_waiters(need);
	need();
	join_waiters();
}

static void posix_once(void)
{
	initialise(need_table);
}

static void c11_once(void)
{
	initialise(need_index);
}

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t more = PTHREAD_COND_INITIALIZER;
static long announced_ns;
static _Atomic bool all_woken;

NAMED static void *serve(void *tid)
{
	CHECK(pthread_mutex_lock(&queue_lock) == 0);
	publish_tid(tid);
	while (!announced_ns)
		CHECK(pthread_cond_wait(&more, &queue_lock) == 0);
	figure_ns += now_ns() - announced_ns;
	*(pid_t *)tid = 0;
	while (!all_woken)
		pause_briefly();
	int behind = 0;
	for (int i = 0; i < WAITERS; i++)
		if (tids[i] && ++behind)
			await_blocked(&tids[i]);
	keep_out(behind, 2 * HOLD_US);
	CHECK(pthread_mutex_unlock(&queue_lock) == 0);
	return NULL;
}

/* A broadcast wakes them all, and they queue for the mutex. The idleness before is as long. */
static void herd(void)
{
	for (int i = 0; i < WAITERS; i++) {
		waiters[i] = start_thread(serve, &tids[i]);
		await_blocked(&tids[i]);
	}
	usleep(2 * HOLD_US);
	CHECK(pthread_mutex_lock(&queue_lock) == 0);
	announced_ns = now_ns();
	CHECK(pthread_mutex_unlock(&queue_lock) == 0 && pthread_cond_broadcast(&more) == 0);
	all_woken = true;
	join_waiters();
}

static void *lock_both(void *reversed)
{
	static _Atomic int arrived;
	flockfile(reversed ? stderr : stdin);
	for (arrived++; arrived < 2;)
		usleep(100);
	flockfile(reversed ? stdin : stderr);
	return NULL;
}

static void file_deadlock(void)
{
	start_thread(lock_both, "");
	lock_both(NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "main_arena", main_arena },
		{ "second_arena", second_arena },
		{ "busy_arena", busy_arena },
		{ "opened_file", opened_file },
		{ "one_sleep", one_sleep },
		{ "two_in_a_row", two_in_a_row },
		{ "interrupted_wait", interrupted_wait },
		{ "interrupted_second_wait", interrupted_second_wait },
		{ "cookie_file", cookie_file },
		{ "standard_file", standard_file },
		{ "loader", loader },
		{ "time_zone", time_zone },
		{ "file_list", file_list },
		{ "posix_once", posix_once },
		{ "c11_once", c11_once },
		{ "herd", herd },
		{ "file_deadlock", file_deadlock },
		{ "second_wait_deadlock", second_wait_deadlock },
		{ 0 },
	};
	run_scenario(scenarios, argc, argv);
	if (kept_out_ns)
		printf("%ld ", kept_out_ns);
	printf("%ld\n", figure_ns);
}
