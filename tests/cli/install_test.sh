#!/usr/bin/env bash
# What is distributed and installed. An installation finds its own files, wherever it is put.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

run_make() {
	MAKEFLAGS='' make -s --no-print-directory -C "$BUILD_DIR" "$@" >make.log
}

test_a_staged_installation_works_after_a_move() {
	need gnuplot
	run_make install DESTDIR="$PWD/stage"
	mv stage 'moved here'
	ln -s "$(find "$PWD/moved here" -type f -name mutscope -executable)" link
	./link record -- sh -c 'grep libmutscope /proc/$$/maps' >maps
	expect_text maps "$PWD/moved here/"
	./link record -- "$BUILD_DIR/tests/targets/lock_scenes" wait
	./link plot mutscope.trace -o mmu.svg
	expect_text mmu.svg "<svg"
}

test_everything_is_installed_for_all_users_and_uninstalled() {
	local file
	umask 077
	run_make install DESTDIR="$PWD/a stage"
	find 'a stage' -type f >files
	for file in mutscope.h libmutscope.so pkgconfig/mutscope.pc man1/mutscope.1 \
		bash-completion/completions/mutscope mutscope/mutscope.jfc plots/mmu.gp \
		docs/formats/go.md samples/graphopt.budget samples/ci/github-actions.yml; do
		expect_text files "/$file"
	done
	expect_equal "$(find 'a stage'/* -name '*.la' -o -name 'Makefile*' -o -type f ! -perm -o=r)" ''
	run_make uninstall DESTDIR="$PWD/a stage"
	expect_equal "$(find 'a stage' -type f)" ''
}

test_every_tracked_file_is_distributed() {
	[ -e "$SOURCE_DIR/.git" ] || skip "needs a git checkout"
	git -C "$SOURCE_DIR" ls-files >tracked || skip "needs git to read the checkout"
	run_make distdir distdir="$PWD/dist"
	expect_equal "$(comm -23 <(sort tracked) <(find dist -type f -printf '%P\n' | sort))" ''
}

run_tests "$@"
