#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# initramfs.sh OUTPUT TRIPLET SYSROOT KERNELS BUILD PROGRAM...
# Packs a guest's root: busybox, perf, the programs, BUILD's workloads, libraries and modules.
set -euo pipefail
output=$1 triplet=$2 sysroot=$3 kernels=$4 build=$5
shift 5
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
"$triplet-strip" -g -o "$root/bin/memtrace" "$build/memtrace"
find "$build" -maxdepth 2 -path '*/workloads/*' -type f -executable -exec cp -t "$root/workloads" {} +
while read -r program; do
	copy_libraries "$program"
done < <(find "$root/bin" "$root/workloads" -type f)

for modules in "$kernels"/lib/modules/*/kernel; do
	release=$(basename "$(dirname "$modules")")
	mkdir "$root/modules/$release"
	"$triplet-strip" -g -o "$root/modules/$release/testpmu.ko" \
		"$(dirname "$output")/modules/$release/testpmu.ko"
	# The port to the host. 6.12 has these built in.
	find "$modules"/drivers/{virtio,char} -name 'virtio*.ko' -exec cp -t "$root/modules/$release" {} +
done
(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$output"
