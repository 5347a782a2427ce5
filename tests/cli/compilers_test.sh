#!/usr/bin/env bash
# The passes of GCC and LLVM, beside their own listings, and those of a stand-in for TensorFlow.
# tests/real/ has TensorFlow and JAX themselves.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

INPUTS=$SOURCE_DIR/tests/targets/compilers
# GCC would not collect at all in so small a run.
COLLECT_OFTEN=(--param ggc-min-heapsize=0 --param ggc-min-expand=2)

# record COMMAND...: it must succeed. Leaves passes.json and report.json.
record() {
	expect_status 0 mutscope record -- "$@"
	mutscope passes --json mutscope.trace >passes.json 2>/dev/null
	mutscope report --json mutscope.trace >report.json 2>/dev/null
}

# expect_listing FILE [FILTER]: the file has a line for each run of the passes that FILTER selects.
expect_listing() {
	[ -s "$1" ] || fail "$1 lists nothing"
	diff <(sort "$1" | uniq -c | sed 's/^ *//' | sort) \
		<(jq -r ".passes[] | select(${2:-true}) | \"\\(.runs) \\(.name)\"" passes.json | sort)
	expect_json passes.json 'all(.passes[]; .open_runs == 0)'
}

expect_no_doubt() {
	expect_no_text stderr 'not observed'
	expect_no_text stderr 'no pass was seen'
}

test_gcc_gives_its_collections_and_passes_and_the_same_code() {
	need gcc
	local compile=(gcc -O2 -g -fopenmp -Q "${COLLECT_OFTEN[@]}" -c "$INPUTS/input.c")
	"${compile[@]}" -o expected.o 2>/dev/null
	record "${compile[@]}"
	cmp input.o expected.o
	expect_no_doubt
	expect_json report.json '.pauses.count == $count and $count > 3' \
		--argjson count "$(grep -oE '\{GC [0-9]+[kM]? ->' stderr | wc -l)"
	mutscope report mutscope.trace >summary
	expect_text summary 'triggered'
	expect_no_text summary 'invoke_plugin_callbacks'
	expect_json passes.json '.tree[] | select(.name == "front end") | .runs == 1 and .children == []'
	expect_json passes.json '[.passes[] | select(.name != "front end").collections] | add > 0'
	grep -oE '<[a-z*][a-z_-]*>' stderr | tr -d '<>' | sort -u >announced
	expect_json passes.json '($names | split("\n")) - [.passes[].name, "heap", ""] == []' \
		--rawfile names announced
}

# build_gcc_plugin SOURCE OUTPUT
build_gcc_plugin() {
	need gcc g++
	local headers
	headers=$(gcc -print-file-name=plugin)/include
	[ -e "$headers/gcc-plugin.h" ] || skip "needs GCC's plugin headers"
	g++ -shared -fPIC -fno-rtti -isystem "$headers" -o "$2" "$INPUTS/$1"
}

test_gcc_has_a_timer_for_just_the_passes_and_collections_that_are_seen() {
	build_gcc_plugin gcc_timers.cc timers.so
	gcc -shared -fPIC -o clock.so "$INPUTS/counting_clock.c"
	gcc -fplugin=./timers.so -fsyntax-only "$INPUTS/input.c" >timers
	local compile=(gcc -O2 -g -fopenmp -ftime-report "${COLLECT_OFTEN[@]}" -c "$INPUTS/input.c")
	LD_PRELOAD=$PWD/clock.so "${compile[@]}" -o expected.o 2>expected
	record "${compile[@]}"
	cmp input.o expected.o
	expect_json report.json '.pauses.count == ($seconds * 100 | round) and .pauses.count > 3' \
		--argjson seconds "$(sed -nE 's/^ garbage collection.* ([0-9.]+) \([ 0-9]*%\) +[0-9]+[kM ] \(.*/\1/p' expected)"
	sed -nE 's/^ (.*[^ ]) *:.*/\1/p' expected | grep -xFf <(cut -f 2 timers) | sort -u >timed
	jq -r '.passes[].name' passes.json | awk -F '\t' 'NR == FNR { ran[$1]; next } $1 in ran { print $2 }' - timers | sort -u >seen
	(($(wc -l <timed) > 50)) || fail "too few rows: $(cat timed)"
	diff timed seen
}

