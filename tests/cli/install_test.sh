#!/usr/bin/env bash
# An installation finds its own files, wherever it is put.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

test_a_staged_installation_works_after_a_move() {
	need gnuplot
	MAKEFLAGS='' make -s -C "$BUILD_DIR" install-exec install-data DESTDIR="$PWD/stage"
	mv stage 'moved here'
	ln -s "$(find "$PWD/moved here" -type f -name mutscope -executable)" link
	./link record -- sh -c 'grep libmutscope /proc/$$/maps' >maps
	expect_text maps "$PWD/moved here/"
	./link record -- "$BUILD_DIR/tests/targets/lock_scenes" wait
	./link plot mutscope.trace -o mmu.svg
	expect_text mmu.svg "<svg"
}

run_tests "$@"
