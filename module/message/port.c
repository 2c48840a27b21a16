// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of ports, and binding to one. */

#include <linux/random.h>

#include "message/message.h"

#define RS_PORT_BITS 10
#define RS_PORT_FIRST_FREE 1024

static DEFINE_HASHTABLE(rs_ports, RS_PORT_BITS);
/* Taken under a lane's lock, and takes no other. */
static DEFINE_SPINLOCK(rs_ports_lock);

static u32 rs_port_hash(const struct rs_net *rn, const struct rs_endpoint *name)
{
	return jhash_2words(ipv6_addr_hash(&name->addr.ip),
			    (__force u32)name->port, net_hash_mix(rn->net));
}

static struct rs_port *__rs_port_get(struct rs_net *rn,
				     const struct rs_endpoint *name)
	__must_hold(&rs_ports_lock)
{
	u32 hash = rs_port_hash(rn, name);
	struct rs_port *port;

	hash_for_each_possible(rs_ports, port, node, hash) {
		if (port->rn == rn && rs_endpoint_equal(&port->name, name)) {
			refcount_inc(&port->ref);
			return port;
		}
	}

	port = kzalloc(sizeof(*port), GFP_ATOMIC | __GFP_NOWARN);
	if (!port)
		return NULL;
	refcount_set(&port->ref, 1);
	port->rn = rn;
	port->name = *name;
	spin_lock_init(&port->lock);
	INIT_LIST_HEAD(&port->inboxes);
	INIT_LIST_HEAD(&port->ready);
	INIT_LIST_HEAD(&port->arriving);
	INIT_LIST_HEAD(&port->waiting);
	INIT_DELAYED_WORK(&port->referee, rs_port_referee);
	hash_add(rs_ports, &port->node, hash);
	return port;
}

/* Finds or makes a port. Atomic. */
struct rs_port *rs_port_get(struct rs_net *rn, const struct rs_endpoint *name)
{
	struct rs_port *port;

	spin_lock_bh(&rs_ports_lock);
	port = __rs_port_get(rn, name);
	spin_unlock_bh(&rs_ports_lock);
	return port;
}

void rs_port_put(struct rs_port *port)
{
	spin_lock_bh(&rs_ports_lock);
	if (refcount_dec_and_test(&port->ref)) {
		hash_del(&port->node);
		kfree(port);
	}
	spin_unlock_bh(&rs_ports_lock);
}

static struct rs_port *rs_port_claim(struct rs_net *rn,
				     const struct rs_endpoint *name)
{
	struct rs_port *port;
	bool taken;

	spin_lock_bh(&rs_ports_lock);
	port = __rs_port_get(rn, name);
	taken = port && port->bound;
	if (port)
		port->bound = true;
	spin_unlock_bh(&rs_ports_lock);

	if (!taken)
		return port ?: ERR_PTR(-ENOMEM);
	rs_port_put(port);
	return ERR_PTR(-EADDRINUSE);
}

static struct rs_port *rs_port_claim_any(struct rs_net *rn,
					 struct rs_endpoint *name)
{
	const u32 range = U16_MAX + 1 - RS_PORT_FIRST_FREE;
	u32 i, start = get_random_u32() % range;
	struct rs_port *port;

	for (i = 0; i < range; i++) {
		name->port = htons(RS_PORT_FIRST_FREE + (start + i) % range);
		port = rs_port_claim(rn, name);
		if (port != ERR_PTR(-EADDRINUSE))
			break;
		cond_resched();
	}
	return port;
}

/* Gives the port a socket or takes it away, and lets each inbox act on that. */
static void rs_port_set_socket(struct rs_port *port, struct sock *sk)
{
	struct rs_inbox *in, *next;

	spin_lock_bh(&port->lock);
	port->sk = sk;
	port->expect = false;
	list_for_each_entry_safe(in, next, &port->inboxes, member) {
		struct rs_flow *flow = rs_flow_get(in->flow);

		rs_inbox_update(in);
		rs_flow_push_later(flow);
		rs_flow_put(flow);
	}
	spin_unlock_bh(&port->lock);
}

/* Port 0 asks for any that is free. */
struct rs_port *rs_port_bind(struct rs_msock *msk, struct rs_endpoint *name)
{
	struct rs_port *port = name->port ? rs_port_claim(msk->rn, name) :
					    rs_port_claim_any(msk->rn, name);

	if (!IS_ERR(port))
		rs_port_set_socket(port, &msk->sk);
	return port;
}

void rs_port_unbind(struct rs_port *port)
{
	rs_port_set_socket(port, NULL);
	cancel_delayed_work_sync(&port->referee);
	spin_lock_bh(&rs_ports_lock);
	port->bound = false;
	spin_unlock_bh(&rs_ports_lock);
	rs_port_put(port);
}
