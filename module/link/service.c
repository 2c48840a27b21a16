// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of services, and what they may ask of a lane. */

#include <linux/nospec.h>

#include "link/lane.h"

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
