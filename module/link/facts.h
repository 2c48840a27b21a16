/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What an operator is shown of a lane or a path, and the watchdog that reads it. */
#ifndef _RS_FACTS_H
#define _RS_FACTS_H

#include <linux/types.h>
#include <rdmasock_netlink.h>

#include "link/link.h"

struct rs_hello_conn;
struct rs_carrier;

/* As IB_DEVICE_NAME_MAX. */
#define RS_DEVICE_NAME 64
/* The attribute of the first value; the one before it is the device. */
#define RS_FIRST_FACT 2

/**
 * struct rs_facts - a lane or a path. It holds no key, token or pointer.
 * @device: the RDMA device's name, or empty
 * @value: by RDMASOCK_A_LANE_* or RDMASOCK_A_PATH_*
 */
struct rs_facts {
	char device[RS_DEVICE_NAME];
	u32 value[RDMASOCK_A_LANE_MAX + 1];
};

#define rs_lane_fact(facts, name) ((facts)->value[RDMASOCK_A_LANE_##name])
#define rs_path_fact(facts, name) ((facts)->value[RDMASOCK_A_PATH_##name])

/**
 * struct rs_watchdog - under the lane's lock
 * @progress: the lane's, at the last look
 * @fault: enum rdmasock_fault: what has held the lane up at every look since
 * @looks: how many those are
 * @since: when the first was
 * @past: the lane as it was when it last lost a carrier, if that has a fault
 * @past_at: when
 */
struct rs_watchdog {
	u32 progress;
	u32 fault;
	unsigned int looks;
	unsigned long since;
	struct rs_facts past;
	unsigned long past_at;
};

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
	struct rs_facts here;
	struct rs_facts there;
	struct rs_facts lanes[RS_LINK_LANES];
	unsigned int nr_lanes;
	struct rs_facts pasts[RS_LINK_LANES];
	unsigned int nr_pasts;
};

/* facts.c */
void rs_carrier_facts(struct rs_carrier *carrier, struct rs_facts *facts);
void rs_lane_facts(struct rs_lane *lane, struct rs_facts *facts);
bool rs_link_facts(struct rs_link *link, unsigned int index,
		   struct rs_facts *now, struct rs_facts *past);

/* watchdog.c */
enum rdmasock_fault rs_watchdog_prove(const struct rs_carrier *carrier,
				      const struct rs_facts *facts);
void rs_watchdog_look(struct rs_lane *lane, struct rs_carrier *carrier,
		      unsigned long period);
void rs_watchdog_keep(struct rs_lane *lane, enum rs_cause cause);

/* report.c */
int rs_report_answer(struct rs_hello_conn *conn, struct rs_wire_hello *yes);
int rs_report_ask(struct rs_link *link, const struct rs_addr *addr,
		  struct rs_report *report);

/* route.c */
enum rdmasock_bypass rs_route_bypass(struct rs_net *rn,
				     const struct rs_addr *local,
				     const struct rs_addr *remote);

#endif /* _RS_FACTS_H */
