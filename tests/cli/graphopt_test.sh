#!/usr/bin/env bash
# The graphopt sample as a command: determinism, its text format, and its mistakes.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

graphopt() {
	"$BUILD_DIR/samples/graphopt/graphopt" "$@"
}

# refuses MESSAGE LINE...: the lines start at line 3 of a function that has an argument x.
refuses() {
	printf '%s\n' 'function f {' 'x = _Arg f32[2,3]' "${@:2}" >bad.graph
	expect_error 2 "bad.graph: $1" graphopt bad.graph
}

test_threads_shards_and_collector_change_nothing() {
	graphopt --functions 5 --threads 1 -o one.graph >one
	for flags in --threads=7 --symbols=sharded --incremental; do
		graphopt --functions 5 "$flags" -o other.graph >other
		cmp one other
		cmp one.graph other.graph
	done
	graphopt --functions 5 --seed 2 >other
	expect_status 1 cmp one other
}

test_the_heap_is_collected() {
	expect_status 0 graphopt --functions 10 --gc-stats
	(($(sed -n 's/^collections: //p' stderr) > 3))
}

test_a_written_model_optimizes_like_the_generated_one() {
	graphopt --functions 1 --no-optimize -o model.graph
	graphopt --functions 1 --compare | grep -v acquisitions >generated
	graphopt - --compare <model.graph | grep -v acquisitions >from_file
	expect_text from_file "largest relative error: 0.0"
	cmp generated from_file
}

test_the_readme_example_reads_with_any_line_ends() {
	sed -n '/^function example/,/^}/p' "$SOURCE_DIR/samples/graphopt/README.md" >unix.graph
	sed 's/$/\r/; s/ /\t/g' unix.graph | head -c -2 >windows.graph
	graphopt unix.graph --no-optimize -o unix
	graphopt windows.graph --no-optimize -o windows
	expect_text unix "q = Quantize y 0.125"
	cmp unix windows
}

test_bad_text_names_its_line() {
	refuses "line 3: expected an operation, not 'Sigmoid'" 'y = Sigmoid x'
	refuses "line 3: expected '=', not 'Relu'" 'y Relu x'
	refuses "line 3: expected a name, not '3'" '3 = Relu x'
	refuses "line 5: 'y' is not defined above" '' '# a loop' 'y = Relu y'
	refuses "line 3: 'x' is already defined" 'x = Relu x'
	refuses "line 3: expected an operand before the end" 'y = Add x'
	refuses "line 3: expected the end of the line, not 'x'" 'y = Relu x x'
	refuses "line 3: MatMul 'y' needs shapes [m,k] and [k,n]" 'y = MatMul x x'
	refuses "line 3: Dequantize 'y' needs an i8 operand" 'y = Dequantize x 1'
	refuses "line 3: expected a scale above 0, not '0'" 'y = Quantize x 0'
	refuses "line 3: expected a type such as" 'y = _Arg f32[2,3'
	refuses "line 3: 'f64' is not f32, i8 or resource" 'y = _Arg f64[2,3]'
	refuses "line 3: each dimension of f32[0,1] must be" 'y = _Arg f32[0,1]'
	refuses "line 3: each dimension of f32[99999,99999] must be" 'y = _Arg f32[99999,99999]'
	refuses "line 3: expected 2 values, not 1" 'y = Const f32[1,2] 1'
	refuses "line 3: expected a finite number, not 'nan'" 'y = Const f32[1,1] nan'
	refuses "line 3: expected a whole number" 'y = Const i8[1,1] 128'
	refuses "line 4: 'x' is not defined above in this cluster" 'c = Call {' 'y = Relu x'
	refuses "line 4: a cluster cannot hold this Call" 'c = Call {' 'd = Call {'
	refuses "line 5: a cluster cannot hold this Rnn" 'c = Call {' 's = _Arg f32[1,1]' 'y = Rnn s s'
	refuses "line 4: Call 'c' needs one operand for each _Arg" 'c = Call x {' '}'
	refuses "line 5: Result 'y' needs a Call and the number" 'c = Call {' '}' 'y = Result c 0'
	refuses "line 4: 'f' is already defined" '}' 'function f {'
	refuses "line 3: a word is longer than 100" "$(printf 'y%.0s' {0..100})"
	refuses "line 3: byte 0x1b is not ASCII text" $'\e[2J'
	refuses "line 3: the file ends inside function 'f'"
}

test_mistakes_get_one_line() {
	expect_error 2 "missing.graph: No such file" graphopt missing.graph
	expect_error 2 "Is a directory" graphopt .
	expect_error 2 "the file has no function" graphopt /dev/null
	expect_error 2 "No space left" graphopt --functions 1 -o /dev/full
	expect_error 2 "--threads takes a number from 1" graphopt --threads 0
	expect_error 2 "--seed takes a number" graphopt --seed -1
	expect_error 2 "--symbols takes single or sharded" graphopt --symbols many
	expect_error 2 "do not go with a file" graphopt --seed 2 model.graph
	expect_error 2 "--fast" graphopt --fast
}

run_tests "$@"
