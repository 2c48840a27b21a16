/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracepoints, and the named causes that they report. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdmasock

/* clang-format off */
#ifndef _RS_CAUSES_H
#define _RS_CAUSES_H

/* Why a link or a carrier came or went. */
#define RS_CAUSES(X)					\
	X(NONE, "none")					\
	X(DIALED, "dialed")				\
	X(ANSWERED, "answered")				\
	X(ABANDONED, "hello abandoned")			\
	X(IDLE, "idle")					\
	X(SHUTDOWN, "shutdown")				\
	X(DISOWNED, "disowned by the peer")		\
	X(UNREACHABLE, "peer unreachable")		\
	X(PROTOCOL, "protocol error")			\
	X(REPLACED, "replaced")				\
	X(SILENT, "probe unanswered")			\
	X(STUCK, "pull unanswered")			\
	X(STALLED, "stalled")				\
	X(DISCONNECTED, "disconnected")			\
	X(TRANSPORT, "transport error")			\
	X(STRIPE, "stripe failed")			\
	X(DEVICE, "device gone or down")		\
	X(MEMORY, "out of memory")			\
	X(DISABLED, "turned off")

#define RS_CAUSE_ENUM(id, name) RS_CAUSE_##id,

enum rs_cause { RS_CAUSES(RS_CAUSE_ENUM) };

#endif /* _RS_CAUSES_H */

#if !defined(_RS_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RS_TRACE_H

#include <linux/in6.h>
#include <linux/tracepoint.h>

#define RS_CAUSE_DEFINE(id, name) TRACE_DEFINE_ENUM(RS_CAUSE_##id);
#define RS_CAUSE_SYMBOL(id, name) { RS_CAUSE_##id, name },
#define rs_show_cause(cause) \
	__print_symbolic(cause, RS_CAUSES(RS_CAUSE_SYMBOL) { -1, "" })

RS_CAUSES(RS_CAUSE_DEFINE)

/* Each state is named here by its number in the enum that link/ has for it. */

TRACE_EVENT(rdmasock_link,
	    TP_PROTO(u64 link, bool up, enum rs_cause cause),
	    TP_ARGS(link, up, cause),
	    TP_STRUCT__entry(__field(u64, link)
			     __field(bool, up)
			     __field(u8, cause)),
	    TP_fast_assign(__entry->link = link;
			   __entry->up = up;
			   __entry->cause = cause;),
	    TP_printk("link=%016llx %s: %s", __entry->link,
		      __entry->up ? "up" : "down",
		      rs_show_cause(__entry->cause)));

TRACE_EVENT(rdmasock_resolve,
	    TP_PROTO(const struct in6_addr *addr, u8 state, int err),
	    TP_ARGS(addr, state, err),
	    TP_STRUCT__entry(__array(u8, addr, sizeof(struct in6_addr))
			     __field(int, err)
			     __field(u8, state)),
	    TP_fast_assign(memcpy(__entry->addr, addr, sizeof(*addr));
			   __entry->err = err;
			   __entry->state = state;),
	    TP_printk("addr=%pI6c %s err=%d", __entry->addr,
		      __print_symbolic(__entry->state,
				       { 0, "new" }, { 1, "running" },
				       { 2, "failed" }, { 3, "freed" }),
		      __entry->err));

TRACE_EVENT(rdmasock_hello_conn,
	    TP_PROTO(const struct in6_addr *addr, u16 port, u8 state),
	    TP_ARGS(addr, port, state),
	    TP_STRUCT__entry(__array(u8, addr, sizeof(struct in6_addr))
			     __field(u16, port)
			     __field(u8, state)),
	    TP_fast_assign(memcpy(__entry->addr, addr, sizeof(*addr));
			   __entry->port = port;
			   __entry->state = state;),
	    TP_printk("addr=%pI6c port=%u %s", __entry->addr, __entry->port,
		      __print_symbolic(__entry->state,
				       { 0, "new" }, { 1, "reading" },
				       { 2, "answering" }, { 3, "adopted" },
				       { 4, "closed" })));

