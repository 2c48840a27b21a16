// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The generic netlink family of uapi/rdmasock.yaml. */

#include <net/genetlink.h>
#include <net/sock.h>
#include <rdmasock_netlink.h>

#include "link/seg.h"
#include "net.h"

#define RS_STAT_NAME(id, name) #name,

/* The host-wide gauge follows those of the namespace. */
static const char *const rs_stat_names[] = { RS_STATS(
	RS_STAT_NAME) "buffer_bytes" };

static struct genl_family rs_genl_family;

static u64 rs_stat_read(const struct rs_net *rn, unsigned int stat)
{
	s64 sum = 0;
	int cpu;

	if (stat == RS_STAT_COUNT)
		return rs_buffer_bytes();
	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(rn->stats, cpu)->value[stat]);
	/* We may have seen a gauge's fall on one CPU and missed its rise. */
	return max_t(s64, sum, 0);
}

static int rs_counter_put(struct sk_buff *skb, struct netlink_callback *cb,
			  unsigned int stat)
{
	u64 value = rs_stat_read(rs_net_of(sock_net(skb->sk)), stat);
	void *hdr;

	hdr = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			  &rs_genl_family, NLM_F_MULTI,
			  RDMASOCK_CMD_COUNTER_GET);
	if (!hdr)
		return -EMSGSIZE;
	if (nla_put_string(skb, RDMASOCK_A_COUNTER_NAME, rs_stat_names[stat]) ||
	    nla_put_u64_64bit(skb, RDMASOCK_A_COUNTER_VALUE, value,
			      RDMASOCK_A_COUNTER_PAD) ||
	    (stat >= RS_STAT_FIRST_GAUGE &&
	     nla_put_flag(skb, RDMASOCK_A_COUNTER_GAUGE))) {
		genlmsg_cancel(skb, hdr);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, hdr);
	return 0;
}

static int rs_counter_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	while (cb->args[0] < ARRAY_SIZE(rs_stat_names) &&
	       !rs_counter_put(skb, cb, cb->args[0]))
		cb->args[0]++;
	return skb->len;
}

static const struct genl_ops rs_genl_ops[] = {
	{
		.cmd = RDMASOCK_CMD_COUNTER_GET,
		.dumpit = rs_counter_dump,
	},
};

static struct genl_family rs_genl_family __ro_after_init = {
	.name = RDMASOCK_FAMILY_NAME,
	.version = RDMASOCK_FAMILY_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = rs_genl_ops,
	.n_ops = ARRAY_SIZE(rs_genl_ops),
};

int __init rs_netlink_init(void)
{
	return genl_register_family(&rs_genl_family);
}

void rs_netlink_exit(void)
{
	genl_unregister_family(&rs_genl_family);
}
