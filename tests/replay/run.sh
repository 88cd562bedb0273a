#!/bin/bash
# run.sh BUILD SANITIZED COMMAND...: runs pytest on that memtrace, and as nobody in place of root.
set -euo pipefail
build=$1 sanitized=$2
shift 2

# The checkout may lie in a home directory that nobody else can enter, so the tests get a copy.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r "$(dirname "$0")/.." "$copy/tests"
install -D "$build/memtrace" "$copy/build/memtrace"
install -D "$sanitized" "$copy/build/sanitized/memtrace"
if [ -n "${MEMTRACE_RECORDINGS:-}" ]; then
	cp -rL --no-preserve=mode "$MEMTRACE_RECORDINGS" "$copy/recordings"
	MEMTRACE_RECORDINGS=$copy/recordings
fi

drop_root=()
if [ "$(id -u)" = 0 ]; then
	chown -R 65534:65534 "$copy"
	drop_root=(setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=-all)
fi

# A sanitizer aborts, because its usual status of 1 is also that of refused input.
cd "$copy"
"${drop_root[@]}" env -i PATH="$PATH" LANG=C.UTF-8 HOME="$copy" TMPDIR="$copy" \
	MEMTRACE_SANITIZED="$copy/build/sanitized/memtrace" \
	MEMTRACE_RECORDINGS="${MEMTRACE_RECORDINGS:-}" G_SLICE=always-malloc \
	ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1 "$@"
