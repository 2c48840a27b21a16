// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Switching streams on for a scope, and releasing them all. */

#include "base/scope.h"
#include "netlink/netlink.h"
#include "stream/stream.h"

static int rs_scope_put(struct sk_buff *skb, struct netlink_callback *cb,
			const struct rs_scope *scope)
{
	void *hdr = rs_dump_begin(skb, cb, RDMASOCK_CMD_SCOPE_GET);
	bool whole =
		hdr && !nla_put_u32(skb, RDMASOCK_A_SCOPE_MODE, scope->mode) &&
		(!scope->len ||
		 !nla_put_string(skb, RDMASOCK_A_SCOPE_CGROUP, scope->cgroup));

	return rs_dump_end(skb, hdr, whole);
}

int rs_scope_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rs_scope scope;

	while (rs_scope_at(sock_net(skb->sk), cb->args[0], &scope) &&
	       !rs_scope_put(skb, cb, &scope))
		cb->args[0]++;
	return skb->len;
}

int rs_scope_set(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *cgroup = info->attrs[RDMASOCK_A_SCOPE_CGROUP];
	const struct nlattr *mode = info->attrs[RDMASOCK_A_SCOPE_MODE];

	if (!cgroup && !mode) {
		rs_scopes_clear(genl_info_net(info));
		return 0;
	}
	return rs_scope_update(genl_info_net(info),
			       cgroup ? nla_data(cgroup) : "",
			       mode ? nla_get_u32(mode) : RS_SCOPE_OFF);
}

int rs_release_get(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(nla_total_size(0), GFP_KERNEL);
	void *hdr;

	if (!skb)
		return -ENOMEM;
	hdr = genlmsg_put_reply(skb, info, &rs_genl_family, 0,
				RDMASOCK_CMD_RELEASE_GET);
	if (!hdr || (rs_streams_released() &&
		     nla_put_flag(skb, RDMASOCK_A_RELEASE_RELEASED))) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, hdr);
	return genlmsg_reply(skb, info);
}

int rs_release_set(struct sk_buff *request, struct genl_info *info)
{
	if (!rs_from_host(info))
		return -EPERM;
	rs_streams_release(info->attrs[RDMASOCK_A_RELEASE_RELEASED]);
	return 0;
}
