#!/usr/bin/env bash
# The passes of TensorFlow and JAX, beside their own logs. Run it by hand:
#
#   micromamba create -p tf -c conda-forge tensorflow-cpu
#   micromamba create -p jax -c conda-forge jax 'jaxlib=*=cpu*'
#   TF_PYTHON=$PWD/tf/bin/python JAX_PYTHON=$PWD/jax/bin/python tests/real/xla.sh
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

CASE_SECONDS=900

# record_logged PYTHON SCRIPT: its output must be as unrecorded. Leaves its log in stderr.
record_logged() {
	[ -x "$1" ] || skip "needs the Python of its environment"
	local run=("$1" "$SOURCE_DIR/tests/real/$2")
	"${run[@]}" >expected 2>/dev/null
	TF_CPP_MIN_LOG_LEVEL=0 TF_CPP_VMODULE=optimization_registry=3,meta_optimizer=4,hlo_pass_pipeline=1 \
		expect_status 0 mutscope record -- "${run[@]}"
	cmp stdout expected
	expect_no_text stderr 'mutscope: warning'
	mutscope passes --json mutscope.trace >passes.json
}

# expect_logged PREFIX SED_SCRIPT FILTER: the script prints a name for each run in the log. The
# filter yields the rows of passes.json that the log is about.
expect_logged() {
	sed -nE "$2" stderr | sort >logged
	[ -s logged ] || fail "the log has no pass of $1"
	jq -r --arg prefix "$1" --rawfile pipelines <(sed -nE 's/.*pass pipeline on module [^ ]*: /xla::/p' stderr) \
		"$3"' | select(.name | startswith($prefix)) | .name as $name | range(.runs) | $name | ltrimstr($prefix)' \
		passes.json | sort | diff logged -
	echo "# $1 $(wc -l <logged) runs of $(uniq logged | wc -l) passes" >&3
}

# The log leaves out the passes that another pass runs by itself.
expect_hlo_passes() {
	expect_logged xla:: 's/.*\]   HLO pass (.*)/\1/p; s/.*\]     Invariant checker ([^ ]*)$/\1/p' "$1"
	expect_json passes.json '[.passes[].name] | contains(["llvm::InstCombinePass", "llvm::Greedy Register Allocator"])'
}

test_tensorflow() {
	record_logged "${TF_PYTHON:-}" tensorflow_passes.py
	expect_logged tensorflow:: 's/.*Running optimization pass: (.*)/\1/p' \
		'.passes[] | select(.name != "tensorflow::MlirFunctionOptimizationPass")'
	expect_logged grappler:: 's/.*after_MetaOptimizer_iteration_[0-9]+_(.*)_[0-9]+ because.*/\1/p' '.passes[]'
	expect_hlo_passes '.passes[]'
	expect_json passes.json '[.passes[] | select(.name == "tf.function tracing").runs] == [2] and
		any(.passes[]; .name == "XLA code generation")'
}

test_jax() {
	record_logged "${JAX_PYTHON:-}" jax_passes.py
	expect_hlo_passes '.tree[] | recurse(.children[]) | select(.name | IN($pipelines | split("\n")[])) | .children[]'
}

exec 3>&1
run_tests "$@"
