// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading the module's counters over generic netlink. */

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <string.h>

#include "counters.h"
#include "rdmasock_netlink.h"

/* The kernel fills at most this much of a dump at a time. */
#define REPLY_SIZE 32768
#define REQUEST_SIZE 128

static struct nlmsghdr *put_request(void *buf, uint16_t family, uint8_t cmd,
				    uint16_t flags)
{
	struct nlmsghdr *msg = mnl_nlmsg_put_header(buf);
	struct genlmsghdr *genl;

	msg->nlmsg_type = family;
	msg->nlmsg_flags = NLM_F_REQUEST | flags;
	genl = mnl_nlmsg_put_extra_header(msg, sizeof(*genl));
	genl->cmd = cmd;
	genl->version = RDMASOCK_FAMILY_VERSION;
	return msg;
}

/* Sends @request and passes each reply to @on_reply, up to the last. */
static int exchange(struct mnl_socket *nl, const struct nlmsghdr *request,
		    mnl_cb_t on_reply, void *data)
{
	uint32_t buf[REPLY_SIZE / sizeof(uint32_t)];
	ssize_t ret;

	ret = mnl_socket_sendto(nl, request, request->nlmsg_len);
	while (ret > 0) {
		ret = mnl_socket_recvfrom(nl, buf, sizeof(buf));
		if (ret > 0)
			ret = mnl_cb_run(buf, ret, 0, 0, on_reply, data);
	}
	return ret < 0 ? -errno : 0;
}

static int on_family_attr(const struct nlattr *attr, void *data)
{
	uint16_t *family = data;

	if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
		*family = mnl_attr_get_u16(attr);
	return MNL_CB_OK;
}

static int on_family(const struct nlmsghdr *msg, void *data)
{
	return mnl_attr_parse(msg, GENL_HDRLEN, on_family_attr, data);
}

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

static int dump_counters(struct mnl_socket *nl, struct rs_counters *counters)
{
	uint32_t buf[REQUEST_SIZE / sizeof(uint32_t)] = {};
	struct nlmsghdr *msg;
	uint16_t family = 0;
	int err;

	msg = put_request(buf, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	mnl_attr_put_strz(msg, CTRL_ATTR_FAMILY_NAME, RDMASOCK_FAMILY_NAME);
	err = exchange(nl, msg, on_family, &family);
	if (err)
		return err;

	msg = put_request(buf, family, RDMASOCK_CMD_COUNTER_GET, NLM_F_DUMP);
	return exchange(nl, msg, on_counter, counters);
}

int rs_counters_read(struct rs_counters *counters)
{
	struct mnl_socket *nl;
	int err;

	memset(counters, 0, sizeof(*counters));
	nl = mnl_socket_open(NETLINK_GENERIC);
	if (!nl)
		return -errno;
	err = dump_counters(nl, counters);
	mnl_socket_close(nl);
	return err;
}

const struct rs_counter *rs_counters_find(const struct rs_counters *counters,
					  const char *name)
{
	for (size_t i = 0; i < counters->count; i++)
		if (!strcmp(counters->item[i].name, name))
			return &counters->item[i];
	return NULL;
}
