/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Faults of the wire, and what has crossed it, on any of the lab's devices. As
 * in host.h, all is undone when the test ends, and the control channels go on.
 */
#ifndef SELFTESTS_WIRE_H
#define SELFTESTS_WIRE_H

#include "nic.h"

/* These drop what arrives, without a word, until mend_wire(). */
void drop_rdma(int longer_than);
/* These two spare a rail's VLANs. */
void drop_rdma_on(int rail);
void cut_rail(int rail);
void mend_wire(void);

/*
 * 2% of the packets are lost, if both ends call this. Of those that are not
 * offloaded, a quarter overtakes the rest.
 */
void start_losing(void);
void stop_losing(void);
long packets_lost(void);

/* Bytes that this host has received on a rail, and on its one VLAN. */
long long rail_bytes(int rail);
long long vlan_bytes(int rail, const char *interface);

#endif /* SELFTESTS_WIRE_H */
