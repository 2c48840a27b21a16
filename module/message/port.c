// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of ports, and binding to one. */

#include <linux/random.h>

#include "message/message.h"

#define RS_PORT_BITS 10
#define RS_PORT_FIRST_FREE 1024

static DEFINE_HASHTABLE(rs_ports, RS_PORT_BITS);
/* Taken under a lane's lock, and takes no other. */
static DEFINE_SPINLOCK(rs_ports_lock);

static struct rs_port *__rs_port_get(struct rs_net *rn,
				     const struct rs_endpoint *name)
	__must_hold(&rs_ports_lock)
{
	u32 hash = jhash_1word((__force u32)name->port, net_hash_mix(rn->net));
	bool v4 = rs_addr_is_v4(&name->addr);
	struct rs_port *port;

	hash_for_each_possible(rs_ports, port, node, hash) {
		if (port->rn == rn && port->number == name->port &&
		    port->v4 == v4) {
			refcount_inc(&port->ref);
			return port;
		}
	}

	port = kzalloc(sizeof(*port), GFP_ATOMIC | __GFP_NOWARN);
	if (!port)
		return NULL;
	refcount_set(&port->ref, 1);
	port->rn = rn;
	port->number = name->port;
	port->v4 = v4;
	spin_lock_init(&port->lock);
	INIT_LIST_HEAD(&port->rx_conns);
	INIT_LIST_HEAD(&port->bindings);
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

/* For dumps: the first port at or after a place in the table, held; or NULL. */
struct rs_port *rs_port_at(struct rs_net *rn, long *bucket, long *index)
{
	struct rs_port *port;
	long skip;

	for (; *bucket < HASH_SIZE(rs_ports); ++*bucket, *index = 0) {
		skip = *index;
		spin_lock_bh(&rs_ports_lock);
		hlist_for_each_entry(port, &rs_ports[*bucket], node) {
			if (port->rn == rn && !skip--) {
				refcount_inc(&port->ref);
				break;
			}
		}
		spin_unlock_bh(&rs_ports_lock);
		if (port)
			return port;
	}
	return NULL;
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

/* The binding that overlaps @addr, if there is one. */
struct rs_binding *rs_port_lookup(struct rs_port *port,
				  const struct rs_addr *addr)
	__must_hold(&port->lock)
{
	struct rs_binding *b;

	list_for_each_entry(b, &port->bindings, member)
		if (rs_addr_equal(&b->name.addr, addr) ||
		    rs_addr_is_any(&b->name.addr) || rs_addr_is_any(addr))
			return b;
	return NULL;
}

/* A binding has come or gone: lets the rx_conns concerned act on that. */
static void rs_port_reassign(struct rs_port *port) __must_hold(&port->lock)
{
	struct rs_rx_conn *conn, *next;

	list_for_each_entry_safe(conn, next, &port->rx_conns, member) {
		struct rs_binding *b = rs_rx_conn_binding(conn);
		struct rs_flow *flow;

		if (b == conn->binding)
			continue;
		flow = rs_flow_get(conn->flow);
		rs_rx_conn_detach(conn);
		rs_rx_conn_attach(conn, b);
		rs_rx_conn_update(conn);
		rs_flow_push_later(flow);
		rs_flow_put(flow);
	}
}

static int rs_port_claim(struct rs_msock *msk, const struct rs_endpoint *name)
{
	struct rs_port *port = rs_port_get(msk->rn, name);
	struct rs_binding *b = &msk->binding;
	bool taken;

	if (!port)
		return -ENOMEM;
	spin_lock_bh(&port->lock);
	taken = rs_port_lookup(port, &name->addr);
	if (!taken) {
		b->name = *name;
		/* Pairs with rs_msock_port(). */
		smp_store_release(&b->port, port);
		list_add(&b->member, &port->bindings);
		rs_port_reassign(port);
	}
	spin_unlock_bh(&port->lock);

	if (!taken)
		return 0;
	rs_port_put(port);
	return -EADDRINUSE;
}

/* Port 0 asks for any that is free. */
int rs_port_bind(struct rs_msock *msk, const struct rs_endpoint *name)
{
	const u32 range = U16_MAX + 1 - RS_PORT_FIRST_FREE;
	u32 i, start = get_random_u32() % range;
	struct rs_binding *b = &msk->binding;
	struct rs_endpoint any = *name;
	int err = -EADDRINUSE;

	b->sk = &msk->sk;
	INIT_LIST_HEAD(&b->ready);
	INIT_LIST_HEAD(&b->arriving);
	INIT_LIST_HEAD(&b->waiting);
	INIT_LIST_HEAD(&b->warned);
	INIT_DELAYED_WORK(&b->turn_timer, rs_binding_turn_timer);
	INIT_DELAYED_WORK(&b->watchdog, rs_backlog_watchdog);
	if (name->port)
		return rs_port_claim(msk, name);

	for (i = 0; i < range && err == -EADDRINUSE; i++) {
		any.port = htons(RS_PORT_FIRST_FREE + (start + i) % range);
		err = rs_port_claim(msk, &any);
		cond_resched();
	}
	return err;
}

void rs_port_unbind(struct rs_binding *b)
{
	struct rs_port *port = b->port;

	spin_lock_bh(&port->lock);
	list_del(&b->member);
	rs_port_reassign(port);
	spin_unlock_bh(&port->lock);
	cancel_delayed_work_sync(&b->turn_timer);
	cancel_delayed_work_sync(&b->watchdog);
	rs_port_put(port);
}
