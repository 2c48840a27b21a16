# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Builds the guests' root file system: one image for each set of packages.

# All that "make test" needs, so that it builds one image.
BASE_PACKAGES=(
	ethtool ibverbs-providers ibverbs-utils iproute2 iputils-ping jq kmod
	libjson-c5 libmnl0 libseccomp2 liburing2 mawk mount netbase nftables
	iperf3 procps qperf rdmacm-utils redis-server redis-tools strace
	wireguard-tools
)

# rootfs [PACKAGE...]: prints the directory that holds root.img.
rootfs() {
	local packages key

	packages=$(printf '%s\n' "${BASE_PACKAGES[@]}" "$@" | sort -u |
		paste -sd,)
	key=$(cat - "${BASH_SOURCE[0]}" <<<"$packages" | digest)
	cached "root-$key" build_rootfs "$packages" "$*"
}

# Guests use the Debian mirrors that the host uses.
debian_sources() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
		'Identifier: Packages' 'Origin: Debian' 'Component: main' |
		grep ' bookworm' | sort -u
}

build_rootfs() {
	debian_sources >sources.list ||
		die "apt knows no Debian 12 mirror; run 'make deps'"
	apt-config dump Acquire::http Acquire::https >apt.conf

	# mmdebstrap starts no service, and needs no privilege.
	slow "building a root file system${2:+ with $2}, once" log \
		mmdebstrap --variant=essential --include="$1" \
		--aptopt=apt.conf \
		--dpkgopt='path-exclude=/usr/share/doc/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--dpkgopt='path-exclude=/usr/share/man/*' \
		bookworm root.tar sources.list
	mkdir tree
	logged log fakeroot sh -ec '
		tar -C tree --numeric-owner -xpf root.tar
		mke2fs -t ext4 -O ^has_journal,^metadata_csum -d tree \
			root.img 8G'
	chmod -R u+rwX tree
	rm -rf tree root.tar
}
