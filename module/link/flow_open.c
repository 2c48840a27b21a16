// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Opening a flow: finding its link and lane, and trying again after "not yet".
 * No byte is sent before the peer has accepted, so a flow whose link dies first
 * simply moves to the next link.
 */

#include "link/internal.h"

#define RS_RETRY_MAX (HZ / 2)
/* A flow that has been trying for so long does so less often. */
#define RS_RETRY_LONG (10 * HZ)
#define RS_RETRY_LONG_MAX (2 * HZ)
/* A waiting flow tries again this often, as not every change wakes it. */
#define RS_PENDING_MAX (10 * HZ)

/* The outcome comes as RS_EV_STATE. */
int rs_flow_open(struct rs_flow *flow, const struct rs_opening *how, gfp_t gfp)
{
	struct rs_opener *opener = kzalloc(sizeof(*opener), gfp);

	if (!opener)
		return -ENOMEM;
	opener->how = *how;
	opener->waiter.flow = flow;
	opener->waiter.since = jiffies;
	opener->waiter.eager = how->eager;
	opener->began = jiffies;
	opener->deadline = jiffies + (how->patience ?: MAX_JIFFY_OFFSET);
	INIT_LIST_HEAD(&opener->waiter.list);

	spin_lock_bh(&flow->lock);
	if (flow->state == RS_FLOW_WAITING && !flow->opener) {
		flow->opener = opener;
		opener = NULL;
		rs_flow_arm(flow, 0);
	}
	spin_unlock_bh(&flow->lock);
	kfree(opener);
	return 0;
}

/* If the flow is waiting to open, it tries now. Atomic. */
void rs_flow_retry(struct rs_flow *flow)
{
	spin_lock_bh(&flow->lock);
	if (flow->state == RS_FLOW_WAITING && flow->opener)
		rs_flow_arm(flow, 0);
	spin_unlock_bh(&flow->lock);
}

/* The peer has refused the OPEN, or its link has died first. */
void rs_opener_failed(struct rs_lane *lane, struct rs_flow *flow,
		      enum rs_outcome outcome) __must_hold(&flow->lock)
{
	struct rs_opener *opener = flow->opener;

	if (outcome == RS_OUT_WRONG_HOST)
		rs_link_lose_name(lane->link, &opener->how.peer);
	if (outcome == RS_OUT_BYPASS && !opener->pin &&
	    !rs_link_pinned(lane->link) &&
	    (lane->link->features & RS_FEATURE_PINNED)) {
		opener->pin = true;
		outcome = RS_OUT_NOT_YET;
	} else if (outcome == RS_OUT_BYPASS && !opener->first_lane &&
		   lane->id >= RS_LANE_SPARE) {
		/* A peer without RS_FEATURE_PINNED judges each lane by itself. */
		opener->first_lane = true;
		outcome = RS_OUT_NOT_YET;
	}
	opener->refused = true;
	opener->refusal = outcome;
	flow->todo = flow->tx.marked ? BIT(RS_FRAME_MARK) : 0;
	if (rs_flow_close_sent(flow))
		rs_flow_set_close_state(flow, RS_FLOW_CLOSE_DUE);
	rs_flow_set_state(flow, RS_FLOW_WAITING, outcome);
	rs_flow_arm(flow, 0);
	rs_lane_remove(lane, flow);
}

static enum rs_outcome rs_opener_await_rdma(struct rs_opener *opener,
					    struct rs_lane *lane)
	__must_hold(&lane->lock)
{
	struct rs_dialer *dialer = &lane->dialer;

	if (lane->had_rdma)
		return RS_OUT_DONE;
	if (!dialer->rdma_failed)
		return RS_OUT_PENDING;
	if (!opener->how.eager)
		return RS_OUT_NO_RDMA;

	if (time_before(dialer->rdma_tried, opener->waiter.since)) {
		rs_dial_in(lane, 0);
		return RS_OUT_PENDING;
	}
	return dialer->no_device ? RS_OUT_NO_RDMA : RS_OUT_PENDING;
}

