// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "nic.h"
#include "settings.h"
#include "test.h"

#define WIRES "/sys/class/net/*/wire/"
#define DEVICE "/sys/class/infiniband/r%d"

bool rdma_is_offloaded(void)
{
	return !strcmp(settings.device, "nic");
}

static void set(int rail, const char *name, int value)
{
	char path[64];

	for (int i = 0; rdma_is_offloaded() && i < settings.rails; i++) {
		if (rail != ALL_RAILS && rail != i)
			continue;
		snprintf(path, sizeof(path), "/sys/class/net/eth%d/wire/%s", i,
			 name);
		write_text(path, "%d", value);
	}
}

static void clear_later(void)
{
	if (rdma_is_offloaded())
		defer("echo 0 | tee " WIRES "drop_from " WIRES
		      "spare_vlans " WIRES "loss_permille >/dev/null");
}

void nic_drop(int rail, int longer_than, bool spare_vlans)
{
	clear_later();
	set(rail, "spare_vlans", spare_vlans);
	set(rail, "drop_from", longer_than + 1);
}

void nic_pass(void)
{
	set(ALL_RAILS, "drop_from", 0);
	set(ALL_RAILS, "spare_vlans", 0);
}

void nic_lose(int permille)
{
	clear_later();
	set(ALL_RAILS, "loss_permille", permille);
}

void nic_reset(void)
{
	set(ALL_RAILS, "reset", 1);
}

long long nic_count(int rail, const char *name)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), DEVICE, rail);
	if (!rdma_is_offloaded() || access(path, F_OK))
		return 0;
	snprintf(path, sizeof(path), DEVICE "/ports/1/hw_counters/%s", rail,
		 name);
	CHECK(read_text(path, text, sizeof(text)));
	return atoll(text);
}
