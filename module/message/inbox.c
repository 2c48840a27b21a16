// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Inboxes: finding the messages in a flow, and sharing a port's buffer among its
 * senders. Each has a window; a message that is larger waits at its sender for
 * the port's one turn, which is room for the whole of it.
 */

#include "message/message.h"
#include "settings.h"
#include "work.h"

#define RS_INBOX_WINDOW_MIN SZ_8K
#define RS_INBOX_WINDOW_MAX SZ_16M
/* What is dropped on arrival takes no room. */
#define RS_INBOX_WINDOW_UNBOUND SZ_64K
/* How long the turn may go without a byte arriving, and how many may do that. */
#define RS_TURN_PATIENCE HZ
#define RS_OVERDUE_MAX 4
/* A flow is put ahead of at most this many later ones from the same socket. */
#define RS_KIN_SEARCH 64

static_assert(RS_MESSAGE_MAX == RDMASOCK_MESSAGE_MAX);

/* The windows hold half as much again as makes the port congested. */
static size_t rs_inbox_window(const struct rs_inbox *in)
{
	struct rs_binding *b = in->binding;

	if (!b)
		return RS_INBOX_WINDOW_UNBOUND;
	if (rs_flow_under_pressure(in->flow))
		return RS_INBOX_WINDOW_MIN;
	return clamp_t(size_t,
		       READ_ONCE(b->sk->sk_rcvbuf) / 4 * 3 / b->nr_inboxes,
		       RS_INBOX_WINDOW_MIN, RS_INBOX_WINDOW_MAX);
}

static void rs_inbox_dequeue(struct rs_inbox *in) __must_hold(&in->port->lock)
{
	list_del_init(&in->queue);
	in->queued_on = NULL;
}

/* An inbox that is on @list already keeps its place. */
static void rs_inbox_queue(struct rs_inbox *in, struct list_head *list)
{
	if (in->queued_on == list)
		return;
	list_move_tail(&in->queue, list);
	in->queued_on = list;
}

/* What a waiting inbox's next message lacks, with the header after it. */
static size_t rs_inbox_need(const struct rs_inbox *in)
{
	return in->len - in->stashed + sizeof(struct rs_wire_message);
}

static void rs_inbox_await(struct rs_inbox *in)
{
	if (in->len >= rs_setting(pull_threshold) && !in->stashed)
		rs_inbox_queue(in, &in->binding->arriving);
	else
		rs_inbox_dequeue(in);
}

static void rs_binding_pass_turn(struct rs_binding *b)
{
	struct rs_inbox *in;

	in = list_first_entry_or_null(&b->waiting, struct rs_inbox, queue);
	b->turn = in;
	b->turn_seen = U64_MAX;
	if (!in)
		return;
	rs_inbox_await(in);
	if (!list_empty(&b->waiting))
		queue_delayed_work(rs_wq, &b->referee, RS_TURN_PATIENCE);
	rs_flow_grant(in->flow, 0, rs_inbox_need(in));
	rs_flow_push_later(in->flow);
}

/* A sender that is cut off may be so for long, and its room fills no memory. */
static bool rs_inbox_may_be_passed(struct rs_inbox *in)
{
	return in->binding->overdue < RS_OVERDUE_MAX ||
	       (!rs_flow_has_carrier(in->flow) &&
		!rs_flow_under_pressure(in->flow));
}

/* Keeps a sender that has died in mid-message from holding up the others. */
void rs_binding_referee(struct work_struct *work)
{
	struct rs_binding *b = container_of(work, struct rs_binding,
					    referee.work);
	struct rs_inbox *in;
	u64 arrived;

	spin_lock_bh(&b->port->lock);
	in = b->turn;
	if (!in || list_empty(&b->waiting))
		goto unlock;

	arrived = rs_flow_rcv_fetched(in->flow);
	/* A whole message waits for the reader, whose reading brings us back. */
	if (in->queued_on == &b->ready)
		goto unlock;
	if (arrived != b->turn_seen) {
		b->turn_seen = arrived;
	} else if (rs_inbox_may_be_passed(in)) {
		in->overdue = true;
		b->overdue++;
		rs_binding_pass_turn(b);
	}
	queue_delayed_work(rs_wq, &b->referee, RS_TURN_PATIENCE);
unlock:
	spin_unlock_bh(&b->port->lock);
}

static void rs_inbox_give_way(struct rs_inbox *in)
{
	struct rs_binding *b = in->binding;

	b->overdue -= in->overdue;
	in->overdue = false;
	rs_inbox_dequeue(in);
	if (b->turn == in)
		rs_binding_pass_turn(b);
}

/* The next message has been read or dropped. */
void rs_inbox_next(struct rs_inbox *in) __must_hold(&in->port->lock)
{
	kvfree(in->stash);
	in->stash = NULL;
	in->stashed = 0;
	in->sized = false;
	if (in->binding)
		rs_inbox_give_way(in);
}

