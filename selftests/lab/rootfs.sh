# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Builds the guests' root file system: one image for each set of packages.

# shellcheck source=selftests/lab/toolchain.sh
. "$TOP/selftests/lab/toolchain.sh"

# All that "make test" needs, so that it builds one image.
BASE_PACKAGES=(
	ethtool ibverbs-providers ibverbs-utils iproute2 iputils-ping jq kmod
	libjson-c5 libmnl0 liburing2 mawk mount netbase nftables
	iperf3 procps qperf rdmacm-utils redis-server redis-tools strace
	wireguard-tools
)

# rootfs ARCH [PACKAGE...]: prints the directory that holds root.img.
rootfs() {
	local arch=$1 packages key

	shift
	packages=$(printf '%s\n' "${BASE_PACKAGES[@]}" "$@" | sort -u |
		paste -sd,)
	key=$(cat - "${BASH_SOURCE[0]}" <<<"$packages" | digest)
	if [[ $arch == amd64 ]]; then
		cached "root-$key" build_rootfs "$packages" "$*"
	else
		cached "root-$arch-$key" unpack_rootfs "$arch" "$packages"
	fi
}

build_rootfs() {
	debian_sources "$GUEST_SUITE" >sources.list
	apt-config dump Acquire::http Acquire::https >apt.conf

	# mmdebstrap starts no service, and needs no privilege.
	slow "building a root file system${2:+ with $2}, once" log \
		mmdebstrap --variant=essential --include="$1" \
		--aptopt=apt.conf \
		--dpkgopt='path-exclude=/usr/share/doc/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--dpkgopt='path-exclude=/usr/share/man/*' \
		"$GUEST_SUITE" root.tar sources.list
	mkdir tree
	logged log fakeroot sh -ec '
		tar -C tree --numeric-owner -xpf root.tar
		mke2fs -t ext4 -O ^has_journal,^metadata_csum -d tree \
			root.img 8G'
	chmod -R u+rwX tree
	rm -rf tree root.tar
}

# This host cannot run another architecture's install scripts, so the little of
# their work that guests need is done here.
unpack_rootfs() {
	local packages

	IFS=, read -ra packages <<<"$2"
	use_archive "$GUEST_SUITE" "$1"
	mkdir tree
	(
		cd tree || exit
		download_with_dependencies "$1" \
			"?and(?essential,?architecture($1))" "${packages[@]}"
		unpack_downloads
		cp usr/share/base-passwd/passwd.master etc/passwd
		cp usr/share/base-passwd/group.master etc/group
		ln -s mawk usr/bin/awk
		ln -s which.debianutils usr/bin/which
		mkdir -p opt
	)
	logged log fakeroot mke2fs -t ext4 -O ^has_journal,^metadata_csum \
		-d tree root.img 8G
	rm -rf tree
}
