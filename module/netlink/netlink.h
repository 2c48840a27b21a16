/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the files of the generic netlink family share. */
#ifndef _RS_NETLINK_H
#define _RS_NETLINK_H

#include <net/genetlink.h>
#include <rdmasock.h>
#include <rdmasock_netlink.h>

#include "base/addr.h"
#include "compat/netlink.h"
#include "netlink/gen.h"

static inline void *rs_dump_begin(struct sk_buff *skb,
				  struct netlink_callback *cb, u8 cmd)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			   &rs_genl_family, NLM_F_MULTI, cmd);
}

/* A container may have CAP_NET_ADMIN, but the whole host is not its affair. */
static inline bool rs_from_host(struct genl_info *info)
{
	return net_eq(genl_info_net(info), &init_net);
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

#endif /* _RS_NETLINK_H */
