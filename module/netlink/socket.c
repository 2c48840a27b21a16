// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The dump of sockets. It tells any user about as much as ss does of TCP's. */

#include <net/sock.h>

#include "netlink/netlink.h"

static int (*const rs_socket_tables[])(struct sk_buff *skb,
				       struct netlink_callback *cb,
				       long *at) = {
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

static bool rs_put_names(struct sk_buff *skb, const struct rs_socket_facts *f)
{
	if (nla_put_in6_addr(skb, RDMASOCK_A_SOCKET_LOCAL, &f->local.ip) ||
	    nla_put_u32(skb, RDMASOCK_A_SOCKET_LOCAL_PORT, f->local_port))
		return false;
	if (!f->has_remote)
		return true;
	return !nla_put_in6_addr(skb, RDMASOCK_A_SOCKET_REMOTE,
				 &f->remote.ip) &&
	       !nla_put_u32(skb, RDMASOCK_A_SOCKET_REMOTE_PORT, f->remote_port);
}

static bool rs_put_kind(struct sk_buff *skb, const struct rs_socket_facts *f)
{
	const struct rdmasock_info *info = &f->info;
	u8 state = READ_ONCE(f->sk->sk_state);

	if (nla_put_u32(skb, RDMASOCK_A_SOCKET_TYPE, f->sk->sk_type))
		return false;
	if (f->sk->sk_type == SOCK_STREAM &&
	    (nla_put_u32(skb, RDMASOCK_A_SOCKET_STATE, state) ||
	     nla_put_u32(skb, RDMASOCK_A_SOCKET_MODE, info->mode)))
		return false;
	if (!f->carried)
		return true;
	return !nla_put_u32(skb, RDMASOCK_A_SOCKET_TX_CARRIER,
			    info->tx_carrier) &&
	       !nla_put_u32(skb, RDMASOCK_A_SOCKET_RX_CARRIER,
			    info->rx_carrier) &&
	       !nla_put_u32(skb, RDMASOCK_A_SOCKET_REASON, info->reason);
}

static bool rs_put_queues(struct sk_buff *skb, const struct rs_socket_facts *f)
{
	return !(rs_put_count(skb, RDMASOCK_A_SOCKET_RECV_QUEUE,
			      f->recv_queue) ||
		 rs_put_count(skb, RDMASOCK_A_SOCKET_SEND_QUEUE,
			      f->send_queue) ||
		 rs_put_count(skb, RDMASOCK_A_SOCKET_BYTES_SENT,
			      f->bytes_sent) ||
		 rs_put_count(skb, RDMASOCK_A_SOCKET_BYTES_READ,
			      f->bytes_read) ||
		 (f->tx_shut && nla_put_flag(skb, RDMASOCK_A_SOCKET_TX_SHUT)) ||
		 (f->rx_shut && nla_put_flag(skb, RDMASOCK_A_SOCKET_RX_SHUT)));
}

/* Does not sleep. */
int rs_socket_put(struct sk_buff *skb, struct netlink_callback *cb,
		  const struct rs_socket_facts *facts)
{
	void *hdr = rs_dump_begin(skb, cb, RDMASOCK_CMD_SOCKET_GET);
	bool whole = hdr && rs_put_kind(skb, facts) &&
		     rs_put_names(skb, facts) && rs_put_queues(skb, facts) &&
		     rs_put_owner(skb, cb, facts->sk);

	return rs_dump_end(skb, hdr, whole);
}

int rs_socket_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	long *table = &cb->args[0], *at = &cb->args[1];

	for (; *table < ARRAY_SIZE(rs_socket_tables); ++*table) {
		if (rs_socket_tables[*table](skb, cb, at))
			break;
		memset(at, 0, 3 * sizeof(*at));
	}
	return skb->len;
}
