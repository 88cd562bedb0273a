#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unpacks Debian packages of any architecture into DIRECTORY. Installs nothing.
#   fetch.sh kernels ARCH DIRECTORY              the 6.1 and 6.12 cloud kernels and their headers
#   fetch.sh sysroot ARCH DIRECTORY PACKAGE...   those packages and the libraries they depend on
set -euo pipefail
what=$1 arch=$2 directory=$3
shift 3
cache=$(dirname "$directory")

# apt with private package lists and an empty dpkg database.
apt_for() {
	local state=$cache/apt-$1
	"$2" -qq -oAPT::Architecture="$1" -oAPT::Architectures="$1" -oAPT::Sandbox::User="$(id -un)" \
		-oDir::State::Lists="$state/lists" -oDir::State::status=/dev/null -oDir::Cache="$state" \
		-oDir::Cache::pkgcache=pkgcache.bin -oAcquire::Languages=none -oAcquire::Retries=3 "${@:3}"
}

update() {
	mkdir -p "$cache/apt-$1"/{lists,archives}/partial
	apt_for "$1" apt-get update
}

unpack() {
	(cd "$scratch" && apt_for "$1" apt-get download "${@:2}")
	for package in "$scratch"/*.deb; do
		dpkg -x "$package" "$scratch/root"
		rm "$package"
	done
}

kernels() {
	local host release abi
	host=$(dpkg --print-architecture)
	[ "$host" = "$arch" ] || update "$host"
	for series in "" -6.12; do
		release=$(apt_for "$arch" apt-cache depends "linux-image$series-cloud-$arch" |
			sed -n 's/.*Depends: linux-image-//p')
		abi=${release%-cloud-*}
		unpack "$arch" "linux-image-$release" "linux-headers-$release" "linux-headers-$abi-common"
		# The tools that build a module run on the host.
		unpack "$host" "linux-kbuild-${abi/#6.1.*/6.1}"
	done
	sed -i "s|include /usr/src|include $directory/usr/src|" "$scratch"/root/usr/src/*-cloud-*/Makefile
}

sysroot() {
	local libraries link
	mapfile -t libraries < <(apt_for "$arch" apt-get install -s --no-install-recommends "$@" |
		awk '$1 == "Inst" && $2 ~ /^lib|^zlib|-dev$/ { print $2 }')
	unpack "$arch" "$@" "${libraries[@]}"
	# An absolute link would lead out to the host's files.
	find "$scratch/root" -lname '/*' | while read -r link; do
		ln -sfnr "$scratch/root$(readlink "$link")" "$link"
	done
}

# Checkouts share the cache, and a directory in it is complete or absent.
mkdir -p "$cache"
exec 9>"$cache/lock-$arch"
flock 9
[ ! -d "$directory" ] || exit 0
scratch=$(mktemp -d -p "$cache")
trap 'rm -rf "$scratch"' EXIT
update "$arch"
case $what in
kernels) kernels ;;
sysroot) sysroot "$@" ;;
esac
mv "$scratch/root" "$directory"
