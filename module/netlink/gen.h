/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Generated from rdmasock.yaml by gen-netlink. Do not edit. */
#ifndef _RS_NETLINK_GEN_H
#define _RS_NETLINK_GEN_H

#include <net/genetlink.h>
#include <rdmasock_netlink.h>

extern struct genl_family rs_genl_family;

extern const struct nla_policy rs_rule_policy[RDMASOCK_A_RULE_MAX + 1];

int rs_counter_dump(struct sk_buff *skb, struct netlink_callback *cb);
int rs_rules_get(struct sk_buff *request, struct genl_info *info);
int rs_rules_set(struct sk_buff *request, struct genl_info *info);
int rs_link_dump(struct sk_buff *skb, struct netlink_callback *cb);
int rs_socket_dump(struct sk_buff *skb, struct netlink_callback *cb);
int rs_peer_get(struct sk_buff *request, struct genl_info *info);
int rs_drain_dump(struct sk_buff *skb, struct netlink_callback *cb);
int rs_drain_set(struct sk_buff *request, struct genl_info *info);
int rs_route_get(struct sk_buff *request, struct genl_info *info);
int rs_scope_dump(struct sk_buff *skb, struct netlink_callback *cb);
int rs_scope_set(struct sk_buff *request, struct genl_info *info);
int rs_release_get(struct sk_buff *request, struct genl_info *info);
int rs_release_set(struct sk_buff *request, struct genl_info *info);
int rs_lend_dump(struct sk_buff *skb, struct netlink_callback *cb);
int rs_lend_set(struct sk_buff *request, struct genl_info *info);

#endif /* _RS_NETLINK_GEN_H */
