// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Making TCP's figures those of the whole stream. sock_diag reads them with no
 * call to us, so the worker adds the link's bytes to TCP's own counts, which TCP
 * keeps only to report them.
 */

#include "stream/stream.h"

/* The socket is locked. */
void rs_stream_report(struct rs_stream *s, struct rs_flow *flow)
{
	u64 sent = rs_flow_total(flow);
	struct tcp_sock *tp = tcp_sk(s->sk);
	struct rs_link_bytes now = s->earlier;

	now.sent += sent;
	now.acked += rs_flow_cut_acked(flow) || rs_flow_end_acked(flow) ?
			     sent :
			     min(rs_flow_arrived(flow) - rs_origin, sent);
	now.received += rs_flow_rcv_fetched(flow) - rs_origin;

	/* The worker comes each second while bytes move, so these are that exact. */
	if (now.sent != s->reported.sent)
		tp->lsndtime = tcp_jiffies32;
	if (now.received != s->reported.received)
		inet_csk(s->sk)->icsk_ack.lrcvtime = tcp_jiffies32;
	tp->bytes_sent += now.sent - s->reported.sent;
	tp->bytes_acked += now.acked - s->reported.acked;
	tp->bytes_received += now.received - s->reported.received;
	s->reported = now;
}

/* TCP times only bytes, and has none. This is the time that a probe has taken. */
void rs_stream_report_rtt(struct rs_stream *s, u32 rtt_us)
{
	struct tcp_sock *tp = tcp_sk(s->sk);

	/* TCP keeps eight times its average, and gives a sample an eighth. */
	if (tp->srtt_us)
		WRITE_ONCE(tp->srtt_us,
			   tp->srtt_us - (tp->srtt_us >> 3) + (rtt_us ?: 1));
}

void rs_stream_tcp_info(struct rs_stream *s, struct tcp_info *info)
{
	struct sock *sk = s->sk;
	struct rs_flow *flow;
	size_t unsent = 0;

	lock_sock(sk);
	flow = rs_stream_flow(s);
	if (flow) {
		rs_stream_report(s, flow);
		unsent = rs_flow_backlog(flow);
		rs_flow_put(flow);
	}
	release_sock(sk);
	tcp_get_info(sk, info);
	info->tcpi_notsent_bytes += unsent;
}
