# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Builds the debug kernel from Debian's source, laid out as kernel.sh says.

DEBUG_SERIES=6.12
DEBUG_CONFIG=$TOP/selftests/lab/debug.config

debug_kernel() {
	local version options

	version=$(source_version $DEBUG_SERIES)
	options=$(grep ^CONFIG_ "$DEBUG_CONFIG" | sort | digest)
	cached "kernel-debug-$version-$options" build_debug_kernel
}

# Kconfig drops an option whose dependencies are not met, and says nothing.
check_debug_config() {
	local lost

	lost=$(sed -n 's/^\(CONFIG_.*\)=n$/# \1 is not set/p; /^CONFIG_/p' \
		"$DEBUG_CONFIG" | grep -vxFf headers/.config) || return 0
	die "debug.config lacks the dependencies of:"$'\n'"$lost"
}

build_debug_kernel() {
	local make=(make -C headers -j"$(nproc)")

	say "unpacking linux-source-$DEBUG_SERIES"
	mkdir headers
	(cd headers && unpack_source $DEBUG_SERIES)
	logged log "${make[@]}" KCONFIG_ALLCONFIG="$DEBUG_CONFIG" allnoconfig
	check_debug_config
	# -g1 gives line numbers at little cost.
	slow "building the debug kernel, once (about 1,900 lines)" log \
		nice -n 19 "${make[@]}" KCFLAGS=-g1 bzImage modules
	logged log "${make[@]}" INSTALL_MOD_PATH="$PWD" INSTALL_MOD_STRIP=1 \
		modules_install
	cp headers/arch/x86/boot/bzImage vmlinuz
	cp headers/include/config/kernel.release release
}
