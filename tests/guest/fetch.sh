#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unpacks Debian packages of any architecture into DIRECTORY. Installs nothing.
#   fetch.sh kernel ARCH DIRECTORY SERIES        a kernel of kernels.txt, as DIRECTORY/vmlinuz,
#                                                modules and headers, and perf if it has its own
#   fetch.sh sysroot ARCH DIRECTORY PACKAGE...   those packages and the libraries they depend on
set -euo pipefail
what=$1 arch=$2 directory=$3
shift 3
cache=$(dirname "$directory")
host=$(dpkg --print-architecture)
suite=host
sources=()

# apt with private package lists and an empty dpkg database.
apt_for() {
	local state=$cache/apt-$suite-$1
	"$2" -qq -oAPT::Architecture="$1" -oAPT::Architectures="$1" -oAPT::Sandbox::User="$(id -un)" \
		-oDir::State::Lists="$state/lists" -oDir::State::status=/dev/null -oDir::Cache="$state" \
		-oDir::Cache::pkgcache=pkgcache.bin -oAcquire::Languages=none -oAcquire::Retries=3 \
		"${sources[@]}" "${@:3}"
}

update() {
	mkdir -p "$cache/apt-$suite-$1"/{lists,archives}/partial
	apt_for "$1" apt-get update
}

unpack() {
	(cd "$scratch" && apt_for "$1" apt-get download "${@:2}")
	for package in "$scratch"/*.deb; do
		dpkg -x "$package" "$scratch/root"
		rm "$package"
	done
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

# Another suite, from the mirror that the host uses.
use_suite() {
	local mirror each
	# shellcheck disable=SC2016
	mirror=$(apt_for "$host" apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed 1q)
	for each in $(printf '%s\n' "${1%-backports}" "$1" | uniq); do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $each main"
	done >"$scratch/sources.list"
	suite=$1
	sources=(-oDir::Etc::SourceList="$scratch/sources.list" -oDir::Etc::SourceParts=/dev/null
		-t "$suite")
}

# Makes the programs in these places run on the libraries that are unpacked beside them.
relink() {
	local place=$directory/usr/lib/x86_64-linux-gnu program
	find "$@" -type f -executable | while read -r program; do
		! patchelf --print-interpreter "$program" &>/dev/null ||
			patchelf --set-interpreter "$place/ld-linux-x86-64.so.2" --force-rpath \
				--set-rpath "$place" "$program"
	done
}

kernel() {
	local series=$1 from tools release packages kbuild
	read -r _ _ from tools _ < <(grep "^$series " "$(dirname "$0")/kernels.txt")
	update "$host"
	[ "$from" = host ] || { use_suite "$from" && update "$host"; }
	[ "$arch" = "$host" ] || update "$arch"
	release=$(apt_for "$arch" apt-cache pkgnames "linux-image-$series." |
		sed -n "s/^linux-image-\(.*-cloud-$arch\)$/\1/p" | sort -V | tail -1)
	packages=("linux-"{image,headers}"-${release:?$from has no Linux $series}")
	mapfile -t -O 2 packages < <(apt_for "$arch" apt-cache depends "${packages[@]}" |
		sed -nE 's/.*Depends: (linux-(binary|modules|headers|kbuild)-)/\1/p' | sort)
	kbuild=$(printf '%s\n' "${packages[@]}" | grep kbuild)
	mapfile -t packages < <(printf '%s\n' "${packages[@]}" | grep -v kbuild)
	unpack "$arch" "${packages[@]}"
	# The tools that build a module run on the host.
	if [ "$tools" = host ]; then
		unpack "$host" "$kbuild"
	else
		sysroot "$kbuild" linux-perf
		relink "$scratch/root/usr/bin/perf" "$scratch/root/usr/lib/$kbuild"
		ln -s usr/bin/perf "$scratch/root/perf"
	fi
	cd "$scratch/root"
	ln -s "$(find . -type f -name 'vmlinuz*')" vmlinuz
	ln -s "$(find . -path "*/modules/$release/kernel")" modules
	ln -s "usr/src/linux-headers-$release" headers
	sed -i "s|\([ =]\)/usr/src|\1$directory/usr/src|" headers/Makefile
}

# Checkouts share the cache, and a directory in it is complete or absent.
mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
[ ! -d "$directory" ] || exit 0
scratch=$(mktemp -d -p "$cache")
trap 'rm -rf "$scratch"' EXIT
case $what in
kernel) kernel "$1" ;;
sysroot) update "$arch" && sysroot "$@" ;;
esac
mv "$scratch/root" "$directory"
