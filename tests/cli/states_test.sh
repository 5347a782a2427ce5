#!/usr/bin/env bash
# The account of each thread's time, beside the kernel's totals and what each thread was made to do.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

WORKERS='def workers($state): [.threads[] | select(.name == "worker").time[$state + "_ns"]] | add;'

sum_output() {
	jq -Rn 'reduce (inputs | fromjson? | objects | to_entries[]) as $sum ({}; .[$sum.key] += $sum.value)' stdout
}

# expect_account FILTER [JQ_OPTION]...: it may use `workers(STATE)`, and the program's output as $own.
expect_account() {
	mutscope threads --json --top 1000 mutscope.trace >threads.json 2>/dev/null
	expect_json threads.json "$WORKERS $1" --argjson own "$(sum_output)" "${@:2}"
}

# Of the rest of a thread's time, so that a busy machine does not matter.
expect_idlers() {
	expect_account '[.threads[] | select(.name | test("^(socket|pipe|epoll|poll|accept|sleep|child)$")).time |
		.idle_ns > 0.95 * (.threads_ns - .ready_ns - .running_ns)] | length == 7 and all'
}

expect_kernel_totals() {
	expect_account 'workers("threads") as $all | (workers("running") | near($own.running_ns; 0.02 * .)) and
		(workers("ready") | near($own.ready_ns; 0.02 * $all)) and workers("unexplained") < 0.01 * $all'
}

test_running_and_ready_are_the_kernels_totals() {
	local scenario
	for scenario in long_threads short_threads dozing_threads short_processes; do
		record_target states $scenario
		expect_kernel_totals
	done
}

test_the_destructors_of_a_threads_keys_are_part_of_its_life() {
	record_target states slow_destructor
	expect_account 'workers("threads") >= 2.5e8 and workers("running") >= 4.9e7 and workers("idle") > 1.5e8'
}

test_time_is_counted_with_no_privilege_where_stacks_are_refused() {
	need_unprivileged
	expect_status 0 unprivileged "$MUTSCOPE" record -- "$TARGETS/states" undumpable
	expect_text stderr "Some blocked threads have no stack"
	expect_kernel_totals
	expect_account '.threads[] | select(.name == "epoll").time |
		.idle_ns + .unexplained_ns > 3e8 and .running_ns < 1e7'
}

test_waiting_for_work_is_idle_and_has_its_stack() {
	record_target states idle_briefly
	expect_idlers
	expect_account '[.blocks[] | select(.state == "idle" and .time_ns > 4e8 and
		any(.stack[]; .function == "wait_for_work"))] | length == 7'
}

test_many_short_sleeps_are_idle() {
	record_target states naps
	expect_account 'workers("idle") | near($own.blocked_ns; 0.1 * $own.blocked_ns + 1e7)'
}

# Blocks on a fast disk are so short that it can take many samples to catch one.
was_caught_or_hardly_blocks() {
	mutscope threads --json mutscope.trace 2>/dev/null | jq -e 'any(.threads[] | select(.name == "worker").time;
		.io_ns > 10 * .unexplained_ns or (.threads_ns > 6e8 and .unexplained_ns < 1e7))' >/dev/null
}

test_syncs_reads_and_major_faults_are_io() {
	local scenario
	for scenario in syncs reads faults; do
		rm -f input mutscope.trace
		start "$MUTSCOPE" record -- "$TARGETS/states" $scenario
		wait_until was_caught_or_hardly_blocks
		exec 9>&-
		finish 0
		# A folder in memory never blocks. Elsewhere, too little may be blocked to be seen.
		sum_output | jq -e '.blocked_ns > 6e7' >/dev/null || continue
		expect_account 'workers("io") | near($own.blocked_ns; 0.1 * $own.blocked_ns + 1e7)'
	done
	expect_account 'workers("idle") == 0'
}

test_threads_in_epoll_do_not_hide_an_outage() {
	record_target states outage
	expect_status 1 mutscope check --rule 'mmu(100ms, all) >= 1%' mutscope.trace
}

is_stopped() {
	grep -q '^State:.T' "/proc/$1/status"
}

test_a_stopped_process_is_ready() {
	start "$MUTSCOPE" record -- "$TARGETS/states" busy_until_told
	local program
	program=$(head -n 1 stdout)
	kill -STOP "$program"
	wait_until is_stopped "$program"
	wait_until is_stopped "$recorder" # as a shell would expect
	sleep 1
	kill -CONT "$program"
	exec 9>&-
	finish 0
	# The first thread was waiting for input, and is no less stopped for that.
	expect_account '[.threads[] | select(.pid == $program and (.name == "worker" or .name == "states")).time.ready_ns |
		select(. > 8e8)] | length == 2' --argjson program "$program"
}

test_without_schedstat_the_account_is_unknown() {
	need unshare
	unshare -rm true 2>/dev/null || skip "needs user namespaces"
	# The recorder asks about its own thread first, so hiding that one file stands for all.
	expect_status 0 unshare -rm sh -c 'mount --bind /dev/null "/proc/$$/task/$$/schedstat" && exec "$@"' - \
		"$MUTSCOPE" record -- "$TARGETS/states" one_job
	expect_text stderr "this kernel has no /proc/PID/schedstat"
	analyze
	expect_json report.json '.time | .threads_ns > 0 and ([.running_ns, .ready_ns, .io_ns, .unexplained_ns] | unique) == [null]'
	expect_status 3 mutscope check --rule 'mmu(1ms, os) >= 1%' mutscope.trace
}

run_tests "$@"
