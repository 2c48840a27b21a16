// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Making a switched stream fail when its TCP connection would.
 *
 * Firewalls and routers see only the anchor. So while the flow is busy, the
 * anchor sends keepalive probes, and the flow sends only while the last answer
 * is recent. Firewalls then keep their state, a rule that drops stops the
 * bytes, and a rule that rejects, or a new holder of the address, resets the
 * stream. Bytes that wait for a path time out as TCP's would.
 */

#include "stream/stream.h"
#include "base/work.h"

#define RS_PROBE_PERIOD HZ
/* TCP answers only one probe in half a second. */
#define RS_PROBE_GAP (3 * RS_PROBE_PERIOD / 4)
/* An answer lets the flow send for this long. */
#define RS_PROBE_FRESH (4 * RS_PROBE_PERIOD)
#define RS_PROBE_BACKOFF_MAX (15 * HZ)
/* TCP heeds a user timeout only when it would retransmit. */
#define RS_USER_TIMEOUT_MIN (2 * TCP_RTO_MIN)

/* A segment from just before the window, which any TCP answers. */
static void rs_anchor_probe(struct sock *sk)
{
	struct tcp_sock *tp = tcp_sk(sk);
	u32 next = tp->snd_nxt;

	/* TCP exports no way to send one but as an ACK, from snd_nxt. */
	WRITE_ONCE(tp->snd_nxt, tp->snd_una - 1);
	rs_tcp_send_ack(sk, tp->rcv_nxt);
	WRITE_ONCE(tp->snd_nxt, next);
}

/*
 * Draws the ICMP error, if any, that a retransmission would leave in
 * sk_err_soft. TCP ignores errors for a probe, which is outside the window, so
 * this sends a bare ACK. It is an old one, lest the peer take it as the answer
 * to its own probe.
 */
static void rs_anchor_seek_error(struct sock *sk)
{
	if (!inet_csk(sk)->icsk_af_ops->rebuild_header(sk))
		rs_tcp_send_ack(sk, tcp_sk(sk)->rcv_nxt - 1);
}

/*
 * A count that grows with the anchor's payload but not with FIN, and is never
 * 0.
 */
static u64 rs_anchor_received(const struct rs_stream *s)
{
	return tcp_sk(s->sk)->bytes_received - s->reported.received +
	       !sock_flag(s->sk, SOCK_DONE);
}

/*
 * When the anchor last had a bare ACK or new bytes. The ACK in a FIN or in a
 * retransmission is no answer, as those come even if all of ours are dropped.
 */
static u32 rs_probe_answered(const struct rs_stream *s)
{
	const struct tcp_sock *tp = tcp_sk(s->sk);

	if (before(tp->snd_wl1, tp->rcv_nxt) &&
	    rs_anchor_received(s) == READ_ONCE(s->probe.received))
		return READ_ONCE(s->probe.answered);
	return tp->rcv_tstamp;
}

/*
 * Saves the time of the last answer, before a FIN or a retransmission changes
 * it.
 */
static void rs_probe_note_answer(struct rs_stream *s)
{
	struct tcp_sock *tp = tcp_sk(s->sk);

	WRITE_ONCE(s->probe.answered, rs_probe_answered(s));
	WRITE_ONCE(s->probe.received, rs_anchor_received(s));
	/*
	 * Lowering snd_wl1 lets rs_probe_answered() see the next ACK. TCP only
	 * orders window updates by it, and we write nothing more to the anchor.
	 */
	if (rs_tx_on_flow(s))
		tp->snd_wl1 = tp->rcv_nxt - 1;
}

static unsigned long rs_probe_quiet(const struct rs_stream *s)
{
	return (u32)(tcp_jiffies32 - rs_probe_answered(s));
}

static unsigned long rs_probe_backoff(unsigned long since, unsigned long least)
{
	return clamp_t(unsigned long, (jiffies - since) / 2, least,
		       RS_PROBE_BACKOFF_MAX);
}

/* Whether TCP would be retransmitting by now. */
bool rs_probe_failing(const struct rs_stream *s)
{
	unsigned long waited = jiffies - READ_ONCE(s->probe.asked);

	return rs_is(s, RS_S_PROBING) && waited > TCP_RTO_MIN &&
	       rs_probe_quiet(s) > waited;
}

