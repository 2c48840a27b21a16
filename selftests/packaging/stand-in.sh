# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A stand-in for a vendor's OFED: the RDMA core and rxe of Linux 6.1, built out
# of tree with longer structures, and so with other symbol versions.

# Prints the directory that holds modules/, and tree/ with include/ and
# Module.symvers.
stand_in() {
	local kernel

	kernel=$(kernel 6.1)
	cached "ofed-${kernel##*/}-$(digest <"${BASH_SOURCE[0]}")" build_stand_in \
		"$kernel/headers"
}

# As with NVIDIA's, the headers do not compile without compat-2.6.h, and that
# needs the kernel's.
alter_structures() {
	mkdir include/linux
	cat >include/linux/compat-2.6.h <<-EOF
		#include <linux/types.h>
		#define VENDOR_FIELDS u64 vendor[5]
	EOF
	sed -Ei 's/^struct (ib_device|ib_qp|ib_cq|rdma_cm_id) \{$/& VENDOR_FIELDS;/' \
		include/rdma/{ib_verbs,rdma_cm}.h
}

build_stand_in() {
	local folders=(drivers/infiniband/{core,sw/rxe})
	local wanted=("${folders[@]}" include/{,uapi/}rdma)

	use_archive "$GUEST_SUITE" amd64
	download linux-source-6.1
	unpack_downloads
	mkdir tree modules
	tar -I 'xz -T0' -xf usr/src/linux-source-6.1.tar.xz -C tree --no-same-owner \
		--strip-components=1 "${wanted[@]/#/linux-source-6.1/}"
	rm -r usr
	(cd tree && alter_structures)
	echo "obj-m := ${folders[*]/%//}" >tree/Kbuild
	slow "building a stand-in for a vendor's OFED, once" log \
		make -C "$1" -j"$(nproc)" M="$PWD/tree" KCFLAGS=-g0 \
		CONFIG_INFINIBAND_USER_MAD= CONFIG_DEBUG_INFO_BTF_MODULES= \
		NOSTDINC_FLAGS="-nostdinc -I$PWD/tree/include -I$PWD/tree/include/uapi \
			-include linux/kconfig.h -include linux/compat-2.6.h" modules
	find tree -name '*.ko' -exec mv -t modules {} +
	rm -r tree/drivers
}
