// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As sk_busy_loop(), which would wait for an skb in the socket's queue. */

#include "base/spin.h"

/* Destroying a carrier waits for its poller, so we let go this often, in us. */
#define RS_SPIN_TURN 1000

struct rs_spin {
	struct sock *sk;
	bool (*done)(void *arg);
	void *arg;
	unsigned long start;
};

static bool rs_spin_over(const struct rs_spin *spin)
{
	return spin->done(spin->arg) || !sk_can_busy_loop(spin->sk) ||
	       sk_busy_loop_timeout(spin->sk, spin->start);
}

static bool rs_spin_turn_over(void *spin, unsigned long start)
{
	return rs_spin_over(spin) ||
	       time_after(busy_loop_current_time(), start + RS_SPIN_TURN);
}

void __rs_spin_until(struct sock *sk, bool (*done)(void *arg), void *arg)
{
	struct rs_spin spin = { sk, done, arg, busy_loop_current_time() };

	/* With nothing to poll, as within one host, spinning still saves a sleep. */
	while (!rs_spin_over(&spin)) {
		rs_napi_busy_loop(sk, rs_spin_turn_over, &spin);
		cond_resched();
		cpu_relax();
	}
}
