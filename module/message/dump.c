// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listing message sockets, which are found by their ports. */

#include "message/dump.h"
#include "message/message.h"

static void rs_binding_info(struct rs_binding *b, struct rs_socket_info *info)
	__must_hold(&b->port->lock)
{
	struct rs_rx_conn *conn;

	info->sk = b->sk;
	info->local = b->name.addr;
	info->local_port = ntohs(b->name.port);
	info->recv_queue = b->backlog;
	info->rx_shut = b->congested;
	list_for_each_entry(conn, &b->port->rx_conns, member) {
		if (conn->binding != b)
			continue;
		info->bytes_read += rs_flow_rcv_read(conn->flow) - rs_origin;
		info->opt.rx_carrier = rs_flow_carrier(conn->flow);
	}
}

/* Fills in the binding at @index, if there is one, and holds its socket. */
static bool rs_binding_at(struct rs_port *port, long index,
			  struct rs_socket_info *info)
{
	struct rs_binding *b;

	memset(info, 0, sizeof(*info));
	spin_lock_bh(&port->lock);
	list_for_each_entry(b, &port->bindings, member) {
		if (!index--) {
			sock_hold(b->sk);
			rs_binding_info(b, info);
			break;
		}
	}
	spin_unlock_bh(&port->lock);
	return info->sk;
}

static void rs_tx_conns_info(struct rs_msock *msk, struct rs_socket_info *info)
{
	struct rs_tx_conn *conn, *shown;
	int bucket;

	spin_lock_bh(&msk->lock);
	shown = msk->last;
	hash_for_each(msk->tx_conns, bucket, conn, node) {
		info->bytes_sent += rs_flow_total(conn->flow);
		if (conn->congested)
			shown = conn;
	}
	if (shown) {
		info->has_remote = true;
		info->remote = shown->to.addr;
		info->remote_port = ntohs(shown->to.port);
		info->tx_shut = shown->congested;
		info->opt.tx_carrier = rs_flow_carrier(shown->flow);
	}
	spin_unlock_bh(&msk->lock);
	info->send_queue = max(atomic_long_read(&msk->queued), 0L);
}

/* It has no anchor: a direction that is not in use shows the other's carrier. */
static void rs_msock_carriers(struct rs_socket_info *info)
{
	struct rdmasock_info *opt = &info->opt;

	if (!opt->tx_carrier)
		opt->tx_carrier = opt->rx_carrier;
	if (!opt->rx_carrier)
		opt->rx_carrier = opt->tx_carrier;
	if (opt->tx_carrier == RDMASOCK_CARRIER_TCP)
		opt->reason = RDMASOCK_REASON_NO_RDMA;
	info->carried = opt->tx_carrier;
}

static int rs_port_dump(struct rs_socket_walk *walk, struct rs_port *port,
			long *index)
{
	struct rs_socket_info info;
	int err;

	for (; rs_binding_at(port, *index, &info); ++*index) {
		rs_tx_conns_info(rs_msock_of(info.sk), &info);
		rs_msock_carriers(&info);
		err = walk->put(walk, &info);
		sock_put(info.sk);
		if (err)
			return err;
		cond_resched();
	}
	*index = 0;
	return 0;
}

int rs_msocks_dump(struct rs_socket_walk *walk)
{
	struct rs_net *rn = rs_net_of(walk->net);
	long *at = walk->at;
	struct rs_port *port;
	int err;

	for (; (port = rs_port_at(rn, &at[0], &at[1])); at[1]++) {
		err = rs_port_dump(walk, port, &at[2]);
		rs_port_put(port);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}
