/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The administrator's choice of which traffic leaves TCP. */
#ifndef _RS_RULES_H
#define _RS_RULES_H

#include "base/addr.h"

/**
 * struct rs_rule - what to do with some connections
 * @prefix: of the peer's address; IPv4 is mapped, and matches only itself
 * @prefix_len: in bits of @prefix
 * @has_prefix: if not, every peer matches, but no far one is admitted by it
 * @mode: enum rdmasock_rule_mode
 * @port_min: the first of the listening end's ports that match
 * @port_max: and the last
 */
struct rs_rule {
	struct in6_addr prefix;
	u8 prefix_len;
	bool has_prefix;
	u8 mode;
	u16 port_min;
	u16 port_max;
};

/**
 * struct rs_rules - a namespace's rules, which never change once in force
 * @rcu: for freeing
 * @generation: how many sets the namespace has had
 * @any_require: some rule does
 * @count: of @rule
 * @rule: the first that matches decides
 */
struct rs_rules {
	struct rcu_head rcu;
	u32 generation;
	bool any_require;
	unsigned int count;
	struct rs_rule rule[];
};

bool rs_rules_admit_link(struct net *net, const struct rs_addr *peer);
bool rs_rules_admit(struct net *net, const struct rs_addr *peer, u16 port);
bool rs_rules_forbid(struct net *net, const struct rs_addr *peer, u16 port);
bool rs_rules_name(struct net *net, const struct rs_addr *peer, u16 port);
bool rs_rules_require(struct net *net, const struct rs_addr *peer, u16 port);
bool rs_rules_may_require(struct net *net);

const struct rs_rules *rs_rules_of(struct net *net);
u32 rs_rules_generation(struct net *net);
int rs_rules_replace(struct net *net, struct rs_rules *rules,
		     const u32 *generation);

int rs_rules_init(void);
void rs_rules_exit(void);

#endif /* _RS_RULES_H */
