// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A lane's timer: delayed acknowledgments, keepalive probes, and giving the
 * peer up. Now and then it also starts an audit, which visits each flow of the
 * lane.
 */

#include "link/internal.h"

/* How long an acknowledgment waits for a batch to ride on. */
#define RS_ACK_DELAY (HZ / 25)
/* How long a lane with nothing to do may be silent. */
#define RS_IDLE_PROBE (5 * HZ)

static void rs_lane_arm_timer(struct rs_lane *lane, unsigned long delay)
	__must_hold(&lane->lock)
{
	lane->timer_fast = delay <= RS_ACK_DELAY;
	if (lane->state == RS_LANE_DEAD)
		return;
	/* The handler begins with our lock, so it cannot put this too soon. */
	if (!mod_delayed_work(rs_wq, &lane->timer, delay))
		rs_link_get(lane->link);
}

/* Makes sure that the timer runs within RS_ACK_DELAY. */
void rs_lane_timer_soon(struct rs_lane *lane) __must_hold(&lane->lock)
{
	if (!lane->timer_fast)
		rs_lane_arm_timer(lane, RS_ACK_DELAY);
}

/* The carrier has shown that it reaches the peer. */
void rs_lane_heard(struct rs_lane *lane) __must_hold(&lane->lock)
{
	lane->rx.heard = jiffies;
	lane->rx.probing = false;
}

/* Whether anything is waiting on @carrier. */
bool rs_lane_expects(struct rs_lane *lane, struct rs_carrier *carrier)
	__must_hold(&lane->lock)
{
	return rs_lane_has_work(lane) || lane->nr_pulls ||
	       !rs_carrier_established(carrier);
}

/*
 * siw overlooks a first SEND that closely follows its accept, until more bytes
 * come. So the dialer repeats it, at doubling intervals, while it has credits.
 */
static void rs_lane_repeat_first_send(struct rs_lane *lane,
				      struct rs_carrier *carrier)
{
	unsigned int sent = RS_RING_MIN - carrier->credit.held;

	if (!carrier->dialed || rs_carrier_established(carrier))
		return;
	if (time_after(jiffies, lane->attached + (RS_ACK_DELAY << sent)))
		lane->tx.request_ack = true;
}

/*
 * Whether a closed flow is to stop waiting for an absent peer. It holds its
 * socket, and so a namespace and the module, while other flows may keep the
 * link for ever. A message socket decides for itself, as only the peer's answer
 * tells what became of its operations.
 */
static bool rs_flow_orphan_expired(struct rs_lane *lane,
				   const struct rs_flow *flow)
{
	return !flow->wanted && flow->ops &&
	       flow->route.protocol != IPPROTO_UDP &&
	       rs_lane_unheard(lane, rs_timeout(peer_timeout_ms));
}

/*
 * Each flow frees its spare segment, so that an idle one keeps none. A peer may
 * answer probes and yet never pull our offers: failing the carrier frees them.
 */
static void rs_flow_audit(struct rs_lane *lane, struct rs_flow *flow)
{
	if (rs_flow_orphan_expired(lane, flow) && rs_lane_abandon(lane, flow))
		return;
	rs_flow_drop_spare(flow);
	if (__rs_flow_queued(flow))
		rs_flow_check_sender(lane, flow);
	else
		rs_flow_check_path(lane, flow);
	rs_lane_schedule(lane, flow);
	if (lane->carrier && rs_offers_overdue(&flow->tx.offers))
		rs_carrier_fail(lane->carrier, RS_CAUSE_SILENT);
}

void rs_lane_audit(struct work_struct *work)
{
	struct rs_lane *lane = container_of(work, struct rs_lane, audit.work);

	rs_lane_walk(lane, rs_flow_audit);
	rs_link_put(lane->link);
}

void rs_lane_audit_now(struct rs_lane *lane)
{
	rs_link_queue(lane->link, rs_wq, &lane->audit, 0);
}

static void rs_lane_audit_if_due(struct rs_lane *lane)
{
	struct rs_carrier *carrier = rs_lane_carrier(lane);

	if (time_in_range(jiffies, lane->audited,
			  lane->audited + rs_timeout(peer_timeout_ms)))
		return;
	lane->audited = jiffies;
	rs_lane_audit_now(lane);
	if (!carrier)
		return;
	rs_lane_check_idle(lane, carrier);
	/* A stripe may never complete the invalidation of a key. */
	if (rs_offers_overdue(&lane->revoking))
		rs_carrier_fail(carrier, RS_CAUSE_SILENT);
}

/* On a slow path, a probe's answer queues behind as many pulls as there are. */
static unsigned long rs_lane_probe_timeout(struct rs_lane *lane)
{
	unsigned long timeout = rs_timeout(probe_timeout_ms);

	return timeout + min(2 * max(ewma_rs_delay_read(&lane->pull_time),
				     ewma_rs_delay_read(&lane->offer_time)),
			     4 * timeout);
}

/* The longest that pinned pages stay in use if the network fails. */
unsigned long rs_lane_give_up_time(struct rs_lane *lane)
{
	if (READ_ONCE(lane->reads_late))
		return MAX_SCHEDULE_TIMEOUT;
	/* A lane that only waits for pulls is probed as an idle one is. */
	return RS_IDLE_PROBE + 2 * rs_lane_probe_timeout(lane);
}

