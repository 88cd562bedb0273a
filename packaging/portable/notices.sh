#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# notices.sh PACKAGE...: prints the source, version and copyright of each library that is linked in.
set -euo pipefail
echo 'The memtrace program holds parts of these Debian source packages.'
for package; do
	dpkg-query -W -f '\n==== ${source:Package} ${source:Version}\n\n' "$package"
	cat "/usr/share/doc/$package/copyright"
done
