/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The sysctls under net.rdmasock. They hold for the whole host. */
#ifndef _RS_SETTINGS_H
#define _RS_SETTINGS_H

#include <linux/jiffies.h>

struct rs_settings {
	int buffer_budget_mb;
	int close_timeout_ms;
	int link_idle_ms;
	int local_carrier;
	int max_rails;
	int peer_timeout_ms;
	int probe_timeout_ms;
	int pull_threshold;
	int require_timeout_ms;
	int stall_timeout_ms;
	int tcp_carrier;
	int tos;
	int zerocopy_threshold;
};

extern struct rs_settings rs_settings;

#define rs_setting(name) READ_ONCE(rs_settings.name)
#define rs_timeout(name) msecs_to_jiffies(rs_setting(name))

int rs_settings_init(void);
void rs_settings_exit(void);

#endif /* _RS_SETTINGS_H */
