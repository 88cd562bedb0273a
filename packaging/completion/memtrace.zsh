#compdef memtrace
# SPDX-License-Identifier: GPL-2.0
# Commands, options, keys and formats are read from --help, so they are never out of date.

local -a help=(${(f)"$(ARGP_HELP_FMT=rmargin=1000 ${(Q)~words[1]} --help 2>/dev/null)"})
local keys=${help[(r)Keys: *]#* } formats=${help[(r)Formats: *]#* }
local line name text action MATCH MBEGIN MEND
local -a specs verbs match mbegin mend

local -i dashes=$words[(i)--]
if (( dashes < CURRENT )); then
	shift dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi

local -A actions=(
	--by "_values -s , key $keys"
	--format "($formats)"
	--source '(auto precise counters timer faults)'
	--type '_values -s , op load store'
	--pid _pids
	--cgroup '_files -/'
	FILE _files
	DIR '_files -/'
)

for line in $help; do
	if [[ $line =~ '^  ([a-z]+) ( *[A-Z. ]+  | +)(.*)' ]]; then
		verbs+=("$match[1]:$match[3]")
	elif [[ $line =~ '^  (-., |    )(--[a-z-]+)=?([^ ]*) *(.*)' ]]; then
		text=${match[4]//[][]/}
		action=${actions[$match[2]]:-${actions[$match[3]]:- }}
		for name in ${match[1]//[, ]/} $match[2]; do
			if [[ -z $match[3] ]]; then
				specs+=("${name}[$text]")
			else
				[[ $name == --* ]] && name+== || name+=+
				specs+=("*${name}[$text]:${match[3]//:/\\:}:$action")
			fi
		done
	fi
done

_arguments -s $specs '1:view or command:{_describe command verbs}' '*:file:_files'
