// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of services, what they are given, and what they may ask of a lane. */

#include <linux/nospec.h>

#include "base/lend.h"
#include "link/hello.h"
#include "link/internal.h"

/* Above every enum rs_service. */
#define RS_SERVICES_MAX 8

static const struct rs_service_ops
	*rs_services[RS_SERVICES_MAX] __ro_after_init;

/* Before the first namespace starts, and for good. */
void __init rs_service_register(enum rs_service service,
				const struct rs_service_ops *ops)
{
	if (!WARN_ON(service >= ARRAY_SIZE(rs_services)))
		rs_services[service] = ops;
}

/* Gives the OPEN in @frame to the service that it names. */
struct rs_flow *rs_service_accept(struct rs_lane *lane,
				  const struct rs_wire_frame *frame,
				  enum rs_outcome *refusal)
	__must_hold(&lane->lock)
{
	const struct rs_service_ops *ops = NULL;
	unsigned int service = frame->code;

	if (service < ARRAY_SIZE(rs_services))
		ops = rs_services[array_index_nospec(service,
						     ARRAY_SIZE(rs_services))];
	if (ops)
		return ops->accept(lane, service, rs_frame_body(frame),
				   refusal);
	*refusal = RS_OUT_UNSUPPORTED;
	return NULL;
}

/* Whether either end of @link borrows, and ours can meet the other's host. */
static bool rs_link_can_borrow(const struct rs_link *link)
{
	const struct net *net = link->rn->net;

	if (!rs_lend_begun() || link->local)
		return false;
	return net_eq(net, &init_net) ? READ_ONCE(link->peer_borrows) :
					rs_net_is_lent(net);
}

/* Sleeps. Makes a stream of a tcp carrier's @sk, if that lets it use the hosts' link. */
bool rs_carrier_borrow(struct rs_carrier *carrier, struct sock *sk)
{
	bool adopted;

	if (!rs_link_can_borrow(carrier->lane->link))
		return false;
	lock_sock(sk);
	rs_hello_unclaim(sk);
	adopted = rs_services[RS_SERVICE_RENDEZVOUS]->adopt(sk,
							    !carrier->dialed);
	release_sock(sk);
	return adopted;
}

struct rs_net *rs_lane_net(const struct rs_lane *lane)
{
	return lane->rn;
}

/* Whether both of its ends are this namespace. */
bool rs_lane_is_local(const struct rs_lane *lane)
{
	return lane->link->local;
}

/* Whether both ends have that RS_FEATURE_*. */
bool rs_lane_has(const struct rs_lane *lane, u64 feature)
{
	return lane->link->local || (lane->link->features & feature);
}

/* The interface that its link is pinned to, or 0. */
int rs_lane_bound_ifindex(const struct rs_lane *lane)
{
	return lane->link->path.bound;
}

/* The name that the peer gives its namespace: only a hint. */
u64 rs_lane_peer_node(const struct rs_lane *lane)
{
	return lane->link->peer_node;
}

/* Whether any carrier but the fallback has worked on it. */
bool rs_lane_had_rdma(const struct rs_lane *lane) __must_hold(&lane->lock)
{
	return lane->had_rdma;
}

/* How many of its flows the peer opened. */
u32 rs_lane_peer_flows(const struct rs_lane *lane) __must_hold(&lane->lock)
{
	return lane->nr_flows[1];
}
