// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Devices coming and going, and the carriers that must go with them. */

#include "carrier/rdma/rdma.h"

/* Queue pairs of one lane, counting those being set up and torn down. */
#define RS_RDMA_PER_LANE 16

/**
 * struct rs_device - what we keep for a device
 * @handler: for its events
 * @gids: which entries of its ports' tables we have seen in use
 */
struct rs_device {
	struct ib_event_handler handler;
	unsigned long gids[];
};

static struct ib_client rs_ib_client;
static LIST_HEAD(rs_rdma_list);
/* Also guards each carrier's id against a queue pair's event. */
static DEFINE_SPINLOCK(rs_rdma_lock);
static DECLARE_WAIT_QUEUE_HEAD(rs_rdma_gone);
static atomic_t rs_rdma_ports;

static bool rs_rdma_has_rails(void)
{
	return atomic_read(&rs_rdma_ports) > 1;
}

bool rs_rdma_device_usable(struct ib_device *dev)
{
	return dev && ib_get_client_data(dev, &rs_ib_client) &&
	       !rs_rdma_refused(dev) && !rs_rdma_drained(dev);
}

/*
 * rdma_cm lets a device go before it drops the id's GID, which a work then frees
 * through that device. We hold it up only for ids that we had before it began to
 * go, so here its memory is kept until that work has run.
 */
void rs_cm_destroy(struct rdma_cm_id *id)
{
	struct ib_device *dev = id->device;

	if (dev)
		get_device(&dev->dev);
	rdma_destroy_id(id);
	if (!dev)
		return;
	if (!ib_get_client_data(dev, &rs_ib_client))
		flush_workqueue(ib_wq);
	put_device(&dev->dev);
}

/* Binds a carrier to the device of its id, which then waits for it to go. */
int rs_rdma_attach_device(struct rs_rdma *rdma)
{
	struct ib_device *dev = rdma->id->device;
	unsigned int siblings = 0;
	struct rs_rdma *other;
	int err = 0;

	spin_lock_irq(&rs_rdma_lock);
	list_for_each_entry(other, &rs_rdma_list, entry)
		siblings += other->carrier.lane == rdma->carrier.lane;
	if (!rs_rdma_device_usable(dev)) {
		err = -ENODEV;
	} else if (siblings >= RS_RDMA_PER_LANE) {
		err = -EBUSY;
	} else {
		rdma->dev = dev;
		rdma->quirks = rs_rdma_quirks(dev);
		rdma->port = rdma->id->port_num;
		list_add(&rdma->entry, &rs_rdma_list);
	}
	spin_unlock_irq(&rs_rdma_lock);
	return err;
}

void rs_rdma_detach_device(struct rs_rdma *rdma)
{
	spin_lock_irq(&rs_rdma_lock);
	list_del(&rdma->entry);
	spin_unlock_irq(&rs_rdma_lock);
	wake_up_all(&rs_rdma_gone);
}

void rs_rdma_destroy_id(struct rs_rdma *rdma)
{
	struct rdma_cm_id *id = rdma->id;

	spin_lock_irq(&rs_rdma_lock);
	rdma->id = NULL;
	spin_unlock_irq(&rs_rdma_lock);
	if (id)
		rs_cm_destroy(id);
}

/* Data came before rdma_cm's last message did. Any context. */
void rs_rdma_established(struct rs_rdma *rdma)
{
	unsigned long flags;

	spin_lock_irqsave(&rs_rdma_lock, flags);
	if (rdma->id)
		rdma_notify(rdma->id, IB_EVENT_COMM_EST);
	spin_unlock_irqrestore(&rs_rdma_lock, flags);
}

/* Visits every carrier that has a device, with interrupts off. */
void rs_rdma_each(void (*visit)(struct rs_rdma *rdma, void *data), void *data)
{
	struct rs_rdma *rdma;

	spin_lock_irq(&rs_rdma_lock);
	list_for_each_entry(rdma, &rs_rdma_list, entry)
		visit(rdma, data);
	spin_unlock_irq(&rs_rdma_lock);
}

