// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What no attribute of a device tells, and only its driver's id does. */

#include <linux/moduleparam.h>

#include "carrier/rdma/rdma.h"

static bool allow_siw;
module_param(allow_siw, bool, 0444);
MODULE_PARM_DESC(allow_siw,
		 "Use soft iWARP; safe only if siw's listener has been fixed");

static const struct rs_rdma_quirks rs_quirks[] = {
	/* It logs an error for more, and copies no more into a request. */
	[RDMA_DRIVER_BNXT_RE] = { .max_inline = 96 },
	/*
	 * It has no LOCAL_INV, and sleeps to map a region. Each offer would take
	 * a worker and two firmware commands, while all SENDs waited.
	 */
	[RDMA_DRIVER_HNS] = { .no_keys = true },
	[RDMA_DRIVER_RXE] = { .doubt_reads = true, .slow_acks = true },
	[RDMA_DRIVER_SIW] = { .reads_late = true },
};

const struct rs_rdma_quirks *rs_rdma_quirks(struct ib_device *dev)
{
	unsigned int driver = rs_rdma_driver(dev);

	/* A device that does DMA can borrow rxe's id, for its user provider. */
	if (driver >= ARRAY_SIZE(rs_quirks) ||
	    (driver == RDMA_DRIVER_RXE && !ib_uses_virt_dma(dev)))
		driver = RDMA_DRIVER_UNKNOWN;
	return &rs_quirks[driver];
}

/*
 * siw frees its listener when a connection closes before it is accepted, and
 * nothing shows whether that has been fixed. Dialing is no safer than listening:
 * a dial that we give up does that to the peer.
 */
bool rs_rdma_refused(struct ib_device *dev)
{
	return rs_rdma_driver(dev) == RDMA_DRIVER_SIW && !allow_siw;
}
