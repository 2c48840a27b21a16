# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# TensorPipe's uv transport: tensors there and back, over each of two channels.

serve() {
	start server tensorpipe-echo serve "$1" "$SELF" "$SERVER:$2"
	await listening "$2"
}

exchange() {
	step server serve "$@"
	step client on_rdma tensorpipe-echo call "$1" "$SELF" "$SERVER:$2"
	step server finish server
	step all carried "the $1 channel" $((8 * MIB))
}

serve_race() {
	start server tensorpipe-echo echo basic "$SELF" "$SERVER:$port"
	await listening "$port"
}

heat() {
	port=$((${port-29500} + 1))
	step server serve_race
	step client timed on_rdma tensorpipe-echo time basic "$SELF" "$SERVER:$port"
	step server finish server
}

[[ ! $RACE ]] || race heat

exchange basic 29500
exchange mpt 29501