/* With SOCK_NOSPACE set, TCP calls this for every ACK. */
void rs_stream_write_space(struct sock *sk)
{
	struct rs_stream *s = rs_stream_of(sk);

	if (!s || !rs_tx_on_flow(s)) {
		rs_stack(sk)->write_space(sk);
		return;
	}
	rs_probe_note_answer(s);
	if (s->probe.sent_us)
		rs_stream_report_rtt(s, tcp_clock_us() - s->probe.sent_us);
	s->probe.sent_us = 0;
	if (test_and_clear_bit(RS_S_AWAITING, &s->flags))
		rs_stream_kick(s, 0);
	else
		rs_stream_wake_if_writable(s);
	if (sk->sk_socket)
		clear_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
}

/* The flow is held until a probe is answered, so that must be seen at once. */
static void rs_probe_await(struct rs_stream *s, struct rs_plan *plan)
{
	struct socket *sock = s->sk->sk_socket;

	if (!rs_tx_on_flow(s))
		return;
	if (sock) {
		rs_become(s, RS_S_AWAITING);
		set_bit(SOCK_NOSPACE, &sock->flags);
	} else {
		rs_plan_again(plan, jiffies - s->probe.sent + 1);
	}
}

/* Ends a round of probes that has been answered, or that no byte waits for. */
static void rs_probe_settle(struct rs_stream *s, struct rs_flow *flow,
			    bool pending)
{
	unsigned long waited = jiffies - s->probe.asked;
	bool answered = rs_probe_quiet(s) <= waited;

	if (!rs_is(s, RS_S_PROBING))
		return;
	if (answered || (!pending && waited > RS_PROBE_FRESH)) {
		s->probe.sent_us = 0;
		clear_bit(RS_S_PROBING, &s->flags);
		clear_bit(RS_S_AWAITING, &s->flags);
	}
	if (answered && s->probe.sent != s->probe.asked)
		rs_flow_redial(flow);
}

/* Jiffies until the next probe: 0 or less if one is due, LONG_MAX for none. */
static long rs_probe_due_in(struct rs_stream *s, bool pending)
{
	unsigned long quiet = rs_probe_quiet(s);
	struct rs_probe *probe = &s->probe;
	unsigned long least;

	if (rs_is(s, RS_S_PROBING)) {
		least = quiet < RS_PROBE_FRESH ? RS_PROBE_GAP : TCP_RTO_MIN;
		return probe->sent + rs_probe_backoff(probe->asked, least) -
		       jiffies;
	}
	if (jiffies - probe->moved < quiet)
		return RS_PROBE_GAP - quiet;
	/* As TCP probes a window that stays shut. */
	if (pending)
		return rs_probe_backoff(probe->moved, RS_PROBE_GAP) - quiet;
	return LONG_MAX;
}

static void rs_probe_send(struct rs_stream *s)
{
	struct socket *sock = s->sk->sk_socket;

	if (sock && rs_tx_on_flow(s))
		set_bit(SOCK_NOSPACE, &sock->flags);
	s->probe.sent = jiffies;
	/* The answer to a repeated probe may be for an earlier one. */
	s->probe.sent_us = rs_is(s, RS_S_PROBING) ? 0 : tcp_clock_us();
	if (!rs_is(s, RS_S_PROBING)) {
		WRITE_ONCE(s->probe.asked, s->probe.sent);
		rs_become(s, RS_S_PROBING);
	} else {
		rs_anchor_seek_error(s->sk);
	}
	rs_stat_inc(s->rn, RS_STAT_ANCHOR_PROBES);
	rs_anchor_probe(s->sk);
}

/* Probes if it is time, and plans the next look. Returns whether bytes may go. */
static bool rs_probe_path(struct rs_stream *s, struct rs_plan *plan,
			  bool pending)
{
	unsigned long quiet = rs_probe_quiet(s);
	long due = rs_probe_due_in(s, pending);

	if (due <= 0) {
		rs_probe_send(s);
		due = rs_probe_due_in(s, pending);
	}
	if (quiet < RS_PROBE_FRESH) {
		rs_become(s, RS_S_WATCHED);
		rs_plan_again(plan, min_t(unsigned long, RS_PROBE_PERIOD,
					  RS_PROBE_FRESH - quiet));
		return true;
	}

	if (due != LONG_MAX)
		rs_plan_again(plan, max(due, 1L));
	if (rs_is(s, RS_S_PROBING)) {
		rs_become(s, RS_S_WATCHED);
		rs_probe_await(s, plan);
	}
	return false;
}

/* A number that grows whenever bytes reach the peer's host. */
u64 rs_stream_progress(struct rs_stream *s, struct rs_flow *flow)
{
	return rs_flow_arrived(flow) + tcp_sk(s->sk)->bytes_acked -
	       s->reported.acked;
}

