// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An rx_conn is the receiving end of one sender's flow. This file finds the
 * messages in it, and shares a socket's receive buffer among its senders.
 *
 * Each sender has a window. A message that is larger than that waits at its
 * sender until the rx_conn has the turn, which one holds at a time, and with it
 * a window for the whole message.
 */

#include "message/message.h"
#include "base/settings.h"
#include "base/work.h"
#include "message/trace.h"

#define RS_RX_CONN_WINDOW_MIN SZ_8K
#define RS_RX_CONN_WINDOW_MAX SZ_16M
/* What is dropped on arrival takes no room. */
#define RS_RX_CONN_WINDOW_UNBOUND SZ_64K
/*
 * How long the holder of the turn may receive nothing before it loses the turn,
 * and how many that have lost it so may keep their windows.
 */
#define RS_TURN_TIMEOUT HZ
#define RS_OVERDUE_MAX 4
/* A flow is put ahead of at most this many later ones from the same socket. */
#define RS_SIBLING_SEARCH 64

static_assert(RS_MESSAGE_MAX == RDMASOCK_MESSAGE_MAX);

static void rs_rx_conn_set_state(struct rs_rx_conn *conn,
				 enum rs_rx_conn_state state)
	__must_hold(&conn->port->lock)
{
	lockdep_assert_held(&conn->port->lock);
	trace_rdmasock_rx_conn(conn->port->number, &conn->from.addr.ip,
			       conn->from.port, conn->state, state);
	conn->state = state;
}

/*
 * Together the windows hold 1.5 times the backlog at which the port is
 * congested.
 */
static size_t rs_rx_conn_window(const struct rs_rx_conn *conn)
{
	struct rs_binding *b = conn->binding;

	if (!b)
		return RS_RX_CONN_WINDOW_UNBOUND;
	if (rs_flow_under_pressure(conn->flow))
		return RS_RX_CONN_WINDOW_MIN;
	return clamp_t(size_t,
		       READ_ONCE(b->sk->sk_rcvbuf) / 4 * 3 / b->nr_rx_conns,
		       RS_RX_CONN_WINDOW_MIN, RS_RX_CONN_WINDOW_MAX);
}

static void rs_rx_conn_dequeue(struct rs_rx_conn *conn)
	__must_hold(&conn->port->lock)
{
	list_del_init(&conn->queue);
	conn->queued_on = NULL;
}

/* An rx_conn that is on @list already keeps its place. */
static void rs_rx_conn_queue(struct rs_rx_conn *conn, struct list_head *list)
{
	if (conn->queued_on == list)
		return;
	list_move_tail(&conn->queue, list);
	conn->queued_on = list;
}

/* What a waiting rx_conn's next message lacks, with the header after it. */
static size_t rs_rx_conn_need(const struct rs_rx_conn *conn)
{
	return conn->len - conn->stashed + sizeof(struct rs_wire_message);
}

/* The message has its window. List it if a reader may want to pull it directly. */
static void rs_rx_conn_await(struct rs_rx_conn *conn)
{
	if (conn->len >= rs_setting(pull_threshold) && !conn->stashed)
		rs_rx_conn_queue(conn, &conn->binding->arriving);
	else
		rs_rx_conn_dequeue(conn);
}

static void rs_binding_pass_turn(struct rs_binding *b)
{
	struct rs_rx_conn *conn;

	conn = list_first_entry_or_null(&b->waiting, struct rs_rx_conn, queue);
	b->turn = conn;
	b->turn_seen = U64_MAX;
	if (!conn)
		return;
	rs_rx_conn_await(conn);
	if (!list_empty(&b->waiting))
		queue_delayed_work(rs_wq, &b->turn_timer, RS_TURN_TIMEOUT);
	rs_flow_grant(conn->flow, 0, rs_rx_conn_need(conn));
	rs_flow_push_later(conn->flow);
}

/*
 * Whether the turn may be taken from @conn. A sender with no carrier does not
 * count against the limit: it may be away for long, and its window takes no
 * memory.
 */
static bool rs_rx_conn_may_be_passed(struct rs_rx_conn *conn)
{
	return conn->binding->overdue < RS_OVERDUE_MAX ||
	       (!rs_flow_has_carrier(conn->flow) &&
		!rs_flow_under_pressure(conn->flow));
}

