/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_MODE_H
#define RS_MODE_H

/* How `rdmasock run` tells the shim the mode. */
#define RS_MODE_ENV "RDMASOCK_MODE"
#define RS_BAD_MODE RS_MODE_ENV " must be \"prefer\" or \"require\""

/* Returns the enum rdmasock_mode that the environment asks for, or -EINVAL. */
int rs_mode_from_env(void);

#endif /* RS_MODE_H */
