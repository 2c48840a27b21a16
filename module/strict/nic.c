// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The NIC that a soft device passes for, and the rules that only it has. */

#include "strict/strict.h"

static const struct rs_strict_nic rs_nics[] = {
	{ .name = "plain" },
	{ .name = "bnxt_re", .driver = RDMA_DRIVER_BNXT_RE, .max_inline = 96 },
	{ .name = "hfi1", .driver = RDMA_DRIVER_HFI1, .virt_dma = true },
	{
		.name = "hns",
		.driver = RDMA_DRIVER_HNS,
		.map_sleeps = true,
		.no_local_inv = true,
	},
	/* As its 4 KiB are to a kernel with larger pages. */
	{
		.name = "irdma",
		.driver = RDMA_DRIVER_IRDMA,
		.page_sizes = PAGE_SIZE / 2 | SZ_2M,
	},
	{
		.name = "mlx5",
		.driver = RDMA_DRIVER_MLX5,
		.max_sgl_rd = 3,
		.no_missed_events = true,
	},
};

/* The self-test's has every flaw, and admits to none. */
static const struct rs_strict_nic rs_worst_nic = {
	.page_sizes = PAGE_SIZE / 2,
	.max_sgl_rd = 3,
	.max_inline = 96,
	.map_sleeps = true,
	.no_local_inv = true,
};

static char *nic = "plain";
module_param(nic, charp, 0444);
MODULE_PARM_DESC(nic, "Pass for bnxt_re, hfi1, hns, irdma or mlx5");

const struct rs_strict_nic *rs_strict_nic;

int rs_strict_nic_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rs_nics); i++)
		if (!strcmp(nic, rs_nics[i].name))
			rs_strict_nic = &rs_nics[i];
	if (rs_strict_selftest)
		rs_strict_nic = &rs_worst_nic;
	return rs_strict_nic ? 0 : -EINVAL;
}

/*
 * rxe passes for hardware, as the carrier's detour for it posts unmapped memory.
 * siw cannot: offered pages would be reused while TCP still holds them.
 */
enum rdma_driver_id rs_strict_driver(const struct ib_device *dev)
{
	return dev->ops.driver_id == RDMA_DRIVER_SIW ? RDMA_DRIVER_SIW :
						       rs_strict_nic->driver;
}

static bool rs_has_virt_dma(const struct ib_device *dev)
{
	return rs_strict_driver(dev) == RDMA_DRIVER_SIW ||
	       rs_strict_nic->virt_dma;
}

bool rs_strict_uses_virt_dma(const struct ib_device *dev)
{
	return rs_has_virt_dma(dev) || rs_strict_selftest;
}

/* mlx5 does not say that completions wait, but raises an event for them. */
int rs_strict_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	int missed = ib_req_notify_cq(cq, flags);

	if (missed <= 0 || !rs_strict_nic->no_missed_events)
		return missed;
	cq->comp_handler(cq, cq->cq_context);
	return 0;
}

bool rs_strict_nic_takes_inline(u32 bytes)
{
	return rs_strict_rule(bytes <= (rs_strict_nic->max_inline ?: U32_MAX),
			      "asked for inline data that is refused aloud");
}

/* Without the lock, which would hide the caller's context. */
void rs_strict_nic_check_mapping(void)
{
	rs_strict_rule(!rs_strict_nic->map_sleeps || !in_interrupt(),
		       "mapped a region where the driver cannot sleep");
}

void rs_strict_nic_check_registration(const struct ib_mr *mr,
				      const struct rs_strict_map *map)
{
	u64 sizes = rs_strict_nic->page_sizes ?:
						mr->device->attrs.page_size_cap;

	rs_strict_rule(mr->page_size & sizes,
		       "registered pages of a size that the device lacks");
	/* ocrdma finds the offset in the first page by subtracting. */
	rs_strict_rule(rs_has_virt_dma(mr->device) ||
			       rs_strict_map_covers(map, mr->iova, 1),
		       "changed a region's address after mapping it");
}

void rs_strict_nic_check_local_inv(void)
{
	rs_strict_rule(!rs_strict_nic->no_local_inv,
		       "posted a LOCAL_INV, which the device lacks");
}