/* The socket that @in leads to, if any. As with UDP, its bound device counts. */
struct rs_binding *rs_inbox_binding(struct rs_inbox *in)
	__must_hold(&in->port->lock)
{
	struct rs_binding *b = rs_port_lookup(in->port, &in->to);
	int bound = b ? READ_ONCE(b->sk->sk_bound_dev_if) : 0;
	struct net *net = in->port->rn->net;

	if (bound && (rs_interface_in_vrf(net, bound) ||
		      !rs_route_enters_by(net, bound, &in->from.addr, &in->to)))
		return NULL;
	return b;
}

/* @b may be NULL. */
void rs_inbox_attach(struct rs_inbox *in, struct rs_binding *b)
	__must_hold(&in->port->lock)
{
	in->binding = b;
	if (b)
		b->nr_inboxes++;
}

void rs_inbox_detach(struct rs_inbox *in) __must_hold(&in->port->lock)
{
	if (!in->binding)
		return;
	rs_receipt_queued(in);
	rs_inbox_give_way(in);
	rs_backlog_leave(in);
	rs_stamps_drop(in, U64_MAX);
	in->binding->nr_inboxes--;
	in->binding = NULL;
}

static int rs_addr_order(const struct rs_addr *a, const struct rs_addr *b)
{
	return ipv6_addr_cmp(&a->ip, &b->ip) ?:
		       (a->scope > b->scope) - (a->scope < b->scope);
}

static int rs_inbox_order(struct rb_node *left, const struct rb_node *right)
{
	const struct rs_inbox *a = rb_entry(left, struct rs_inbox, node);
	const struct rs_inbox *b = rb_entry(right, struct rs_inbox, node);

	if (a->from.port != b->from.port)
		return ntohs(a->from.port) - ntohs(b->from.port);
	if (a->host != b->host)
		return a->host < b->host ? -1 : 1;
	return rs_addr_order(&a->from.addr, &b->from.addr) ?:
		       rs_addr_order(&a->to, &b->to);
}

/* Earlier flows from the same address and port have to be read first. */
static void rs_inbox_join(struct rs_inbox *in)
{
	struct rs_port *port = in->port;
	struct rs_inbox *eldest, *before;
	unsigned int steps = RS_KIN_SEARCH;

	list_add_tail(&in->member, &port->inboxes);
	eldest = rb_entry_safe(rb_find_add(&in->node, &port->senders,
					   rs_inbox_order),
			       struct rs_inbox, node);
	in->eldest = !eldest || !rs_seq_before(eldest->serial, in->serial);
	in->follows = !in->eldest;
	if (!eldest)
		return;

	if (in->eldest) {
		eldest->eldest = false;
		rb_replace_node(&eldest->node, &in->node, &port->senders);
		list_add_tail(&in->kin, &eldest->kin);
		return;
	}
	before = list_prev_entry(eldest, kin);
	while (!rs_seq_before(before->serial, in->serial) && steps--)
		before = list_prev_entry(before, kin);
	list_add(&in->kin, &before->kin);
}

static void rs_inbox_retire(struct rs_inbox *in)
{
	struct rs_inbox *next = list_next_entry(in, kin);

	rs_inbox_next(in);
	rs_inbox_detach(in);
	rs_receipt_send(in);
	in->retired = true;
	list_del_init(&in->member);
	list_del_init(&in->kin);
	atomic_dec(&in->port->nr_inboxes);

	if (in->eldest && next == in) {
		rb_erase(&in->node, &in->port->senders);
	} else if (in->eldest) {
		rb_replace_node(&in->node, &next->node, &in->port->senders);
		next->eldest = true;
		next->follows = false;
		rs_flow_grant(next->flow, rs_inbox_window(next), 0);
		rs_flow_push_later(next->flow);
	}
	rs_flow_put(in->flow);
}

/* Takes the next header, if it is here. False if that is not possible yet. */
static bool rs_inbox_size(struct rs_inbox *in)
{
	struct rs_message_head head = {};
	size_t size = sizeof(head.hdr);
	u32 word;

	if (in->sized)
		return true;
	if (!rs_flow_peek(in->flow, &head, size))
		return false;
	word = be32_to_cpu(head.hdr.len);
	in->len = word & ~RS_MESSAGE_F_COOKIE;
	if (in->len > RS_MESSAGE_MAX) {
		rs_stat_inc(rs_flow_net(in->flow), RS_STAT_PROTOCOL_ERRORS);
		rs_flow_close(in->flow, RS_OUT_RESET, false);
		return false;
	}
	if (word & RS_MESSAGE_F_COOKIE) {
		size = sizeof(head);
		if (!rs_flow_peek(in->flow, &head, size))
			return false;
	}
	in->cookie = be64_to_cpu(head.cookie);
	rs_flow_skip(in->flow, size);
	in->sized = true;
	return true;
}

