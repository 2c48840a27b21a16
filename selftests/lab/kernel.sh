# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Provides the lab's kernels, without installing any on the host. Each is a
# directory in the cache that holds:
#   vmlinuz       the image
#   release       what uname -r says
#   headers/      the tree to build modules against
#   lib/modules/  its modules

# shellcheck source=selftests/lab/debug-kernel.sh
. "$TOP/selftests/lab/debug-kernel.sh"

# The part of Debian's modules that guests get, with all that it needs.
GUEST_MODULES='^kernel/(arch/x86/crypto/crc|crypto/|lib/'
GUEST_MODULES+='|fs/(9p|ext4|overlayfs)/'
GUEST_MODULES+='|drivers/(virtio/|(block|char)/virtio|infiniband/(core|sw)/'
GUEST_MODULES+='|net/(bonding/|dummy|ifb|macsec|macvlan|tun|veth|virtio|vrf|wireguard/))'
GUEST_MODULES+='|net/(8021q|9p|bridge|ipv[46]|key|mptcp|netfilter|netlink'
GUEST_MODULES+='|packet|rds|sched|smc|tls|unix|xfrm)/)'

# kernel 6.1|6.12|debug: prints that kernel's directory.
kernel() {
	case $1 in
	6.1) debian_kernel 6.1 linux-headers-amd64 ;;
	6.12) debian_kernel 6.12 linux-headers-6.12-amd64 ;;
	debug) debug_kernel ;;
	*) die "unknown kernel '$1'; choose 6.1, 6.12 or debug" ;;
	esac
}

# dependencies PACKAGE REGEX: those of its dependencies that match.
dependencies() {
	apt-cache depends --important "$1" |
		sed -n 's/^ *Depends: //p' | grep -E "$2" ||
		die "apt does not know $1; enable Debian 12's security" \
			"updates and run 'apt-get update'"
}

# debian_kernel SERIES METAPACKAGE
debian_kernel() {
	local headers release recipe

	headers=$(dependencies "$2" ^linux-headers-)
	release=${headers#linux-headers-}
	recipe=$(digest <"${BASH_SOURCE[0]}")
	cached "kernel-$release-$recipe" build_debian_kernel "$1" "$release"
}

build_debian_kernel() {
	local series=$1 release=$2

	echo "$release" >release
	unpack_debian_kernel "$release"
	say "building siw, which Debian's $series leaves out"
	build_siw "$series" "lib/modules/$release/kernel/drivers/infiniband/sw"
	prune_modules "$release"
}

unpack_debian_kernel() {
	local release=$1 parts deb

	parts=$(dependencies "linux-headers-$release" '^linux-(kbuild|headers)')
	# shellcheck disable=SC2086 # one package a word
	slow "fetching Linux $release, once" log apt-get download \
		"linux-image-$release" "linux-headers-$release" $parts
	for deb in *.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -x --no-same-owner --keep-directory-symlink
		rm "$deb"
	done
	[[ -d lib/modules ]] || { mkdir -p lib && mv usr/lib/modules lib; }
	decompress_image "boot/vmlinuz-$release" >vmlinuz
	ln -s "usr/src/linux-headers-$release" headers
	sed -i "s|/usr/src/|$PWD&|" headers/Makefile
}

# QEMU can start the ELF file inside a bzImage, which saves seconds a boot.
# The offsets are those of the x86 boot protocol.
decompress_image() {
	local sectors offset length

	sectors=$(od -An -tu1 -j $((0x1f1)) -N 1 "$1")
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N 8 "$1")
	dd if="$1" bs=1M iflag=skip_bytes,count_bytes status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) |
		zstd -d
}

# siw takes the close of a connection that it has yet to accept for that of its
# listener, frees the listener, and crashes when that is destroyed.
mend_siw() {
	sed -i '/case TCP_CLOSE_WAIT:/a if (cep->state == SIW_EPSTATE_LISTENING) break;' \
		drivers/infiniband/sw/siw/siw_cm.c
}

# build_siw SERIES DESTINATION
build_siw() {
	local siw=drivers/infiniband/sw/siw

	source_version "$1" >/dev/null
	unpack_source "$1" $siw
	mend_siw
	logged log make -C headers -j"$(nproc)" M="$PWD/$siw" \
		CONFIG_RDMA_SIW=m CONFIG_DEBUG_INFO_BTF_MODULES= modules
	strip -g -o "$2/siw.ko" $siw/siw.ko
	rm -r drivers
}

# Guests also load modules faster without compression, signatures and BTF.
prune_modules() {
	depmod -b . "$1"
	(
		cd "lib/modules/$1" || exit
		grep -E "$GUEST_MODULES" modules.dep | tr -s ': ' '\n' >wanted
		find kernel -type f | grep -vxFf wanted | xargs rm -f wanted
		find kernel -name '*.xz' -exec unxz {} +
		find kernel -name '*.ko' -exec strip -g -R .BTF {} +
		find kernel -type d -empty -delete
	)
	depmod -b . "$1"
}
