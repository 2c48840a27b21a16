/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The types of carrier, and what the module and its operator do with them. */
#ifndef _RS_CARRIER_H
#define _RS_CARRIER_H

#include "link/carrier.h"

extern const struct rs_carrier_type rs_local_type;
extern const struct rs_carrier_type rs_rdma_type;
extern const struct rs_carrier_type rs_tcp_type;

int rs_rdma_drain(const char *name, bool drained);
int rs_rdma_drain_at(unsigned int index, char name[RS_DEVICE_NAME]);
int rs_rdma_init(void);
void rs_rdma_exit(void);
int rs_rdma_addresses_init(void);
void rs_rdma_addresses_exit(void);

#endif /* _RS_CARRIER_H */