/* Queues an inbox whose message is incomplete; returns the window that it needs. */
static size_t rs_inbox_make_room(struct rs_inbox *in, size_t window)
{
	struct rs_binding *b = in->binding;

	if (rs_inbox_need(in) > window && b->turn != in && !in->overdue) {
		if (b->turn) {
			rs_inbox_queue(in, &b->waiting);
			queue_delayed_work(rs_wq, &b->referee,
					   RS_TURN_PATIENCE);
			return 0;
		}
		b->turn = in;
		b->turn_seen = U64_MAX;
	}
	rs_inbox_await(in);
	return rs_inbox_need(in);
}

static void rs_inbox_drop(struct rs_inbox *in)
{
	/* A message for port 0 is a ping, which its receipt answers. */
	if (in->port->number)
		rs_stat_inc(rs_flow_net(in->flow), RS_STAT_MESSAGES_DROPPED);
	rs_flow_skip(in->flow, in->len - in->stashed);
	rs_receipt_dropped(in);
	rs_inbox_next(in);
}

/*
 * Acts on what has arrived, been read, or happened to the port. The caller holds
 * the flow, and pushes it afterwards.
 */
void rs_inbox_update(struct rs_inbox *in) __must_hold(&in->port->lock)
{
	struct rs_binding *b = in->binding;
	struct rs_flow *flow = in->flow;
	size_t window, need = 0;
	bool over;

	lockdep_assert_held(&in->port->lock);
	if (in->retired)
		return;

	over = rs_flow_finished(flow) || rs_flow_ended(flow);
	if (b)
		rs_receipt_queued(in);
	if (in->reading)
		goto tell;
	while (rs_inbox_size(in) && !b)
		rs_inbox_drop(in);

	window = rs_inbox_window(in);
	if (in->sized && rs_flow_readable(flow) >= in->len - in->stashed) {
		rs_inbox_queue(in, &b->ready);
	} else if (over) {
		/* The sender counts a message that was cut off. */
		rs_inbox_retire(in);
		return;
	} else if (in->sized) {
		need = rs_inbox_make_room(in, window);
	}
	if (!in->follows)
		rs_flow_grant(flow, window, need);
	if (b)
		rs_backlog_update(in);
tell:
	rs_receipt_send(in);
}

static void rs_inbox_event(struct rs_flow *flow, void *owner,
			   unsigned int events)
{
	struct rs_inbox *in = owner;
	struct rs_port *port = in->port;
	struct rs_binding *b;
	bool expect = false;

	spin_lock(&port->lock);
	if (!in->retired && list_empty(&in->member)) {
		rs_flow_get(flow);
		rs_inbox_join(in);
		rs_inbox_attach(in, rs_inbox_binding(in));
	}
	rs_inbox_update(in);

	b = in->binding;
	if (b) {
		rs_flow_charge_to(flow, b->sk);
		rs_stamp_arrival(in);
		expect = READ_ONCE(b->expect);
		if (in->queued_on == &b->ready ||
		    (in->queued_on == &b->arriving && rs_flow_has_offers(flow)))
			b->sk->sk_data_ready(b->sk);
	}
	spin_unlock(&port->lock);

	if (events & RS_EV_OFFER)
		rs_flow_fetch(flow, expect);
	rs_flow_push(flow);
}

static void rs_inbox_release(void *owner)
{
	struct rs_inbox *in = owner;

	/* The lane could not take it, so it never had an event. */
	if (!in->retired)
		atomic_dec(&in->port->nr_inboxes);
	rs_port_put(in->port);
	kfree(in);
}

static const struct rs_flow_ops rs_inbox_ops = {
	.event = rs_inbox_event,
	.release = rs_inbox_release,
};

static struct rs_flow *rs_inbox_new(struct rs_port *port,
				    const struct rs_endpoint *from,
				    const struct rs_addr *to, u64 host,
				    u32 serial)
{
	struct rs_inbox *in = kzalloc(sizeof(*in), GFP_ATOMIC | __GFP_NOWARN);

	if (!in)
		return NULL;
	in->flow = rs_flow_new(port->rn, &rs_inbox_ops, in, GFP_ATOMIC);
	if (!in->flow) {
		kfree(in);
		return NULL;
	}
	in->port = port;
	in->from = *from;
	in->to = *to;
	in->host = host;
	in->serial = serial;
	INIT_LIST_HEAD(&in->member);
	INIT_LIST_HEAD(&in->kin);
	INIT_LIST_HEAD(&in->queue);
	INIT_LIST_HEAD(&in->warned);
	INIT_LIST_HEAD(&in->stamps);
	atomic_inc(&port->nr_inboxes);
	return in->flow;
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
	if (atomic_read(&port->nr_inboxes) < RS_INBOXES_MAX &&
	    (!READ_ONCE(port->backlog) || !rs_buffers_under_pressure()))
		flow = rs_inbox_new(port, &from, &to.addr,
				    rs_lane_peer_node(lane),
				    be32_to_cpu(open->tx_first));
	if (!flow)
		rs_port_put(port);
	return flow;
}

const struct rs_service_ops rs_message_service = {
	.accept = rs_message_accept,
};
