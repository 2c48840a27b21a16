# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# gRPC: the client's checks are in programs/grpc_echo.py.

ECHO=$APPS/programs/grpc_echo.py

# The client makes the first server exit.
serve() {
	start server sh -c "$ECHO serve $SERVER:50051; exec $ECHO serve $SERVER:50051"
	await listening 50051
}

step server serve
step client on_rdma "$ECHO" call "$SERVER:50051"
step all carried "unary and streaming calls" $((16 * MIB))
