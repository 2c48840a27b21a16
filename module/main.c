// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loading and unloading. */

#include <linux/module.h>

static int __init rs_init(void)
{
	return 0;
}

static void __exit rs_exit(void)
{
}

module_init(rs_init);
module_exit(rs_exit);

MODULE_DESCRIPTION("Reliable messages and byte streams over RDMA");
MODULE_LICENSE("Dual BSD/GPL");
