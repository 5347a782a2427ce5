# Completion of mutscope, for the bash-completion package.
# shellcheck shell=bash

# `operands` and `options` are by command. `values` is by command and option: the name that the
# help gives the value, and then its choices.
_mutscope_tables() {
	# @BASH_COMMANDS@
	# @BASH_VALUES@
	:
}

# _mutscope_offer WORDS [PREFIX]
_mutscope_offer() {
	mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${cur#"${2-}"}")
}

_mutscope_value() {
	local name choices
	read -r name choices <<<"$1"
	case $name in
	CAUSES) _mutscope_offer "$choices" "${cur%"${cur##*,}"}" ;;
	FILE | INPUT*) _filedir ;;
	DIR) _filedir -d ;;
	CMD) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
	*) _mutscope_offer "$choices" ;;
	esac
}

# Leaves in `start` the index in `words` of the program to run; fails if it has not begun.
_mutscope_find_program() {
	[[ ${operands[$command]} = *PROGRAM ]] || return
	for ((start = 2; start <= cword; start++)); do
		if [[ ${words[start]} = -- ]] && ((start < cword)); then
			((++start))
			return
		elif [[ ${values["$command ${words[start]}"]-} ]]; then
			((++start))
		elif [[ ${operands[$command]} = PROGRAM && ${words[start]} != -* ]]; then
			return 0
		fi
	done
	return 1
}

# Completes as if the line began at words[start]. COMP_WORDS is the same text, split more finely.
_mutscope_program() {
	local IFS='' offset=0 before
	before=${words[*]:0:start}
	while [[ $before ]]; do
		before=${before:${#COMP_WORDS[offset++]}}
	done
	IFS=$' \t\n'
	_command_offset "$offset"
}

_mutscope() {
	local cur prev words cword split start
	local -A operands options values
	_init_completion -s -n : || return
	_mutscope_tables
	local command=${words[1]}
	if ((cword == 1)); then
		_mutscope_offer "${!operands[*]} --help --version"
	elif [[ ! ${operands[$command]-} ]]; then
		return
	elif _mutscope_find_program; then
		_mutscope_program
	elif [[ ${values["$command $prev"]-} || $split = true ]]; then
		_mutscope_value "${values["$command $prev"]-}"
	elif [[ $cur = -* ]]; then
		_mutscope_offer "${options[$command]}"
	elif [[ ${operands[$command]} = COMMAND ]]; then
		_mutscope_offer "${!operands[*]}"
	else
		_filedir
	fi
}

complete -F _mutscope mutscope
