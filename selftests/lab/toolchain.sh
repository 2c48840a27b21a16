# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Compilers for another Debian release or architecture than this host's. They
# run under bubblewrap, with their own /usr in place of the host's.

# shellcheck source=selftests/lab/archive.sh
. "$TOP/selftests/lab/archive.sh"

# The guests' release, whichever kernel they have.
GUEST_SUITE=bookworm

# What Kbuild and our Makefiles call.
BUILD_TOOLS=(bash binutils coreutils dash diffutils dpkg dwarves findutils grep
	libelf-dev make mawk sed)
# What the guests' programs link.
GUEST_LIBRARIES=(libc6-dev libibverbs-dev libjson-c-dev libmnl-dev librdmacm-dev
	liburing-dev)

# triplet ARCH: the prefix of its compiler's name.
triplet() {
	case $1 in
	amd64) echo x86_64-linux-gnu ;;
	arm64) echo aarch64-linux-gnu ;;
	ppc64el) echo powerpc64le-linux-gnu ;;
	s390x) echo s390x-linux-gnu ;;
	*) die "unknown architecture '$1'; choose amd64, arm64, ppc64el or s390x" ;;
	esac
}

# toolchain SUITE ARCH: prints a program that runs its arguments among them.
toolchain() {
	local root

	# shellcheck source=/dev/null
	if [[ $1-$2 == "$(. /etc/os-release && echo "${VERSION_CODENAME-}")"-amd64 ]]; then
		echo env
		return
	fi
	root=$(cached "toolchain-$1-$2-$(digest <"${BASH_SOURCE[0]}")" \
		build_toolchain "$@")
	echo "$root/enter"
}

build_toolchain() {
	local packages=(gcc)

	[[ $2 == amd64 ]] || packages=("gcc-$(triplet "$2")")
	# For the lint's W=1.
	[[ $1-$2 != "$GUEST_SUITE-amd64" ]] || packages+=(perl)
	use_archive "$1" "$2"
	# Apart, as apt installs two architectures together only at one version.
	if [[ $1 == "$GUEST_SUITE" && $2 != s390x ]]; then
		download_with_dependencies "$2" "${GUEST_LIBRARIES[@]}"
		unpack_downloads
	fi
	download_with_dependencies amd64 "${packages[@]}" "${BUILD_TOOLS[@]}"
	unpack_downloads
	ln -s mawk usr/bin/awk
	cat >enter <<-EOF
		#!/bin/sh
		exec bwrap --dev-bind / / --ro-bind ${PWD@Q}/usr /usr \\
			--setenv PATH /usr/bin --setenv LC_ALL C "\$@"
	EOF
	chmod +x enter
}