TRACE_EVENT(rdmasock_lane,
	    TP_PROTO(u64 link, u16 lane, u8 state),
	    TP_ARGS(link, lane, state),
	    TP_STRUCT__entry(__field(u64, link)
			     __field(u16, lane)
			     __field(u8, state)),
	    TP_fast_assign(__entry->link = link;
			   __entry->lane = lane;
			   __entry->state = state;),
	    TP_printk("link=%016llx lane=%u %s", __entry->link, __entry->lane,
		      __print_symbolic(__entry->state,
				       { 0, "down" }, { 1, "up" },
				       { 2, "recovering" }, { 3, "dead" })));

TRACE_EVENT(rdmasock_carrier,
	    TP_PROTO(u64 link, u16 lane, u32 generation, u8 kind,
		     enum rs_cause cause),
	    TP_ARGS(link, lane, generation, kind, cause),
	    TP_STRUCT__entry(__field(u64, link)
			     __field(u32, generation)
			     __field(u16, lane)
			     __field(u8, kind)
			     __field(u8, cause)),
	    TP_fast_assign(__entry->link = link;
			   __entry->generation = generation;
			   __entry->lane = lane;
			   __entry->kind = kind;
			   __entry->cause = cause;),
	    TP_printk("link=%016llx lane=%u generation=%u %s: %s",
		      __entry->link, __entry->lane, __entry->generation,
		      __print_symbolic(__entry->kind, { 1, "rdma" },
				       { 2, "local" }, { 3, "tcp" }),
		      rs_show_cause(__entry->cause)));

TRACE_EVENT(rdmasock_carrier_state,
	    TP_PROTO(u64 link, u16 lane, u32 generation, bool stripe, u8 state),
	    TP_ARGS(link, lane, generation, stripe, state),
	    TP_STRUCT__entry(__field(u64, link)
			     __field(u32, generation)
			     __field(u16, lane)
			     __field(bool, stripe)
			     __field(u8, state)),
	    TP_fast_assign(__entry->link = link;
			   __entry->generation = generation;
			   __entry->lane = lane;
			   __entry->stripe = stripe;
			   __entry->state = state;),
	    TP_printk("link=%016llx lane=%u generation=%u%s %s",
		      __entry->link, __entry->lane, __entry->generation,
		      __entry->stripe ? " stripe" : "",
		      __print_symbolic(__entry->state,
				       { 0, "connecting" }, { 1, "attached" },
				       { 2, "established" }, { 3, "stopped" })));

TRACE_EVENT(rdmasock_dial,
	    TP_PROTO(u64 link, u16 lane, bool rdma, int err),
	    TP_ARGS(link, lane, rdma, err),
	    TP_STRUCT__entry(__field(u64, link)
			     __field(int, err)
			     __field(u16, lane)
			     __field(bool, rdma)),
	    TP_fast_assign(__entry->link = link;
			   __entry->err = err;
			   __entry->lane = lane;
			   __entry->rdma = rdma;),
	    TP_printk("link=%016llx lane=%u %s err=%d", __entry->link,
		      __entry->lane, __entry->rdma ? "rdma" : "tcp",
		      __entry->err));

TRACE_EVENT(rdmasock_batch,
	    TP_PROTO(u64 link, bool sent, u32 seq, u32 ack, u32 len,
		     u16 credits, u8 flags),
	    TP_ARGS(link, sent, seq, ack, len, credits, flags),
	    TP_STRUCT__entry(__field(u64, link)
			     __field(u32, seq)
			     __field(u32, ack)
			     __field(u32, len)
			     __field(u16, credits)
			     __field(u8, flags)
			     __field(bool, sent)),
	    TP_fast_assign(__entry->link = link;
			   __entry->seq = seq;
			   __entry->ack = ack;
			   __entry->len = len;
			   __entry->credits = credits;
			   __entry->flags = flags;
			   __entry->sent = sent;),
	    TP_printk("link=%016llx %s seq=%u ack=%u len=%u credits=%u flags=%#x",
		      __entry->link, __entry->sent ? "tx" : "rx", __entry->seq,
		      __entry->ack, __entry->len, __entry->credits,
		      __entry->flags));

