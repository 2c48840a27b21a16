/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_INHERIT_H
#define RS_INHERIT_H

#include "rdmasock.h"

/*
 * Makes streams of the TCP sockets that a program will inherit. Returns the
 * descriptor of one that stays on TCP, with the cause in errno, or else -1.
 */
int adopt_inherited(enum rdmasock_mode mode);

#endif /* RS_INHERIT_H */
