/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * SO_BUSY_POLL. A lane's completions serve every socket on it, so they still
 * come by interrupt; what a reader saves by spinning is its sleep and wake-up.
 */
#ifndef _RS_SPIN_H
#define _RS_SPIN_H

#include <net/busy_poll.h>

#define rs_spin_until(sk, condition)                                \
	do {                                                        \
		struct sock *__sk = (sk);                           \
		unsigned long __start;                              \
		if (!sk_can_busy_loop(__sk))                        \
			break;                                      \
		__start = busy_loop_current_time();                 \
		while (!(condition) && rs_spin_once(__sk, __start)) \
			cpu_relax();                                \
	} while (0)

static inline bool rs_spin_once(struct sock *sk, unsigned long start)
{
	cond_resched();
	return sk_can_busy_loop(sk) && !sk_busy_loop_timeout(sk, start);
}

#endif /* _RS_SPIN_H */
