// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The real NICs that this one can pass for. */

#include <linux/moduleparam.h>

#include "labnic.h"

#define PROFILE(id, text, ...)                                               \
	{                                                                    \
		.name = text, .driver = RDMA_DRIVER_##id, .max_inline = 256, \
		.max_keys = LABNIC_MAX_KEYS, .page_sizes = GENMASK(30, 12),  \
		__VA_ARGS__                                                  \
	}

/* Programs can use only those with rxe's id, which picks their provider. */
static const struct labnic_profile labnic_profiles[] = {
	PROFILE(RXE, "plain"),
	PROFILE(RXE, "few_keys", .max_keys = 24),
	PROFILE(BNXT_RE, "bnxt_re", .max_inline = 96),
	PROFILE(HNS, "hns", .map_sleeps = true, .no_local_inv = true),
	/* As its 4 KiB are to a kernel with larger pages. */
	PROFILE(IRDMA, "irdma", .page_sizes = SZ_2K | SZ_2M),
	PROFILE(MLX5, "mlx5", .max_sgl_rd = 3, .no_missed_events = true),
};

static char *profile = "plain";
module_param(profile, charp, 0444);
MODULE_PARM_DESC(profile, "plain, few_keys, bnxt_re, hns, irdma or mlx5");

const struct labnic_profile *labnic_profile;

int labnic_choose_profile(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(labnic_profiles); i++)
		if (!strcmp(profile, labnic_profiles[i].name))
			labnic_profile = &labnic_profiles[i];
	if (!labnic_profile)
		pr_err("labnic: there is no profile '%s'; see modinfo labnic\n",
		       profile);
	return labnic_profile ? 0 : -EINVAL;
}