/* After RS_OUT_DONE, @opener belongs to the lane, and may be gone. */
static enum rs_outcome rs_opener_enter(struct rs_opener *opener,
				       struct rs_lane *lane)
{
	enum rs_outcome outcome = RS_OUT_DONE;
	struct rs_flow *flow = opener->waiter.flow;
	int err;

	rs_lane_lock(lane);
	if (opener->how.need_rdma)
		outcome = rs_opener_await_rdma(opener, lane);
	/* If this lane cannot be dialed, a flow on it would time the link out. */
	if (!outcome && !rs_lane_carrier(lane) && rs_lane_dispensable(lane))
		outcome = RS_OUT_PENDING;
	if (!outcome)
		outcome = rs_route_admit(&flow->route, lane);
	/* The path has changed since the link was chosen for it. */
	if (outcome == RS_OUT_BYPASS && opener->how.persistent)
		outcome = RS_OUT_NOT_YET;
	if (!outcome && flow->ops->admit)
		outcome = flow->ops->admit(flow, lane);
	if (outcome == RS_OUT_PENDING)
		rs_link_await(lane->link, &opener->waiter);
	if (outcome)
		goto unlock;

	rs_waiter_remove(&opener->waiter);
	spin_lock(&flow->lock);
	err = rs_lane_add(lane, flow, lane->next_flow);
	if (!err) {
		lane->next_flow += 2;
		flow->todo |= BIT(RS_FRAME_OPEN);
		rs_flow_set_state(flow, RS_FLOW_OPENING, RS_OUT_DONE);
		rs_lane_schedule(lane, flow);
		rs_flow_disarm(flow);
	}
	spin_unlock(&flow->lock);
	if (err)
		outcome = err == -ENOLINK ? RS_OUT_LINK_RESET :
					    RS_OUT_RESOURCES;
unlock:
	rs_lane_send_and_notify(lane);
	rs_lane_unlock(lane);
	return outcome;
}

static enum rs_outcome rs_outcome_of(int err)
{
	switch (err) {
	case -EINPROGRESS:
		return RS_OUT_PENDING;
	case -EBUSY:
		return RS_OUT_NOT_YET;
	case -EPERM:
		return RS_OUT_RULE;
	case -ENOMEM:
	case -ENOBUFS:
		return RS_OUT_RESOURCES;
	default:
		return RS_OUT_NO_LINK;
	}
}

/* Tells a message socket that there is no route: it may choose another source. */
static void rs_opener_bar(struct rs_flow *flow, enum rs_bar bar)
{
	if (flow->route.protocol != IPPROTO_UDP || rs_flow_bar(flow) == bar)
		return;
	spin_lock_bh(&flow->lock);
	WRITE_ONCE(flow->bar, bar);
	flow->stamp = 0;
	spin_unlock(&flow->lock);
	rs_flow_deliver(flow, RS_EV_STATE);
	local_bh_enable();
}

/* Decides which kind of link the flow needs, if any will do. */
static enum rs_outcome rs_opener_path(struct rs_opener *opener,
				      struct rs_path *path)
{
	struct rs_flow *flow = opener->waiter.flow;
	struct net *net = flow->rn->net;
	enum rs_reach reach = rs_addr_reach(net, &flow->route.remote);

	rs_path_decide(net, &flow->route, path);
	/* First, as a peer seems far while its interface is down. */
	if (path->kind == RS_PATH_NONE && reach != RS_REACH_LOCAL)
		return RS_OUT_NOT_YET;
	if (reach != RS_REACH_NEAR)
		return RS_OUT_DONE;
	if (path->kind == RS_PATH_TCP && opener->how.need_rdma)
		return RS_OUT_BYPASS;
	if (path->kind == RS_PATH_PLAIN && opener->pin) {
		path->kind = RS_PATH_DEVICE;
		path->bound = path->ifindex;
	}
	return RS_OUT_DONE;
}

static enum rs_outcome rs_opener_try(struct rs_opener *opener)
{
	struct rs_flow *flow = opener->waiter.flow;
	struct rs_opening *how = &opener->how;
	enum rs_outcome outcome;
	struct rs_link *link;
	struct rs_lane *lane;
	struct rs_path path;

