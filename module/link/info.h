/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What an operator is shown of a link's lanes, or of a path. */
#ifndef _RS_INFO_H
#define _RS_INFO_H

#include <linux/types.h>
#include <rdmasock_netlink.h>

#include "link/link.h"

/* As IB_DEVICE_NAME_MAX. */
#define RS_DEVICE_NAME 64
/* The attribute of the first value; the one before it is the device. */
#define RS_INFO_FIRST 2

/**
 * struct rs_info - a lane or a path. It holds no key, token or pointer.
 * @device: the RDMA device's name, or empty
 * @value: by RDMASOCK_A_LANE_* or RDMASOCK_A_PATH_*
 */
struct rs_info {
	char device[RS_DEVICE_NAME];
	u32 value[RDMASOCK_A_LANE_MAX + 1];
};

#define rs_lane_value(info, name) ((info)->value[RDMASOCK_A_LANE_##name])
#define rs_path_value(info, name) ((info)->value[RDMASOCK_A_PATH_##name])

/**
 * struct rs_report - a peer's answer
 * @here: our end of the path by which we asked
 * @there: its end
 * @lanes: its ends of the lanes
 * @nr_lanes: their number
 * @pasts: those that have lost a carrier, as they were then
 * @nr_pasts: their number
 */
struct rs_report {
	struct rs_info here;
	struct rs_info there;
	struct rs_info lanes[RS_LINK_LANES];
	unsigned int nr_lanes;
	struct rs_info pasts[RS_LINK_LANES];
	unsigned int nr_pasts;
};

/* info.c */
bool rs_link_lane_info(struct rs_link *link, unsigned int index,
		       struct rs_info *now, struct rs_info *past);

/* report.c */
int rs_report_ask(struct rs_link *link, const struct rs_addr *addr,
		  struct rs_report *report);

/* flow_path.c */
enum rdmasock_bypass rs_route_bypass(struct rs_net *rn,
				     const struct rs_addr *local,
				     const struct rs_addr *remote);

#endif /* _RS_INFO_H */
