/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the files of the generic netlink family share. */
#ifndef _RS_NETLINK_H
#define _RS_NETLINK_H

#include <net/genetlink.h>
#include <rdmasock.h>
#include <rdmasock_netlink.h>

#include "base/addr.h"
#include "netlink/gen.h"

/**
 * struct rs_socket_facts - one socket of a dump; uapi/rdmasock.yaml has the rest
 * @sk: the socket
 * @local: its address
 * @remote: the other end's, if @has_remote
 * @local_port: with @local
 * @remote_port: with @remote
 * @has_remote: see @remote
 * @carried: the carriers and the reason in @info mean something
 * @tx_shut: bytes are waiting for the other end's reader
 * @rx_shut: the other end has to wait for ours
 * @info: as getsockopt() gives it; its counts of bytes are not used
 * @recv_queue: unread
 * @send_queue: queued
 * @bytes_sent: so far
 * @bytes_read: so far
 */
struct rs_socket_facts {
	struct sock *sk;
	struct rs_addr local;
	struct rs_addr remote;
	u16 local_port;
	u16 remote_port;
	bool has_remote;
	bool carried;
	bool tx_shut;
	bool rx_shut;
	struct rdmasock_info info;
	u64 recv_queue;
	u64 send_queue;
	u64 bytes_sent;
	u64 bytes_read;
};

static inline void *rs_dump_begin(struct sk_buff *skb,
				  struct netlink_callback *cb, u8 cmd)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			   &rs_genl_family, NLM_F_MULTI, cmd);
}

/* Ends the message at @hdr, or if it is not @whole, takes it back. */
static inline int rs_dump_end(struct sk_buff *skb, void *hdr, bool whole)
{
	if (!whole) {
		genlmsg_cancel(skb, hdr);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, hdr);
	return 0;
}

/* netlink_socket.c */
int rs_socket_put(struct sk_buff *skb, struct netlink_callback *cb,
		  const struct rs_socket_facts *facts);

/*
 * stream/dump.c and message/dump.c. Each goes on from @at, three numbers that
 * begin as zeros, and returns -EMSGSIZE if @skb fills up before it is done.
 */
int rs_listeners_dump(struct sk_buff *skb, struct netlink_callback *cb,
		      long *at);
int rs_streams_dump(struct sk_buff *skb, struct netlink_callback *cb, long *at);
int rs_msocks_dump(struct sk_buff *skb, struct netlink_callback *cb, long *at);

#endif /* _RS_NETLINK_H */
