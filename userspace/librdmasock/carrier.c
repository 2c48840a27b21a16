// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What carries a socket, and why. */

#include "internal.h"

static const char *const carriers[] = {
	[RDMASOCK_CARRIER_ANCHOR] = "anchor",
	[RDMASOCK_CARRIER_RDMA] = "rdma",
	[RDMASOCK_CARRIER_LOCAL] = "local",
	[RDMASOCK_CARRIER_TCP] = "tcp",
};

static const char *const reasons[] = {
	[RDMASOCK_REASON_NONE] = "nothing stands in the way",
	[RDMASOCK_REASON_BRIEF] = "too little has been exchanged so far",
	[RDMASOCK_REASON_RULE] = "the rules do not admit the peer",
	[RDMASOCK_REASON_NO_LINK] = "the peer's host did not answer the hello",
	[RDMASOCK_REASON_NO_RDMA] = "no RDMA path leads to the peer",
	[RDMASOCK_REASON_PLAIN_PEER] = "the other end is a plain TCP socket",
	[RDMASOCK_REASON_BYPASS] =
		"RDMA would bypass IPsec, TCP signatures or the route",
	[RDMASOCK_REASON_UNANSWERED] = "the two ends have not agreed to switch",
	[RDMASOCK_REASON_RESOURCES] = "a limit was reached, or memory ran out",
};

int rdmasock_get_carrier(int fd, enum rdmasock_reason *reason)
{
	struct rdmasock_info info = {};
	socklen_t len = sizeof(info);

	/* Each protocol has its own way of refusing an unknown level. */
	if (getsockopt(fd, SOL_RDMASOCK, RDMASOCK_INFO, &info, &len))
		return rs_error(errno == EOPNOTSUPP ? ENOPROTOOPT : errno);
	if (reason)
		*reason = info.reason;
	return info.tx_carrier;
}

const char *rdmasock_carrier_name(enum rdmasock_carrier carrier)
{
	return carrier < ARRAY_SIZE(carriers) ? carriers[carrier] : "unknown";
}

const char *rdmasock_reason_text(enum rdmasock_reason reason)
{
	return reason < ARRAY_SIZE(reasons) ? reasons[reason] : "unknown";
}
