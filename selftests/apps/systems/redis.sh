# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Redis: a pipeline of small and large values, then a replica of them.

OPTIONS=(--bind "$SELF" --protected-mode no --save '' --enable-debug-command yes
	--repl-diskless-sync-delay 0 --rdbcompression no)

# With no environment, and so without the shim.
cli() {
	on_rdma env -i /usr/bin/redis-cli -h "$@"
}

serve() {
	start redis redis-server "${OPTIONS[@]}" "$@"
	await listening 6379
}

pipeline() {
	random_file large $((2 * MIB))
	seq 5000 | sed 's/.*/RPUSH list &\r/' | cli "$SERVER" --pipe |
		grep -x 'errors: 0, replies: 5000'
	cli "$SERVER" -x set key <large
	cli "$SERVER" lrange list 0 -1 | cmp - <(seq 5000)
	cli "$SERVER" get key | cmp - <(cat large && echo)
}

replica_matches() {
	[[ $(cli "$CLIENT" debug digest) == "$1" ]]
}

# First by a snapshot, and then by the stream of commands.
replicate() {
	serve --replicaof "$SERVER" 6379
	await replica_matches "$(cli "$SERVER" debug digest)"
	cli "$SERVER" -x set again <large
	await replica_matches "$(cli "$SERVER" debug digest)"
	cli "$CLIENT" get again | cmp - <(cat large && echo)
}

step server serve
step client pipeline
step all carried pipelining $((4 * MIB))
step client replicate
step all carried replication $((6 * MIB))
