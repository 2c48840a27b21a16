/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What some kernels lack of the verbs. */
#ifndef _RS_COMPAT_VERBS_H
#define _RS_COMPAT_VERBS_H

#include <rdma/ib_verbs.h>

#include "compat/probed.h"

#ifndef RS_HAVE_PORT_IMMUTABLE_READ
static inline const struct ib_port_immutable *
ib_port_immutable_read(struct ib_device *dev, unsigned int port)
{
	return &dev->port_data[port].immutable;
}
#endif

#endif /* _RS_COMPAT_VERBS_H */