test_gcc_runs_a_users_own_plugin_which_counts_the_same() {
	build_gcc_plugin gcc_plugin.cc own.so
	local compile=(gcc -O2 -fopenmp -fplugin=./own.so "${COLLECT_OFTEN[@]}" -c "$INPUTS/input.c")
	"${compile[@]}" -o expected.o >expected 2>/dev/null
	record "${compile[@]}"
	cmp input.o expected.o
	cmp stdout expected
	expect_equal "$(grep -c greetings stderr)" "$(grep -c users_own expected)"
	grep -vF '(GC)' expected >listing
	expect_listing listing '.name != "front end"'
	expect_json report.json ".pauses.count == $(grep -cF '(GC)' expected)"
}

test_gcc_is_followed_through_link_time_optimization_and_errors() {
	need gcc
	local link=(gcc -O2 -flto=2 -flto-partition=max -frandom-seed=1 -shared -fPIC "$INPUTS/input.c")
	"${link[@]}" -o expected.so
	record "${link[@]}" -o input.so
	cmp input.so expected.so
	expect_no_doubt
	expect_json passes.json '.passes[] | select(.name == "expand") | .runs == 2'
	echo 'int f(void) { return }' >bad.c
	expect_status 1 mutscope record -- gcc -c bad.c
	mutscope passes --json mutscope.trace >passes.json
	expect_json passes.json 'any(.passes[]; .name == "front end") and all(.passes[]; .open_runs == 0)'
}

test_a_gcc_without_plugins_is_unobserved() {
	need gcc
	echo 'char gt_ggc_rtab[1]; int main(void) { return 0; }' >cc1.c
	local flag
	for flag in -rdynamic -g; do
		gcc $flag -o cc1 cc1.c
		record ./cc1
		expect_json passes.json '.passes == null and (.unobserved.passes | contains("GCC"))'
		expect_json report.json '.pauses.count == null'
	done
}

# Sets `flag` to what `record` advised, after checking that the passes were unobserved.
take_advice() {
	need_part LLVM
	record "$@"
	expect_json passes.json '.passes == null'
	flag=$(sed -n 's/.*add `\(.*\)`\.$/\1/p' stderr)
	[ -f "${flag#*=}" ] || fail "no plugin in: $(cat stderr)"
}

# passes_in LOG: a line for each run that either pass manager printed, but for mere containers.
passes_in() {
	sed -nE -e 's/^ *Running (pass|analysis): (.*) on .*/\2/p' -e "s/.*Executing Pass '(.*)' on .*/\\1/p" "$1" |
		grep -vxE 'ModuleInlinerWrapperPass|DevirtSCCRepeatedPass|(Function|Loop) Pass Manager'
}

# expect_timed LOG: the passes are the rows that -time-passes printed in stderr. It also has a row for
# each table that never runs, and LOG lists those with no indent.
expect_timed() {
	sed -nE '/^ +(Pass|Analysis) execution timing report/,/%\)  Total$/ s/.*%\)  //p' stderr |
		sed 's/ #[0-9]*$//' | grep -vx Total | grep -vxFf "$1" | sort -u >timed
	[ -s timed ] || fail "nothing was timed"
	jq -r '.passes[].name' passes.json | sort | diff timed -
}

test_opt_is_told_its_flag_and_counts_as_llvm_does() {
	need clang-19 opt-19
	clang-19 -O2 -Xclang -disable-llvm-passes -emit-llvm -c "$INPUTS/input.c"
	local compile=(opt-19 -O2 -S input.bc)
	take_advice "${compile[@]}"
	mv stdout expected
	"${compile[@]}" "$flag" -debug-pass-manager 2>log | cmp - expected
	record "${compile[@]}" "$flag"
	cmp stdout expected
	expect_no_doubt
	passes_in log >listing
	expect_listing listing
	record "${compile[@]}" "$flag" -time-passes
	expect_timed log
}

test_clang_gives_its_code_generator_too() {
	need clang-19
	local compile=(clang-19 -O2 -g -c "$INPUTS/input.c")
	take_advice "${compile[@]}" -o expected.o
	"${compile[@]}" -Xclang -fdebug-pass-manager -mllvm -debug-pass=Executions 2>log
	record "${compile[@]}" "$flag"
	cmp input.o expected.o
	expect_no_doubt
	passes_in log >listing
	expect_listing listing
	record "${compile[@]}" "$flag" -ftime-report
	expect_timed log
}

test_lld_gives_the_passes_of_thin_lto() {
	need clang-19 ld.lld-19
	clang-19 -O2 -flto=thin -fPIC -c "$INPUTS/input.c"
	clang-19 -O2 -flto=thin -fPIC -Dsum=add -Dclear=wipe -c "$INPUTS/input.c" -o other.o
	local link=(ld.lld-19 -shared --thinlto-jobs=2 input.o other.o)
	take_advice "${link[@]}" -o expected.so
	"${link[@]}" --thinlto-jobs=1 --lto-debug-pass-manager -mllvm -debug-pass=Executions 2>log
	record "${link[@]}" "$flag" -o input.so
	cmp input.so expected.so
	expect_no_doubt
	passes_in log >listing
	expect_listing listing
	record "${link[@]}" "$flag" --thinlto-jobs=1 -mllvm -time-passes
	expect_timed log
}

