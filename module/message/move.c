// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Moving a tx_conn's flow to another link, when its own has gone or no longer
 * follows the socket's path. The flow is closed, and opened again at the first
 * message of which no byte has left.
 *
 * If the peer has restarted, or its address is another host's, messages that
 * have begun to leave are dropped, as RDS drops them. If only the path has
 * changed, the flow is cut after them, and they are finished first.
 */

#include "message/rma/rma.h"

static size_t rs_message_size(const void *head)
{
	struct rs_wire_message hdr;
	u32 word;

	memcpy(&hdr, head, sizeof(hdr));
	word = be32_to_cpu(hdr.len);
	if (word & RS_MESSAGE_F_COOKIE)
		return sizeof(struct rs_message_head) +
		       (word & ~RS_MESSAGE_F_COOKIE);
	return sizeof(hdr) + word;
}

/*
 * Gives the flow's route as it is now: a socket that is bound to the wildcard
 * may have a new source address. If there is no route, gives the old one.
 * Sleeps.
 */
void rs_msock_reroute(struct rs_msock *msk, const struct rs_flow *flow,
		      struct rs_route *route)
{
	*route = *rs_flow_route(flow);
	route->local = msk->binding.name.addr;
	if (rs_route_resolve(msk->rn->net, route))
		*route = *rs_flow_route(flow);
}

/*
 * Returns why @flow may not send now, if there is a reason. A new source
 * address counts as a change of path. Sleeps.
 */
enum rs_bar rs_msock_recheck(struct rs_msock *msk, struct rs_flow *flow)
{
	struct rs_route route;
	enum rs_bar bar;

	if (rs_flow_bar(flow))
		rs_flow_recheck(flow);
	bar = rs_flow_bar(flow);
	if (bar != RS_BAR_NO_ROUTE)
		return bar;
	rs_msock_reroute(msk, flow, &route);
	return rs_addr_equal(&route.local, &rs_flow_route(flow)->local) ?
		       bar :
		       RS_BAR_DIVERTED;
}

static bool rs_tx_conn_may_reopen(const struct rs_tx_conn *conn)
{
	enum rs_outcome outcome = rs_flow_outcome(conn->flow);

	return conn->moving || outcome == RS_OUT_LINK_RESET ||
	       outcome == RS_OUT_LINK_TIMEOUT;
}

/* Settles the @count messages before offset @from, which will not be sent again. */
static void rs_tx_conn_settle_begun(struct rs_tx_conn *conn, u64 from,
				    u32 count) __must_hold(&conn->msk->lock)
{
	struct rs_flow *flow = conn->flow;

	rs_tx_conn_sync(conn);
	rs_tracked_msgs_fail_sent(conn, from,
				  rs_outcome_errno(rs_flow_outcome(flow)));
	if (!rs_flow_delivered(flow) && !rs_flow_cut_acked(flow) &&
	    rs_flow_arrived(flow) < from)
		rs_stat_add(rs_flow_net(flow), RS_STAT_MESSAGES_DROPPED,
			    max_t(s32, count - conn->delivered, 0));
	conn->delivered = count;
	conn->check_count = count;
	conn->check_offset = from;
}

/*
 * For a flow that has finished and left its lane. Returns false to be called
 * again.
 */
static bool rs_tx_conn_reopen(struct rs_tx_conn *conn,
			      const struct rs_route *route)
	__must_hold(&conn->msk->lock)
{
	struct rs_flow *flow = conn->flow;
	u32 count;
	u64 from;
	int err;

	if (!rs_tx_conn_may_reopen(conn)) {
		rs_flow_abort(flow);
		return true;
	}
	from = rs_flow_next_head(flow, rs_message_size, &count);
	rs_tx_conn_settle_begun(conn, from, count);
	if (list_empty(&conn->held) && rs_flow_drop_if_ends(flow, from))
		return true;

	err = rs_msock_reopen(conn->msk, flow, from, route, RS_SERVICE_MESSAGE);
	conn->receipt = rs_flow_receipt(flow).body;
	conn->moving = false;
	return !err;
}

/* Whether the peer has all before the cut, and has said what became of it. */
static bool rs_tx_conn_cut_settled(struct rs_tx_conn *conn)
	__must_hold(&conn->msk->lock)
{
	struct rs_tracked_msg *tracked =
		list_first_entry_or_null(&conn->sent, struct rs_tracked_msg,
					 notice.list);

	return rs_flow_cut_acked(conn->flow) &&
	       (!tracked ||
		tracked->seg_list.end > rs_flow_cut_offset(conn->flow));
}

/*
 * Closes a flow that may not send: at once, or after the messages that have
 * begun.
 */
static void rs_tx_conn_leave(struct rs_tx_conn *conn, enum rs_bar bar)
	__must_hold(&conn->msk->lock)
{
	struct rs_flow *flow = conn->flow;
	bool now = bar == RS_BAR_MOVED;
	u32 count;
	u64 at;

	if (bar == RS_BAR_DIVERTED && !conn->moving) {
		at = rs_flow_next_head(flow, rs_message_size, &count);
		now = at == rs_flow_first(flow);
		conn->moving = !now && rs_flow_cut(flow, at);
	}
	if (now || rs_tx_conn_cut_settled(conn)) {
		conn->moving = true;
		rs_flow_close(flow, now ? RS_OUT_RESET : RS_OUT_DONE, false);
	}
}

void rs_tx_conn_move(struct work_struct *work)
{
	struct rs_tx_conn *conn = container_of(work, struct rs_tx_conn,
					       move.work);
	struct rs_msock *msk = conn->msk;
	struct rs_flow *flow = conn->flow;
	enum rs_bar bar = rs_msock_recheck(msk, flow);
	bool detached, again = true;
	struct rs_route route;

	if (rs_flow_closing(flow))
		rs_flow_abandon(flow);
	detached = rs_flow_detached(flow);
	if (detached)
		rs_msock_reroute(msk, flow, &route);

	spin_lock_bh(&msk->lock);
	if (detached && rs_flow_keeps_unsent(flow))
		again = !rs_tx_conn_reopen(conn, &route);
	else if (!rs_flow_closing(flow))
		rs_tx_conn_leave(conn, bar);
	rs_tx_conn_sync(conn);
	if (again && conn->state != RS_TX_CONN_CLOSED &&
	    (rs_flow_bar(flow) || rs_flow_closing(flow) || conn->moving))
		rs_flow_arm_work(flow, &conn->move, RS_BAR_POLL);
	spin_unlock_bh(&msk->lock);

	rs_flow_push(flow);
	msk->sk.sk_write_space(&msk->sk);
	rs_flow_put(flow);
}
