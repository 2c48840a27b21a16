// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Holding each namespace's rules, and judging peers and streams by them. */

#include <net/net_namespace.h>
#include <net/netns/generic.h>
#include <rdmasock_netlink.h>

#include "base/lend.h"
#include "base/path.h"
#include "base/rules.h"

struct rs_rules_net {
	struct rs_rules __rcu *rules;
};

static unsigned int rs_rules_id __read_mostly;
static DEFINE_MUTEX(rs_rules_mutex);

/* Under RCU. Never NULL. */
const struct rs_rules *rs_rules_of(struct net *net)
{
	struct rs_rules_net *slot = net_generic(net, rs_rules_id);
	static const struct rs_rules none;

	return rcu_dereference(slot->rules) ?: &none;
}

u32 rs_rules_generation(struct net *net)
{
	u32 generation;

	rcu_read_lock();
	generation = rs_rules_of(net)->generation;
	rcu_read_unlock();
	return generation;
}

/* Takes @rules, unless @generation is given and is not the one in force. */
int rs_rules_replace(struct net *net, struct rs_rules *rules,
		     const u32 *generation)
{
	struct rs_rules_net *slot = net_generic(net, rs_rules_id);
	struct rs_rules *old;
	unsigned int i;
	u32 in_force;

	for (i = 0; i < rules->count; i++)
		if (rules->rule[i].mode == RDMASOCK_RULE_MODE_REQUIRE)
			rules->any_require = true;

	mutex_lock(&rs_rules_mutex);
	old = rcu_dereference_protected(slot->rules,
					lockdep_is_held(&rs_rules_mutex));
	in_force = old ? old->generation : 0;
	if (generation && *generation != in_force) {
		mutex_unlock(&rs_rules_mutex);
		return -ESTALE;
	}
	rules->generation = in_force + 1;
	rcu_assign_pointer(slot->rules, rules);
	mutex_unlock(&rs_rules_mutex);
	atomic_inc(&rs_paths_changed);

	if (old)
		kfree_rcu(old, rcu);
	return 0;
}

static bool rs_rule_covers(const struct rs_rule *rule,
			   const struct rs_addr *peer)
{
	return !rule->has_prefix ||
	       (ipv6_addr_v4mapped(&rule->prefix) == rs_addr_is_v4(peer) &&
		ipv6_prefix_equal(&rule->prefix, &peer->ip, rule->prefix_len));
}

/* A link serves every port, so it is allowed if any port's stream would be. */
bool rs_rules_admit_link(struct net *net, const struct rs_addr *peer)
{
	bool named = false, wanted = false, barred = false;
	const struct rs_rules *rules;
	unsigned int i;

	rcu_read_lock();
	rules = rs_rules_of(net);
	for (i = 0; i < rules->count; i++) {
		const struct rs_rule *rule = &rules->rule[i];
		bool off = rule->mode == RDMASOCK_RULE_MODE_OFF;

		if (!rs_rule_covers(rule, peer))
			continue;
		wanted |= !off;
		named |= !off && rule->has_prefix;
		if (!rule->port_min && rule->port_max == U16_MAX) {
			barred = !wanted;
			break;
		}
	}
	rcu_read_unlock();

	if (named || barred)
		return named;
	/* A borrower is as near to a peer as its host is. */
	return rs_addr_is_near(net, peer) ||
	       (rs_net_is_lent(net) && rs_rules_admit_link(&init_net, peer));
}

static struct rs_rule rs_rules_match(struct net *net,
				     const struct rs_addr *peer, u16 port)
{
	struct rs_rule match = { .mode = RDMASOCK_RULE_MODE_PREFER };
	const struct rs_rules *rules;
	unsigned int i;

	rcu_read_lock();
	rules = rs_rules_of(net);
	for (i = 0; i < rules->count; i++) {
		const struct rs_rule *rule = &rules->rule[i];

		if (port >= rule->port_min && port <= rule->port_max &&
		    rs_rule_covers(rule, peer)) {
			match = *rule;
			break;
		}
	}
	rcu_read_unlock();
	return match;
}

/* Whether a stream with @peer, whose listening end has @port, may leave TCP. */
bool rs_rules_admit(struct net *net, const struct rs_addr *peer, u16 port)
{
	struct rs_rule rule = rs_rules_match(net, peer, port);

	if (rule.mode == RDMASOCK_RULE_MODE_OFF)
		return false;
	return rule.has_prefix || rs_addr_is_loopback(peer) ||
	       rs_addr_is_near(net, peer) || rs_addr_is_local(net, peer);
}

/* Whether a rule keeps it there. */
bool rs_rules_forbid(struct net *net, const struct rs_addr *peer, u16 port)
{
	return rs_rules_match(net, peer, port).mode == RDMASOCK_RULE_MODE_OFF;
}

/* Whether a rule admits it by the peer's prefix. */
bool rs_rules_name(struct net *net, const struct rs_addr *peer, u16 port)
{
	struct rs_rule rule = rs_rules_match(net, peer, port);

	return rule.mode != RDMASOCK_RULE_MODE_OFF && rule.has_prefix;
}

/* Whether it must leave. Loopback is exempt, but from a rule that is about it. */
bool rs_rules_require(struct net *net, const struct rs_addr *peer, u16 port)
{
	struct rs_rule rule = rs_rules_match(net, peer, port);
	struct rs_addr prefix = { .ip = rule.prefix };

	return rule.mode == RDMASOCK_RULE_MODE_REQUIRE &&
	       (!rs_addr_is_loopback(peer) || rs_addr_is_loopback(&prefix));
}

/* For a stream whose peer is not known yet. */
bool rs_rules_may_require(struct net *net)
{
	bool any_require;

	rcu_read_lock();
	any_require = rs_rules_of(net)->any_require;
	rcu_read_unlock();
	return any_require;
}

/* The namespace's links have gone, and with them every reader. */
static void __net_exit rs_rules_net_exit(struct net *net)
{
	struct rs_rules_net *slot = net_generic(net, rs_rules_id);

	kfree(rcu_dereference_protected(slot->rules, true));
}

static struct pernet_operations rs_rules_pernet_ops = {
	.exit = rs_rules_net_exit,
	.id = &rs_rules_id,
	.size = sizeof(struct rs_rules_net),
};

int __init rs_rules_init(void)
{
	return register_pernet_subsys(&rs_rules_pernet_ops);
}

void rs_rules_exit(void)
{
	unregister_pernet_subsys(&rs_rules_pernet_ops);
}
