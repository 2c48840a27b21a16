/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_MODE_H
#define RS_MODE_H

#include <stdbool.h>

/* How `rdmasock run` tells the shim the mode. */
#define RS_MODE_ENV "RDMASOCK_MODE"
#define RS_BAD_MODE RS_MODE_ENV " must be \"prefer\" or \"require\""

#define RS_ZEROCOPY_ENV "RDMASOCK_ZEROCOPY"

/* Returns the enum rdmasock_mode that the environment asks for, or -EINVAL. */
int rs_mode_from_env(void);

/* Whether it asks for zerocopy mode, by any value but "" and "0". */
bool rs_zerocopy_from_env(void);

/* Turns zerocopy mode on for a stream. Returns 0, or -1 and sets errno. */
int rs_set_zerocopy(int fd);

#endif /* RS_MODE_H */
