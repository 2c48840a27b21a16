// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Draining devices, and listing those that are. */

#include <net/sock.h>

#include "carrier/carrier.h"
#include "netlink/netlink.h"

static int rs_drain_put(struct sk_buff *skb, struct netlink_callback *cb,
			const char *name, u32 queue_pairs)
{
	void *hdr = rs_dump_begin(skb, cb, RDMASOCK_CMD_DRAIN_GET);
	bool whole =
		hdr && !nla_put_string(skb, RDMASOCK_A_DRAIN_DEVICE, name) &&
		!nla_put_flag(skb, RDMASOCK_A_DRAIN_DRAINED) &&
		!nla_put_u32(skb, RDMASOCK_A_DRAIN_QUEUE_PAIRS, queue_pairs);

	return rs_dump_end(skb, hdr, whole);
}

int rs_drain_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	char name[RS_DEVICE_NAME];
	int queue_pairs;

	/* Draining is the host's affair, and so are its devices' names. */
	if (!net_eq(sock_net(skb->sk), &init_net))
		return 0;
	for (; cb->args[0] < RDMASOCK_DRAINS_MAX; cb->args[0]++) {
		queue_pairs = rs_rdma_drain_at(cb->args[0], name);
		if (queue_pairs >= 0 &&
		    rs_drain_put(skb, cb, name, queue_pairs))
			break;
	}
	return skb->len;
}

int rs_drain_set(struct sk_buff *request, struct genl_info *info)
{
	const char *name;

	if (!rs_from_host(info))
		return -EPERM;
	if (GENL_REQ_ATTR_CHECK(info, RDMASOCK_A_DRAIN_DEVICE))
		return -EINVAL;
	name = nla_data(info->attrs[RDMASOCK_A_DRAIN_DEVICE]);
	if (!name[0])
		return -EINVAL;
	return rs_rdma_drain(name, info->attrs[RDMASOCK_A_DRAIN_DRAINED]);
}