/* How long TCP goes on retransmitting: tcp_retries2 doublings of its timeout. */
static unsigned long rs_retry_time(const struct sock *sk)
{
	unsigned int retries =
		READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_retries2);
	unsigned long total = 0, rto = TCP_RTO_MIN;

	do {
		total += rto;
		rto = min_t(unsigned long, 2 * rto, tcp_rto_max(sk));
	} while (retries--);
	return total;
}

/* Keeps @since at when @holds became true. Returns whether that is @limit ago. */
static bool rs_lasted(unsigned long *since, bool holds, unsigned long limit,
		      struct rs_plan *plan)
{
	if (!holds) {
		*since = 0;
		return false;
	}
	if (!*since)
		*since = jiffies ?: 1;
	rs_plan_again(plan, rs_until(*since + limit));
	return time_after_eq(jiffies, *since + limit);
}

/* Whether TCP would have given up on the bytes that are @pending. */
static bool rs_probe_overdue(struct rs_stream *s, struct rs_flow *flow,
			     struct rs_plan *plan, bool pending)
{
	u32 ms = READ_ONCE(inet_csk(s->sk)->icsk_user_timeout);
	u64 progress = rs_stream_progress(s, flow);
	struct rs_probe *probe = &s->probe;
	unsigned long limit;
	bool cut_off;

	if (progress != probe->progress) {
		probe->progress = progress;
		probe->waiting = 0;
		probe->cut_off = 0;
	}
	if (!ms) {
		cut_off = rs_is(s, RS_S_PROBING) || rs_flow_bar(flow) ||
			  !rs_flow_has_carrier(flow);
		probe->waiting = 0;
		return rs_lasted(&probe->cut_off, pending && cut_off,
				 rs_retry_time(s->sk), plan);
	}

	limit = max_t(unsigned long, msecs_to_jiffies(ms), RS_USER_TIMEOUT_MIN);
	probe->cut_off = 0;
	if (pending) {
		rs_become(s, RS_S_TIMED);
		rs_plan_again(plan, limit / 4);
	}
	return rs_lasted(&probe->waiting, pending, limit, plan);
}

/* TCP does not count keepalive probes while it has bytes to retransmit. */
static void rs_postpone_keepalive(struct sock *sk, unsigned long delay)
{
	if (!sock_flag(sk, SOCK_KEEPOPEN))
		return;
	if (tcp_write_queue_empty(sk))
		inet_csk(sk)->icsk_probes_out = 0;
	sk_reset_timer(sk, rs_keepalive_timer(sk),
		       jiffies + delay + keepalive_time_when(tcp_sk(sk)));
}

/* Polls for the end of memory pressure, which no event announces. */
static void rs_probe_memory(struct rs_stream *s, struct rs_flow *flow,
			    struct rs_plan *plan)
{
	if (rs_flow_full(flow)) {
		if (rs_flow_under_pressure(flow))
			rs_plan_again(plan, rs_probe_backoff(s->probe.moved,
							     RS_PROBE_PERIOD));
		rs_stream_grant(s, flow);
	}
	rs_stream_wake_if_writable(s);
}

/* For the worker, once the stream has switched. */
void rs_probe_step(struct rs_stream *s, struct rs_flow *flow,
		   struct rs_plan *plan)
{
	u64 mark, limit;
	bool pending;

	clear_bit(RS_S_WATCHED, &s->flags);
	clear_bit(RS_S_TIMED, &s->flags);
	/* Pairs with rs_probe_wanted(): we see the bytes, or are woken for them. */
	smp_mb__after_atomic();
	mark = rs_flow_activity(flow);
	if (mark != s->probe.mark) {
		s->probe.mark = mark;
		s->probe.moved = jiffies;
	}
	pending = rs_tx_on_flow(s) &&
		  (rs_flow_unacked(flow) ||
		   (rs_flow_ending(flow) && !rs_flow_end_acked(flow)));

	rs_probe_note_answer(s);
	rs_probe_settle(s, flow, pending);
	if (rs_probe_overdue(s, flow, plan, pending)) {
		plan->abort = -(READ_ONCE(s->sk->sk_err_soft) ?: ETIMEDOUT);
		return;
	}

	limit = rs_pace_step(s, flow, plan);
	if (!rs_probe_path(s, plan, pending))
		limit = 0;
	if (limit)
		clear_bit(RS_S_HELD, &s->flags);
	else if (pending && rs_probe_failing(s) && rs_become(s, RS_S_HELD))
		rs_stat_inc(s->rn, RS_STAT_STREAMS_HELD);
	rs_flow_limit(flow, limit);
	rs_probe_memory(s, flow, plan);
	if (pending)
		rs_postpone_keepalive(s->sk, plan->again);
}
