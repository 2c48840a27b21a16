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
 */
struct rs_service_ops {
	struct rs_flow *(*accept)(struct rs_lane *lane, u8 service,
				  const struct rs_wire_open *open,
				  enum rs_outcome *refusal);
};

/* service.c */
void rs_service_register(enum rs_service service,
			 const struct rs_service_ops *ops);

/* rail.c */
int rs_rail_interface(struct net *net, const struct rs_addr *local);

#endif /* _RS_SERVICE_H */
