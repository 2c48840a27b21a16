/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The sysctls under net.rdmasock. They hold for the whole host. */
#ifndef _RS_SETTINGS_H
#define _RS_SETTINGS_H

#include <linux/jiffies.h>

#include <linux/bitops.h>
#include <linux/limits.h>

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
	DECLARE_BITMAP(tos_allowed, U8_MAX + 1);
	int zerocopy_threshold;
};

extern struct rs_settings rs_settings;

#define rs_setting(name) READ_ONCE(rs_settings.name)
#define rs_timeout(name) msecs_to_jiffies(rs_setting(name))

/* The class for a socket that has asked for @tos; 0 is the operator's. */
static inline u8 rs_class_of(u8 tos)
{
	return test_bit(tos, rs_settings.tos_allowed) ? tos : 0;
}

int rs_settings_init(int rails_max);
void rs_settings_exit(void);

#endif /* _RS_SETTINGS_H */
