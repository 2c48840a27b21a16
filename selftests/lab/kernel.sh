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
# shellcheck source=selftests/lab/toolchain.sh
. "$TOP/selftests/lab/toolchain.sh"

# The part of Debian's modules that guests get, with all that it needs.
GUEST_MODULES='^kernel/(arch/x86/crypto/crc|crypto/|lib/'
GUEST_MODULES+='|fs/(9p|ext4|nfsd?|overlayfs)/'
GUEST_MODULES+='|drivers/(virtio/|(block|char)/virtio|block/nbd|infiniband/(core|sw)/'
GUEST_MODULES+='|net/(bonding/|dummy|ifb|macsec|macvlan|tun|veth|virtio|vrf|vxlan|wireguard/))'
GUEST_MODULES+='|net/(8021q|9p|bridge|ipv[46]|key|mptcp|netfilter|netlink'
GUEST_MODULES+='|packet|rds|sched|smc|tls|unix|xfrm)/)'

SOFT_DEVICES=drivers/infiniband/sw

# debian_package NAME ARCH: the suite that has that kernel, and the package that
# depends on its latest headers.
debian_package() {
	case $1-$2 in
	5.10-amd64) echo bullseye linux-headers-amd64 ;;
	6.1-amd64 | 6.1-s390x) echo bookworm "linux-headers-$2" ;;
	6.12-amd64 | 6.12-arm64) echo bookworm "linux-headers-6.12-$2" ;;
	6.12-ppc64el) echo bookworm linux-headers-6.12-powerpc64le-64k ;;
	16k-arm64) echo bookworm linux-headers-6.12-arm64-16k ;;
	rt-amd64) echo bookworm linux-headers-6.12-rt-amd64 ;;
	newest-amd64) echo trixie-backports linux-headers-amd64 ;;
	*) die "there is no kernel '$1' for $2; Documentation/lab.md lists them" ;;
	esac
}

# debian_part BUILDER NAME ARCH: prints the directory that BUILDER fills. That
# finds the kernel's suite, arch and release in variables.
debian_part() {
	local arch=$3 suite package release recipe

	package=$(debian_package "$2" "$arch")
	read -r suite package <<<"$package"
	use_archive "$suite" "$arch"
	release=$(dependencies "$package:$arch" ^linux-headers-)
	release=${release#linux-headers-}
	recipe=$(cat "$TOP"/selftests/lab/{kernel,toolchain}.sh | digest)
	cached "${1#build_}-$release-$recipe" "$@"
}

# kernel NAME [ARCH]: prints that kernel's directory.
kernel() {
	if [[ $1-${2-amd64} == debug-amd64 ]]; then
		debug_kernel
	else
		debian_part build_kernel "$1" "${2-amd64}"
	fi
}

# headers NAME [ARCH]: prints its tree to build modules against, and no more.
headers() {
	local entry

	entry=$(debian_part build_headers "$1" "${2-amd64}")
	echo "$entry/headers"
}

build_headers() {
	local package=linux-headers-$release:$arch parts run

	run=$(toolchain "$suite" "$arch")
	parts=$(dependencies "$package" '^linux-(kbuild|headers|base)-')
	# shellcheck disable=SC2086 # one package a word
	download "$package" $parts
	unpack_downloads
	sed -i "s|/usr/src/|$PWD&|" "usr/src/linux-headers-$release/Makefile"
	if [[ $run == env ]]; then
		ln -s "usr/src/linux-headers-$release" headers
		return
	fi
	mkdir headers
	# A make before 4.4 cannot join a later one's jobs, and then starts its own.
	cat >headers/Makefile <<-EOF
		SHELL := /bin/bash
		\$(or \$(MAKECMDGOALS),modules): in-toolchain ; @:
		in-toolchain: ; +@MAKEFLAGS=\$\$(sed 's/--jobserver-auth=fifo:[^ ]*//' <<<"\$\$MAKEFLAGS") \\
			$run make -C ../usr/src/linux-headers-$release \\
			CROSS_COMPILE=$(triplet "$arch")- \$(MAKECMDGOALS)
	EOF
}

build_kernel() {
	local package=linux-image-$release:$arch tree parts strip

	tree=$(headers "$@")
	ln -s "$tree" headers
	echo "$release" >release
	# From Linux 7 on, the image's package only depends on these.
	parts=$(dependencies "$package" '^linux-(base|binary|modules)-[0-9]' 2>/dev/null) ||
		parts=$package
	# shellcheck disable=SC2086 # one package a word
	download $parts
	unpack_downloads
	if [[ $arch == amd64 ]]; then
		decompress_image "$(find . -type f -name 'vmlinuz*')" >image
	else
		mv boot/vmlinu[xz]-* image
	fi
	mv image vmlinuz

	strip=("$(toolchain "$suite" "$arch")" "$(triplet "$arch")-strip" -g)
	say "building siw, which Debian leaves out"
	build_soft_device siw siw.ko CONFIG_RDMA_SIW=m
	prune_modules "$release"
	if grep -qs page_pool_ "lib/modules/$release/kernel/drivers/net/virtio_net.ko"; then
		say "mending rxe for an interface that has a page pool"
		build_soft_device rxe rdma_rxe.ko
		depmod -b . "$release"
	fi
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

# rxe frees a failed queue pair's packets under its lock, with interrupts off. A
# page pool then runs the pending soft IRQs, which may want that lock.
mend_rxe() {
	sed -i '/^static void drain_re[a-z]*_pkts/,/^}/s/\bkfree_skb(/dev_kfree_skb_any(/' \
		$SOFT_DEVICES/rxe/rxe_{comp,resp}.c
}

# build_soft_device NAME FILE [MAKE_ARGUMENT...]: mended, in place of Debian's.
build_soft_device() {
	local modules=lib/modules/$release/kernel/$SOFT_DEVICES source

	[[ $release =~ ^[0-9]+\.[0-9]+ ]]
	source=$(cached "soft-devices-${release%%-[a-z]*}" fetch_soft_devices \
		"${BASH_REMATCH[0]}")
	cp -r "$source/drivers" .
	"mend_$1"
	logged log make -C headers/ -j"$(nproc)" M="$PWD/$SOFT_DEVICES/$1" \
		CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" modules
	rm -rf "${modules:?}/$1"
	"${strip[@]}" -o "$modules/$2" "$SOFT_DEVICES/$1/$2"
	rm -r drivers
}

# fetch_soft_devices SERIES
fetch_soft_devices() {
	download "linux-source-$1"
	unpack_downloads
	tar -I 'xz -T0' -xf "usr/src/linux-source-$1.tar.xz" --no-same-owner \
		--strip-components=1 "linux-source-$1/$SOFT_DEVICES"
	rm -r usr
}

# Guests also load modules faster without compression, signatures and BTF.
prune_modules() {
	depmod -b . "$1"
	(
		cd "lib/modules/$1" || exit
		grep -E "$GUEST_MODULES" modules.dep | tr -s ': ' '\n' >wanted
		find kernel -type f | grep -vxFf wanted | xargs rm -f wanted
		find kernel -name '*.xz' -exec unxz {} +
		find kernel -name '*.ko' -exec "${strip[@]}" -R .BTF {} +
		find kernel -type d -empty -delete
	)
	depmod -b . "$1"
}
