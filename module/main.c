// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loading and unloading, and the socket family. */

#include <linux/module.h>
#include <rdmasock.h>

#include "carrier/carrier.h"
#include "link/seg.h"
#include "message/message.h"
#include "link/pernet.h"
#include "base/lend.h"
#include "base/rules.h"
#include "base/scope.h"
#include "base/settings.h"
#include "stream/stream.h"
#include "base/work.h"

static int family = AF_RDMASOCK;
module_param(family, int, 0444);
MODULE_PARM_DESC(family, "A vacant socket family number (default 27)");

static int rs_family_create(struct net *net, struct socket *sock, int protocol,
			    int kern)
{
	/* Such a socket would not hold its namespace, which we rely on. */
	if (kern)
		return -EOPNOTSUPP;

	switch (sock->type) {
	case SOCK_STREAM:
		return rs_stream_create(net, sock, protocol);
	case SOCK_SEQPACKET:
		return rs_message_create(net, sock, protocol);
	default:
		return -ESOCKTNOSUPPORT;
	}
}

static struct net_proto_family rs_family = {
	.create = rs_family_create,
	.owner = THIS_MODULE,
};

static int __init rs_family_init(void)
{
	int err = -EINVAL;

	rs_family.family = family;
	if (family > AF_UNSPEC && family < AF_MAX)
		err = sock_register(&rs_family);
	if (err)
		pr_err("family %d is taken or not in 1..%d; choose another with family=N\n",
		       family, AF_MAX - 1);
	return err;
}

static void rs_family_exit(void)
{
	sock_unregister(family);
}

static int __init rs_settings_start(void)
{
	return rs_settings_init(RS_RAILS_MAX);
}

static int __init rs_path_start(void)
{
	return rs_path_init(RS_HELLO_PORT);
}

static int __init rs_message_start(void)
{
	return rs_message_init(family);
}

/* A peer can ask for any of these as soon as the initial namespace listens. */
static void __init rs_register_types(void)
{
	rs_carrier_register(RS_ROLE_RAIL, &rs_rdma_type);
	rs_carrier_register(RS_ROLE_LOCAL, &rs_local_type);
	rs_carrier_register(RS_ROLE_FALLBACK, &rs_tcp_type);
	rs_service_register(RS_SERVICE_STREAM, &rs_stream_service);
	rs_service_register(RS_SERVICE_INVITE, &rs_stream_service);
	rs_service_register(RS_SERVICE_RENDEZVOUS, &rs_stream_service);
	rs_service_register(RS_SERVICE_MESSAGE, &rs_message_service);
	rs_service_register(RS_SERVICE_REGION, &rs_region_service);
}

/* Set up in this order, and taken down in the reverse. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} rs_parts[] __refconst = {
	{ rs_settings_start, rs_settings_exit },
	{ rs_account_init, rs_account_exit },
	{ rs_flow_init, rs_flow_exit },
	{ rs_stream_init, rs_stream_exit },
	{ rs_work_init, rs_work_exit },
	{ rs_rdma_init, rs_rdma_exit },
	{ rs_rules_init, rs_rules_exit },
	{ rs_lend_init, rs_lend_exit },
	{ rs_scope_init, rs_scope_exit },
	{ rs_path_start, rs_path_exit },
	{ rs_net_init, rs_net_exit },
	{ rs_rdma_addresses_init, rs_rdma_addresses_exit },
	{ rs_rendezvous_init, rs_segments_exit },
	{ rs_netlink_init, rs_netlink_exit },
	{ rs_message_start, rs_message_exit },
	{ rs_adopt_init, rs_adopt_exit },
	{ rs_family_init, rs_family_exit },
	{ rs_ulp_init, rs_ulp_exit },
};

static void rs_unwind(unsigned int parts)
{
	while (parts--)
		if (rs_parts[parts].exit)
			rs_parts[parts].exit();
}

static int __init rs_init(void)
{
	unsigned int i;
	int err;

	rs_register_types();
	for (i = 0; i < ARRAY_SIZE(rs_parts); i++) {
		err = rs_parts[i].init();
		if (err) {
			rs_unwind(i);
			return err;
		}
	}
	rs_streams_release(false);
	return 0;
}

static void __exit rs_exit(void)
{
	rs_unwind(ARRAY_SIZE(rs_parts));
}

module_init(rs_init);
module_exit(rs_exit);

MODULE_DESCRIPTION("Reliable messages and byte streams over RDMA");
MODULE_LICENSE("Dual BSD/GPL");
