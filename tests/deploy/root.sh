#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# root.sh SUITE DIRECTORY [PACKAGE...]: makes a minimal Debian there, from this host's mirror,
# unless that was done. Nothing in it is started.
set -euo pipefail
suite=$1 directory=$2
shift 2
archives=$(dirname "$directory")/archives-$suite
mkdir -p "$archives/partial"
exec 9>"$archives.lock"
flock 9
[ ! -d "$directory" ] || exit 0
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
root=$directory.part
rm -rf "$root"
trap 'tail -n 30 "$root.log"' ERR
unshare --mount debootstrap --variant=minbase --cache-dir="$archives" "$suite" "$root" "$mirror" \
	>"$root.log" 2>&1
echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/no-sync"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
[ $# = 0 ] || DEBIAN_FRONTEND=noninteractive unshare --mount --pid --fork --mount-proc="$root/proc" \
	chroot "$root" apt-get install -y --no-install-recommends "$@" >>"$root.log" 2>&1
chroot "$root" apt-get clean
rm "$root/usr/sbin/policy-rc.d" "$root.log"
mv "$root" "$directory"
