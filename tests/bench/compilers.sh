#!/usr/bin/env bash
# What following a compiler's passes costs. TF_PYTHON, JAX_PYTHON and TORCH_PYTHON each name the
# Python of an environment (see tests/real/), and TF_SCRIPT a longer script for the first. Compilers
# that are not installed are left out.
RUNS=${RUNS:-5}
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

# compare LABEL COMMAND...
compare() {
	! command -v "$2" >/dev/null || cost "$1" 1.03 "$STOPWATCH" "${@:2}"
}

cat >input.cc <<'END'
#include <regex>
bool matches(const char *text, const char *pattern) { return std::regex_match(text, std::regex(pattern)); }
END

compare "g++ -O2 on std::regex" g++ -O2 -c input.cc
compare "TensorFlow, on a small function" "${TF_PYTHON:-}" "$SOURCE_DIR/tests/real/tensorflow_passes.py"
[ -z "${TF_SCRIPT:-}" ] || compare "TensorFlow, on $(basename "$TF_SCRIPT")" "${TF_PYTHON:-}" "$TF_SCRIPT"
compare "JAX, on a small transformer" "${JAX_PYTHON:-}" "$SOURCE_DIR/tests/bench/jax_model.py"

# Only the C++ that Inductor generates is cached, by the first round.
export TORCHINDUCTOR_CACHE_DIR=${TORCHINDUCTOR_CACHE_DIR:-$SCRATCH/inductor}
export TORCHINDUCTOR_FX_GRAPH_CACHE=0 TORCHINDUCTOR_AUTOGRAD_CACHE=0
compare "torch.compile, on a small model" "${TORCH_PYTHON:-}" "$SOURCE_DIR/tests/real/torch_passes.py"

plugin=$BUILD_DIR/collectors/.libs/libmutscope_llvm.so
added_flags=(-fpass-plugin="$plugin")
[ ! -e "$plugin" ] || compare "clang++ -O2 on std::regex" clang++-19 -O2 -c input.cc
