/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracepoints: what carries a stream, and the life cycles in stream/state.h. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdmasock

/* clang-format off */
#if !defined(_RS_STREAM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RS_STREAM_TRACE_H

#include <linux/tracepoint.h>
#include <net/inet_sock.h>
#include <rdmasock.h>

#include "stream/state.h"

#define RS_STREAM_STATES(X) \
	X(RS_STREAM_UNCONNECTED, "unconnected") \
	X(RS_STREAM_ON_TCP, "on tcp") \
	X(RS_STREAM_PROPOSAL_DUE, "proposal due") \
	X(RS_STREAM_PROPOSED, "proposed") \
	X(RS_STREAM_SWITCHED, "switched")

#define RS_STREAM_TX_STATES(X) \
	X(RS_STREAM_TX_ANCHOR, "anchor") \
	X(RS_STREAM_TX_FLOW, "flow") \
	X(RS_STREAM_TX_RETURNING, "returning")

#define RS_STREAM_RX_STATES(X) \
	X(RS_STREAM_RX_ANCHOR, "anchor") \
	X(RS_STREAM_RX_FLOW, "flow")

#define RS_STREAM_END_STATES(X) \
	X(RS_STREAM_END_NONE, "none") \
	X(RS_STREAM_END_FIRST, "first") \
	X(RS_STREAM_END_SECOND, "second") \
	X(RS_STREAM_END_FIN_HELD, "fin held") \
	X(RS_STREAM_END_RESETTING, "resetting")

#define RS_ANCHOR_STATES(X) \
	X(RS_ANCHOR_OPEN, "open") \
	X(RS_ANCHOR_CLOSING, "closing") \
	X(RS_ANCHOR_CLOSED, "closed") \
	X(RS_ANCHOR_RELEASED, "released") \
	X(RS_ANCHOR_LEFT, "left")

#define RS_STREAM_REASONS(X) \
	X(RDMASOCK_REASON_NONE, "on link") \
	X(RDMASOCK_REASON_BRIEF, "brief") \
	X(RDMASOCK_REASON_RULE, "rule") \
	X(RDMASOCK_REASON_NO_LINK, "no link") \
	X(RDMASOCK_REASON_NO_RDMA, "no rdma") \
	X(RDMASOCK_REASON_PLAIN_PEER, "plain peer") \
	X(RDMASOCK_REASON_BYPASS, "bypass") \
	X(RDMASOCK_REASON_UNANSWERED, "unanswered") \
	X(RDMASOCK_REASON_RESOURCES, "resources") \
	X(RDMASOCK_REASON_KERNEL, "kernel")

#define RS_STREAM_DEFINE(state, name) TRACE_DEFINE_ENUM(state);
#define RS_STREAM_SYMBOL(state, name) { state, name },
#define rs_stream_show(state, states) \
	__print_symbolic(state, states(RS_STREAM_SYMBOL) { -1, "" })

RS_STREAM_STATES(RS_STREAM_DEFINE)
RS_STREAM_TX_STATES(RS_STREAM_DEFINE)
RS_STREAM_RX_STATES(RS_STREAM_DEFINE)
RS_STREAM_END_STATES(RS_STREAM_DEFINE)
RS_ANCHOR_STATES(RS_STREAM_DEFINE)
RS_STREAM_REASONS(RS_STREAM_DEFINE)

TRACE_EVENT(rdmasock_stream,
	    TP_PROTO(u16 sport, u16 dport, u8 reason, int err),
	    TP_ARGS(sport, dport, reason, err),
	    TP_STRUCT__entry(__field(int, err)
			     __field(u16, sport)
			     __field(u16, dport)
			     __field(u8, reason)),
	    TP_fast_assign(__entry->err = err;
			   __entry->sport = sport;
			   __entry->dport = dport;
			   __entry->reason = reason;),
	    TP_printk("sport=%u dport=%u %s err=%d", __entry->sport,
		      __entry->dport,
		      rs_stream_show(__entry->reason, RS_STREAM_REASONS),
		      __entry->err));

/* The class names the states of its first event; the others name their own. */
DECLARE_EVENT_CLASS(rdmasock_stream_change,
		    TP_PROTO(const struct sock *sk, u8 from, u8 to),
		    TP_ARGS(sk, from, to),
		    TP_STRUCT__entry(__field(u16, sport)
				     __field(u16, dport)
				     __field(u8, from)
				     __field(u8, to)),
		    TP_fast_assign(__entry->sport = ntohs(inet_sk(sk)->inet_sport);
				   __entry->dport = ntohs(sk->sk_dport);
				   __entry->from = from;
				   __entry->to = to;),
		    TP_printk("sport=%u dport=%u %s -> %s",
			      __entry->sport, __entry->dport,
			      rs_stream_show(__entry->from, RS_STREAM_STATES),
			      rs_stream_show(__entry->to, RS_STREAM_STATES)));

DEFINE_EVENT(rdmasock_stream_change, rdmasock_stream_state,
	     TP_PROTO(const struct sock *sk, u8 from, u8 to),
	     TP_ARGS(sk, from, to));

DEFINE_EVENT_PRINT(rdmasock_stream_change, rdmasock_stream_tx,
		   TP_PROTO(const struct sock *sk, u8 from, u8 to),
		   TP_ARGS(sk, from, to),
		   TP_printk("sport=%u dport=%u %s -> %s",
			     __entry->sport, __entry->dport,
			     rs_stream_show(__entry->from, RS_STREAM_TX_STATES),
			     rs_stream_show(__entry->to, RS_STREAM_TX_STATES)));

DEFINE_EVENT_PRINT(rdmasock_stream_change, rdmasock_stream_rx,
		   TP_PROTO(const struct sock *sk, u8 from, u8 to),
		   TP_ARGS(sk, from, to),
		   TP_printk("sport=%u dport=%u %s -> %s",
			     __entry->sport, __entry->dport,
			     rs_stream_show(__entry->from, RS_STREAM_RX_STATES),
			     rs_stream_show(__entry->to, RS_STREAM_RX_STATES)));

DEFINE_EVENT_PRINT(rdmasock_stream_change, rdmasock_stream_end,
		   TP_PROTO(const struct sock *sk, u8 from, u8 to),
		   TP_ARGS(sk, from, to),
		   TP_printk("sport=%u dport=%u %s -> %s",
			     __entry->sport, __entry->dport,
			     rs_stream_show(__entry->from, RS_STREAM_END_STATES),
			     rs_stream_show(__entry->to, RS_STREAM_END_STATES)));

DEFINE_EVENT_PRINT(rdmasock_stream_change, rdmasock_stream_anchor,
		   TP_PROTO(const struct sock *sk, u8 from, u8 to),
		   TP_ARGS(sk, from, to),
		   TP_printk("sport=%u dport=%u %s -> %s",
			     __entry->sport, __entry->dport,
			     rs_stream_show(__entry->from, RS_ANCHOR_STATES),
			     rs_stream_show(__entry->to, RS_ANCHOR_STATES)));

#endif /* _RS_STREAM_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH stream
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
