// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listing message sockets, which are found by their ports. */

#include "message/message.h"
#include "netlink/netlink.h"

static void rs_binding_facts(struct rs_binding *b,
			     struct rs_socket_facts *facts)
	__must_hold(&b->port->lock)
{
	struct rs_rx_conn *conn;

	facts->sk = b->sk;
	facts->local = b->name.addr;
	facts->local_port = ntohs(b->name.port);
	facts->recv_queue = b->backlog;
	facts->rx_shut = b->congested;
	list_for_each_entry(conn, &b->port->rx_conns, member) {
		if (conn->binding != b)
			continue;
		facts->bytes_read += rs_flow_rcv_read(conn->flow) - rs_origin;
		facts->info.rx_carrier = rs_flow_carrier(conn->flow);
	}
}

/* Fills in the binding at @index, if there is one, and holds its socket. */
static bool rs_binding_at(struct rs_port *port, long index,
			  struct rs_socket_facts *facts)
{
	struct rs_binding *b;

	memset(facts, 0, sizeof(*facts));
	spin_lock_bh(&port->lock);
	list_for_each_entry(b, &port->bindings, member) {
		if (!index--) {
			sock_hold(b->sk);
			rs_binding_facts(b, facts);
			break;
		}
	}
	spin_unlock_bh(&port->lock);
	return facts->sk;
}

static void rs_tx_conns_facts(struct rs_msock *msk,
			      struct rs_socket_facts *facts)
{
	struct rs_tx_conn *conn, *shown;
	int bucket;

	spin_lock_bh(&msk->lock);
	shown = msk->last;
	hash_for_each(msk->tx_conns, bucket, conn, node) {
		facts->bytes_sent += rs_flow_total(conn->flow);
		if (conn->congested)
			shown = conn;
	}
	if (shown) {
		facts->has_remote = true;
		facts->remote = shown->to.addr;
		facts->remote_port = ntohs(shown->to.port);
		facts->tx_shut = shown->congested;
		facts->info.tx_carrier = rs_flow_carrier(shown->flow);
	}
	spin_unlock_bh(&msk->lock);
	facts->send_queue = max(atomic_long_read(&msk->queued), 0L);
}

/* It has no anchor: a direction that is not in use shows the other's carrier. */
static void rs_msock_carriers(struct rs_socket_facts *facts)
{
	struct rdmasock_info *info = &facts->info;

	if (!info->tx_carrier)
		info->tx_carrier = info->rx_carrier;
	if (!info->rx_carrier)
		info->rx_carrier = info->tx_carrier;
	if (info->tx_carrier == RDMASOCK_CARRIER_TCP)
		info->reason = RDMASOCK_REASON_NO_RDMA;
	facts->carried = info->tx_carrier;
}

static int rs_port_dump(struct sk_buff *skb, struct netlink_callback *cb,
			struct rs_port *port, long *index)
{
	struct rs_socket_facts facts;
	int err;

	for (; rs_binding_at(port, *index, &facts); ++*index) {
		rs_tx_conns_facts(rs_msock_of(facts.sk), &facts);
		rs_msock_carriers(&facts);
		err = rs_socket_put(skb, cb, &facts);
		sock_put(facts.sk);
		if (err)
			return err;
		cond_resched();
	}
	*index = 0;
	return 0;
}

int rs_msocks_dump(struct sk_buff *skb, struct netlink_callback *cb, long *at)
{
	struct rs_net *rn = rs_net_of(sock_net(skb->sk));
	struct rs_port *port;
	int err;

	for (; (port = rs_port_at(rn, &at[0], &at[1])); at[1]++) {
		err = rs_port_dump(skb, cb, port, &at[2]);
		rs_port_put(port);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}
