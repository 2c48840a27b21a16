// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lending the host's links to namespaces, and listing those. */

#include <linux/rtnetlink.h>

#include "base/lend.h"
#include "netlink/netlink.h"
#include "stream/stream.h"

/* Without @net, the choice for all. */
static int rs_lend_put(struct sk_buff *skb, struct netlink_callback *cb,
		       const struct net *net, bool lent)
{
	void *hdr = rs_dump_begin(skb, cb, RDMASOCK_CMD_LEND_GET);
	bool whole =
		hdr && !(lent && nla_put_flag(skb, RDMASOCK_A_LEND_LENT)) &&
		!(net && nla_put_u32(skb, RDMASOCK_A_LEND_INODE, net->ns.inum));

	return rs_dump_end(skb, hdr, whole);
}

int rs_lend_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct net *own = sock_net(skb->sk);
	long index = 0;
	struct net *net;

	/* A borrower learns of no other namespace. */
	if (!cb->args[0]) {
		if (net_eq(own, &init_net) ?
			    rs_lend_put(skb, cb, NULL, rs_lend_to_all()) :
			    rs_lend_put(skb, cb, own, rs_net_is_lent(own)))
			return skb->len;
		cb->args[0] = 1;
	}
	if (!net_eq(own, &init_net))
		return skb->len;

	down_read(&net_rwsem);
	for_each_net(net) {
		if (++index < cb->args[0])
			continue;
		if (rs_lend_choice(net) != RS_LEND_DEFAULT && check_net(net) &&
		    rs_lend_put(skb, cb, net,
				rs_lend_choice(net) == RS_LEND_YES))
			break;
		cb->args[0] = index + 1;
	}
	up_read(&net_rwsem);
	return skb->len;
}

int rs_lend_set(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *fd = info->attrs[RDMASOCK_A_LEND_FD];
	bool lent = info->attrs[RDMASOCK_A_LEND_LENT];
	bool first = lent && !rs_lend_begun();
	struct net *net = NULL;
	int err = 0;

	if (!rs_from_host(info))
		return -EPERM;
	if (fd)
		net = get_net_ns_by_fd(nla_get_u32(fd));
	if (IS_ERR(net))
		return PTR_ERR(net);

	/* Naming the host lends nothing, but lets it meet other hosts' borrowers. */
	if (lent)
		err = rs_segments_start();
	if (!err) {
		rs_lend_update(net, lent);
		rs_nets_review();
		if (!lent)
			rs_streams_review(net);
		/* Peers that already lend have more addresses to give. */
		if (first)
			rs_net_redial(&init_net);
	}
	if (net)
		put_net(net);
	return err;
}