/* Keeps a sender that has died in mid-message from holding up the others. */
void rs_binding_turn_timer(struct work_struct *work)
{
	struct rs_binding *b = container_of(work, struct rs_binding,
					    turn_timer.work);
	struct rs_rx_conn *conn;
	u64 arrived;

	spin_lock_bh(&b->port->lock);
	conn = b->turn;
	if (!conn || list_empty(&b->waiting))
		goto unlock;

	arrived = rs_flow_rcv_fetched(conn->flow);
	/* The message is whole, and reading it will pass the turn on. */
	if (conn->queued_on == &b->ready)
		goto unlock;
	if (arrived != b->turn_seen) {
		b->turn_seen = arrived;
	} else if (rs_rx_conn_may_be_passed(conn)) {
		conn->overdue = true;
		b->overdue++;
		rs_binding_pass_turn(b);
	}
	queue_delayed_work(rs_wq, &b->turn_timer, RS_TURN_TIMEOUT);
unlock:
	spin_unlock_bh(&b->port->lock);
}

static void rs_rx_conn_yield_turn(struct rs_rx_conn *conn)
{
	struct rs_binding *b = conn->binding;

	b->overdue -= conn->overdue;
	conn->overdue = false;
	rs_rx_conn_dequeue(conn);
	if (b->turn == conn)
		rs_binding_pass_turn(b);
}

/* The next message has been read or dropped. */
void rs_rx_conn_next(struct rs_rx_conn *conn) __must_hold(&conn->port->lock)
{
	kvfree(conn->stash);
	conn->stash = NULL;
	conn->stashed = 0;
	conn->has_header = false;
	if (conn->binding)
		rs_rx_conn_yield_turn(conn);
}

/* The socket that @conn leads to, if any. As with UDP, its bound device counts. */
struct rs_binding *rs_rx_conn_binding(struct rs_rx_conn *conn)
	__must_hold(&conn->port->lock)
{
	struct rs_binding *b = rs_port_lookup(conn->port, &conn->to);
	int bound = b ? READ_ONCE(b->sk->sk_bound_dev_if) : 0;
	struct net *net = conn->port->rn->net;

	if (bound &&
	    (rs_interface_in_vrf(net, bound) ||
	     !rs_route_enters_by(net, bound, &conn->from.addr, &conn->to)))
		return NULL;
	return b;
}

/* @b is NULL if no socket is bound there; messages are then dropped. */
void rs_rx_conn_attach(struct rs_rx_conn *conn, struct rs_binding *b)
	__must_hold(&conn->port->lock)
{
	conn->binding = b;
	if (b)
		b->nr_rx_conns++;
}

void rs_rx_conn_detach(struct rs_rx_conn *conn) __must_hold(&conn->port->lock)
{
	if (!conn->binding)
		return;
	rs_receipt_queued(conn);
	rs_rx_conn_yield_turn(conn);
	rs_backlog_leave(conn);
	rs_stamps_drop(conn, U64_MAX);
	conn->binding->nr_rx_conns--;
	conn->binding = NULL;
}

static int rs_addr_order(const struct rs_addr *a, const struct rs_addr *b)
{
	return ipv6_addr_cmp(&a->ip, &b->ip) ?:
		       (a->scope > b->scope) - (a->scope < b->scope);
}

static int rs_rx_conn_order(struct rb_node *left, const struct rb_node *right)
{
	const struct rs_rx_conn *a = rb_entry(left, struct rs_rx_conn, node);
	const struct rs_rx_conn *b = rb_entry(right, struct rs_rx_conn, node);

	if (a->from.port != b->from.port)
		return ntohs(a->from.port) - ntohs(b->from.port);
	if (a->host != b->host)
		return a->host < b->host ? -1 : 1;
	return rs_addr_order(&a->from.addr, &b->from.addr) ?:
		       rs_addr_order(&a->to, &b->to);
}

/*
 * Enters a new rx_conn in its port, behind any earlier flows from the same
 * socket, which have to be read first.
 */
static void rs_rx_conn_join(struct rs_rx_conn *conn)
{
	struct rs_port *port = conn->port;
	struct rs_rx_conn *oldest, *before;
	unsigned int steps = RS_SIBLING_SEARCH;

	list_add_tail(&conn->member, &port->rx_conns);
	oldest = rb_entry_safe(rb_find_add(&conn->node, &port->senders,
					   rs_rx_conn_order),
			       struct rs_rx_conn, node);
	conn->oldest = !oldest || !rs_seq_before(oldest->serial, conn->serial);
	rs_rx_conn_set_state(conn, conn->oldest ? RS_RX_CONN_OPEN :
						  RS_RX_CONN_BLOCKED);
	if (!oldest)
		return;

	if (conn->oldest) {
		oldest->oldest = false;
		rb_replace_node(&oldest->node, &conn->node, &port->senders);
		list_add_tail(&conn->siblings, &oldest->siblings);
		return;
	}
	before = list_prev_entry(oldest, siblings);
	while (!rs_seq_before(before->serial, conn->serial) && steps--)
		before = list_prev_entry(before, siblings);
	list_add(&conn->siblings, &before->siblings);
}

