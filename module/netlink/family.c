// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registering the generic netlink family, and its counters and rules. */

#include <net/genetlink.h>
#include <net/sock.h>
#include <rdmasock_netlink.h>

#include "link/seg.h"
#include "link/pernet.h"
#include "netlink/netlink.h"
#include "base/rules.h"
#include "stream/stream.h"

#define RS_STAT_NAME(id, name) #name,

/* The host-wide gauge follows those of the namespace. */
static const char *const rs_stat_names[] = { RS_STATS(
	RS_STAT_NAME) "buffer_bytes" };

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

int rs_counter_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	while (cb->args[0] < ARRAY_SIZE(rs_stat_names) &&
	       !rs_counter_put(skb, cb, cb->args[0]))
		cb->args[0]++;
	return skb->len;
}

static int rs_rule_put(struct sk_buff *skb, const struct rs_rule *rule)
{
	struct nlattr *nest = nla_nest_start(skb, RDMASOCK_A_RULES_RULE);

	if (!nest || nla_put_u8(skb, RDMASOCK_A_RULE_MODE, rule->mode) ||
	    nla_put_u16(skb, RDMASOCK_A_RULE_PORT_MIN, rule->port_min) ||
	    nla_put_u16(skb, RDMASOCK_A_RULE_PORT_MAX, rule->port_max))
		return -EMSGSIZE;
	if (rule->has_prefix &&
	    (nla_put_in6_addr(skb, RDMASOCK_A_RULE_PREFIX, &rule->prefix) ||
	     nla_put_u8(skb, RDMASOCK_A_RULE_PREFIX_LEN, rule->prefix_len)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int rs_rules_put(struct sk_buff *skb, struct net *net)
{
	const struct rs_rules *rules;
	unsigned int i;
	int err;

	rcu_read_lock();
	rules = rs_rules_of(net);
	err = nla_put_u32(skb, RDMASOCK_A_RULES_GENERATION, rules->generation);
	for (i = 0; !err && i < rules->count; i++)
		err = rs_rule_put(skb, &rules->rule[i]);
	rcu_read_unlock();
	return err;
}

/* One message, not a dump, so that a reader never sees two sets mixed. */
int rs_rules_get(struct sk_buff *request, struct genl_info *info)
{
	size_t each = nla_total_size(nla_total_size(sizeof(struct in6_addr)) +
				     2 * nla_total_size(sizeof(u8)) +
				     2 * nla_total_size(sizeof(u16)));
	struct sk_buff *skb;
	void *hdr;

	skb = genlmsg_new(nla_total_size(sizeof(u32)) +
				  RDMASOCK_RULES_MAX * each,
			  GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	hdr = genlmsg_put_reply(skb, info, &rs_genl_family, 0,
				RDMASOCK_CMD_RULES_GET);
	if (!hdr || rs_rules_put(skb, genl_info_net(info))) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, hdr);
	return genlmsg_reply(skb, info);
}

static int rs_rule_parse(struct rs_rule *rule, const struct nlattr *nest,
			 struct netlink_ext_ack *extack)
{
	struct nlattr *tb[RDMASOCK_A_RULE_MAX + 1];
	struct in6_addr masked;
	int err;

	err = nla_parse_nested(tb, RDMASOCK_A_RULE_MAX, nest, rs_rule_policy,
			       extack);
	if (err)
		return err;
	if (NL_REQ_ATTR_CHECK(extack, nest, tb, RDMASOCK_A_RULE_MODE))
		return -EINVAL;
	rule->mode = nla_get_u8(tb[RDMASOCK_A_RULE_MODE]);

	rule->port_max = U16_MAX;
	if (tb[RDMASOCK_A_RULE_PORT_MIN])
		rule->port_min = nla_get_u16(tb[RDMASOCK_A_RULE_PORT_MIN]);
	if (tb[RDMASOCK_A_RULE_PORT_MAX])
		rule->port_max = nla_get_u16(tb[RDMASOCK_A_RULE_PORT_MAX]);
	if (rule->port_min > rule->port_max) {
		NL_SET_ERR_MSG_ATTR(extack, nest, "the ports run backwards");
		return -EINVAL;
	}

	if (!tb[RDMASOCK_A_RULE_PREFIX] && !tb[RDMASOCK_A_RULE_PREFIX_LEN])
		return 0;
	if (NL_REQ_ATTR_CHECK(extack, nest, tb, RDMASOCK_A_RULE_PREFIX) ||
	    NL_REQ_ATTR_CHECK(extack, nest, tb, RDMASOCK_A_RULE_PREFIX_LEN))
		return -EINVAL;
	rule->has_prefix = true;
	rule->prefix = nla_get_in6_addr(tb[RDMASOCK_A_RULE_PREFIX]);
	rule->prefix_len = nla_get_u8(tb[RDMASOCK_A_RULE_PREFIX_LEN]);
	ipv6_addr_prefix(&masked, &rule->prefix, rule->prefix_len);
	if (!ipv6_addr_equal(&masked, &rule->prefix)) {
		NL_SET_ERR_MSG_ATTR(extack, nest,
				    "the prefix has bits past its length");
		return -EINVAL;
	}
	return 0;
}

static int rs_rules_parse(struct rs_rules *rules, struct genl_info *info)
{
	const struct nlattr *attr = nlmsg_attrdata(info->nlhdr, GENL_HDRLEN);
	int err, left = nlmsg_attrlen(info->nlhdr, GENL_HDRLEN);

	for (; nla_ok(attr, left); attr = nla_next(attr, &left)) {
		if (nla_type(attr) != RDMASOCK_A_RULES_RULE)
			continue;
		if (rules->count == RDMASOCK_RULES_MAX) {
			NL_SET_ERR_MSG_ATTR(info->extack, attr,
					    "too many rules");
			return -E2BIG;
		}
		err = rs_rule_parse(&rules->rule[rules->count++], attr,
				    info->extack);
		if (err)
			return err;
	}
	return 0;
}

int rs_rules_set(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *expected =
		info->attrs[RDMASOCK_A_RULES_GENERATION];
	struct rs_rules *rules;
	int err;

	rules = kzalloc(struct_size(rules, rule, RDMASOCK_RULES_MAX),
			GFP_KERNEL_ACCOUNT);
	if (!rules)
		return -ENOMEM;
	err = rs_rules_parse(rules, info);
	if (!err)
		err = rs_rules_replace(genl_info_net(info), rules,
				       expected ? nla_data(expected) : NULL);
	if (err)
		kfree(rules);
	else
		rs_streams_review(genl_info_net(info));
	return err;
}

int __init rs_netlink_init(void)
{
	return genl_register_family(&rs_genl_family);
}

void rs_netlink_exit(void)
{
	genl_unregister_family(&rs_genl_family);
}
