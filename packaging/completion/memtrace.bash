# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
# Commands, options, keys and formats are read from --help, so they are never out of date.

_memtrace_help() {
	ARGP_HELP_FMT=rmargin=1000 "$program" --help 2>/dev/null | sed -nE "$1"
}

# Offers the words for the last item of a list with commas.
_memtrace_offer() {
	local last=${current##*,} word
	for word; do
		[[ $word != "$last"* ]] || COMPREPLY+=("${current%"$last"}$word")
	done
}

_memtrace_offer_cgroups() {
	local root=/sys/fs/cgroup directory
	[[ -e $root/cgroup.controllers ]] || root+=/unified
	[[ $current != /sys/fs/cgroup* ]] || root=
	compopt -o filenames -o nospace 2>/dev/null
	while read -r directory; do
		COMPREPLY+=("${directory#"$root"}${root:+/}")
	done < <(compgen -d -- "$root/${current#/}" | sed 's|^//|/|')
}

# shellcheck disable=SC2046 # the lists are meant to be split
_memtrace() {
	local program=${1/#\~/$HOME} current=$2 option=$3 word commands i
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if ((i + 1 == COMP_CWORD)); then
			mapfile -t COMPREPLY < <(compgen -c -- "$current")
		else
			compopt -o default 2>/dev/null
		fi
		return
	done
	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}

	case $option in
	--by) _memtrace_offer $(_memtrace_help 's/^Keys: //p') ;;
	-f | --format) _memtrace_offer $(_memtrace_help 's/^Formats: //p') ;;
	--source) _memtrace_offer auto precise counters timer faults ;;
	-t | --type) _memtrace_offer load store ;;
	-p | --pid) _memtrace_offer $(cd /proc && echo [0-9]*) ;;
	-G | --cgroup) _memtrace_offer_cgroups ;;
	*)
		if [[ $option =~ ^-[-a-zA-Z]+$ ]] &&
			word=$(_memtrace_help "s/^  (${option}, --[a-z-]+|(-., | {4})$option)=([^ ]+).*/\3/p") &&
			[[ $word ]]; then
			[[ $word != FILE && $word != DIR ]] || compopt -o default 2>/dev/null
			return
		fi
		if [[ $current == -* ]]; then
			_memtrace_offer $(_memtrace_help 's/^  (-., | {4})(--[a-z-]+).*/\2/p')
			return
		fi
		commands=$(_memtrace_help 's/^  ([a-z]+) .*/\1/p')
		for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
			[[ $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]] || continue
			[[ $word != diff ]] || compopt -o default 2>/dev/null
			return
		done
		# shellcheck disable=SC2086
		_memtrace_offer $commands
		;;
	esac
}

complete -F _memtrace memtrace
