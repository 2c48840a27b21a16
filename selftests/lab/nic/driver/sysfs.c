// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The wire's settings, under the interface; the NIC's counters, under the device. */

#include "labnic.h"

static struct labnic *labnic_of_sysfs(struct device *dev)
{
	return netdev_priv(to_net_dev(dev));
}

static u32 __iomem *labnic_setting(struct device *dev,
				   struct device_attribute *attr)
{
	void *index = container_of(attr, struct dev_ext_attribute, attr)->var;

	return &labnic_of_sysfs(dev)->regs->settings[(uintptr_t)index];
}

static ssize_t setting_show(struct device *dev, struct device_attribute *attr,
			    char *text)
{
	return sysfs_emit(text, "%u\n", readl(labnic_setting(dev, attr)));
}

static ssize_t setting_store(struct device *dev, struct device_attribute *attr,
			     const char *text, size_t len)
{
	u32 value;
	int err = kstrtou32(text, 0, &value);

	if (err)
		return err;
	writel(value, labnic_setting(dev, attr));
	return len;
}

static ssize_t reset_store(struct device *dev, struct device_attribute *attr,
			   const char *text, size_t len)
{
	struct labnic_command command = { .op = LABNIC_RESET };

	return labnic_command(labnic_of_sysfs(dev), &command, NULL, 0) ?: len;
}
static DEVICE_ATTR_WO(reset);

static struct dev_ext_attribute labnic_settings[] = {
	{ __ATTR(rate_mbit, 0644, setting_show, setting_store),
	  (void *)LABNIC_RATE_MBIT },
	{ __ATTR(delay_us, 0644, setting_show, setting_store),
	  (void *)LABNIC_DELAY_US },
	{ __ATTR(drop_from, 0644, setting_show, setting_store),
	  (void *)LABNIC_DROP_FROM },
	{ __ATTR(loss_permille, 0644, setting_show, setting_store),
	  (void *)LABNIC_LOSS_PERMILLE },
	{ __ATTR(spare_vlans, 0644, setting_show, setting_store),
	  (void *)LABNIC_SPARE_VLANS },
	{ __ATTR(realtime, 0644, setting_show, setting_store),
	  (void *)LABNIC_REALTIME },
};

static struct attribute *labnic_wire_attrs[] = {
	&labnic_settings[0].attr.attr, &labnic_settings[1].attr.attr,
	&labnic_settings[2].attr.attr, &labnic_settings[3].attr.attr,
	&labnic_settings[4].attr.attr, &labnic_settings[5].attr.attr,
	&dev_attr_reset.attr,	       NULL,
};

const struct attribute_group labnic_wire_group = {
	.name = "wire",
	.attrs = labnic_wire_attrs,
};

static const struct rdma_stat_desc labnic_counters[LABNIC_COUNTERS] = {
	[LABNIC_SENT_PKTS].name = "sent_pkts",
	[LABNIC_RCVD_PKTS].name = "rcvd_pkts",
	[LABNIC_SENT_BYTES].name = "sent_bytes",
	[LABNIC_RCVD_BYTES].name = "rcvd_bytes",
	[LABNIC_RCVD_VLAN_BYTES].name = "rcvd_vlan_bytes",
	[LABNIC_DROPPED].name = "dropped",
	[LABNIC_RETRIES].name = "retries",
	[LABNIC_WORK_REQUESTS].name = "work_requests",
	[LABNIC_COMPLETIONS].name = "completions",
	[LABNIC_DOORBELLS].name = "doorbells",
	[LABNIC_INTERRUPTS].name = "interrupts",
	[LABNIC_ARRIVALS].name = "arrivals",
	[LABNIC_LATE_NS].name = "late_ns",
	[LABNIC_FRAMES_MISSED].name = "frames_missed",
};

static struct rdma_hw_stats *labnic_alloc_stats(struct ib_device *dev, u32 port)
{
	return rdma_alloc_hw_stats_struct(labnic_counters, LABNIC_COUNTERS, 0);
}

static int labnic_get_stats(struct ib_device *dev, struct rdma_hw_stats *stats,
			    u32 port, int index)
{
	int i;

	for (i = 0; i < LABNIC_COUNTERS; i++)
		stats->value[i] = readq(&labnic_of(dev)->regs->counters[i]);
	return LABNIC_COUNTERS;
}

const struct ib_device_ops labnic_counter_ops = {
	.alloc_hw_port_stats = labnic_alloc_stats,
	.get_hw_stats = labnic_get_stats,
};
