#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# pack.sh DIRECTORY VERSION MACHINE: packs DIRECTORY/debian/memtrace, beside DIRECTORY.
set -euo pipefail
umask 022
here=$(realpath "$(dirname "$0")") version=$2 root=debian/memtrace
cd "$1"

cp "$here/control" debian
cat >debian/changelog <<END
memtrace ($version) unstable; urgency=medium

  * Version $version. The git history has the changes.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
END
install -m644 "$here/copyright" debian/changelog $root/usr/share/doc/memtrace
gzip -9n $root/usr/share/doc/memtrace/changelog $root/usr/share/man/man1/memtrace.1
install -D -m644 "$here/lintian-overrides" $root/usr/share/lintian/overrides/memtrace
chmod 755 $root

install -D -t $root/DEBIAN "$here"/{postinst,prerm,postrm}
(cd $root && find lib usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
DEB_HOST_ARCH=$(dpkg-architecture -t"$3-linux-gnu" -qDEB_HOST_ARCH 2>/dev/null) dpkg-gencontrol -P$root
dpkg-deb -Zxz -z3 --root-owner-group --build $root ..
