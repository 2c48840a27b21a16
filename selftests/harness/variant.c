// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "settings.h"
#include "variant.h"

const struct variant variants[] = {
	{ TCP, "tcp", MAKE_PLAIN, IP_V4, PATH_CROSS_HOST, false },
	{ BEFORE, "before", MAKE_ULP, IP_V4, PATH_OWN_ADDRESS, false },
	{ ACROSS, "across", MAKE_ULP, IP_V4, PATH_CROSS_HOST, false },
	{ PREFER, "prefer", MAKE_ULP, IP_V4, PATH_CROSS_HOST, false },
	{ REQUIRE, "require", MAKE_FAMILY, IP_V4, PATH_CROSS_HOST, true },
	{ PREFER6, "prefer6", MAKE_FAMILY, IP_V6, PATH_CROSS_HOST, false },
	{ REQUIRE6, "require6", MAKE_ULP, IP_V6, PATH_CROSS_HOST, true },
	{ MAPPED, "mapped", MAKE_ULP, IP_MAPPED, PATH_CROSS_HOST, false },
	{ LOCAL, "local", MAKE_FAMILY, IP_V4, PATH_OWN_ADDRESS, false },
	{ LOOPBACK, "loopback", MAKE_ULP, IP_V4, PATH_LOOPBACK, true },
	{ MSG, "ipv4", MAKE_FAMILY, IP_V4, PATH_CROSS_HOST, false },
	{ MSG6, "ipv6", MAKE_FAMILY, IP_V6, PATH_CROSS_HOST, false },
	{ MSG_LOCAL, "local", MAKE_FAMILY, IP_V4, PATH_OWN_ADDRESS, false },
	{ MSG_LOOPBACK, "loopback", MAKE_FAMILY, IP_V4, PATH_LOOPBACK, false },
	{ RDS, "rds", MAKE_PLAIN, IP_V4, PATH_CROSS_HOST, false },
	{ RDS6, "rds6", MAKE_PLAIN, IP_V6, PATH_CROSS_HOST, false },
	{ SHIM, "shim", MAKE_SHIM, IP_V4, PATH_CROSS_HOST, false },
	{},
};

const struct variant *variant;

bool crosses_hosts(const struct variant *v)
{
	return v->path == PATH_CROSS_HOST && settings.two_hosts;
}
