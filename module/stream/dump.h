/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Listing stream sockets. */
#ifndef _RS_STREAM_DUMP_H
#define _RS_STREAM_DUMP_H

#include "base/diag.h"

/* 0 once all are listed; nonzero if walk->put() stopped the walk. */
int rs_listeners_dump(struct rs_socket_walk *walk);
int rs_streams_dump(struct rs_socket_walk *walk);

#endif /* _RS_STREAM_DUMP_H */