TRACE_EVENT(rdmasock_frame,
	    TP_PROTO(u64 flow, bool sent, u8 type, u8 code, u32 arg, u16 len),
	    TP_ARGS(flow, sent, type, code, arg, len),
	    TP_STRUCT__entry(__field(u64, flow)
			     __field(u32, arg)
			     __field(u16, len)
			     __field(u8, type)
			     __field(u8, code)
			     __field(bool, sent)),
	    TP_fast_assign(__entry->flow = flow;
			   __entry->arg = arg;
			   __entry->len = len;
			   __entry->type = type;
			   __entry->code = code;
			   __entry->sent = sent;),
	    TP_printk("flow=%llu %s %s code=%u arg=%u len=%u", __entry->flow,
		      __entry->sent ? "tx" : "rx",
		      __print_symbolic(__entry->type, { 1, "OPEN" },
				       { 2, "ACCEPT" }, { 3, "REFUSE" },
				       { 4, "MARK" }, { 5, "DATA" },
				       { 6, "OFFER" }, { 7, "STATUS" },
				       { 8, "END" }, { 9, "CLOSE" }),
		      __entry->code, __entry->arg, __entry->len));

TRACE_EVENT(rdmasock_pull_state,
	    TP_PROTO(u64 flow, u64 start, u8 state),
	    TP_ARGS(flow, start, state),
	    TP_STRUCT__entry(__field(u64, flow)
			     __field(u64, start)
			     __field(u8, state)),
	    TP_fast_assign(__entry->flow = flow;
			   __entry->start = start;
			   __entry->state = state;),
	    TP_printk("flow=%llu start=%llu %s", __entry->flow, __entry->start,
		      __print_symbolic(__entry->state,
				       { 0, "new" }, { 1, "queued" },
				       { 2, "in flight" }, { 3, "done" },
				       { 4, "failed" })));

TRACE_EVENT(rdmasock_pull,
	    TP_PROTO(u64 flow, u64 start, u32 len, unsigned long took, bool ok),
	    TP_ARGS(flow, start, len, took, ok),
	    TP_STRUCT__entry(__field(u64, flow)
			     __field(u64, start)
			     __field(u32, len)
			     __field(u32, ms)
			     __field(bool, ok)),
	    TP_fast_assign(__entry->flow = flow;
			   __entry->start = start;
			   __entry->len = len;
			   __entry->ms = jiffies_to_msecs(took);
			   __entry->ok = ok;),
	    TP_printk("flow=%llu start=%llu len=%u %s after %u ms",
		      __entry->flow, __entry->start, __entry->len,
		      __entry->ok ? "done" : "failed", __entry->ms));

TRACE_EVENT(rdmasock_flow_shutdown,
	    TP_PROTO(u64 flow, u8 tx, u8 rx, u8 close),
	    TP_ARGS(flow, tx, rx, close),
	    TP_STRUCT__entry(__field(u64, flow)
			     __field(u8, tx)
			     __field(u8, rx)
			     __field(u8, close)),
	    TP_fast_assign(__entry->flow = flow;
			   __entry->tx = tx;
			   __entry->rx = rx;
			   __entry->close = close;),
	    TP_printk("flow=%llu tx=%s rx=%s close=%s", __entry->flow,
		      __print_symbolic(__entry->tx,
				       { 0, "open" }, { 1, "end_sent" },
				       { 2, "end_acked" }, { 3, "cut_acked" }),
		      __print_symbolic(__entry->rx,
				       { 0, "open" }, { 1, "ended" },
				       { 2, "returning" }, { 3, "returned" }),
		      __print_symbolic(__entry->close,
				       { 0, "none" }, { 1, "flushing" },
				       { 2, "due" }, { 3, "sent" })));

TRACE_EVENT(rdmasock_flow,
	    TP_PROTO(u64 flow, u8 state, u8 outcome),
	    TP_ARGS(flow, state, outcome),
	    TP_STRUCT__entry(__field(u64, flow)
			     __field(u8, state)
			     __field(u8, outcome)),
	    TP_fast_assign(__entry->flow = flow;
			   __entry->state = state;
			   __entry->outcome = outcome;),
	    TP_printk("flow=%llu %s outcome=%u", __entry->flow,
		      __print_symbolic(__entry->state, { 0, "waiting" },
				       { 1, "opening" }, { 2, "open" },
				       { 3, "finished" }),
		      __entry->outcome));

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
		      __print_symbolic(__entry->reason, { 0, "on link" },
				       { 1, "brief" }, { 2, "rule" },
				       { 3, "no link" }, { 4, "no rdma" },
				       { 5, "plain peer" }, { 6, "bypass" },
				       { 7, "unanswered" }, { 8, "resources" }),
		      __entry->err));

#endif /* _RS_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH base
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
