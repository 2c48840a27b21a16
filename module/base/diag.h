/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Listing sockets: what each socket type reports, and to whom. */
#ifndef _RS_DIAG_H
#define _RS_DIAG_H

#include <rdmasock.h>

#include "base/addr.h"

/**
 * struct rs_socket_info - one socket of a dump; uapi/rdmasock.yaml has the rest
 * @sk: the socket
 * @local: its address
 * @remote: the other end's, if @has_remote
 * @local_port: with @local
 * @remote_port: with @remote
 * @has_remote: see @remote
 * @carried: the carriers and the reason in @opt mean something
 * @tx_shut: bytes are waiting for the other end's reader
 * @rx_shut: the other end has to wait for ours
 * @opt: as getsockopt() gives it; its counts of bytes are not used
 * @recv_queue: unread
 * @send_queue: queued
 * @bytes_sent: so far
 * @bytes_read: so far
 */
struct rs_socket_info {
	struct sock *sk;
	struct rs_addr local;
	struct rs_addr remote;
	u16 local_port;
	u16 remote_port;
	bool has_remote;
	bool carried;
	bool tx_shut;
	bool rx_shut;
	struct rdmasock_info opt;
	u64 recv_queue;
	u64 send_queue;
	u64 bytes_sent;
	u64 bytes_read;
};

/**
 * struct rs_socket_walk - a listing in progress
 * @net: the namespace whose sockets are listed
 * @at: three numbers that say where to resume; they begin as zeros
 * @put: takes one socket, without sleeping. An error stops the walk there.
 */
struct rs_socket_walk {
	struct net *net;
	long *at;
	int (*put)(struct rs_socket_walk *walk,
		   const struct rs_socket_info *info);
};

#endif /* _RS_DIAG_H */