/* Probes a silent peer, or fails the carrier. Returns when to run again. */
static unsigned long rs_lane_probe(struct rs_lane *lane,
				   struct rs_carrier *carrier)
{
	unsigned long timeout = rs_timeout(probe_timeout_ms);
	bool expects = rs_lane_expects(lane, carrier);
	unsigned long quiet = expects ? timeout / 4 : RS_IDLE_PROBE;
	struct rs_lane_rx *rx = &lane->rx;

	timeout = rs_lane_probe_timeout(lane);
	/* TCP backs off after a loss, and a new connection would do no better. */
	if (lane->role == RS_ROLE_FALLBACK)
		timeout *= 2;

	if (carrier->ops->watch)
		carrier->ops->watch(carrier, timeout);

	/*
	 * A probe waits behind a stripe's registrations, so that may be at
	 * fault.
	 */
	if (rx->probing) {
		if (time_after(jiffies, rx->probed + timeout - timeout / 4))
			rs_carrier_fail(carrier, carrier->striped ?
							 RS_CAUSE_STRIPE :
							 RS_CAUSE_SILENT);
	} else if (time_after_eq(jiffies, rx->heard + quiet)) {
		lane->tx.request_ack = true;
		rx->probing = true;
		rx->probed = jiffies;
	}

	/* Probes are small, and can pass where the answers to READs do not. */
	timeout = min(2 * timeout, rs_timeout(peer_timeout_ms));
	if (lane->nr_pulls && time_after(jiffies, lane->pulled + timeout))
		rs_carrier_fail(carrier, RS_CAUSE_STUCK);

	if (expects || rx->probing || rx->owed)
		return RS_ACK_DELAY;
	return rs_until(rx->heard + quiet);
}

/*
 * For a lane with no flows and no carrier, while another lane has one. It may
 * never have a carrier again, so closed flows' pages cannot wait for that.
 */
static void rs_lane_tick_unused(struct rs_lane *lane) __must_hold(&lane->lock)
{
	lane->rx.heard = jiffies;
	if (rs_offers_overdue(&lane->lingering))
		rs_offers_release(lane, &lane->lingering);
}

/*
 * Only a socket knows how long it is to wait, so the link of an absent peer stays
 * while any flow is wanted. Those that only receive give way if room is short.
 */
static bool rs_link_worth_keeping(struct rs_link *link)
{
	if (atomic_read(&link->owned))
		return true;
	return atomic_read(&link->wanted) && !rs_buffers_under_pressure() &&
	       READ_ONCE(link->rn->nr_links) < RS_LINKS_MAX / 4 * 3;
}

static unsigned long rs_lane_wait_for_peer(struct rs_lane *lane)
{
	if (rs_lane_dispensable(lane))
		rs_lane_tick_unused(lane);
	else if (atomic_read(&lane->link->owned))
		rs_link_confirm_names(lane->link);
	if (!rs_lane_unheard(lane, rs_timeout(peer_timeout_ms)))
		return HZ / 2;
	if (!rs_link_worth_keeping(lane->link))
		rs_link_kill(lane->link, RS_CAUSE_UNREACHABLE);
	else
		rs_lane_audit_if_due(lane);
	if (!atomic_read(&lane->link->owned))
		rs_offers_release(lane, &lane->lingering);
	return 2 * HZ;
}

static unsigned long rs_lane_tick(struct rs_lane *lane)
{
	struct rs_carrier *carrier = rs_lane_carrier(lane);
	struct rs_lane_rx *rx = &lane->rx;

	if (!carrier)
		return rs_lane_wait_for_peer(lane);

	/* The peer answers probes, but acknowledges no batch. */
	if (lane->tx.acked != lane->tx.next && !rx->probing &&
	    time_after(rx->heard, lane->tx.moved + rs_timeout(peer_timeout_ms)))
		rs_link_kill(lane->link, RS_CAUSE_UNREACHABLE);

	if ((lane->role == RS_ROLE_FALLBACK && !rs_setting(tcp_carrier)) ||
	    (lane->role == RS_ROLE_LOCAL && !rs_setting(local_carrier)))
		rs_carrier_fail(carrier, RS_CAUSE_DISABLED);
	if (rx->owed && time_after_eq(jiffies, rx->owed_since + RS_ACK_DELAY))
		lane->tx.ack_now = true;
	rs_lane_repeat_first_send(lane, carrier);
	rs_lane_audit_if_due(lane);
	rs_watchdog_check(lane, carrier, RS_ACK_DELAY);
	return rs_lane_probe(lane, carrier);
}

void rs_lane_timer(struct work_struct *work)
{
	struct rs_lane *lane = container_of(work, struct rs_lane, timer.work);

	rs_lane_lock(lane);
	if (lane->state != RS_LANE_DEAD)
		rs_lane_arm_timer(lane, rs_lane_tick(lane));
	rs_lane_send_and_notify(lane);
	rs_lane_unlock(lane);
	rs_link_put(lane->link);
}
