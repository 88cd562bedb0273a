#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# source.sh PACKAGE DIRECTORY: unpacks the source of an installed package, unless that was done.
# apt gets private lists, since few systems have a deb-src line.
set -euo pipefail
package=$1 directory=$2
mkdir -p "$(dirname "$directory")"
exec 9>"$directory.lock"
flock 9
[ ! -d "$directory" ] || exit 0
scratch=$(mktemp -d "$directory.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

apt-cache madison "$package" |
	awk '$NF == "Packages" { sub("/", " ", $6); print "deb-src", $5, $6 }' >sources.list
[ -s sources.list ] || { echo "apt does not know $package; run apt-get update" >&2; exit 1; }
mkdir -p lists/partial
options=(-qq -oAPT::Sandbox::User="$(id -un)" -oAcquire::Retries=3 -oDir::Cache="$scratch"
	-oDir::State::Lists="$scratch/lists" -oDir::Etc::SourceList="$scratch/sources.list"
	-oDir::Etc::SourceParts=-)
apt-get "${options[@]}" update
apt-get "${options[@]}" source --only-source --download-only \
	"$(dpkg-query -W -f '${source:Package}=${source:Version}' "$package")"
dpkg-source -q --no-check -x ./*.dsc source
mv source "$directory"
