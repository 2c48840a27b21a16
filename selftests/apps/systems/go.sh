# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A static Go program at both ends, which the shim cannot reach.

SIZE=$((4 * MIB))

serve() {
	equal "$(ldd /share/bin/go-http 2>&1 | xargs || true)" "not a dynamic executable"
	cp /share/go.data file
	start http go-http serve "$SERVER:8080" file
	await listening 8080
}

stop() {
	signal http TERM
	finish http $((128 + 15))
}

step client random_file /share/go.data $SIZE
step server serve
step client on_rdma go-http fetch "$SERVER:8080" /share/go.data
step all carried "ServeFile and large bodies" $((6 * SIZE))
step server stop
