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

static const struct labnic_profile *labnic_chosen = labnic_profiles;

const struct labnic_profile *labnic_next_profile(void)
{
	return READ_ONCE(labnic_chosen);
}

static int labnic_set_profile(const char *name, const struct kernel_param *kp)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(labnic_profiles); i++) {
		if (sysfs_streq(name, labnic_profiles[i].name)) {
			WRITE_ONCE(labnic_chosen, &labnic_profiles[i]);
			return 0;
		}
	}
	pr_err("labnic: there is no such profile; see modinfo labnic\n");
	return -EINVAL;
}

static int labnic_get_profile(char *text, const struct kernel_param *kp)
{
	return sysfs_emit(text, "%s\n", labnic_next_profile()->name);
}

module_param_call(profile, labnic_set_profile, labnic_get_profile, NULL, 0644);
MODULE_PARM_DESC(
	profile,
	"For new devices: plain, few_keys, bnxt_re, hns, irdma or mlx5");
