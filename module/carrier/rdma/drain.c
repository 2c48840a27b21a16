// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Devices that are out of service. They are known by name, so that one stays
 * drained while its driver is reloaded.
 */

#include "carrier/rdma/rdma.h"

/* An empty name is a free place. */
static char rs_drained[RDMASOCK_DRAINS_MAX][RS_DEVICE_NAME];
/* Inside the lock of the list of carriers. */
static DEFINE_SPINLOCK(rs_drained_lock);

struct rs_device_use {
	const char *name;
	unsigned int queue_pairs;
};

static char *rs_drained_find(const char *name) __must_hold(&rs_drained_lock)
{
	unsigned int i;

	for (i = 0; i < RDMASOCK_DRAINS_MAX; i++)
		if (!strncmp(rs_drained[i], name, RS_DEVICE_NAME))
			return rs_drained[i];
	return NULL;
}

bool rs_rdma_drained(const struct ib_device *dev)
{
	unsigned long flags;
	bool drained;

	spin_lock_irqsave(&rs_drained_lock, flags);
	drained = rs_drained_find(dev->name);
	spin_unlock_irqrestore(&rs_drained_lock, flags);
	return drained;
}

static void rs_rdma_evict(struct rs_rdma *rdma, void *data)
{
	if (!rs_rdma_drained(rdma->dev))
		return;
	rs_carrier_fail(&rdma->carrier, RS_CAUSE_DEVICE);
	wake_up_all(&rdma->wait);
}

/* @name is not empty. */
int rs_rdma_drain(const char *name, bool drained)
{
	char *place;

	spin_lock_irq(&rs_drained_lock);
	place = rs_drained_find(name) ?: rs_drained_find("");
	if (place)
		strscpy(place, drained ? name : "", RS_DEVICE_NAME);
	spin_unlock_irq(&rs_drained_lock);
	if (drained && !place)
		return -ENOSPC;

	/* A carrier is either in the list by now, or will be refused there. */
	if (drained)
		rs_rdma_each(rs_rdma_evict, NULL);
	else
		rs_nets_redial();
	return 0;
}

static void rs_rdma_count(struct rs_rdma *rdma, void *data)
{
	struct rs_device_use *use = data;

	use->queue_pairs += !strncmp(rdma->dev->name, use->name,
				     RS_DEVICE_NAME);
}

/*
 * Copies the name in place @index, below RDMASOCK_DRAINS_MAX. Returns how many
 * queue pairs that device still has, or -ENOENT if the place is free.
 */
int rs_rdma_drain_at(unsigned int index, char name[RS_DEVICE_NAME])
{
	struct rs_device_use use = { .name = name };

	spin_lock_irq(&rs_drained_lock);
	memcpy(name, rs_drained[index], RS_DEVICE_NAME);
	spin_unlock_irq(&rs_drained_lock);
	if (!name[0])
		return -ENOENT;
	rs_rdma_each(rs_rdma_count, &use);
	return use.queue_pairs;
}
