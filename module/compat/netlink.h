/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What some kernels lack of generic netlink. */
#ifndef _RS_COMPAT_NETLINK_H
#define _RS_COMPAT_NETLINK_H

#include <net/genetlink.h>

#ifndef NL_REQ_ATTR_CHECK
static inline int rs_attr_missing(struct netlink_ext_ack *extack,
				  const struct nlattr *attr)
{
	if (!attr)
		NL_SET_ERR_MSG(extack, "a required attribute is missing");
	return !attr;
}

#define NL_REQ_ATTR_CHECK(extack, nest, attrs, type) \
	((void)(nest), rs_attr_missing(extack, (attrs)[type]))
#endif

#ifndef GENL_REQ_ATTR_CHECK
static inline int GENL_REQ_ATTR_CHECK(struct genl_info *info, u32 type)
{
	return NL_REQ_ATTR_CHECK(info->extack, NULL, info->attrs, type);
}
#endif

#endif /* _RS_COMPAT_NETLINK_H */
