/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_INHERIT_H
#define RS_INHERIT_H

#include "rdmasock.h"

/* Has the module make streams of later sockets. Returns 0, or -1 and sets errno. */
int mark_process(enum rdmasock_mode mode);

/*
 * Makes streams of the TCP sockets that a program will inherit. Returns the
 * descriptor of one that stays on TCP, or else -1.
 */
int adopt_inherited(enum rdmasock_mode mode);

#endif /* RS_INHERIT_H */
