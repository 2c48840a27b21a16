// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Holding the administrator's choice of namespaces to lend to. */

#include <linux/rtnetlink.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "base/lend.h"

static unsigned int rs_lend_id __read_mostly;
static bool rs_lend_all __read_mostly;
static bool rs_lend_ever __read_mostly;

static enum rs_lend *rs_lend_of(const struct net *net)
{
	return net_generic(net, rs_lend_id);
}

enum rs_lend rs_lend_choice(const struct net *net)
{
	return READ_ONCE(*rs_lend_of(net));
}

bool rs_lend_to_all(void)
{
	return READ_ONCE(rs_lend_all);
}

/* Whether the host has lent since the module was loaded, if only to itself. */
bool rs_lend_begun(void)
{
	return READ_ONCE(rs_lend_ever);
}

/* Any context. */
bool rs_net_is_lent(const struct net *net)
{
	enum rs_lend choice;

	if (net_eq(net, &init_net))
		return false;
	choice = rs_lend_choice(net);
	return choice == RS_LEND_DEFAULT ? rs_lend_to_all() :
					   choice == RS_LEND_YES;
}

/* Without @net it is for all, and the choices for single namespaces are undone. */
void rs_lend_update(struct net *net, bool lent)
{
	if (lent)
		WRITE_ONCE(rs_lend_ever, true);
	if (net) {
		WRITE_ONCE(*rs_lend_of(net), lent ? RS_LEND_YES : RS_LEND_NO);
		return;
	}
	down_read(&net_rwsem);
	WRITE_ONCE(rs_lend_all, lent);
	for_each_net(net)
		WRITE_ONCE(*rs_lend_of(net), RS_LEND_DEFAULT);
	up_read(&net_rwsem);
}

static struct pernet_operations rs_lend_pernet_ops = {
	.id = &rs_lend_id,
	.size = sizeof(enum rs_lend),
};

int __init rs_lend_init(void)
{
	return register_pernet_subsys(&rs_lend_pernet_ops);
}

void rs_lend_exit(void)
{
	unregister_pernet_subsys(&rs_lend_pernet_ops);
}
