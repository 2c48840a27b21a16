# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# memcached: its protocol checker, and one deep pipeline.

KEYS=256

serve() {
	start memcached memcached --user nobody --listen "$SERVER" --threads 2
	await listening 11211
}

pipeline() {
	head -c $((KEYS * 12288)) /dev/urandom | base64 -w 16384 >values
	awk '{ printf "set %d 0 0 16384\r\n%s\r\nget %d\r\n", NR, $0, NR }
		END { printf "quit\r\n" }' values >requests
	awk '{ printf "STORED\r\nVALUE %d 0 16384\r\n%s\r\nEND\r\n", NR, $0 }' \
		values >expected
	on_rdma bash -c "exec 3<>/dev/tcp/$SERVER/11211; cat requests >&3 & cat <&3" |
		cmp - expected
}

step server serve
step client on_rdma memccapable -h "$SERVER" -a -t 60
step client pipeline
step all carried pipelining $((2 * KEYS * 16384))