/* Takes @conn out of its port, and lets the next flow from that socket send. */
static void rs_rx_conn_close(struct rs_rx_conn *conn)
{
	struct rs_rx_conn *next = list_next_entry(conn, siblings);

	rs_rx_conn_next(conn);
	rs_rx_conn_detach(conn);
	rs_receipt_send(conn);
	rs_rx_conn_set_state(conn, RS_RX_CONN_CLOSED);
	list_del_init(&conn->member);
	list_del_init(&conn->siblings);
	atomic_dec(&conn->port->nr_rx_conns);

	if (conn->oldest && next == conn) {
		rb_erase(&conn->node, &conn->port->senders);
	} else if (conn->oldest) {
		rb_replace_node(&conn->node, &next->node, &conn->port->senders);
		next->oldest = true;
		if (next->state == RS_RX_CONN_BLOCKED)
			rs_rx_conn_set_state(next, RS_RX_CONN_OPEN);
		rs_flow_grant(next->flow, rs_rx_conn_window(next), 0);
		rs_flow_push_later(next->flow);
	}
	rs_flow_put(conn->flow);
}

/* Takes the next header, if it is here. False if that is not possible yet. */
static bool rs_rx_conn_read_header(struct rs_rx_conn *conn)
{
	struct rs_message_head head = {};
	size_t size = sizeof(head.hdr);
	u32 word;

	if (conn->has_header)
		return true;
	if (!rs_flow_peek(conn->flow, &head, size))
		return false;
	word = be32_to_cpu(head.hdr.len);
	conn->len = word & ~RS_MESSAGE_F_COOKIE;
	if (conn->len > RS_MESSAGE_MAX) {
		rs_stat_inc(rs_flow_net(conn->flow), RS_STAT_PROTOCOL_ERRORS);
		rs_flow_close(conn->flow, RS_OUT_RESET, false);
		return false;
	}
	if (word & RS_MESSAGE_F_COOKIE) {
		size = sizeof(head);
		if (!rs_flow_peek(conn->flow, &head, size))
			return false;
	}
	conn->cookie = be64_to_cpu(head.cookie);
	rs_flow_skip(conn->flow, size);
	conn->has_header = true;
	return true;
}

/* Queues an rx_conn whose message is incomplete; returns the window that it needs. */
static size_t rs_rx_conn_make_room(struct rs_rx_conn *conn, size_t window)
{
	struct rs_binding *b = conn->binding;

	if (rs_rx_conn_need(conn) > window && b->turn != conn &&
	    !conn->overdue) {
		if (b->turn) {
			rs_rx_conn_queue(conn, &b->waiting);
			queue_delayed_work(rs_wq, &b->turn_timer,
					   RS_TURN_TIMEOUT);
			return 0;
		}
		b->turn = conn;
		b->turn_seen = U64_MAX;
	}
	rs_rx_conn_await(conn);
	return rs_rx_conn_need(conn);
}

static void rs_rx_conn_drop(struct rs_rx_conn *conn)
{
	/* A message for port 0 is a ping, which its receipt answers. */
	if (conn->port->number)
		rs_stat_inc(rs_flow_net(conn->flow), RS_STAT_MESSAGES_DROPPED);
	rs_flow_skip(conn->flow, conn->len - conn->stashed);
	rs_receipt_dropped(conn);
	rs_rx_conn_next(conn);
}

/*
 * Acts on what has arrived, been read, or happened to the port. The caller holds
 * the flow, and pushes it afterwards.
 */
void rs_rx_conn_update(struct rs_rx_conn *conn) __must_hold(&conn->port->lock)
{
	struct rs_binding *b = conn->binding;
	struct rs_flow *flow = conn->flow;
	size_t window, need = 0;
	bool over;

	lockdep_assert_held(&conn->port->lock);
	if (conn->state == RS_RX_CONN_CLOSED)
		return;

	over = rs_flow_finished(flow) || rs_flow_peer_ended(flow);
	if (b)
		rs_receipt_queued(conn);
	if (conn->reading)
		goto tell;
	while (rs_rx_conn_read_header(conn) && !b)
		rs_rx_conn_drop(conn);

	window = rs_rx_conn_window(conn);
	if (conn->has_header &&
	    rs_flow_readable(flow) >= conn->len - conn->stashed) {
		rs_rx_conn_queue(conn, &b->ready);
	} else if (over) {
		/* The sender counts a message that was cut off. */
		rs_rx_conn_close(conn);
		return;
	} else if (conn->has_header) {
		need = rs_rx_conn_make_room(conn, window);
	}
	if (conn->state != RS_RX_CONN_BLOCKED)
		rs_flow_grant(flow, window, need);
	if (b)
		rs_backlog_update(conn);
tell:
	rs_receipt_send(conn);
}