/* Fails the carriers on a port, or with 0 on all. Returns whether there are any. */
static bool rs_rdma_fail_all(struct ib_device *dev, u32 port)
{
	struct rs_rdma *rdma;
	bool any = false;

	spin_lock_irq(&rs_rdma_lock);
	list_for_each_entry(rdma, &rs_rdma_list, entry) {
		if (rdma->dev != dev || (port && rdma->port != port))
			continue;
		rs_carrier_fail(&rdma->carrier, RS_CAUSE_DEVICE);
		wake_up_all(&rdma->wait);
		any = true;
	}
	spin_unlock_irq(&rs_rdma_lock);
	return any;
}

static void rs_rdma_device_event(struct ib_event_handler *handler,
				 struct ib_event *event)
{
	struct rs_device *device = container_of(handler, struct rs_device,
						handler);
	u32 port = event->element.port_num;

	switch (event->event) {
	case IB_EVENT_DEVICE_FATAL:
		rs_rdma_fail_all(event->device, 0);
		break;
	case IB_EVENT_PORT_ERR:
		rs_rdma_fail_all(event->device, port);
		break;
	case IB_EVENT_GID_CHANGE:
		if (rdma_protocol_roce(event->device, port))
			rs_gids_changed(device->gids, event->device, port,
					true);
		else
			rs_nets_redial();
		break;
	case IB_EVENT_PORT_ACTIVE:
		rs_nets_redial();
		break;
	default:
		break;
	}
}

static unsigned int rs_rdma_ports_of(struct ib_device *dev)
{
	return rs_rdma_refused(dev) ? 0 : dev->phys_port_cnt;
}

static int rs_rdma_device_add(struct ib_device *dev)
{
	size_t longs = BITS_TO_LONGS(rs_gids_count(dev));
	struct rs_device *device;
	u32 port;

	device = kzalloc(struct_size(device, gids, longs), GFP_KERNEL);
	if (!device)
		return -ENOMEM;
	if (rs_rdma_refused(dev))
		pr_notice(
			"not using %s: a port scan can crash a kernel that listens on siw; load with allow_siw=1 if yours is fixed\n",
			dev_name(&dev->dev));

	rdma_for_each_port(dev, port)
		rs_gids_changed(device->gids, dev, port, false);
	INIT_IB_EVENT_HANDLER(&device->handler, dev, rs_rdma_device_event);
	ib_register_event_handler(&device->handler);
	ib_set_client_data(dev, &rs_ib_client, device);
	atomic_add(rs_rdma_ports_of(dev), &rs_rdma_ports);
	rs_nets_redial();
	return 0;
}

static void rs_rdma_device_remove(struct ib_device *dev, void *data)
{
	struct rs_device *device = data;

	ib_set_client_data(dev, &rs_ib_client, NULL);
	atomic_sub(rs_rdma_ports_of(dev), &rs_rdma_ports);
	ib_unregister_event_handler(&device->handler);
	kfree(device);
	rs_rdma_unlisten_device(dev);
	wait_event(rs_rdma_gone, !rs_rdma_fail_all(dev, 0));
}

static struct ib_client rs_ib_client = {
	.name = KBUILD_MODNAME,
	.add = rs_rdma_device_add,
	.remove = rs_rdma_device_remove,
};

const struct rs_carrier_type rs_rdma_type = {
	.interface = rs_rdma_interface,
	.has_rails = rs_rdma_has_rails,
	.path_info = rs_rdma_path_info,
	.listen = rs_rdma_listen,
	.unlisten = rs_rdma_unlisten,
	.dial = rs_rdma_dial,
};

int __init rs_rdma_init(void)
{
	int err = rs_rdma_busy_poll_init();

	if (err)
		return err;
	err = ib_register_client(&rs_ib_client);
	if (err)
		rs_rdma_busy_poll_exit();
	else
		rs_rdma_faults_init();
	return err;
}

void rs_rdma_exit(void)
{
	rs_rdma_faults_exit();
	ib_unregister_client(&rs_ib_client);
	rs_rdma_busy_poll_exit();
}
