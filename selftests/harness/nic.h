/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The wire of the lab's NIC, whose RDMA packets no firewall sees. On any other
 * device these do nothing, and count nothing.
 */
#ifndef SELFTESTS_NIC_H
#define SELFTESTS_NIC_H

#include <stdbool.h>

#define ALL_RAILS (-1)

/* Whether the device is that NIC. */
bool rdma_is_offloaded(void);

/* These act on the RDMA that arrives, until the test ends at the latest. */
void nic_drop(int rail, int longer_than, bool spare_vlans);
void nic_pass(void);
void nic_lose(int permille);

void nic_reset(void);

/* One of hw_counters. A rail whose device has been deleted counts nothing. */
long long nic_count(int rail, const char *name);

#endif /* SELFTESTS_NIC_H */
