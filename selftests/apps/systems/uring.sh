# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A server that makes its socket by io_uring, which the shim cannot see.

SIZE=$((4 * MIB))

serve() {
	start echo uring-echo 7000
	await listening 7000
}

talk() {
	random_file sent $SIZE
	on_rdma socat -t 60 - "TCP:$SERVER:7000" <sent >received
	cmp sent received
}

step server serve
step client talk
step server finish echo
step all carried "an echo" $((2 * SIZE))
