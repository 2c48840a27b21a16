/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One request to the module's generic netlink family. Link with -lmnl. */
#ifndef RS_GENL_H
#define RS_GENL_H

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "rdmasock_netlink.h"

/* The size of a request with no attributes. */
#define RS_GENL_BARE (NLMSG_HDRLEN + GENL_HDRLEN)
/* No message is larger, and the kernel fills no more of a dump at a time. */
#define RS_GENL_MAX 32768

/* @flags is NLM_F_DUMP or NLM_F_ACK, so that the replies have an end. */
static inline struct nlmsghdr *rs_genl_request(void *buf, uint8_t cmd,
					       uint16_t flags)
{
	struct nlmsghdr *msg = mnl_nlmsg_put_header(buf);
	struct genlmsghdr *genl;

	msg->nlmsg_flags = NLM_F_REQUEST | flags;
	genl = mnl_nlmsg_put_extra_header(msg, sizeof(*genl));
	genl->cmd = cmd;
	genl->version = RDMASOCK_FAMILY_VERSION;
	return msg;
}

static inline int rs_genl_exchange(struct mnl_socket *nl,
				   const struct nlmsghdr *request,
				   mnl_cb_t on_reply, void *data)
{
	uint32_t buf[RS_GENL_MAX / sizeof(uint32_t)];
	ssize_t ret;

	ret = mnl_socket_sendto(nl, request, request->nlmsg_len);
	while (ret > 0) {
		ret = mnl_socket_recvfrom(nl, buf, sizeof(buf));
		if (ret > 0)
			ret = mnl_cb_run(buf, ret, 0, 0, on_reply, data);
	}
	return ret < 0 ? -errno : 0;
}

static inline int rs_genl_on_family_attr(const struct nlattr *attr, void *data)
{
	uint16_t *family = data;

	if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
		*family = mnl_attr_get_u16(attr);
	return MNL_CB_OK;
}

static inline int rs_genl_on_family(const struct nlmsghdr *msg, void *data)
{
	return mnl_attr_parse(msg, GENL_HDRLEN, rs_genl_on_family_attr, data);
}

/*
 * Sends @request to @family and passes each reply to @on_reply. Returns 0 or a
 * negative errno: -ENOENT if its module is not loaded.
 */
static inline int rs_genl_call_to(const char *family, struct nlmsghdr *request,
				  mnl_cb_t on_reply, void *data)
{
	struct mnl_socket *nl = mnl_socket_open(NETLINK_GENERIC);
	uint32_t buf[32] = {};
	struct nlmsghdr *lookup;
	int err;

	if (!nl)
		return -errno;
	lookup = rs_genl_request(buf, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	lookup->nlmsg_type = GENL_ID_CTRL;
	mnl_attr_put_strz(lookup, CTRL_ATTR_FAMILY_NAME, family);

	err = rs_genl_exchange(nl, lookup, rs_genl_on_family,
			       &request->nlmsg_type);
	if (!err)
		err = rs_genl_exchange(nl, request, on_reply, data);
	mnl_socket_close(nl);
	return err;
}

static inline int rs_genl_call(struct nlmsghdr *request, mnl_cb_t on_reply,
			       void *data)
{
	return rs_genl_call_to(RDMASOCK_FAMILY_NAME, request, on_reply, data);
}

#endif /* RS_GENL_H */
