# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Builds the debug kernel from Debian's source, laid out as kernel.sh says.

DEBUG_SERIES=6.12
DEBUG_CONFIG=$TOP/selftests/lab/debug.config

# KASAN and UBSAN leave these out. The objects are the other checkers, which
# run at every lock and allocation, and rxe's checksum. The directories never
# touch our memory, and build in half the time without.
UNSANITIZED=(
	kernel/{extable,stacktrace,context_tracking,locking/lockdep}.o
	kernel/{module/tree_lookup,rcu/tree,rcu/update}.o mm/kmemleak.o
	arch/x86/kernel/dumpstack{,_64}.o lib/{crc32,debugobjects,rbtree}.o
	arch/x86/{events,kernel/cpu,pci} block crypto
	drivers/{acpi,acpi/acpica,base,pci,tty,tty/serial/8250,tty/serial}
	fs/{9p,ext4,iomap,jbd2,kernfs,netfs} kernel/{events,trace} net/ethtool
)

debug_kernel() {
	local version options

	version=$(source_version $DEBUG_SERIES)
	options=$({
		grep ^CONFIG_ "$DEBUG_CONFIG" | sort
		echo "${UNSANITIZED[*]}"
		declare -f mend_siw mend_siw_locks mend_iw_cm
	} | digest)
	cached "kernel-debug-$version-$options" build_debug_kernel
}

# Kconfig drops an option whose dependencies are not met, and says nothing.
check_debug_config() {
	local lost

	lost=$(sed -n 's/^\(CONFIG_.*\)=n$/# \1 is not set/p; /^CONFIG_/p' \
		"$DEBUG_CONFIG" | grep -vxFf headers/.config) || return 0
	die "debug.config lacks the dependencies of:"$'\n'"$lost"
}

unsanitize() {
	local path

	for path in "${UNSANITIZED[@]}"; do
		if [[ -d $path ]]; then
			printf '%s_SANITIZE := n\n' KASAN UBSAN >>"$path/Makefile"
		else
			printf "%s_SANITIZE_${path##*/} := n\n" KASAN UBSAN \
				>>"${path%/*}/Makefile"
		fi
	done
}

# iw_cm drops a request that is queued when its listener goes, and leaks it.
# Its handler would refuse it, and free it.
mend_iw_cm() {
	sed -i 's/if (!test_bit(IWCM_F_DROP_EVENTS/if (levent.event == IW_CM_EVENT_CONNECT_REQUEST || !test_bit(IWCM_F_DROP_EVENTS/' \
		drivers/infiniband/core/iwcm.c
}

# siw's socket callbacks also run from the backlog, with softirqs on. lockdep
# objects once any listener closes with a connection that it has not accepted.
mend_siw_locks() {
	sed -i -E 's/(read_(un)?lock)(\(&sk->sk_callback_lock)/\1_bh\3/' \
		drivers/infiniband/sw/siw/siw_{cm,qp}.c
}

build_debug_kernel() {
	local make=(make -C headers -j"$(nproc)")

	say "unpacking linux-source-$DEBUG_SERIES"
	mkdir headers
	(cd headers && unpack_source $DEBUG_SERIES && unsanitize && mend_siw &&
		mend_siw_locks && mend_iw_cm)
	logged log "${make[@]}" KCONFIG_ALLCONFIG="$DEBUG_CONFIG" allnoconfig
	check_debug_config
	# -g1 gives line numbers at little cost.
	slow "building the debug kernel, once (about 2,200 lines)" log \
		nice -n 19 "${make[@]}" KCFLAGS=-g1 bzImage modules
	logged log "${make[@]}" INSTALL_MOD_PATH="$PWD" INSTALL_MOD_STRIP=1 \
		modules_install
	cp headers/arch/x86/boot/bzImage vmlinuz
	cp headers/include/config/kernel.release release
}
