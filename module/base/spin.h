/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* SO_BUSY_POLL, for a reader that is about to sleep or to find nothing. */
#ifndef _RS_SPIN_H
#define _RS_SPIN_H

#include "compat/napi.h"

void __rs_spin_until(struct sock *sk, bool (*done)(void *arg), void *arg);

/* Reaps completions, for as long as the socket asks, until @done(@arg). */
static inline void rs_spin_until(struct sock *sk, bool (*done)(void *arg),
				 void *arg)
{
	if (sk_can_busy_loop(sk))
		__rs_spin_until(sk, done, arg);
}

/* For a call that does not block. */
static inline void rs_spin_once(struct sock *sk)
{
	if (sk_can_busy_loop(sk))
		sk_busy_loop(sk, true);
}

/* Tells those, and poll() and epoll, where the socket's bytes come from. */
static inline void rs_spin_on(struct sock *sk, unsigned int napi_id)
{
#ifdef CONFIG_NET_RX_BUSY_POLL
	if (unlikely(READ_ONCE(sk->sk_napi_id) != napi_id))
		WRITE_ONCE(sk->sk_napi_id, napi_id);
#endif
}

/* SO_BUSY_POLL, in microseconds. */
static inline unsigned int rs_spin_time(const struct sock *sk)
{
#ifdef CONFIG_NET_RX_BUSY_POLL
	return READ_ONCE(sk->sk_ll_usec);
#else
	return 0;
#endif
}

#endif /* _RS_SPIN_H */