test_lld_is_told_its_flag_for_bitcode_and_in_response_files() {
	need clang-19 ld.lld-19
	clang-19 -O2 -flto=thin -fPIC -c "$INPUTS/input.c" -o 'bit code.o'
	take_advice ld.lld-19 -shared 'bit code.o' -o expected.so
	local words
	for words in '"bit code.o"' "'bit code.o'" 'bit\ code.o' '--thinlto-jobs=1 "bit code.o"'; do
		printf -- '-shared\n%s' "$words" >words
		take_advice ld.lld-19 @words
	done
	echo " $flag" >>words
	record ld.lld-19 @words -o input.so
	cmp input.so expected.so
	expect_no_doubt
	expect_json passes.json 'any(.passes[]; .name == "InstCombinePass")'
}

test_llc_needs_no_plugin() {
	need clang-19 llc-19
	clang-19 -O2 -emit-llvm -c "$INPUTS/input.c"
	llc-19 input.bc -debug-pass=Executions -o expected.s 2>log
	record llc-19 input.bc
	cmp input.s expected.s
	expect_no_doubt
	passes_in log >listing
	expect_listing listing
}

test_llvm_that_runs_no_pass_gets_no_advice() {
	need clang-19 ld.lld-19
	clang-19 -fPIC -c "$INPUTS/input.c"
	record ld.lld-19 -shared input.o
	expect_no_doubt
	echo input.o >words
	record ld.lld-19 -shared @words
	expect_no_doubt
	record ld.lld-19 -shared <(cat input.o) -o piped.so
	cmp piped.so a.out
	record clang-19 -fsyntax-only "$INPUTS/input.c"
	expect_no_doubt
}

test_another_llvm_is_not_told_to_load_the_plugin_and_refuses_it() {
	need_part LLVM
	need clang-14
	record clang-14 -c "$INPUTS/input.c"
	expect_json passes.json '.unobserved.passes | contains("LLVM_CONFIG")'
	expect_status 1 clang-14 -fpass-plugin="$BUILD_DIR/collectors/.libs/libmutscope_llvm.so" \
		-c "$INPUTS/input.c"
}

# record_stand_in VARIANT...: the loader opens, runs and closes each in turn.
record_stand_in() {
	need_part CXX
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	local variant libraries=()
	for variant; do
		libraries+=("$TARGETS/compilers/xla_$variant.so")
	done
	record "$TARGETS/loader" "${libraries[@]}"
	expect_equal "$(cat stdout)" "$("$TARGETS/loader" "${libraries[@]}")"
}

# expect_stand_in_runs COUNT
expect_stand_in_runs() {
	expect_no_doubt
	expect_json passes.json '[.tree[] | select(.runs) | [.name, ([.children[].name] | sort)]] | sort == [
		["grappler::common_subgraph_elimination", []], ["grappler::pruner", []], ["tensorflow::Bridge", []],
		["xla::pipeline", ["xla::algsimp", "xla::mixed", "xla::verifier"]]]'
	expect_json passes.json "all(.passes[]; .runs == $1 and .open_runs == 0)"
}

test_virtual_methods_keep_their_arguments_results_and_exceptions() {
	record_stand_in exported
	expect_stand_in_runs 1
}

test_each_library_has_its_own_layout_learned_even_if_hidden() {
	record_stand_in hidden newer exported
	expect_stand_in_runs 3
}

test_virtual_methods_are_followed_in_a_forked_child() {
	SCENARIO=fork record_stand_in hidden
	expect_stand_in_runs 2
}

# Together they need more stand-ins than there are.
test_a_closed_library_gives_its_stand_ins_back() {
	# shellcheck disable=SC2046 # one word a library
	record_stand_in $(printf 'hidden newer %.0s' {1..400})
	expect_stand_in_runs 800
}

test_a_library_without_symbols_is_unobserved() {
	record_stand_in stripped
	expect_json passes.json '.passes == null and (.unobserved.passes | contains("stripped"))'
	record_stand_in stripped hidden
	expect_text stderr 'Some passes'
	expect_json passes.json 'all(.passes[]; .runs == 1) and (.passes | length) == 7'
}

run_tests "$@"
