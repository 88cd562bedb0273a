#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# initramfs.sh GUESTS TRIPLET SYSROOT BUILD PROGRAM...
# Packs a root for each kernel in GUESTS: busybox, perf, the programs, BUILD's workloads, libraries
# and modules.
set -euo pipefail
guests=$1 triplet=$2 sysroot=$3 build=$4
shift 4
root=$(mktemp -d)
trap 'rm -r "$root"' EXIT
chmod 755 "$root"
mkdir "$root"/{bin,lib,proc,sys,dev,tmp,modules,workloads}
ln -s lib "$root/lib64"

copy_libraries() {
	local library
	for library in $(readelf -d "$@" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p'); do
		[ ! -e "$root/lib/$library" ] || continue
		cp "$sysroot/usr/lib/$triplet/$library" "$root/lib" 2>/dev/null ||
			cp "$sysroot/lib/$triplet/$library" "$root/lib"
		copy_libraries "$root/lib/$library"
	done
}

install -m755 "$(dirname "$0")/init" "$root"
cp "$sysroot/bin/busybox" "$sysroot/usr/bin/perf" "$@" "$root/bin"
cp "$build/portable/memtrace" "$root/bin"
find "$build" -maxdepth 2 -path '*/workloads/*' -type f -executable -exec cp -t "$root/workloads" {} +
while read -r program; do
	copy_libraries "$program"
done < <(find "$root/bin" "$root/workloads" -type f)

pack() {
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0)
}

# The kernel unpacks archives that follow one another, and a later file replaces an earlier one.
pack >"$guests/common.cpio"
for module in "$guests"/*/testpmu.ko; do
	kernel=$(dirname "$module")/kernel
	rm -r "${root:?}"/*
	mkdir "$root"/{bin,modules}
	"$triplet-strip" -g -o "$root/modules/testpmu.ko" "$module"
	# The port to the host. From 6.12 on, these are built in.
	find "$kernel"/modules/drivers/{virtio,char} -name 'virtio*.ko' -exec cp -t "$root/modules" {} +
	if [ -e "$kernel/perf" ]; then
		cp "$kernel/perf" "$root/bin"
		loader=$(patchelf --print-interpreter "$kernel/perf")
		"$loader" --list "$kernel/perf" | grep -o '/[^ ]*' | sort -u | xargs cp --parents -t "$root"
	fi
	pack | cat "$guests/common.cpio" - >"$(dirname "$module")/initramfs"
done