	if (flow->ops->locate) {
		outcome = flow->ops->locate(flow, flow->owner, how);
		if (outcome)
			return outcome;
	}
	outcome = rs_opener_path(opener, &path);
	rs_opener_bar(flow, outcome == RS_OUT_NOT_YET ? RS_BAR_NO_ROUTE :
							RS_BAR_NONE);
	if (outcome)
		return outcome;
	link = rs_link_find(flow->rn, &path, &opener->waiter);
	if (IS_ERR(link))
		return rs_outcome_of(PTR_ERR(link));

	lane = rs_link_lane(link, link->local ? 0 : rs_class_of(how->tos), true,
			    how->cpu);
	/* With every lane taken, the class of the first will have to do. */
	if (lane == ERR_PTR(-ENOSPC))
		lane = link->lanes[0];
	if (!IS_ERR(lane) && !lane->id && how->any_lane && !opener->first_lane)
		lane = rs_select_lane(lane, opener);
	if (IS_ERR(lane))
		outcome = lane == ERR_PTR(-ENOLINK) ? RS_OUT_LINK_RESET :
						      RS_OUT_RESOURCES;
	else
		outcome = rs_opener_enter(opener, lane);
	rs_link_put(link);
	return outcome;
}

static bool rs_opener_may_retry(const struct rs_opener *opener,
				enum rs_outcome outcome)
{
	if (opener->how.grace && outcome != RS_OUT_WITHDRAWN &&
	    time_before(jiffies, opener->began + opener->how.grace))
		return true;
	switch (outcome) {
	case RS_OUT_NOT_YET:
	case RS_OUT_WRONG_HOST:
	case RS_OUT_LINK_RESET:
		return true;
	case RS_OUT_NO_LINK:
	case RS_OUT_LINK_TIMEOUT:
	case RS_OUT_UNPROVEN:
	case RS_OUT_RESOURCES:
		return opener->how.persistent;
	default:
		return false;
	}
}

static unsigned long rs_opener_backoff(const struct rs_opener *opener)
{
	bool old = time_after(jiffies, opener->began + RS_RETRY_LONG);

	return clamp_t(unsigned long, 2 * opener->backoff, 1,
		       old ? RS_RETRY_LONG_MAX : RS_RETRY_MAX);
}

static void rs_opener_give_up(struct rs_flow *flow, enum rs_outcome outcome)
{
	rs_waiter_remove(&flow->opener->waiter);
	spin_lock_bh(&flow->lock);
	rs_flow_set_state(flow, RS_FLOW_FINISHED, outcome);
	rs_flow_disarm(flow);
	spin_unlock(&flow->lock);
	rs_flow_deliver(flow, RS_EV_STATE | RS_EV_READ | RS_EV_WRITE);
	local_bh_enable();
}

/* While a flow waits, its opener is this work's alone. */
void rs_opener_run(struct rs_flow *flow)
{
	enum rs_outcome outcome;
	struct rs_opener *opener;
	bool abandoned, late;

	spin_lock_bh(&flow->lock);
	opener = flow->state == RS_FLOW_WAITING ? flow->opener : NULL;
	abandoned = rs_flow_stopped(flow);
	spin_unlock_bh(&flow->lock);
	if (!opener)
		return;
	if (abandoned) {
		rs_opener_give_up(flow, flow->close_code);
		return;
	}

	if (opener->refused) {
		opener->refused = false;
		outcome = opener->refusal;
	} else {
		outcome = rs_opener_try(opener);
		if (outcome == RS_OUT_DONE)
			return;
	}

	late = time_after_eq(jiffies, opener->deadline);
	if (outcome == RS_OUT_PENDING && !late) {
		rs_flow_arm(flow, min_t(unsigned long, RS_PENDING_MAX,
					rs_until(opener->deadline)));
	} else if (rs_opener_may_retry(opener, outcome) && !late) {
		rs_waiter_remove(&opener->waiter);
		opener->backoff = rs_opener_backoff(opener);
		opener->waiter.since = jiffies + 1;
		rs_flow_disarm(flow);
		rs_flow_arm(flow, opener->backoff);
	} else {
		rs_opener_give_up(flow, outcome == RS_OUT_PENDING ?
						RS_OUT_NO_LINK :
						outcome);
	}
}
