// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Telling a tool what would be decided for a stream between two addresses. */

#include "link/info.h"
#include "netlink/netlink.h"

static int rs_route_reply(struct genl_info *info, enum rdmasock_bypass bypass)
{
	struct sk_buff *skb;
	void *hdr;

	skb = genlmsg_new(nla_total_size(sizeof(u32)), GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	hdr = genlmsg_put_reply(skb, info, &rs_genl_family, 0,
				RDMASOCK_CMD_ROUTE_GET);
	if (!hdr || nla_put_u32(skb, RDMASOCK_A_ROUTE_BYPASS, bypass)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, hdr);
	return genlmsg_reply(skb, info);
}

int rs_route_get(struct sk_buff *request, struct genl_info *info)
{
	struct rs_net *rn = rs_net_of(genl_info_net(info));
	struct nlattr **attrs = info->attrs;
	struct rs_addr local, remote;
	u32 scope = 0;

	if (GENL_REQ_ATTR_CHECK(info, RDMASOCK_A_ROUTE_LOCAL) ||
	    GENL_REQ_ATTR_CHECK(info, RDMASOCK_A_ROUTE_REMOTE))
		return -EINVAL;
	if (attrs[RDMASOCK_A_ROUTE_SCOPE])
		scope = nla_get_u32(attrs[RDMASOCK_A_ROUTE_SCOPE]);
	rs_addr_set(&local, nla_data(attrs[RDMASOCK_A_ROUTE_LOCAL]), scope);
	rs_addr_set(&remote, nla_data(attrs[RDMASOCK_A_ROUTE_REMOTE]), scope);
	if (rs_addr_is_v4(&local) != rs_addr_is_v4(&remote)) {
		GENL_SET_ERR_MSG(info, "the addresses are of two IP versions");
		return -EINVAL;
	}
	if (rs_addr_is_disabled(&remote))
		return -EAFNOSUPPORT;
	if (rs_addr_is_local(rn->net, &remote))
		return rs_route_reply(info, RDMASOCK_BYPASS_NONE);
	return rs_route_reply(info, rs_route_bypass(rn, &local, &remote));
}
