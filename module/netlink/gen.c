// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Generated from rdmasock.yaml by gen-netlink. Do not edit. */

#include <rdmasock.h>

#include "netlink/gen.h"

const struct nla_policy rs_rule_policy[RDMASOCK_A_RULE_MAX + 1] = {
	[RDMASOCK_A_RULE_MODE] = NLA_POLICY_MAX(NLA_U8,
						RDMASOCK_RULE_MODE_REQUIRE),
	[RDMASOCK_A_RULE_PREFIX] = NLA_POLICY_EXACT_LEN(16),
	[RDMASOCK_A_RULE_PREFIX_LEN] = NLA_POLICY_MAX(NLA_U8, 128),
	[RDMASOCK_A_RULE_PORT_MIN] = { .type = NLA_U16 },
	[RDMASOCK_A_RULE_PORT_MAX] = { .type = NLA_U16 },
};

static const struct nla_policy rs_rules_set_policy[] = {
	[RDMASOCK_A_RULES_GENERATION] = { .type = NLA_U32 },
	[RDMASOCK_A_RULES_RULE] = NLA_POLICY_NESTED(rs_rule_policy),
};

static const struct nla_policy rs_peer_get_policy[] = {
	[RDMASOCK_A_PEER_LINK] = { .type = NLA_U64 },
	[RDMASOCK_A_PEER_ADDRESS] = NLA_POLICY_EXACT_LEN(16),
};

static const struct nla_policy rs_drain_set_policy[] = {
	[RDMASOCK_A_DRAIN_DEVICE] = { .type = NLA_NUL_STRING, .len = 63 },
	[RDMASOCK_A_DRAIN_DRAINED] = { .type = NLA_FLAG },
};

static const struct nla_policy rs_route_get_policy[] = {
	[RDMASOCK_A_ROUTE_LOCAL] = NLA_POLICY_EXACT_LEN(16),
	[RDMASOCK_A_ROUTE_REMOTE] = NLA_POLICY_EXACT_LEN(16),
	[RDMASOCK_A_ROUTE_SCOPE] = { .type = NLA_U32 },
};

static const struct nla_policy rs_scope_set_policy[] = {
	[RDMASOCK_A_SCOPE_CGROUP] = { .type = NLA_NUL_STRING, .len = 255 },
	[RDMASOCK_A_SCOPE_MODE] = NLA_POLICY_MAX(NLA_U32,
						 RDMASOCK_MODE_REQUIRE),
};

static const struct nla_policy rs_release_set_policy[] = {
	[RDMASOCK_A_RELEASE_RELEASED] = { .type = NLA_FLAG },
};

static const struct nla_policy rs_lend_set_policy[] = {
	[RDMASOCK_A_LEND_FD] = { .type = NLA_U32 },
	[RDMASOCK_A_LEND_LENT] = { .type = NLA_FLAG },
};

static const struct genl_ops rs_genl_ops[] = {
	{
		.cmd = RDMASOCK_CMD_COUNTER_GET,
		.dumpit = rs_counter_dump,
	},
	{
		.cmd = RDMASOCK_CMD_RULES_GET,
		.doit = rs_rules_get,
	},
	{
		.cmd = RDMASOCK_CMD_RULES_SET,
		.doit = rs_rules_set,
		.policy = rs_rules_set_policy,
		.maxattr = ARRAY_SIZE(rs_rules_set_policy) - 1,
		.flags = GENL_UNS_ADMIN_PERM,
	},
	{
		.cmd = RDMASOCK_CMD_LINK_GET,
		.dumpit = rs_link_dump,
	},
	{
		.cmd = RDMASOCK_CMD_SOCKET_GET,
		.dumpit = rs_socket_dump,
	},
	{
		.cmd = RDMASOCK_CMD_PEER_GET,
		.doit = rs_peer_get,
		.policy = rs_peer_get_policy,
		.maxattr = ARRAY_SIZE(rs_peer_get_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
	{
		.cmd = RDMASOCK_CMD_DRAIN_GET,
		.dumpit = rs_drain_dump,
	},
	{
		.cmd = RDMASOCK_CMD_DRAIN_SET,
		.doit = rs_drain_set,
		.policy = rs_drain_set_policy,
		.maxattr = ARRAY_SIZE(rs_drain_set_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
	{
		.cmd = RDMASOCK_CMD_ROUTE_GET,
		.doit = rs_route_get,
		.policy = rs_route_get_policy,
		.maxattr = ARRAY_SIZE(rs_route_get_policy) - 1,
	},
	{
		.cmd = RDMASOCK_CMD_SCOPE_GET,
		.dumpit = rs_scope_dump,
	},
	{
		.cmd = RDMASOCK_CMD_SCOPE_SET,
		.doit = rs_scope_set,
		.policy = rs_scope_set_policy,
		.maxattr = ARRAY_SIZE(rs_scope_set_policy) - 1,
		.flags = GENL_UNS_ADMIN_PERM,
	},
	{
		.cmd = RDMASOCK_CMD_RELEASE_GET,
		.doit = rs_release_get,
	},
	{
		.cmd = RDMASOCK_CMD_RELEASE_SET,
		.doit = rs_release_set,
		.policy = rs_release_set_policy,
		.maxattr = ARRAY_SIZE(rs_release_set_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
	{
		.cmd = RDMASOCK_CMD_LEND_GET,
		.dumpit = rs_lend_dump,
	},
	{
		.cmd = RDMASOCK_CMD_LEND_SET,
		.doit = rs_lend_set,
		.policy = rs_lend_set_policy,
		.maxattr = ARRAY_SIZE(rs_lend_set_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
};

struct genl_family rs_genl_family __ro_after_init = {
	.name = RDMASOCK_FAMILY_NAME,
	.version = RDMASOCK_FAMILY_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = rs_genl_ops,
	.n_ops = ARRAY_SIZE(rs_genl_ops),
};
