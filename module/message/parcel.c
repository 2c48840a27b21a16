// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Parcels. Most messages are only bytes in a flow. One that must wait for an
 * operation, or whose fate the socket wants to know, is followed by a parcel,
 * which takes up send buffer meanwhile. Once posted, it is under the socket's lock.
 */

#include "message/message.h"

static_assert(!offsetof(struct rs_parcel, notice));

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

struct rs_parcel *rs_parcel_new(struct rs_dest *dest, size_t len,
				size_t head_len)
{
	struct rs_parcel *parcel = kzalloc(sizeof(*parcel), GFP_KERNEL_ACCOUNT);

	if (!parcel)
		return NULL;
	parcel->notice.peer = dest->to;
	parcel->notice.report.len = len;
	parcel->dest = dest;
	parcel->size = head_len + len;
	parcel->reported = READ_ONCE(dest->msk->report);
	rs_seg_list_init(&parcel->seg_list);
	INIT_LIST_HEAD(&parcel->waiting);
	return parcel;
}

/* For one that was never posted. */
void rs_parcel_free(struct rs_parcel *parcel)
{
	rs_segs_drop(&parcel->seg_list.segs);
	kfree(parcel);
}

static bool rs_parcel_is_ping(const struct rs_parcel *parcel)
{
	return !parcel->notice.peer.port;
}

static void rs_parcel_charge(struct rs_parcel *parcel, long bytes)
{
	struct rs_dest *dest = parcel->dest;

	WRITE_ONCE(dest->charged, dest->charged + bytes);
	atomic_long_add(bytes, &dest->msk->queued);
}

/* @error is 0 if the message has arrived. */
static void rs_parcel_end(struct rs_parcel *parcel, int error, bool unsure)
{
	struct rs_notice *notice = &parcel->notice;
	struct rs_msock *msk = parcel->dest->msk;

	list_del(&notice->list);
	rs_parcel_charge(parcel, -(long)sizeof(*parcel));
	notice->report.error = -error;
	notice->report.flags = unsure ? RDMASOCK_REPORT_UNSURE : 0;

	if (error && parcel->reported)
		rs_notice_post(msk, RS_NOTICE_REPORT, notice);
	else if (!error && rs_parcel_is_ping(parcel))
		rs_notice_post(msk, RS_NOTICE_PONG, notice);
	else
		kfree(parcel);
}

/* Gives a held parcel's bytes to its flow, or with an @error, drops them. */
void rs_parcel_release(struct rs_parcel *parcel, int error)
{
	bool followed = parcel->reported || rs_parcel_is_ping(parcel);
	struct rs_dest *dest = parcel->dest;
	struct rs_flow *flow = dest->flow;

	lockdep_assert_held(&dest->msk->lock);
	list_del_init(&parcel->waiting);
	if (followed && !error)
		rs_flow_mark(flow, RS_MARK_RECEIPTS, 0);
	if (!error && rs_flow_enqueue(flow, &parcel->seg_list))
		error = -ECONNRESET;

	if (error) {
		rs_stat_inc(rs_flow_net(flow), RS_STAT_MESSAGES_DROPPED);
		rs_segs_drop(&parcel->seg_list.segs);
		rs_parcel_charge(parcel, -(long)parcel->size);
		rs_parcel_end(parcel, error, false);
		return;
	}

	/* The bytes stay in the send buffer, but on the flow's account. */
	WRITE_ONCE(dest->charged, dest->charged - parcel->size);
	rs_dest_wrote(dest);
	if (followed)
		list_move_tail(&parcel->notice.list, &dest->sent);
	else
		rs_parcel_end(parcel, 0, false);
}

/* Sends the message now, or holds it among an operation's @followers. */
void rs_parcel_post(struct rs_parcel *parcel, struct list_head *followers)
{
	struct rs_dest *dest = parcel->dest;

	lockdep_assert_held(&dest->msk->lock);
	if (parcel->reported)
		parcel->notice.report.id = dest->msk->next_id++;
	rs_parcel_charge(parcel, sizeof(*parcel) + parcel->size);
	list_add_tail(&parcel->notice.list, &dest->held);
	if (followers)
		list_add_tail(&parcel->waiting, followers);
	else
		rs_parcel_release(parcel, 0);
}

void rs_parcels_settle(struct rs_dest *dest, const struct rs_wire_receipt *now)
{
	struct rs_parcel *parcel, *next;
	enum rs_fate fate;

	list_for_each_entry_safe(parcel, next, &dest->sent, notice.list) {
		fate = rs_receipt_fate(&dest->receipt, now,
				       parcel->seg_list.end);
		if (fate == RS_FATE_PENDING)
			break;
		if (fate == RS_FATE_QUEUED || rs_parcel_is_ping(parcel))
			rs_parcel_end(parcel, 0, false);
		else
			rs_parcel_end(parcel, -ECONNREFUSED,
				      fate == RS_FATE_UNKNOWN);
	}
	dest->receipt = *now;
}

/* For messages up to offset @end. One whose last byte never left has not arrived. */
void rs_parcels_fail_sent(struct rs_dest *dest, u64 end, int error)
{
	u64 left = rs_flow_snd_max(dest->flow);
	struct rs_parcel *parcel, *next;

	list_for_each_entry_safe(parcel, next, &dest->sent, notice.list) {
		if (parcel->seg_list.end > end)
			break;
		rs_parcel_end(parcel, error, parcel->seg_list.end <= left);
	}
}

/* The flow sends no more. */
void rs_parcels_fail(struct rs_dest *dest, int error)
{
	struct rs_parcel *parcel, *next;

	rs_parcels_fail_sent(dest, U64_MAX, error);
	list_for_each_entry_safe(parcel, next, &dest->held, notice.list)
		rs_parcel_release(parcel, error);
}
