// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Snapshots of a lane. Any user may ask, so none of this takes long. */

#include "link/internal.h"

/* Flows whose windows are added up. */
#define RS_INFO_FLOWS 1024

static_assert(RDMASOCK_A_LANE_DEVICE + 1 == RS_INFO_FIRST);
static_assert(RDMASOCK_A_PATH_DEVICE + 1 == RS_INFO_FIRST);
static_assert((int)RDMASOCK_A_PATH_MAX <= (int)RDMASOCK_A_LANE_MAX);

static u32 rs_ms_since(unsigned long then)
{
	return jiffies_to_msecs(min(jiffies - then, 30UL * 24 * 3600 * HZ));
}

/* Adds the carrier's figures, and any fault that they show. */
void rs_carrier_info(struct rs_carrier *carrier, struct rs_info *info)
	__must_hold(&carrier->lane->lock)
{
	lockdep_assert_held(&carrier->lane->lock);
	rs_lane_value(info, CARRIER) = carrier->ops->kind;
	rs_lane_value(info, IFINDEX) = carrier->ifindex;
	rs_lane_value(info, CREDITS) = carrier->credit.held;
	rs_lane_value(info, CREDITS_OWED) = carrier->credit.owed;
	rs_lane_value(info, RING) = carrier->credit.ring;
	if (!carrier->ops->inspect)
		return;
	carrier->ops->inspect(carrier, info);
	rs_lane_value(info, FAULT) = rs_watchdog_diagnose(carrier, info);
}

static void rs_window_info(struct rs_lane *lane, struct rs_info *info)
	__must_hold(&lane->lock)
{
	unsigned int budget = RS_INFO_FLOWS;
	u64 tx_total = 0, rx_total = 0;
	struct rs_flow *flow;
	size_t tx, rx;

	list_for_each_entry(flow, &lane->members, member) {
		if (!budget--)
			break;
		if (rs_flow_state(flow) != RS_FLOW_OPEN)
			continue;
		tx = rs_flow_gap(&flow->tx.sent, &flow->tx.wnd_end);
		rx = rs_flow_gap(&flow->rx.next, &flow->rx.wnd_end);
		tx_total += tx;
		rx_total += rx;
		rs_lane_value(info, TX_SHUT) += !tx && rs_flow_unsent(flow);
		rs_lane_value(info, RX_SHUT) += !rx && __rs_flow_unread(flow);
	}
	rs_lane_value(info, TX_WINDOW) = min_t(u64, tx_total, U32_MAX);
	rs_lane_value(info, RX_WINDOW) = min_t(u64, rx_total, U32_MAX);
}

void rs_lane_info(struct rs_lane *lane, struct rs_info *info)
	__must_hold(&lane->lock)
{
	const struct rs_dialer *dialer = &lane->dialer;

	lockdep_assert_held(&lane->lock);
	memset(info, 0, sizeof(*info));
	rs_lane_value(info, ID) = lane->id;
	rs_lane_value(info, GENERATION) = lane->generation;
	rs_lane_value(info, FLOWS) = lane->nr_flows[0] + lane->nr_flows[1];
	rs_lane_value(info, WAITING) = !list_empty(&lane->control) ||
				       !list_empty(&lane->ready) ||
				       !list_empty(&lane->need_key);
	rs_lane_value(info, TX_NEXT) = lane->tx.next;
	rs_lane_value(info, TX_SENT) = lane->tx.sent;
	rs_lane_value(info, TX_ACKED) = lane->tx.acked;
	rs_lane_value(info, RX_NEXT) = lane->rx.next;
	rs_lane_value(info, PULLS) = lane->nr_pulls;
	rs_lane_value(info, PROGRESS) = lane->done;
	rs_lane_value(info, SILENT_MS) = rs_ms_since(lane->rx.heard);
	rs_lane_value(info, STRIKES) = READ_ONCE(dialer->strikes);
	if (dialer->rdma_failed && !dialer->no_device)
		rs_lane_value(info, DIAL_FAILED_MS) =
			max(rs_ms_since(dialer->rdma_tried), 1U);
	rs_window_info(lane, info);
	if (lane->carrier)
		rs_carrier_info(lane->carrier, info);
}

/*
 * The lane at @index of a link that the caller holds; false if there is none.
 * @past has no fault unless the lane has ever lost a carrier.
 */
bool rs_link_lane_info(struct rs_link *link, unsigned int index,
		       struct rs_info *now, struct rs_info *past)
{
	struct rs_lane *lane;

	spin_lock_bh(&link->rn->lock);
	lane = index < RS_LINK_LANES ? link->lanes[index] : NULL;
	spin_unlock_bh(&link->rn->lock);
	if (!lane)
		return false;

	rs_lane_lock(lane);
	rs_lane_info(lane, now);
	*past = lane->watchdog.past;
	rs_lane_value(past, AGE_MS) = rs_ms_since(lane->watchdog.past_at);
	rs_lane_unlock(lane);
	return true;
}
