// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sleeping, waking and polling. We never sleep inside TCP's own data calls. */

#include <asm/syscall.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>
#ifdef CONFIG_IA32_EMULATION
#include <asm/unistd_32_ia32.h>
#endif

#include "base/spin.h"
#include "stream/stream.h"

static int rs_sleeper_wake(struct wait_queue_entry *wait, unsigned int mode,
			   int sync, void *key)
{
	struct rs_sleeper *sleeper = container_of(wait, struct rs_sleeper,
						  wait);

	if (key && !(key_to_poll(key) & (sleeper->events | EPOLLERR)))
		return 0;
	return woken_wake_function(wait, mode, sync, key);
}

static bool rs_sleeper_woken(void *arg)
{
	struct rs_sleeper *sleeper = arg;

	return READ_ONCE(sleeper->wait.flags) & WQ_FLAG_WOKEN;
}

static void rs_sleeper_spin(struct rs_stream *s, struct rs_sleeper *sleeper)
{
	struct sock *sk = s->sk;

	if (!sk_can_busy_loop(sk))
		return;
	set_bit(RS_S_SPINNING, &s->flags);
	rs_spin_until(sk, rs_sleeper_woken, sleeper);
	clear_bit(RS_S_SPINNING, &s->flags);
}

/*
 * Sleeps for at most @most, for a call that could do nothing. Returns 0 when
 * the call should try again, or its error. The first time, it only joins the
 * wait queue, so that the next try can miss no wake-up.
 */
int rs_sleep(struct rs_stream *s, struct rs_sleeper *sleeper, long *timeo,
	     long most)
{
	long slice = min(*timeo, most), left;
	struct sock *sk = s->sk;

	if (!slice)
		return -EAGAIN;
	if (signal_pending(current))
		return sock_intr_errno(*timeo);

	if (!sleeper->queued) {
		init_waitqueue_func_entry(&sleeper->wait, rs_sleeper_wake);
		sleeper->wait.private = current;
		add_wait_queue(sk_sleep(sk), &sleeper->wait);
		sleeper->queued = true;
		/* Pairs with skwq_has_sleeper(). */
		smp_mb();
		return 0;
	}

	/* No SIGIO announces bytes that a reader is waiting for. */
	if (sleeper->events & EPOLLIN) {
		sk_set_bit(SOCKWQ_ASYNC_WAITDATA, sk);
		rs_sleeper_spin(s, sleeper);
	}
	left = wait_woken(&sleeper->wait, TASK_INTERRUPTIBLE, slice);
	if (sleeper->events & EPOLLIN)
		sk_clear_bit(SOCKWQ_ASYNC_WAITDATA, sk);
	if (*timeo != MAX_SCHEDULE_TIMEOUT)
		*timeo -= slice - left;
	return 0;
}

/* Only x86 tells modules the numbers of its 32-bit calls. */
static bool rs_call_may_be_recvmmsg(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	int nr = syscall_get_nr(current, regs);
	unsigned long args[6];
	bool __maybe_unused inner;

	syscall_get_arguments(current, regs, args);
	inner = (int)args[0] == SYS_RECVMMSG;
#ifdef CONFIG_IA32_EMULATION
	if (in_ia32_syscall())
		return nr == __NR_ia32_recvmmsg ||
		       nr == __NR_ia32_recvmmsg_time64 ||
		       (nr == __NR_ia32_socketcall && inner);
#endif
#ifdef __NR_socketcall
	if (nr == __NR_socketcall && inner)
		return true;
#endif
	return nr == __NR_recvmmsg || in_compat_syscall();
}

/*
 * Whether a call that has done nothing, and would now sleep for @timeo, is to be
 * made again in TCP's own code. It then no longer keeps the module loaded. Threads
 * that never return to user space cannot do that; nor can recvmmsg(), which would
 * keep the code as the socket's error.
 */
bool rs_call_must_restart(const struct rs_stream *s, long timeo)
{
	return unlikely(rs_anchor_state(s) == RS_ANCHOR_LEFT) && timeo &&
	       !(current->flags & (PF_KTHREAD | PF_IO_WORKER)) &&
	       !rs_call_may_be_recvmmsg();
}

/* The low-water mark counts as reached if the flow can be given no more. */
static bool rs_stream_has_enough(struct rs_stream *s, struct rs_flow *flow)
{
	return rs_stream_readable(s, flow) >=
		       sock_rcvlowat(s->sk, 0, INT_MAX) ||
	       rs_flow_full(flow);
}

