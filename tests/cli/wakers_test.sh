#!/usr/bin/env bash
# Who woke each blocked thread, and who started each thread and process.
# The filters are jq's, and so are their variables.
# shellcheck disable=SC2016
# shellcheck source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

record_threads() {
	expect_status 0 mutscope record -- "$TARGETS/wakers" "$@"
	mutscope threads --json --top 1000 mutscope.trace >threads.json 2>/dev/null
}

# is_woken WAY thread|process
is_woken() {
	record_threads "$@"
	expect_json threads.json '[.blocks[] | select(.stack[0]?.function == "sleeper")] |
		length == 1 and (.[0] | .count == 1 and
		[.wakers[] | [.stack[0].function, .time_ns]] == [["waker", .time_ns - .estimated_ns]])'
}

test_a_signal() { is_woken signal thread; }
test_a_broadcast() { is_woken broadcast thread; }
test_a_post() { is_woken semaphore thread; }
test_the_last_arrival() { is_woken barrier thread; }
test_a_futex_wake() { is_woken futex thread; }
test_a_futex_operation() { is_woken futex_operation thread; }
test_the_end_of_a_thread() { is_woken join thread; }
test_a_signal_from_another_process() { is_woken signal process; }
test_a_post_from_another_process() { is_woken semaphore process; }
test_an_arrival_from_another_process() { is_woken barrier process; }
test_a_futex_wake_from_another_process() { is_woken futex process; }

# floods WAY: far more than are kept one by one. The program prints how often its threads slept.
floods() {
	record_threads "$1" flood
	expect_json threads.json '[.blocks[] | select(.stack[0]?.function == "take_turns" and .state == "idle")] |
		(map(.count) | add) >= 0.9 * $slept and
		([.[].wakers[] | select(.stack[0].function == "take_turns").time_ns] | add) >=
			0.9 * (map(.time_ns) | add)' --argjson slept "$(cat stdout)"
}

test_a_flood_of_posts() { floods semaphore; }
test_a_flood_of_arrivals() { floods barrier; }

# It asks for 100 ms, and prints how long that took.
test_short_sleeps_are_counted_and_timed() {
	record_threads back_off
	mutscope locks --json --treat-as-lock back_off mutscope.trace >locks.json 2>/dev/null
	expect_lock back_off '.contentions == 150 and .wait_ns >= 100e6 and .wait_ns <= $own' \
		--argjson own "$(cat stdout)"
}

# After the jump, it blocks for 300 ms where no hook sees it.
test_a_sleep_that_is_jumped_out_of_hides_no_later_block() {
	cc -o jumper -xc - <<-'EOF'
		#include <poll.h>
		#include <setjmp.h>
		#include <signal.h>
		#include <unistd.h>
		static sigjmp_buf top;
		static void jump(int number) { siglongjmp(top, number); }
		int main(int argc, char **argv)
		{
			signal(SIGALRM, jump);
			if (!sigsetjmp(top, 1))
				for (ualarm(30000, 0);;) usleep(20000);
			poll(NULL, 0, 300);
			if (argc > 1) usleep(1);
		}
	EOF
	local ending
	for ending in '' sleeps; do
		expect_status 0 mutscope record -- ./jumper $ending
		mutscope threads --json mutscope.trace >threads.json 2>/dev/null
		expect_json threads.json '.time.threads_ns as $all | [.blocks[] | select(.on == "sleep").time_ns] |
			add | . > 0 and . <= $all - 2.7e8'
	done
}

test_only_calls_that_wake_somebody_are_recorded() {
	record_target wakes
	expect_equal "$(cat stdout)" ok
}

# A forked child keeps its parent's name until it calls exec.
test_every_thread_but_the_first_has_its_parent() {
	record_threads launch
	expect_equal "$(wc -l <stdout)" 5
	local way pid
	while read -r way pid; do
		expect_json threads.json '.threads[] | select(.pid == $pid and .name == "sh").parent |
			.name == $way and (.pid == $pid) == ($way == "by_fork")' \
			--arg way "$way" --argjson pid "$pid"
	done <stdout
	expect_json threads.json '[.threads[] | select(.name != "sh").parent.name] | sort ==
		[null, "by_fork", "wakers", "wakers", "wakers", "wakers", "wakers"]'
}

run_tests "$@"
