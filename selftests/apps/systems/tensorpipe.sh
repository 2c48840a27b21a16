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

exchange basic 29500
exchange mpt 29501
