// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The checker's start and end, and the limits that devices report. rdma_rw reads
 * those too, so they are lowered in the device itself while we are loaded.
 */

#include "strict/strict.h"
#include "base/work.h"

bool rs_strict_small;
module_param_named(small, rs_strict_small, bool, 0444);
MODULE_PARM_DESC(small, "Report and enforce the smallest limits of real NICs");

static struct ib_client rs_limits_client;

static int rs_limits_lower(struct ib_device *dev)
{
	struct ib_device_attr *attr = &dev->attrs, *saved;

	if (!ib_uses_virt_dma(dev))
		return -EOPNOTSUPP;
	saved = kmemdup(attr, sizeof(*attr), GFP_KERNEL);
	if (!saved)
		return -ENOMEM;
	ib_set_client_data(dev, &rs_limits_client, saved);

	attr->max_sgl_rd = rs_strict_nic->max_sgl_rd;
	if (rs_strict_nic->page_sizes && !rs_strict_selftest)
		attr->page_size_cap = rs_strict_nic->page_sizes;
	if (!rs_strict_small)
		return 0;

	/* irdma's X722 */
	attr->max_send_sge = 3;
	/* erdma */
	attr->max_recv_sge = 1;
	attr->max_sge_rd = 1;
	/* cxgb4, when its page lists must fit in the request */
	attr->max_fast_reg_page_list_len = 32;
	/* Below any default, but cxgb4's can be set so. */
	attr->max_qp_rd_atom = 8;
	attr->max_qp_init_rd_atom = 8;
	return 0;
}

static void rs_limits_restore(struct ib_device *dev, void *saved)
{
	memcpy(&dev->attrs, saved, sizeof(dev->attrs));
	kfree(saved);
}

static struct ib_client rs_limits_client = {
	.name = "rdmasock_limits",
	.add = rs_limits_lower,
	.remove = rs_limits_restore,
};

/* Ours goes first, so it sees each device before the carrier does. */
int rs_strict_register_client(struct ib_client *client)
{
	int err = rs_strict_nic_init() ?: ib_register_client(&rs_limits_client);

	if (err)
		return err;
	err = ib_register_client(client);
	if (err)
		ib_unregister_client(&rs_limits_client);
	return err;
}

void rs_strict_unregister_client(struct ib_client *client)
{
	ib_unregister_client(client);
	ib_unregister_client(&rs_limits_client);
	/* A carrier frees itself just after it lets its device go. */
	flush_workqueue(rs_slow_wq);
	rs_strict_maps_exit();
	rs_strict_objects_exit();
}
