#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# enter.sh ROOT SCRATCH SCRIPT: runs SCRIPT in a copy of the checkout, inside ROOT. What it changes
# goes to SCRATCH, where /out is SCRATCH/out. Its mounts and processes end with it.
set -euo pipefail
[ $$ = 1 ] || exec unshare --mount --pid --fork --kill-child "$0" "$@"
root=$1 scratch=$2 script=$3
suite=$(sed -n 's/^VERSION_CODENAME=//p' "$root/etc/os-release")
merged=$scratch/merged

mkdir -p "$scratch"/{upper,work,merged,out}
mount -t overlay overlay -o "lowerdir=$root,upperdir=$scratch/upper,workdir=$scratch/work" "$merged"
mkdir -p "$merged"/{out,src}
mount --bind "$scratch/out" "$merged/out"
mount --bind "$(dirname "$root")/archives-$suite" "$merged/var/cache/apt/archives"
mount -t proc proc "$merged/proc"
mount --rbind /sys "$merged/sys"
mount --rbind /dev "$merged/dev"
mount -t tmpfs shm "$merged/dev/shm"
cp /etc/resolv.conf /etc/hosts "$merged/etc"
cd "$(dirname "$0")/../.."
git ls-files -z --cached --others --exclude-standard |
	tar -c --null -T - --ignore-failed-read | tar -xC "$merged/src"

# Container engines refuse a mere chroot.
cd "$merged"
pivot_root . mnt
cd /src
exec /usr/bin/env -i PATH=/usr/sbin:/usr/bin HOME=/root sh -ec "umount -l /mnt; $script"
