#!/bin/sh
# Fails if a folder includes a header of one that comes later, or of one beside it.
set -eu

later='cmd'
status=0
for layer in 'user/serve user/top' user/format user/view 'user/capture user/perfdata' user/gather \
	user/names user/profile user/base arch 'include bpf vmlinux'; do
	names=$(echo "$layer" | sed 's|user/||g; s/ /|/g')
	for folder in $layer; do
		forbidden=$(echo "$later|$names" | tr '|' '\n' | grep -vx "${folder#user/}" | paste -sd '|')
		if grep -rnE "^#include \"(user/)?($forbidden)/" "$folder"; then
			status=1
		fi
	done
	later="$later|$names"
done
# Views and formats work on a profile alone.
if grep -rnE '^#include "(capture|perfdata)/' user/view user/format; then
	status=1
fi
[ $status = 0 ] || echo 'These includes point backwards; see docs/architecture.md.'
exit $status
