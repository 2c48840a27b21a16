/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Services: the socket types, as the link layer knows them. A peer's OPEN names
 * one, which may ask about the lane that the OPEN came on, but not look inside.
 */
#ifndef _RS_SERVICE_H
#define _RS_SERVICE_H

#include "link/flow.h"

/**
 * struct rs_service_ops - what answers for an enum rs_service
 * @accept: takes an OPEN, under the lane's lock. Returns a reference to a flow
 *	    that has never been opened, or NULL and why not.
 * @adopt: the rendezvous alone; makes a stream of a tcp carrier's locked socket
 */
struct rs_service_ops {
	struct rs_flow *(*accept)(struct rs_lane *lane, u8 service,
				  const struct rs_wire_open *open,
				  enum rs_outcome *refusal);
	bool (*adopt)(struct sock *sk, bool passive);
};

/* service.c */
void rs_service_register(enum rs_service service,
			 const struct rs_service_ops *ops);
struct rs_net *rs_lane_net(const struct rs_lane *lane);
bool rs_lane_is_local(const struct rs_lane *lane);
bool rs_lane_has(const struct rs_lane *lane, u64 feature);
int rs_lane_bound_ifindex(const struct rs_lane *lane);
u64 rs_lane_peer_node(const struct rs_lane *lane);
bool rs_lane_had_rdma(const struct rs_lane *lane);
u32 rs_lane_peer_flows(const struct rs_lane *lane);

/* resolve.c */
enum rs_outcome rs_lane_vouch(struct rs_lane *lane,
			      const struct rs_wire_tuple *tuple,
			      struct rs_addr *local, struct rs_addr *remote);

/* flow_path.c */
enum rs_outcome rs_route_admit(const struct rs_route *route,
			       struct rs_lane *lane);

/* rail.c */
int rs_rail_interface(struct net *net, const struct rs_addr *local);
bool rs_rail_address(struct rs_net *rn, bool v4, struct rs_addr *addr);

#endif /* _RS_SERVICE_H */
