// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The dump of sockets. It tells any user about as much as ss does of TCP's. */

#include <net/sock.h>

#include "message/dump.h"
#include "netlink/netlink.h"
#include "stream/dump.h"

/* A walk that fills one netlink message. */
struct rs_netlink_walk {
	struct rs_socket_walk walk;
	struct sk_buff *skb;
	struct netlink_callback *cb;
};

static int (*const rs_socket_tables[])(struct rs_socket_walk *walk) = {
	rs_listeners_dump,
	rs_streams_dump,
	rs_msocks_dump,
};

static int rs_put_count(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, RDMASOCK_A_SOCKET_PAD);
}

static bool rs_put_owner(struct sk_buff *skb, struct netlink_callback *cb,
			 struct sock *sk)
{
	struct user_namespace *viewer = sk_user_ns(NETLINK_CB(cb->skb).sk);
	uid_t uid = from_kuid_munged(viewer, READ_ONCE(sk->sk_uid));

	return !rs_put_count(skb, RDMASOCK_A_SOCKET_INODE, sock_i_ino(sk)) &&
	       !nla_put_u32(skb, RDMASOCK_A_SOCKET_UID, uid);
}

static bool rs_put_names(struct sk_buff *skb, const struct rs_socket_info *info)
{
	if (nla_put_in6_addr(skb, RDMASOCK_A_SOCKET_LOCAL, &info->local.ip) ||
	    nla_put_u32(skb, RDMASOCK_A_SOCKET_LOCAL_PORT, info->local_port))
		return false;
	if (!info->has_remote)
		return true;
	return !nla_put_in6_addr(skb, RDMASOCK_A_SOCKET_REMOTE,
				 &info->remote.ip) &&
	       !nla_put_u32(skb, RDMASOCK_A_SOCKET_REMOTE_PORT,
			    info->remote_port);
}

static bool rs_put_kind(struct sk_buff *skb, const struct rs_socket_info *info)
{
	const struct rdmasock_info *opt = &info->opt;
	u8 state = READ_ONCE(info->sk->sk_state);

	if (nla_put_u32(skb, RDMASOCK_A_SOCKET_TYPE, info->sk->sk_type))
		return false;
	if (info->sk->sk_type == SOCK_STREAM &&
	    (nla_put_u32(skb, RDMASOCK_A_SOCKET_STATE, state) ||
	     nla_put_u32(skb, RDMASOCK_A_SOCKET_MODE, opt->mode)))
		return false;
	if (!info->carried)
		return true;
	return !nla_put_u32(skb, RDMASOCK_A_SOCKET_TX_CARRIER,
			    opt->tx_carrier) &&
	       !nla_put_u32(skb, RDMASOCK_A_SOCKET_RX_CARRIER,
			    opt->rx_carrier) &&
	       !nla_put_u32(skb, RDMASOCK_A_SOCKET_REASON, opt->reason);
}

static bool rs_put_queues(struct sk_buff *skb,
			  const struct rs_socket_info *info)
{
	return !(rs_put_count(skb, RDMASOCK_A_SOCKET_RECV_QUEUE,
			      info->recv_queue) ||
		 rs_put_count(skb, RDMASOCK_A_SOCKET_SEND_QUEUE,
			      info->send_queue) ||
		 rs_put_count(skb, RDMASOCK_A_SOCKET_BYTES_SENT,
			      info->bytes_sent) ||
		 rs_put_count(skb, RDMASOCK_A_SOCKET_BYTES_READ,
			      info->bytes_read) ||
		 (info->tx_shut &&
		  nla_put_flag(skb, RDMASOCK_A_SOCKET_TX_SHUT)) ||
		 (info->rx_shut &&
		  nla_put_flag(skb, RDMASOCK_A_SOCKET_RX_SHUT)));
}

static int rs_socket_put(struct rs_socket_walk *walk,
			 const struct rs_socket_info *info)
{
	struct rs_netlink_walk *nl = container_of(walk, struct rs_netlink_walk,
						  walk);
	struct netlink_callback *cb = nl->cb;
	struct sk_buff *skb = nl->skb;
	void *hdr = rs_dump_begin(skb, cb, RDMASOCK_CMD_SOCKET_GET);
	bool whole = hdr && rs_put_kind(skb, info) && rs_put_names(skb, info) &&
		     rs_put_queues(skb, info) &&
		     rs_put_owner(skb, cb, info->sk);

	return rs_dump_end(skb, hdr, whole);
}

int rs_socket_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	long *table = &cb->args[0], *at = &cb->args[1];
	struct rs_netlink_walk nl = {
		.walk.net = sock_net(skb->sk),
		.walk.at = at,
		.walk.put = rs_socket_put,
		.skb = skb,
		.cb = cb,
	};
	struct rs_socket_walk *walk = &nl.walk;

	for (; *table < ARRAY_SIZE(rs_socket_tables); ++*table) {
		if (rs_socket_tables[*table](walk))
			break;
		memset(at, 0, 3 * sizeof(*at));
	}
	return skb->len;
}
