// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A new address may be a new RDMA path, and a lost one needs no listener. On RoCE
 * either changes a device's GIDs, but on iWARP and InfiniBand only these tell.
 */

#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "carrier/rdma/rdma.h"

static void rs_address_gone(struct work_struct *work)
{
	rs_rdma_unlisten_gone();
}

static DECLARE_WORK(rs_address_gone_work, rs_address_gone);

static int rs_address_event(struct net_device *dev, unsigned long event)
{
	if (event == NETDEV_UP)
		rs_links_redial(rs_net_of(dev_net(dev)));
	else if (event == NETDEV_DOWN)
		queue_work(rs_slow_wq, &rs_address_gone_work);
	return NOTIFY_DONE;
}

static int rs_ipv4_event(struct notifier_block *block, unsigned long event,
			 void *data)
{
	struct in_ifaddr *address = data;

	return rs_address_event(address->ifa_dev->dev, event);
}

static int rs_ipv6_event(struct notifier_block *block, unsigned long event,
			 void *data)
{
	struct inet6_ifaddr *address = data;

	/* Every interface gets one of these, each container's veth too. */
	if (event == NETDEV_UP && address->scope == IFA_LINK)
		return NOTIFY_DONE;
	return rs_address_event(address->idev->dev, event);
}

static struct notifier_block rs_ipv4_notifier = {
	.notifier_call = rs_ipv4_event,
};

static struct notifier_block rs_ipv6_notifier = {
	.notifier_call = rs_ipv6_event,
};

int __init rs_rdma_addresses_init(void)
{
	register_inetaddr_notifier(&rs_ipv4_notifier);
	register_inet6addr_notifier(&rs_ipv6_notifier);
	return 0;
}

void rs_rdma_addresses_exit(void)
{
	unregister_inet6addr_notifier(&rs_ipv6_notifier);
	unregister_inetaddr_notifier(&rs_ipv4_notifier);
	cancel_work_sync(&rs_address_gone_work);
}
