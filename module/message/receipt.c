// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Receipts, by which a port tells its senders which messages it has queued or
 * dropped, if they have asked by a MARK, and whether it is congested. All of
 * this runs under the port's lock.
 */

#include "message/message.h"
#include "base/work.h"

/* How long a reader may leave a full rx_conn before it is taken to have stopped. */
#define RS_READER_TIMEOUT HZ

/* Records that all that has arrived so far has reached a socket. */
void rs_receipt_queued(struct rs_rx_conn *conn)
{
	u64 arrived = rs_flow_rcv_fetched(conn->flow);

	if (arrived <= be64_to_cpu(conn->receipt.body.settled))
		return;
	conn->receipt.body.settled = cpu_to_be64(arrived);
	conn->receipt_due = true;
}

/* Records that the message that has just been skipped was dropped. */
void rs_receipt_dropped(struct rs_rx_conn *conn)
{
	struct rs_wire_receipt *body = &conn->receipt.body;
	u64 settled = be64_to_cpu(body->settled);
	u64 end = rs_flow_rcv_read(conn->flow);

	if (end <= settled)
		return;
	if (body->lost_to != body->settled)
		body->lost_from = body->settled;
	be64_add_cpu(&body->lost, end - settled);
	body->lost_to = cpu_to_be64(end);
	body->settled = body->lost_to;
	conn->receipt_due = true;
}

void rs_receipt_send(struct rs_rx_conn *conn)
{
	if (!conn->receipt_due || !rs_flow_peer_marked(conn->flow))
		return;
	conn->receipt_due = false;
	rs_flow_send_receipt(conn->flow, &conn->receipt);
}

static void rs_rx_conn_warn(struct rs_rx_conn *conn, bool congested)
{
	if (congested == !list_empty(&conn->warned))
		return;
	if (congested)
		list_add_tail(&conn->warned, &conn->binding->warned);
	else
		list_del_init(&conn->warned);
	conn->receipt.flags = congested ? RS_RECEIPT_F_CONGESTED : 0;
	rs_flow_send_receipt(conn->flow, &conn->receipt);
	rs_flow_push_later(conn->flow);
}

/*
 * Tells the senders that have a message queued here. Others are told once they
 * do.
 */
static void rs_binding_congest(struct rs_binding *b, bool congested)
{
	struct rs_rx_conn *conn, *next;

	if (b->congested == congested)
		return;
	b->congested = congested;
	if (!congested) {
		list_for_each_entry_safe(conn, next, &b->warned, warned)
			rs_rx_conn_warn(conn, false);
		return;
	}
	rs_stat_inc(b->port->rn, RS_STAT_PORTS_CONGESTED);
	list_for_each_entry(conn, &b->ready, queue)
		rs_rx_conn_warn(conn, true);
}

/* The thresholds are those of RDS, whose buffer is half of sk_rcvbuf. */
static void rs_backlog_set(struct rs_rx_conn *conn, size_t backlog)
{
	struct rs_binding *b = conn->binding;
	size_t limit = READ_ONCE(b->sk->sk_rcvbuf) / 2;

	b->backlog += backlog - conn->backlog;
	WRITE_ONCE(conn->port->backlog,
		   conn->port->backlog + backlog - conn->backlog);
	conn->backlog = backlog;

	if (b->backlog > limit + sizeof(struct rs_wire_message))
		rs_binding_congest(b, true);
	else if (b->backlog < limit / 2 && (b->progressed || !b->backlog))
		rs_binding_congest(b, false);
}

void rs_backlog_update(struct rs_rx_conn *conn)
{
	struct rs_binding *b = conn->binding;

	if (conn->queued_on != &b->ready) {
		rs_backlog_set(conn, 0);
		return;
	}

	/* With the header, so that an empty message counts. */
	rs_backlog_set(conn, sizeof(struct rs_wire_message) + conn->stashed +
				     rs_flow_readable(conn->flow));
	if (b->congested)
		rs_rx_conn_warn(conn, true);
	else if (rs_flow_rcv_shut(conn->flow) &&
		 queue_delayed_work(rs_wq, &b->watchdog, RS_READER_TIMEOUT))
		b->progressed = false;
}

void rs_backlog_leave(struct rs_rx_conn *conn)
{
	rs_backlog_set(conn, 0);
	rs_rx_conn_warn(conn, false);
}

/*
 * Declares the port congested if its reader has stopped. One sender of many
 * cannot reach the threshold within its window. Unless it is told, its unsent
 * bytes fill its send buffer, and take POLLOUT from its other destinations.
 */
void rs_backlog_watchdog(struct work_struct *work)
{
	struct rs_binding *b = container_of(work, struct rs_binding,
					    watchdog.work);
	struct rs_rx_conn *conn;

	spin_lock_bh(&b->port->lock);
	list_for_each_entry(conn, &b->ready, queue) {
		if (!rs_flow_rcv_shut(conn->flow))
			continue;
		if (!b->progressed) {
			rs_binding_congest(b, true);
		} else if (!b->congested) {
			b->progressed = false;
			queue_delayed_work(rs_wq, &b->watchdog,
					   RS_READER_TIMEOUT);
		}
		break;
	}
	spin_unlock_bh(&b->port->lock);
}
