# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What a guest checks of itself, mostly once every script has ended.

# Closing sockets hold the module until their peers have answered.
UNLOAD_SECONDS=30
KMEMLEAK=/sys/kernel/debug/kmemleak
MODULE=/sys/module/rdmasock

problem() {
	tell problem "$@"
}

# A kernel that finds fewer boots all the same, and its tests show no races.
check_cpus() {
	local online

	online=$(getconf _NPROCESSORS_ONLN)
	((online == LAB_CPUS)) ||
		problem "the kernel has started $online of $LAB_CPUS CPUs"
}

check_unload() {
	local deadline=$((SECONDS + UNLOAD_SECONDS)) holder error

	[[ -e $MODULE/refcnt ]] || return 0
	module_address=$(cat $MODULE/sections/.text 2>/dev/null) || true
	for holder in "$MODULE"/holders/*; do
		[[ ! -e $holder ]] || rmmod "${holder##*/}" || true
	done
	while (($(<$MODULE/refcnt) && SECONDS < deadline)); do
		sleep 0.1
	done
	error=$(rmmod rdmasock 2>&1) ||
		problem "the module does not unload:" \
			"$(<$MODULE/refcnt) references; $error"
}

# A report has symbols only while the module is where it was.
restore_symbols() {
	[[ ! -e $MODULE ]] && modprobe rdmasock || return 0
	[[ $(cat $MODULE/sections/.text 2>/dev/null) == "${module_address-}" ]] ||
		rmmod rdmasock || true
}

check_leaks() {
	local line

	[[ -e $KMEMLEAK ]] || return 0
	# kmemleak reports an object that is five seconds old and that did not
	# change between two scans.
	sleep 5 &
	echo scan >$KMEMLEAK
	wait $!
	echo scan >$KMEMLEAK
	[[ $(head -n 1 $KMEMLEAK) ]] || return 0

	restore_symbols
	problem "kmemleak found leaks"
	head -n 120 $KMEMLEAK | while IFS= read -r line; do
		problem "$line"
	done
}

# The taint flags tell even if a script has silenced the console.
check_taint() {
	local bad_page=5 oops=7 warning=9 lockup=14 flags

	flags=$(</proc/sys/kernel/tainted)
	((!(flags & (1 << bad_page | 1 << oops | 1 << warning | 1 << lockup)))) ||
		problem "the kernel is tainted by a fault (flags $flags)"
}
