// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Keeping a flow to the path that its socket's own packets would take. The path
 * is decided when the flow opens, and again before any byte is sent after a
 * route or policy has changed. A flow whose link no longer suits it is barred
 * from sending.
 */

#include "base/rules.h"
#include "link/internal.h"

/*
 * Why a stream on @path must stay on TCP, if it must. It leaves TCP only if the
 * interface that it would use has had an RDMA device, or a rule names the peer.
 */
static enum rdmasock_bypass rs_path_bypass(struct rs_net *rn,
					   const struct rs_path *path,
					   u16 service)
{
	if (path->kind == RS_PATH_NONE)
		return RDMASOCK_BYPASS_NO_ROUTE;
	if (path->kind == RS_PATH_TCP)
		return RDMASOCK_BYPASS_PROTECTED;
	if (rs_rails_had(rn, path->ifindex) ||
	    (path->kind == RS_PATH_PLAIN &&
	     rs_rules_name(rn->net, &path->remote, service)))
		return RDMASOCK_BYPASS_NONE;
	return RDMASOCK_BYPASS_NO_DEVICE;
}

/* Sleeps. The decision for a stream to another host, if it has no options. */
enum rdmasock_bypass rs_route_bypass(struct rs_net *rn,
				     const struct rs_addr *local,
				     const struct rs_addr *remote)
{
	struct rs_route route = {
		.local = *local,
		.remote = *remote,
		.protocol = IPPROTO_TCP,
	};
	struct rs_path path;

	rs_rails_learn(rn);
	rs_path_decide(rn->net, &route, &path);
	return rs_path_bypass(rn, &path, 0);
}

/* Whether @link keeps the bytes of @route to @path. */
static enum rs_bar rs_link_bars(struct rs_link *link,
				const struct rs_route *route,
				const struct rs_path *path)
{
	bool stream = route->protocol == IPPROTO_TCP;

	/* Its own packets go another way, which may still be there. */
	if (path->kind == RS_PATH_NONE)
		return route->borrowed ? RS_BAR_DIVERTED : RS_BAR_NO_ROUTE;
	if (path->kind == RS_PATH_TCP)
		return !stream && rs_path_same(path, &link->path) ?
			       RS_BAR_NONE :
			       RS_BAR_DIVERTED;
	if (link->local)
		return RS_BAR_NONE;
	if (path->kind == RS_PATH_DEVICE && path->bound != link->path.bound)
		return RS_BAR_DIVERTED;
	if (stream && rs_path_bypass(link->rn, path, route->service))
		return RS_BAR_DIVERTED;
	return RS_BAR_NONE;
}

static enum rs_bar rs_route_bar(const struct rs_route *route,
				struct rs_link *link)
{
	struct rs_path path;

	/* These bytes never become packets. */
	if (link->local && route->protocol != IPPROTO_TCP)
		return RS_BAR_NONE;
	rs_path_decide(link->rn->net, route, &path);
	return rs_link_bars(link, route, &path);
}

/* Whether a flow with @route may open on @lane: 0, or why not. Atomic. */
enum rs_outcome rs_route_admit(const struct rs_route *route,
			       struct rs_lane *lane)
{
	switch (rs_route_bar(route, lane->link)) {
	case RS_BAR_NONE:
		return RS_OUT_DONE;
	case RS_BAR_NO_ROUTE:
		return RS_OUT_NOT_YET;
	default:
		return RS_OUT_BYPASS;
	}
}

/* Before the flow opens, if it is to send any bytes. Its owner holds route->sk. */
void rs_flow_set_route(struct rs_flow *flow, const struct rs_route *route)
{
	spin_lock_bh(&flow->lock);
	flow->route = *route;
	flow->confirm_at = jiffies - 1;
	flow->stamp = 0;
	spin_unlock_bh(&flow->lock);
}

/* Whether @addr has left the host at the other end of @link, which may be ours. */
static bool rs_address_moved(struct rs_link *link, const struct rs_addr *addr)
{
	bool ours = rs_addr_reach(link->rn->net, addr) == RS_REACH_LOCAL;

	return link->local ? !ours : ours || rs_link_has_lost(link, addr);
}

/* Decides again if that is due. The owner hears of a change as RS_EV_STATE. */
void rs_flow_check_path(struct rs_lane *lane, struct rs_flow *flow)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	const struct rs_route *route = &flow->route;
	struct rs_link *link = lane->link;
	enum rs_bar bar;
	u32 stamp;

	stamp = rs_path_stamp(lane->rn->net, route->sk) +
		atomic_read(&link->names_lost);
	if (unlikely(route->borrowed))
		stamp += rs_borrower_stamp(route->sk);
	stamp = stamp ?: 1;
	if (likely(stamp == flow->stamp) || !route->protocol ||
	    flow->bar == RS_BAR_MOVED)
		return;
	flow->stamp = stamp;
	if (route->protocol != IPPROTO_TCP &&
	    rs_address_moved(link, &route->remote))
		bar = RS_BAR_MOVED;
	else
		bar = rs_route_bar(route, link);
	if (!bar && route->borrowed && !link->local &&
	    route->seen != rs_borrower_stamp(route->sk))
		bar = RS_BAR_NO_ROUTE;
	if (bar == flow->bar)
		return;
	WRITE_ONCE(flow->bar, bar);
	rs_lane_event(lane, flow, RS_EV_STATE);
}

/*
 * The flow has bytes to send. For messages, the remote address is proven again
 * now and then; a stream's TCP connection would notice a move.
 */
void rs_flow_check_sender(struct rs_lane *lane, struct rs_flow *flow)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	rs_flow_check_path(lane, flow);
	if (flow->route.protocol == IPPROTO_UDP &&
	    unlikely(time_after(jiffies, flow->confirm_at)) &&
	    !lane->link->local)
		flow->confirm_at = rs_link_confirm_name(lane->link,
							&flow->route.remote);
}

/*
 * Decides now. A barred flow is not looked at otherwise, so its owner calls this
 * now and then; also after a change that rs_path_stamp() cannot see. Atomic.
 */
void rs_flow_recheck(struct rs_flow *flow)
{
	struct rs_lane *lane;

	rcu_read_lock();
	lane = rcu_dereference(flow->lane);
	if (lane) {
		rs_lane_lock(lane);
		spin_lock(&flow->lock);
		if (rcu_access_pointer(flow->lane) == lane) {
			flow->stamp = 0;
			rs_flow_check_path(lane, flow);
			rs_lane_schedule(lane, flow);
			rs_lane_queue_work(lane);
		}
		spin_unlock(&flow->lock);
		rs_lane_unlock(lane);
	}
	rcu_read_unlock();
}

/* The owner has seen a packet of a borrowed route leave plainly, at @stamp. Atomic. */
void rs_flow_path_seen(struct rs_flow *flow, u32 stamp)
{
	bool changed;

	spin_lock_bh(&flow->lock);
	changed = flow->route.seen != stamp;
	flow->route.seen = stamp;
	spin_unlock_bh(&flow->lock);
	if (changed)
		rs_flow_recheck(flow);
}
