// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sysctls under net.rdmasock: their defaults and their bounds. */

#include <linux/sizes.h>
#include <linux/sysctl.h>
#include <net/net_namespace.h>

#include "base/settings.h"
#include "compat/net.h"

struct rs_settings rs_settings __read_mostly = {
	.close_timeout_ms = 120000,
	.link_idle_ms = 300000,
	.local_carrier = 1,
	.peer_timeout_ms = 60000,
	.probe_timeout_ms = 2000,
	.pull_threshold = SZ_64K,
	.require_timeout_ms = 10000,
	.stall_timeout_ms = 1000,
	.tcp_carrier = 1,
	.zerocopy_threshold = SZ_512K,
};

static int rs_time_min = 100;
static int rs_pull_min = SZ_16K;
static int rs_rails_max;
static int rs_tos_max = U8_MAX;
static unsigned long *rs_tos_allowed = rs_settings.tos_allowed;

#define RS_SETTING(name, least, most)                                    \
	{                                                                \
		.procname = #name, .data = &rs_settings.name,            \
		.maxlen = sizeof(int), .mode = 0644,                     \
		.proc_handler = proc_dointvec_minmax, .extra1 = (least), \
		.extra2 = (most),                                        \
	}

static struct ctl_table rs_sysctls[] = {
	RS_SETTING(buffer_budget_mb, SYSCTL_ONE, SYSCTL_INT_MAX),
	RS_SETTING(close_timeout_ms, &rs_time_min, SYSCTL_INT_MAX),
	RS_SETTING(link_idle_ms, &rs_time_min, SYSCTL_INT_MAX),
	RS_SETTING(local_carrier, SYSCTL_ZERO, SYSCTL_ONE),
	RS_SETTING(max_rails, SYSCTL_ONE, &rs_rails_max),
	RS_SETTING(peer_timeout_ms, &rs_time_min, SYSCTL_INT_MAX),
	RS_SETTING(probe_timeout_ms, &rs_time_min, SYSCTL_INT_MAX),
	RS_SETTING(pull_threshold, &rs_pull_min, SYSCTL_INT_MAX),
	RS_SETTING(require_timeout_ms, &rs_time_min, SYSCTL_INT_MAX),
	RS_SETTING(stall_timeout_ms, &rs_time_min, SYSCTL_INT_MAX),
	RS_SETTING(tcp_carrier, SYSCTL_ZERO, SYSCTL_ONE),
	RS_SETTING(tos, SYSCTL_ZERO, &rs_tos_max),
	{
		.procname = "tos_allowed",
		.data = &rs_tos_allowed,
		.maxlen = U8_MAX + 1,
		.mode = 0644,
		.proc_handler = proc_do_large_bitmap,
	},
	RS_SETTING(zerocopy_threshold, &rs_pull_min, SYSCTL_INT_MAX),
	RS_SYSCTL_END
};

static struct ctl_table_header *rs_sysctl_header;

/* @rails_max is both the default of max_rails and its upper bound. */
int __init rs_settings_init(int rails_max)
{
	rs_rails_max = rails_max;
	rs_settings.max_rails = rails_max;
	/* An eighth of memory: a little more than TCP allows itself. */
	rs_settings.buffer_budget_mb = totalram_pages() >> (23 - PAGE_SHIFT);

	rs_sysctl_header = register_net_sysctl(&init_net, "net/rdmasock",
					       rs_sysctls);
	return rs_sysctl_header ? 0 : -ENOMEM;
}

void rs_settings_exit(void)
{
	unregister_net_sysctl_table(rs_sysctl_header);
}
