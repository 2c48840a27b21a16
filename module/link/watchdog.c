// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The watchdog. Time alone cannot tell a stalled lane from a slow one, so it
 * acts only on states that no waiting would end. Mere silence is for the probe
 * in timer.c. Whichever ends a carrier, a snapshot of the lane is kept.
 */

#include "link/internal.h"

/* For so long, a stall's snapshot is not replaced by that of a mere failure. */
#define RS_STALL_KEPT (600 * HZ)

static const char *const rs_stall_names[] = {
	[RDMASOCK_FAULT_LOST_EVENT] = "a completion event was lost",
	[RDMASOCK_FAULT_UNSIGNALLED] =
		"the send queue is full of unsignalled requests",
	[RDMASOCK_FAULT_NO_CREDITS] = "the peer returns no credits",
};

/*
 * The header that acknowledges a batch returns every credit spent up to it. So
 * the only credits that can be out are those of the @lone_sends, the headers
 * without frames that followed the last batch.
 */
static bool rs_credits_lost(const struct rs_carrier *carrier, u32 lone_sends)
{
	const struct rs_lane_tx *tx = &carrier->lane->tx;

	return rs_carrier_established(carrier) && tx->acked == tx->next &&
	       !rs_credit_may_send(&carrier->credit) &&
	       carrier->credit.held + lone_sends < RS_RING_MIN;
}

enum rdmasock_fault rs_watchdog_diagnose(const struct rs_carrier *carrier,
					 const struct rs_info *info)
{
	if (rs_lane_value(info, UNREAPED))
		return RDMASOCK_FAULT_LOST_EVENT;
	if (rs_lane_value(info, UNSIGNALLED) >= rs_lane_value(info, SEND_SLOTS))
		return RDMASOCK_FAULT_UNSIGNALLED;
	if (rs_credits_lost(carrier, rs_lane_value(info, LONE_SENDS)))
		return RDMASOCK_FAULT_NO_CREDITS;
	return RDMASOCK_FAULT_NONE;
}

static void rs_watchdog_fire(struct rs_lane *lane, struct rs_carrier *carrier,
			     const struct rs_info *info)
{
	union rs_sockaddr peer;

	rs_addr_to_sockaddr(&lane->link->paths[0], 0, &peer);
	pr_warn_ratelimited(
		"lane %u to %pISc stalled on %s: %s; replacing its queue pair (see 'rdmasock doctor')\n",
		lane->id, &peer.sa, info->device,
		rs_stall_names[lane->watchdog.fault]);
	rs_stat_inc(lane->rn, RS_STAT_LANES_STALLED);
	rs_carrier_fail(carrier, RS_CAUSE_STALLED);
}

/* From the lane's timer, which comes every @period while there is work. */
void rs_watchdog_check(struct rs_lane *lane, struct rs_carrier *carrier,
		       unsigned long period) __must_hold(&lane->lock)
{
	u32 progress = lane->done + lane->rx.next + lane->generation;
	unsigned long timeout = rs_timeout(stall_timeout_ms);
	struct rs_watchdog *dog = &lane->watchdog;
	struct rs_info info = {};

	if (progress == dog->progress &&
	    (lane->rx.probing || rs_lane_expects(lane, carrier)))
		rs_carrier_info(carrier, &info);
	dog->progress = progress;

	if (!dog->fault || dog->fault != rs_lane_value(&info, FAULT)) {
		dog->fault = rs_lane_value(&info, FAULT);
		dog->checks = 0;
		dog->since = jiffies;
		return;
	}
	/*
	 * Checks are counted too: time that this host spent frozen is no
	 * evidence.
	 */
	if (++dog->checks >= timeout / period &&
	    time_after_eq(jiffies, dog->since + timeout) &&
	    !rs_carrier_failed(carrier))
		rs_watchdog_fire(lane, carrier, &info);
}

static enum rdmasock_fault rs_fault_of(const struct rs_watchdog *dog,
				       enum rs_cause cause)
{
	switch (cause) {
	case RS_CAUSE_STALLED:
		return dog->fault;
	case RS_CAUSE_REPLACED:
		return RDMASOCK_FAULT_REPLACED;
	case RS_CAUSE_SILENT:
	case RS_CAUSE_STUCK:
		return RDMASOCK_FAULT_SILENT;
	case RS_CAUSE_DISCONNECTED:
		return RDMASOCK_FAULT_DISCONNECTED;
	case RS_CAUSE_TRANSPORT:
		return RDMASOCK_FAULT_TRANSPORT;
	case RS_CAUSE_DEVICE:
		return RDMASOCK_FAULT_DEVICE;
	case RS_CAUSE_STRIPE:
		return RDMASOCK_FAULT_STRIPE;
	default:
		return RDMASOCK_FAULT_OTHER;
	}
}

/* The lane is about to lose its carrier, which has not been stopped yet. */
void rs_watchdog_snapshot(struct rs_lane *lane, enum rs_cause cause)
	__must_hold(&lane->lock)
{
	struct rs_watchdog *dog = &lane->watchdog;
	enum rdmasock_fault fault = rs_fault_of(dog, cause);

	dog->fault = RDMASOCK_FAULT_NONE;
	/* A tcp carrier ends whenever RDMA is back, and has no queues to show. */
	if (!lane->carrier->ops->inspect)
		return;
	if (fault < RDMASOCK_FAULT_LOST_EVENT &&
	    rs_lane_value(&dog->past, FAULT) >= RDMASOCK_FAULT_LOST_EVENT &&
	    time_in_range(jiffies, dog->past_at, dog->past_at + RS_STALL_KEPT))
		return;

	rs_lane_info(lane, &dog->past);
	rs_lane_value(&dog->past, FAULT) = fault;
	dog->past_at = jiffies;
}
