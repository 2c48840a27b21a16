/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Faults that traffic must survive. Both ends call one while traffic runs on
 * RDMA. It proves that it took effect, heals, and returns once traffic is on
 * RDMA again. A fault of one host happens where @here is true.
 *
 * The result is the longest stall before the healing, in ms.
 */
#ifndef SELFTESTS_FAULT_H
#define SELFTESTS_FAULT_H

#include "host.h"
#include "traffic.h"

long fault_queue_pair(bool here);
/* Only for a device that offloads. */
long fault_reset(bool here);
long fault_device(bool here);
long fault_rdma_dropped(bool here);
long fault_rdma_dropped_one_way(bool here);
long fault_small_mtu(bool here);
long fault_rail_cut(bool here);
long fault_rail_down(bool here);
long fault_wire_cut(bool here);
/* Longer than peer_timeout_ms. */
long fault_long_outage(bool here);
long fault_loss(bool here);

/* The one that carries most to the client. Both ends call this. */
int busy_rail(void);

/* Both ends wait until one has given up a carrier since counters_restart(). */
void await_carrier_failure(void);

#endif /* SELFTESTS_FAULT_H */
