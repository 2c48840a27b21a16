// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What SMC-R needs in order to run, and its own account of falling back. */

#include <err.h>
#include <linux/smc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"
#include "genl.h"

#define EID "RDMASOCK-BENCH"
#define REASONS_MAX 64

struct fallbacks {
	unsigned int count;
	struct {
		uint32_t reason;
		uint16_t times;
		uint8_t serving;
	} of[REASONS_MAX];
};

static bool eid_is_ours;

static int call(struct nlmsghdr *request, mnl_cb_t on_reply, void *data)
{
	struct genlmsghdr *genl = mnl_nlmsg_get_payload(request);

	genl->version = SMC_GENL_FAMILY_VERSION;
	return rs_genl_call_to(SMC_GENL_FAMILY_NAME, request, on_reply, data);
}

static int change_eid(uint8_t command)
{
	char padded[SMC_MAX_EID_LEN + 1];
	uint32_t buf[32] = {};
	struct nlmsghdr *request = rs_genl_request(buf, command, NLM_F_ACK);

	snprintf(padded, sizeof(padded), "%-*s", SMC_MAX_EID_LEN, EID);
	mnl_attr_put_strz(request, SMC_NLA_EID_TABLE_ENTRY, padded);
	return call(request, NULL, NULL);
}

/* RoCE v2 takes SMC-R version 2, which hosts offer only if they share an EID. */
void smc_prepare(void)
{
	static bool tried;
	int fd, err;

	if (tried)
		return;
	tried = true;
	/* This loads the module. If it fails, so do the trials. */
	fd = socket(AF_SMC, SOCK_STREAM, 0);
	if (fd < 0)
		return;
	close(fd);
	err = change_eid(SMC_NETLINK_ADD_UEID);
	eid_is_ours = !err;
	if (err && err != -EEXIST)
		warnx("cannot give SMC a user EID: %s", strerror(-err));
}

void smc_restore(void)
{
	if (eid_is_ours)
		change_eid(SMC_NETLINK_REMOVE_UEID);
}

static int on_field(const struct nlattr *attr, void *data)
{
	struct fallbacks *all = data;

	switch (mnl_attr_get_type(attr)) {
	case SMC_NLA_FBACK_STATS_TYPE:
		all->of[all->count].serving = mnl_attr_get_u8(attr);
		break;
	case SMC_NLA_FBACK_STATS_RSN_CODE:
		all->of[all->count].reason = mnl_attr_get_u32(attr);
		break;
	case SMC_NLA_FBACK_STATS_RSN_CNT:
		all->of[all->count].times = mnl_attr_get_u16(attr);
		break;
	}
	return MNL_CB_OK;
}

static int on_reason(const struct nlattr *attr, void *data)
{
	struct fallbacks *all = data;

	if (mnl_attr_get_type(attr) == SMC_GEN_FBACK_STATS &&
	    all->count < REASONS_MAX) {
		mnl_attr_parse_nested(attr, on_field, all);
		all->count++;
	}
	return MNL_CB_OK;
}

static int on_message(const struct nlmsghdr *message, void *data)
{
	return mnl_attr_parse(message, GENL_HDRLEN, on_reason, data);
}

static bool holds(const struct fallbacks *all, const void *entry)
{
	for (unsigned int i = 0; i < all->count; i++)
		if (!memcmp(&all->of[i], entry, sizeof(all->of[i])))
			return true;
	return false;
}

/* Returns the code of a fall back to TCP since the last call, or 0. */
uint32_t smc_new_fallback(void)
{
	static struct fallbacks known;
	uint32_t buf[32] = {}, reason = 0;
	struct fallbacks all;

	memset(&all, 0, sizeof(all));
	call(rs_genl_request(buf, SMC_NETLINK_GET_FBACK_STATS, NLM_F_DUMP),
	     on_message, &all);
	for (unsigned int i = 0; i < all.count; i++)
		if (!holds(&known, &all.of[i]))
			reason = all.of[i].reason;
	memcpy(&known, &all, sizeof(known));
	return reason;
}
