// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading the module's counters over generic netlink. */

#include <errno.h>
#include <string.h>

#include "counters.h"
#include "genl.h"

static int on_counter_attr(const struct nlattr *attr, void *data)
{
	struct rs_counter *counter = data;

	switch (mnl_attr_get_type(attr)) {
	case RDMASOCK_A_COUNTER_NAME:
		if (mnl_attr_get_payload_len(attr) >= sizeof(counter->name)) {
			errno = ENAMETOOLONG;
			return MNL_CB_ERROR;
		}
		memcpy(counter->name, mnl_attr_get_payload(attr),
		       mnl_attr_get_payload_len(attr));
		break;
	case RDMASOCK_A_COUNTER_VALUE:
		if (mnl_attr_validate(attr, MNL_TYPE_U64))
			return MNL_CB_ERROR;
		counter->value = mnl_attr_get_u64(attr);
		break;
	case RDMASOCK_A_COUNTER_GAUGE:
		counter->gauge = true;
		break;
	}
	return MNL_CB_OK;
}

static int on_counter(const struct nlmsghdr *msg, void *data)
{
	struct rs_counters *counters = data;

	if (counters->count == RS_COUNTERS_MAX) {
		errno = E2BIG;
		return MNL_CB_ERROR;
	}
	return mnl_attr_parse(msg, GENL_HDRLEN, on_counter_attr,
			      &counters->item[counters->count++]);
}

int rs_counters_read(struct rs_counters *counters)
{
	uint32_t buf[RS_GENL_BARE / sizeof(uint32_t)];

	memset(counters, 0, sizeof(*counters));
	return rs_genl_call(rs_genl_request(buf, RDMASOCK_CMD_COUNTER_GET,
					    NLM_F_DUMP),
			    on_counter, counters);
}

const struct rs_counter *rs_counters_find(const struct rs_counters *counters,
					  const char *name)
{
	for (size_t i = 0; i < counters->count; i++)
		if (!strcmp(counters->item[i].name, name))
			return &counters->item[i];
	return NULL;
}
