// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The dump of links and lanes, and a peer's report of the same. */

#include <net/sock.h>

#include "link/info.h"
#include "netlink/netlink.h"

/* A lane and a path both begin with their device. @last is the set's last value. */
static bool rs_put_info(struct sk_buff *skb, int type,
			const struct rs_info *info, int last)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	int i;

	if (!nest)
		return false;
	if (info->device[0] &&
	    nla_put_string(skb, RDMASOCK_A_LANE_DEVICE, info->device))
		return false;
	for (i = RS_INFO_FIRST; i <= last; i++)
		if (nla_put_u32(skb, i, info->value[i]))
			return false;
	nla_nest_end(skb, nest);
	return true;
}

static bool rs_put_lanes(struct sk_buff *skb, int type,
			 const struct rs_info *lanes, unsigned int n)
{
	for (; n; n--, lanes++)
		if (!rs_put_info(skb, type, lanes, RDMASOCK_A_LANE_MAX))
			return false;
	return true;
}

static bool rs_put_addrs(struct sk_buff *skb, int type,
			 const struct rs_addr *addrs, unsigned int n)
{
	for (; n; n--, addrs++)
		if (nla_put_in6_addr(skb, type, &addrs->ip))
			return false;
	return true;
}

static bool rs_put_link(struct sk_buff *skb, struct netlink_callback *cb,
			struct rs_link *link)
{
	struct rs_net *rn = link->rn;
	struct rs_name *name;
	bool fits;

	/* An id is part of what proves a link. */
	if (netlink_ns_capable(cb->skb, &init_user_ns, CAP_NET_ADMIN) &&
	    nla_put_u64_64bit(skb, RDMASOCK_A_LINK_ID, link->id,
			      RDMASOCK_A_LINK_PAD))
		return false;
	if (link->local)
		return !nla_put_flag(skb, RDMASOCK_A_LINK_LOCAL);
	if (link->path.kind == RS_PATH_TCP &&
	    nla_put_flag(skb, RDMASOCK_A_LINK_TCP_ONLY))
		return false;
	if (rs_link_pinned(link) && link->path.bound &&
	    nla_put_u32(skb, RDMASOCK_A_LINK_BOUND_IFINDEX, link->path.bound))
		return false;

	spin_lock_bh(&rn->lock);
	fits = rs_put_addrs(skb, RDMASOCK_A_LINK_PATH, link->paths,
			    link->nr_paths);
	list_for_each_entry(name, &link->names, list)
		fits &= rs_put_addrs(skb, RDMASOCK_A_LINK_NAME, &name->addr,
				     !name->lost);
	spin_unlock_bh(&rn->lock);
	return fits && !nla_put_u32(skb, RDMASOCK_A_LINK_SCOPE, link->scope);
}

/* Goes on from lane @index. A link that has none yet gets a message too. */
static int rs_lanes_dump(struct sk_buff *skb, struct netlink_callback *cb,
			 struct rs_link *link, long *index)
{
	struct rs_info now, past;
	bool found, whole;
	void *hdr;

	for (;; ++*index) {
		found = rs_link_lane_info(link, *index, &now, &past);
		if (!found && *index)
			return 0;

		hdr = rs_dump_begin(skb, cb, RDMASOCK_CMD_LINK_GET);
		whole = hdr && rs_put_link(skb, cb, link) &&
			rs_put_lanes(skb, RDMASOCK_A_LINK_LANE, &now, found) &&
			rs_put_lanes(skb, RDMASOCK_A_LINK_PAST, &past,
				     found && rs_lane_value(&past, FAULT));
		if (rs_dump_end(skb, hdr, whole))
			return -EMSGSIZE;
	}
}

int rs_link_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rs_net *rn = rs_net_of(sock_net(skb->sk));
	unsigned long index = cb->args[0];
	struct rs_link *link;
	int err = 0;

	while ((link = rs_link_next(rn, &index))) {
		if (rs_link_up(link))
			err = rs_lanes_dump(skb, cb, link, &cb->args[1]);
		rs_link_put(link);
		if (err)
			break;
		cb->args[0] = ++index;
		cb->args[1] = 0;
	}
	return skb->len;
}

static bool rs_link_leads_to(struct rs_link *link, const struct rs_addr *addr)
{
	unsigned int i;
	bool known;

	spin_lock_bh(&link->rn->lock);
	known = rs_link_has_name(link, addr);
	for (i = 0; i < link->nr_paths; i++)
		known |= rs_addr_equal(&link->paths[i], addr);
	known &= rs_link_up(link);
	spin_unlock_bh(&link->rn->lock);
	return known;
}

static int rs_peer_ask(struct genl_info *info, struct rs_report *report)
{
	struct rs_net *rn = rs_net_of(genl_info_net(info));
	struct rs_link *link;
	struct rs_addr addr;
	int err = -EADDRNOTAVAIL;

	if (GENL_REQ_ATTR_CHECK(info, RDMASOCK_A_PEER_LINK) ||
	    GENL_REQ_ATTR_CHECK(info, RDMASOCK_A_PEER_ADDRESS))
		return -EINVAL;
	link = rs_link_by_id(rn,
			     nla_get_u64(info->attrs[RDMASOCK_A_PEER_LINK]));
	if (!link)
		return -ENOLINK;

	rs_addr_set(&addr, nla_data(info->attrs[RDMASOCK_A_PEER_ADDRESS]),
		    link->scope);
	if (rs_link_leads_to(link, &addr))
		err = rs_report_ask(link, &addr, report);
	rs_link_put(link);
	return err == -ERESTARTSYS ? -EINTR : err;
}

static int rs_peer_reply(struct genl_info *info, const struct rs_report *report)
{
	size_t each = nla_total_size(nla_total_size(RS_DEVICE_NAME) +
				     RDMASOCK_A_LANE_MAX *
					     nla_total_size(sizeof(u32)));
	struct sk_buff *skb;
	void *hdr;

	skb = genlmsg_new((2 + 2 * RS_LINK_LANES) * each, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	hdr = genlmsg_put_reply(skb, info, &rs_genl_family, 0,
				RDMASOCK_CMD_PEER_GET);
	if (!hdr ||
	    !rs_put_info(skb, RDMASOCK_A_PEER_HERE, &report->here,
			 RDMASOCK_A_PATH_MAX) ||
	    !rs_put_info(skb, RDMASOCK_A_PEER_THERE, &report->there,
			 RDMASOCK_A_PATH_MAX) ||
	    !rs_put_lanes(skb, RDMASOCK_A_PEER_LANE, report->lanes,
			  report->nr_lanes) ||
	    !rs_put_lanes(skb, RDMASOCK_A_PEER_PAST, report->pasts,
			  report->nr_pasts)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, hdr);
	return genlmsg_reply(skb, info);
}

/* For the host's administrator only: it sleeps with generic netlink's lock. */
int rs_peer_get(struct sk_buff *request, struct genl_info *info)
{
	struct rs_report *report = kzalloc(sizeof(*report), GFP_KERNEL);
	int err;

	if (!report)
		return -ENOMEM;
	err = rs_peer_ask(info, report) ?: rs_peer_reply(info, report);
	kfree(report);
	return err;
}
