// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Receive timestamps, as control messages for recvmsg(). */

#include <linux/errqueue.h>

#include "base/stamp.h"
#include "compat/net.h"

/* For SO_TIMESTAMP, the only form that RDS has. */
int rs_stamp_put(struct sock *sk, struct msghdr *msg, ktime_t time)
{
	struct __kernel_old_timeval old = ns_to_kernel_old_timeval(time);
	struct __kernel_sock_timeval new = { old.tv_sec, old.tv_usec };

	if (sock_flag(sk, SOCK_TSTAMP_NEW))
		return put_cmsg(msg, SOL_SOCKET, SO_TIMESTAMP_NEW, sizeof(new),
				&new);
	return put_cmsg(msg, SOL_SOCKET, SO_TIMESTAMP_OLD, sizeof(old), &old);
}

static void rs_stamp_put_ns(struct sock *sk, struct msghdr *msg,
			    struct timespec64 ts)
{
	struct __kernel_old_timespec old = { ts.tv_sec, ts.tv_nsec };
	struct __kernel_timespec new = { ts.tv_sec, ts.tv_nsec };

	if (sock_flag(sk, SOCK_TSTAMP_NEW))
		put_cmsg(msg, SOL_SOCKET, SO_TIMESTAMPNS_NEW, sizeof(new),
			 &new);
	else
		put_cmsg(msg, SOL_SOCKET, SO_TIMESTAMPNS_OLD, sizeof(old),
			 &old);
}

/* In each form that the socket has asked for, as TCP does. */
void rs_stamps_put(struct sock *sk, struct msghdr *msg, ktime_t time)
{
	struct scm_timestamping_internal tss = {};

	if (sock_flag(sk, SOCK_RCVTSTAMPNS))
		rs_stamp_put_ns(sk, msg, ktime_to_timespec64(time));
	else if (sock_flag(sk, SOCK_RCVTSTAMP))
		rs_stamp_put(sk, msg, time);

	if (!(READ_ONCE(sk->sk_tsflags) & SOF_TIMESTAMPING_SOFTWARE))
		return;
	rs_set_software_stamp(&tss, time);
	if (sock_flag(sk, SOCK_TSTAMP_NEW))
		put_cmsg_scm_timestamping64(msg, &tss);
	else
		put_cmsg_scm_timestamping(msg, &tss);
}
