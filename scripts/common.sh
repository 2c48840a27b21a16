# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Paths, messages and the cache, for the scripts that run on the host.

set -euo pipefail
shopt -s inherit_errexit

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
BUILD=$TOP/build
CACHE=$(realpath -m "${LAB_CACHE:-$BUILD/cache}")
# Only a host that is not Debian 12 has this; see pinned-tools.
PINNED=$CACHE/pinned
PATH=$PINNED:$PATH:/usr/sbin:/sbin

# A calling make must not pass its variables on to the kernel's.
unset MAKEFLAGS MFLAGS MAKELEVEL

say() {
	echo "lab: $*" >&2
}

die() {
	say "$@"
	exit 2
}

# Prints a short hash of standard input.
digest() {
	sha256sum | cut -c1-12
}

# locked FILE COMMAND...: runs COMMAND while no one else holds FILE.
locked() {
	local name=${1##*/}

	mkdir -p "$(dirname "$1")"
	(
		if ! flock -n 9; then
			say "waiting for another build of ${name%.lock}"
			flock 9
		fi
		"${@:2}"
	) 9>"$1"
}

# logged LOG COMMAND...: shows the output of COMMAND only if it fails.
logged() {
	"${@:2}" >"$1" 2>&1 && return
	tail -n 60 "$1" >&2
	die "$2 failed; its full output is in $1"
}

# slow WHAT LOG COMMAND...: as logged, with signs of life.
slow() {
	say "$1"
	logged "${@:2}" > >(heartbeat "$1" "$2")
}

# heartbeat WHAT LOG: reports on LOG until standard input closes.
heartbeat() {
	local start=$SECONDS

	while read -r -t 30 || (($? > 128)); do
		say "$1: $((SECONDS - start)) s, $(wc -l <"$2") lines of log"
	done
}

# cached NAME BUILDER ARG...: prints the path of the cache entry NAME. If it
# is missing, BUILDER first fills it, as the working directory.
cached() {
	local entry=$CACHE/$1

	[[ -e $entry/.complete ]] ||
		locked "$entry.lock" fill_entry "$entry" "${@:2}" >&2
	echo "$entry"
}

fill_entry() {
	[[ ! -e $1/.complete ]] || return 0
	rm -rf "$1"
	mkdir "$1"
	cd "$1"
	"${@:2}"
	touch "$1/.complete"
}

# source_version SERIES: the version of Debian's kernel source on this host.
source_version() {
	[[ -e /usr/src/linux-source-$1.tar.xz ]] ||
		die "linux-source-$1 is not installed; run 'make deps'"
	dpkg-query -W -f '${Version}' "linux-source-$1"
}

# unpack_source SERIES [PATH...]: unpacks that source, or parts of it, here.
unpack_source() {
	local paths=("${@:2}")

	tar -I 'xz -T0' -xf "/usr/src/linux-source-$1.tar.xz" \
		--no-same-owner --strip-components=1 \
		"${paths[@]/#/linux-source-$1/}"
}
