// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As sk_busy_loop(), which would wait for an skb in the socket's queue. */

#include "base/spin.h"

struct rs_spin {
	struct sock *sk;
	bool (*done)(void *arg);
	void *arg;
	unsigned long start;
};

static bool rs_spin_over(void *data, unsigned long restart)
{
	struct rs_spin *spin = data;

	return spin->done(spin->arg) || !sk_can_busy_loop(spin->sk) ||
	       sk_busy_loop_timeout(spin->sk, spin->start);
}

void __rs_spin_until(struct sock *sk, bool (*done)(void *arg), void *arg)
{
	struct rs_spin spin = { sk, done, arg, busy_loop_current_time() };

	/* With nothing to poll, as within one host, spinning still saves a sleep. */
	while (!rs_spin_over(&spin, 0)) {
#ifdef CONFIG_NET_RX_BUSY_POLL
		napi_busy_loop(READ_ONCE(sk->sk_napi_id), rs_spin_over, &spin,
			       READ_ONCE(sk->sk_prefer_busy_poll),
			       READ_ONCE(sk->sk_busy_poll_budget) ?:
				       BUSY_POLL_BUDGET);
#endif
		cond_resched();
	}
}
