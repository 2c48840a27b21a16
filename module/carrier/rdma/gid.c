// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A RoCE port gets a GID some time after its interface gets the address, and
 * only then can it dial. The event names no GID, and also comes for each that
 * goes and for every container's link-local address. So we look for what is new.
 */

#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "carrier/rdma/rdma.h"
#include "compat/verbs.h"

/* The entries in the tables of the ports before @port. */
static unsigned int rs_gids_before(struct ib_device *dev, u32 port)
{
	unsigned int count = 0;

	while (port-- > rdma_start_port(dev))
		count += ib_port_immutable_read(dev, port)->gid_tbl_len;
	return count;
}

/* The namespace that gains a path by @attr, only to be compared; or NULL. */
static const struct net *rs_gid_net(const struct ib_gid_attr *attr)
{
	const struct net *net = NULL;
	struct net_device *ndev;
	struct in6_addr addr;

	memcpy(&addr, &attr->gid, sizeof(addr));
	if (ipv6_addr_type(&addr) & IPV6_ADDR_LINKLOCAL)
		return NULL;
	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(attr);
	if (!IS_ERR(ndev))
		net = dev_net(ndev);
	rcu_read_unlock();
	return net;
}

/* Brings @seen up to date. Events come under the table's lock, one for each GID. */
void rs_gids_changed(unsigned long *seen, struct ib_device *dev, u32 port,
		     bool redial)
{
	unsigned int bit = rs_gids_before(dev, port);
	int i, len = ib_port_immutable_read(dev, port)->gid_tbl_len;
	const struct ib_gid_attr *attr;
	const struct net *net;

	for (i = 0; i < len; i++, bit++) {
		attr = rdma_get_gid_attr(dev, port, i);
		if (IS_ERR(attr)) {
			clear_bit(bit, seen);
			continue;
		}
		net = test_and_set_bit(bit, seen) ? NULL : rs_gid_net(attr);
		rdma_put_gid_attr(attr);
		if (net && redial)
			rs_nets_redial();
	}
}

unsigned int rs_gids_count(struct ib_device *dev)
{
	return rs_gids_before(dev, rdma_end_port(dev) + 1);
}
