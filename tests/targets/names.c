/* For each name on standard input, ended by a NUL: a thread of that name, in a pass of that name,
 * waits for a lock of that name, and then the program pauses. Later names are held for longer.
 * The arguments are the first time in microseconds, and how much each name adds. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mutscope.h"

struct scene {
	const char *name;
	atomic_int step;
};

static void await(struct scene *scene, int step)
{
	while (scene->step != step)
		usleep(20);
}

static void *wait_for_lock(void *argument)
{
	struct scene *scene = argument;
	char short_name[16];
	snprintf(short_name, sizeof short_name, "%s", scene->name);
	pthread_setname_np(pthread_self(), short_name);
	mutscope_pass_begin(scene->name);
	mutscope_lock_wait(scene);
	scene->step = 1;
	await(scene, 2);
	mutscope_lock_acquired(scene);
	mutscope_lock_released(scene);
	mutscope_pass_end();
	return NULL;
}

static void hold_lock(struct scene *scene, useconds_t time_us);

int main(int argc, char **argv)
{
	static struct scene scenes[4096];
	if (argc != 3)
		return 2;
	useconds_t time_us = (useconds_t)strtoul(argv[1], NULL, 10);
	char *name = NULL;
	size_t capacity = 0;
	for (size_t i = 0;
	     i < sizeof scenes / sizeof *scenes && getdelim(&name, &capacity, 0, stdin) > 0; i++) {
		scenes[i].name = name;
		hold_lock(&scenes[i], time_us);
		mutscope_stall_begin(MUTSCOPE_STW);
		usleep(time_us / 4);
		mutscope_stall_end();
		time_us += (useconds_t)strtoul(argv[2], NULL, 10);
	}
	free(name);
	return 0;
}

/* The name of a source file is the program's own text too. */
#line 1 "`touch RAN`<!--'@x_^&#x;.c"
__attribute__((noinline)) static void hold_lock(struct scene *scene, useconds_t time_us)
{
	pthread_t waiter;
	mutscope_lock_name(scene, scene->name);
	mutscope_lock_acquired(scene);
	if (pthread_create(&waiter, NULL, wait_for_lock, scene))
		abort();
	await(scene, 1);
	usleep(time_us);
	mutscope_lock_released(scene);
	scene->step = 2;
	pthread_join(waiter, NULL);
}
