/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Telling a reader when its bytes arrived. */
#ifndef _RS_STAMP_H
#define _RS_STAMP_H

#include <net/sock.h>

int rs_stamp_put(struct sock *sk, struct msghdr *msg, ktime_t time);
void rs_stamps_put(struct sock *sk, struct msghdr *msg, ktime_t time);

#endif /* _RS_STAMP_H */