/* Has the readers that sleep in rs_sleep() look again. */
void rs_stream_wake_sleepers(struct rs_stream *s)
{
	struct socket_wq *wq;

	rcu_read_lock();
	wq = rcu_dereference(s->sk->sk_wq);
	if (skwq_has_sleeper(wq))
		wake_up_interruptible_poll(&wq->wait, RS_POLL_PRIVATE);
	rcu_read_unlock();
}

/*
 * Calls sk_data_ready() only if poll() would report input, as SIGIO and
 * io_uring do not check. Otherwise it wakes only the readers that sleep in
 * rs_sleep().
 */
void rs_stream_wake_readers(struct rs_stream *s, struct rs_flow *flow,
			    unsigned int events)
{
	/* A reader that took part of its low-water mark would wait for it all. */
	if (!rs_peer_sends_on_flow(flow))
		return;
	if (((events & RS_EV_READ) || READ_ONCE(s->zerocopy)) &&
	    (rs_flow_peer_ended(flow) || rs_stream_has_enough(s, flow))) {
		rs_stack(s->sk)->data_ready(s->sk);
		return;
	}
	rs_stream_wake_sleepers(s);
}

/* Asks for a wake-up. The caller then looks for space once more. */
void rs_stream_want_space(struct rs_stream *s)
{
	sk_set_bit(SOCKWQ_ASYNC_NOSPACE, s->sk);
	rs_become(s, RS_S_WANT_SPACE);
	/* Pairs with the barrier before events are delivered. */
	smp_mb();
}

/*
 * As sk_stream_write_space(), which would look at TCP's queue and not the
 * flow's.
 */
void rs_stream_wake_writers(struct rs_stream *s)
{
	struct socket_wq *wq;

	clear_bit(RS_S_WANT_SPACE, &s->flags);
	rcu_read_lock();
	wq = rcu_dereference(s->sk->sk_wq);
	if (skwq_has_sleeper(wq))
		wake_up_interruptible_poll(&wq->wait, EPOLLOUT | EPOLLWRNORM |
							      EPOLLWRBAND);
	sk_wake_async(s->sk, SOCK_WAKE_SPACE, POLL_OUT);
	rcu_read_unlock();
}

void rs_stream_wake_if_writable(struct rs_stream *s)
{
	struct rs_flow *flow;

	if (!rs_is(s, RS_S_WANT_SPACE))
		return;
	rcu_read_lock();
	flow = rcu_dereference(s->flow);
	if (flow && rs_stream_writable(s, flow))
		rs_stream_wake_writers(s);
	rcu_read_unlock();
}

static __poll_t rs_poll_in(struct rs_stream *s, struct rs_flow *flow,
			   poll_table *wait)
{
	struct sock *sk = s->sk;

	if (rs_flow_peer_ended(flow))
		return EPOLLIN | EPOLLRDNORM | EPOLLRDHUP |
		       (READ_ONCE(sk->sk_shutdown) & SEND_SHUTDOWN ? EPOLLHUP :
								     0);
	if (rs_stream_has_enough(s, flow))
		return EPOLLIN | EPOLLRDNORM;

	/* A poller reads only what has arrived, so offers cannot wait for it. */
	if (poll_requested_events(wait) & (EPOLLIN | EPOLLRDNORM)) {
		WRITE_ONCE(s->expect, 0);
		if (rs_flow_has_offers(flow))
			rs_flow_fetch(flow, false);
	}
	return 0;
}

static bool rs_poll_out(struct rs_stream *s, struct rs_flow *flow)
{
	if (rs_stream_writable(s, flow))
		return true;
	rs_stream_want_space(s);
	return rs_stream_writable(s, flow);
}

/* Adds the flow's part to TCP's @mask. */
__poll_t rs_stream_poll(struct rs_stream *s, __poll_t mask, poll_table *wait)
{
	struct sock *sk = s->sk;
	struct rs_flow *flow;

	rcu_read_lock();
	flow = rcu_dereference(s->flow);
	if (rs_peer_sends_on_flow(flow))
		mask |= rs_poll_in(s, flow, wait);
	if (flow && rs_tx_on_flow(s) &&
	    !(READ_ONCE(sk->sk_shutdown) & SEND_SHUTDOWN)) {
		mask &= ~(EPOLLOUT | EPOLLWRNORM);
		if (rs_poll_out(s, flow))
			mask |= EPOLLOUT | EPOLLWRNORM;
	}
	rcu_read_unlock();
	return mask;
}
