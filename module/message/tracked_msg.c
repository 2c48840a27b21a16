// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Most messages are only bytes in a flow. One is tracked if it must wait for an
 * earlier operation on a region, or if the socket wants its outcome, as for a
 * ping or with RDMASOCK_REPORT. Its record counts against the send buffer, and
 * once posted is under the socket's lock.
 */

#include "message/message.h"

static_assert(!offsetof(struct rs_tracked_msg, notice));

int rs_outcome_errno(enum rs_outcome outcome)
{
	switch (outcome) {
	case RS_OUT_NOT_YET:
	case RS_OUT_UNPROVEN:
	case RS_OUT_WRONG_HOST:
	case RS_OUT_NO_LINK:
		return -EHOSTUNREACH;
	case RS_OUT_RULE:
		return -ENETUNREACH;
	case RS_OUT_RESOURCES:
		return -ENOBUFS;
	case RS_OUT_LINK_TIMEOUT:
		return -ETIMEDOUT;
	default:
		return -ECONNRESET;
	}
}

struct rs_tracked_msg *rs_tracked_msg_new(struct rs_tx_conn *conn, size_t len,
					  size_t head_len)
{
	struct rs_tracked_msg *tracked = kzalloc(sizeof(*tracked),
						 GFP_KERNEL_ACCOUNT);

	if (!tracked)
		return NULL;
	tracked->notice.peer = conn->to;
	tracked->notice.report.len = len;
	tracked->conn = conn;
	tracked->size = head_len + len;
	tracked->reported = READ_ONCE(conn->msk->report);
	rs_seg_list_init(&tracked->seg_list);
	INIT_LIST_HEAD(&tracked->waiting);
	return tracked;
}

/* For one that was never posted. */
void rs_tracked_msg_free(struct rs_tracked_msg *tracked)
{
	rs_segs_drop(&tracked->seg_list.segs);
	kfree(tracked);
}

static bool rs_tracked_msg_is_ping(const struct rs_tracked_msg *tracked)
{
	return !tracked->notice.peer.port;
}

static void rs_tracked_msg_charge(struct rs_tracked_msg *tracked, long bytes)
{
	struct rs_tx_conn *conn = tracked->conn;

	WRITE_ONCE(conn->charged, conn->charged + bytes);
	atomic_long_add(bytes, &conn->msk->queued);
}

/* @error is 0 if the message has arrived. */
static void rs_tracked_msg_end(struct rs_tracked_msg *tracked, int error,
			       bool unsure)
{
	struct rs_notice *notice = &tracked->notice;
	struct rs_msock *msk = tracked->conn->msk;

	list_del(&notice->list);
	rs_tracked_msg_charge(tracked, -(long)sizeof(*tracked));
	notice->report.error = -error;
	notice->report.flags = unsure ? RDMASOCK_REPORT_UNSURE : 0;

	if (error && tracked->reported)
		rs_notice_post(msk, RS_NOTICE_REPORT, notice);
	else if (!error && rs_tracked_msg_is_ping(tracked))
		rs_notice_post(msk, RS_NOTICE_PONG, notice);
	else
		kfree(tracked);
}

/* Gives a held message's bytes to its flow, or with an @error, drops them. */
void rs_tracked_msg_release(struct rs_tracked_msg *tracked, int error)
{
	bool followed = tracked->reported || rs_tracked_msg_is_ping(tracked);
	struct rs_tx_conn *conn = tracked->conn;
	struct rs_flow *flow = conn->flow;

	lockdep_assert_held(&conn->msk->lock);
	list_del_init(&tracked->waiting);
	if (followed && !error)
		rs_flow_mark(flow, RS_MARK_RECEIPTS, 0);
	if (!error && rs_flow_enqueue(flow, &tracked->seg_list))
		error = -ECONNRESET;

	if (error) {
		rs_stat_inc(rs_flow_net(flow), RS_STAT_MESSAGES_DROPPED);
		rs_segs_drop(&tracked->seg_list.segs);
		rs_tracked_msg_charge(tracked, -(long)tracked->size);
		rs_tracked_msg_end(tracked, error, false);
		return;
	}

	/* The bytes stay in the send buffer, but on the flow's account. */
	WRITE_ONCE(conn->charged, conn->charged - tracked->size);
	rs_tx_conn_wrote(conn);
	if (followed)
		list_move_tail(&tracked->notice.list, &conn->sent);
	else
		rs_tracked_msg_end(tracked, 0, false);
}

/* Sends the message now, or holds it among an operation's @followers. */
void rs_tracked_msg_post(struct rs_tracked_msg *tracked,
			 struct list_head *followers)
{
	struct rs_tx_conn *conn = tracked->conn;

	lockdep_assert_held(&conn->msk->lock);
	if (tracked->reported)
		tracked->notice.report.id = conn->msk->next_id++;
	rs_tracked_msg_charge(tracked, sizeof(*tracked) + tracked->size);
	list_add_tail(&tracked->notice.list, &conn->held);
	if (followers)
		list_add_tail(&tracked->waiting, followers);
	else
		rs_tracked_msg_release(tracked, 0);
}

/* Ends the tracked messages whose outcome the receipt @now gives. */
void rs_tracked_msgs_settle(struct rs_tx_conn *conn,
			    const struct rs_wire_receipt *now)
{
	struct rs_tracked_msg *tracked, *next;
	enum rs_fate fate;

	list_for_each_entry_safe(tracked, next, &conn->sent, notice.list) {
		fate = rs_receipt_fate(&conn->receipt, now,
				       tracked->seg_list.end);
		if (fate == RS_FATE_PENDING)
			break;
		if (fate == RS_FATE_QUEUED || rs_tracked_msg_is_ping(tracked))
			rs_tracked_msg_end(tracked, 0, false);
		else
			rs_tracked_msg_end(tracked, -ECONNREFUSED,
					   fate == RS_FATE_UNKNOWN);
	}
	conn->receipt = *now;
}

/*
 * Fails the messages up to offset @end. Those that have wholly left may yet
 * have arrived, and are reported as unsure.
 */
void rs_tracked_msgs_fail_sent(struct rs_tx_conn *conn, u64 end, int error)
{
	u64 left = rs_flow_snd_max(conn->flow);
	struct rs_tracked_msg *tracked, *next;

	list_for_each_entry_safe(tracked, next, &conn->sent, notice.list) {
		if (tracked->seg_list.end > end)
			break;
		rs_tracked_msg_end(tracked, error,
				   tracked->seg_list.end <= left);
	}
}

/* Fails every tracked message, as the flow will send no more. */
void rs_tracked_msgs_fail(struct rs_tx_conn *conn, int error)
{
	struct rs_tracked_msg *tracked, *next;

	rs_tracked_msgs_fail_sent(conn, U64_MAX, error);
	list_for_each_entry_safe(tracked, next, &conn->held, notice.list)
		rs_tracked_msg_release(tracked, error);
}
