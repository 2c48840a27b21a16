# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
# gRPC: the client's checks are in programs/grpc_echo.py.

ECHO=$APPS/programs/grpc_echo.py

# The client makes the first server exit.
serve() {
	start server sh -c "$ECHO serve $SERVER:50051; exec $ECHO serve $SERVER:50051"
	await listening 50051
}

serve_race() {
	start "$stack" "$ECHO" serve "$SERVER:$((50051 + shift))"
	await listening $((50051 + shift))
}

heat() {
	step client timed on_rdma "$ECHO" time "$SERVER:$((50051 + shift))"
}

if [[ $RACE ]]; then
	on_tcp step server serve_race
	on_ours step server serve_race
	race heat
fi

step server serve
step client on_rdma "$ECHO" call "$SERVER:50051"
step all carried "unary and streaming calls" $((16 * MIB))
