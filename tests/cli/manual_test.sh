#!/usr/bin/env bash
# The man page and the completion agree with the command.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

BASH_COMPLETION_LIBRARY=/usr/share/bash-completion/bash_completion

options_of() {
	mutscope help "$1" | sed -n '/^Options/,$s/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p'
}

test_the_man_page_is_sound_and_has_every_option() {
	need man
	local command option
	MANWIDTH=80 man --warnings=w -l "$BUILD_DIR/mutscope.1" >page 2>warnings
	expect_equal "$(cat warnings)" ''
	expect_no_text page @
	expect_text page "$(mutscope --version)"
	for command in $(commands); do
		sed -n "/^   $command\$/,/^ \{0,3\}[A-Za-z]/p; /^SHARED OPTIONS/,/^[A-Z]/p" page >section
		expect_text section "mutscope $command "
		for option in $(options_of "$command"); do
			grep -qE "^ +(-., )?$option( |\$)" section || fail "no $command $option"
		done
	done
}

# offers WORD...: what is offered for the last word, sorted, on one line. As in bash, = is a word.
offers() {
	# shellcheck disable=SC2016
	bash -c '. "$1" && . "$2" && shift 2
		complete -F _stand_in stand-in
		_stand_in() { COMPREPLY=("its $COMP_CWORD: ${COMP_WORDS[*]}"); }
		_filedir() { COMPREPLY=("files$*"); }
		COMP_WORDS=(mutscope "$@") COMP_CWORD=$#
		COMP_LINE=${COMP_WORDS[*]} && COMP_LINE=${COMP_LINE// = /=} && COMP_POINT=${#COMP_LINE}
		_mutscope 2>/dev/null
		printf "%s\n" "${COMPREPLY[@]}" | sort | xargs' \
		- "$BASH_COMPLETION_LIBRARY" "$BUILD_DIR/completions/mutscope" "$@"
}

test_every_command_and_option_is_completed() {
	[ -e $BASH_COMPLETION_LIBRARY ] || skip "needs bash-completion"
	local command
	expect_equal "$(offers re)" 'record report'
	expect_equal "$(offers help '')" "$(commands | sort | xargs)"
	for command in $(commands); do
		expect_equal "$(offers "$command" --)" "$(options_of "$command" | sort | xargs)"
	done
}

test_values_and_programs_are_completed() {
	[ -e $BASH_COMPLETION_LIBRARY ] || skip "needs bash-completion"
	expect_equal "$(offers locks --by '')" 'holder lock waiter'
	expect_equal "$(offers plot --kind = pa)" 'passes pauses'
	expect_equal "$(offers mmu --include lock,s)" 'lock,safepoint lock,stw lock,sweep'
	expect_equal "$(offers mmu --window '')" ''
	expect_equal "$(offers mmu --json '')" files
	expect_equal "$(offers record -o '')" files
	expect_equal "$(offers plot --keep-data '')" files-d
	expect_equal "$(offers record --locks = full -o x stand-in --lo)" 'its 1: stand-in --lo'
	expect_equal "$(offers check --runs 3 -- stand-in -x y)" 'its 2: stand-in -x y'
	expect_equal "$(offers nonsense '')" ''
}

run_tests "$@"
