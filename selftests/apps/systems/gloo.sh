# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Gloo: two ranks a host, which find each other through files.

run_ranks() {
	local rank

	mkdir -p /share/gloo.store
	for rank in 0 1; do
		start rank$rank gloo-collectives "$SELF" /share/gloo.store \
			$((2 * (LAB_HOST - 1) + rank)) $((2 * LAB_HOSTS))
	done
	finish rank0
	finish rank1
}

step all run_ranks
step all carried "allreduce, broadcast and barrier" $((8 * MIB))