static void rs_rx_conn_event(struct rs_flow *flow, void *owner,
			     unsigned int events)
{
	struct rs_rx_conn *conn = owner;
	struct rs_port *port = conn->port;
	struct rs_binding *b;
	bool expect = false;

	spin_lock(&port->lock);
	if (conn->state == RS_RX_CONN_NEW) {
		rs_flow_get(flow);
		rs_rx_conn_join(conn);
		rs_rx_conn_attach(conn, rs_rx_conn_binding(conn));
	}
	rs_rx_conn_update(conn);

	b = conn->binding;
	if (b) {
		rs_flow_charge_to(flow, b->sk);
		rs_flow_spin_on(flow, b->sk, false);
		rs_stamp_arrival(conn);
		expect = READ_ONCE(b->expect);
		if (conn->queued_on == &b->ready ||
		    (conn->queued_on == &b->arriving &&
		     rs_flow_has_offers(flow)))
			b->sk->sk_data_ready(b->sk);
	}
	spin_unlock(&port->lock);

	if (events & RS_EV_OFFER)
		rs_flow_fetch(flow, expect);
	rs_flow_push(flow);
}

static void rs_rx_conn_release(void *owner)
{
	struct rs_rx_conn *conn = owner;

	/* The lane could not take it, so it never had an event. */
	if (conn->state != RS_RX_CONN_CLOSED)
		atomic_dec(&conn->port->nr_rx_conns);
	rs_port_put(conn->port);
	kfree(conn);
}

static const struct rs_flow_ops rs_rx_conn_ops = {
	.event = rs_rx_conn_event,
	.release = rs_rx_conn_release,
};

static struct rs_flow *rs_rx_conn_new(struct rs_port *port,
				      const struct rs_endpoint *from,
				      const struct rs_addr *to, u64 host,
				      u32 serial)
{
	struct rs_rx_conn *conn = kzalloc(sizeof(*conn),
					  GFP_ATOMIC | __GFP_NOWARN);

	if (!conn)
		return NULL;
	conn->flow = rs_flow_new(port->rn, &rs_rx_conn_ops, conn, GFP_ATOMIC);
	if (!conn->flow) {
		kfree(conn);
		return NULL;
	}
	conn->port = port;
	conn->from = *from;
	conn->to = *to;
	conn->host = host;
	conn->serial = serial;
	INIT_LIST_HEAD(&conn->member);
	INIT_LIST_HEAD(&conn->siblings);
	INIT_LIST_HEAD(&conn->queue);
	INIT_LIST_HEAD(&conn->warned);
	INIT_LIST_HEAD(&conn->stamps);
	atomic_inc(&port->nr_rx_conns);
	return conn->flow;
}

static struct rs_flow *rs_message_accept(struct rs_lane *lane, u8 service,
					 const struct rs_wire_open *open,
					 enum rs_outcome *refusal)
{
	struct rs_endpoint from = { .port = open->tuple.sport };
	struct rs_endpoint to = { .port = open->tuple.dport };
	struct rs_flow *flow = NULL;
	struct rs_port *port;

	*refusal = rs_lane_vouch(lane, &open->tuple, &to.addr, &from.addr);
	if (*refusal)
		return NULL;

	*refusal = RS_OUT_RESOURCES;
	port = rs_port_get(rs_lane_net(lane), &to);
	if (!port)
		return NULL;
	/* The sender tries again. Short of memory, the reader must catch up first. */
	if (atomic_read(&port->nr_rx_conns) < RS_RX_CONNS_MAX &&
	    (!READ_ONCE(port->backlog) || !rs_buffers_under_pressure()))
		flow = rs_rx_conn_new(port, &from, &to.addr,
				      rs_lane_peer_node(lane),
				      be32_to_cpu(open->tx_first));
	if (!flow)
		rs_port_put(port);
	return flow;
}

const struct rs_service_ops rs_message_service = {
	.accept = rs_message_accept,
};
