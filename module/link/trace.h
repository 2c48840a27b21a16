/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The link layer's tracepoints. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdmasock

/* clang-format off */
#if !defined(_RS_LINK_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RS_LINK_TRACE_H

#include <linux/in6.h>
#include <linux/tracepoint.h>

#include "link/cause.h"

#define RS_CAUSE_DEFINE(id, name) TRACE_DEFINE_ENUM(RS_CAUSE_##id);
#define RS_CAUSE_SYMBOL(id, name) { RS_CAUSE_##id, name },
#define rs_show_cause(cause) \
	__print_symbolic(cause, RS_CAUSES(RS_CAUSE_SYMBOL) { -1, "" })

RS_CAUSES(RS_CAUSE_DEFINE)

#define RS_RESOLVE_STATES(X) \
	X(RS_RESOLVE_NEW, "new") \
	X(RS_RESOLVE_RUNNING, "running") \
	X(RS_RESOLVE_FAILED, "failed") \
	X(RS_RESOLVE_FREED, "freed")

#define RS_HELLO_STATES(X) \
	X(RS_HELLO_CONN_NEW, "new") \
	X(RS_HELLO_CONN_READING, "reading") \
	X(RS_HELLO_CONN_ANSWERING, "answering") \
	X(RS_HELLO_CONN_ADOPTED, "adopted") \
	X(RS_HELLO_CONN_CLOSED, "closed")

#define RS_LANE_STATES(X) \
	X(RS_LANE_DOWN, "down") \
	X(RS_LANE_UP, "up") \
	X(RS_LANE_RECOVERING, "recovering") \
	X(RS_LANE_DEAD, "dead")

#define RS_CARRIER_KINDS(X) \
	X(RDMASOCK_CARRIER_RDMA, "rdma") \
	X(RDMASOCK_CARRIER_LOCAL, "local") \
	X(RDMASOCK_CARRIER_TCP, "tcp")

#define RS_CARRIER_STATES(X) \
	X(RS_CARRIER_CONNECTING, "connecting") \
	X(RS_CARRIER_ATTACHED, "attached") \
	X(RS_CARRIER_ESTABLISHED, "established") \
	X(RS_CARRIER_STOPPED, "stopped")

#define RS_FRAME_TYPES(X) \
	X(RS_FRAME_OPEN, "OPEN") \
	X(RS_FRAME_ACCEPT, "ACCEPT") \
	X(RS_FRAME_REFUSE, "REFUSE") \
	X(RS_FRAME_MARK, "MARK") \
	X(RS_FRAME_DATA, "DATA") \
	X(RS_FRAME_OFFER, "OFFER") \
	X(RS_FRAME_STATUS, "STATUS") \
	X(RS_FRAME_END, "END") \
	X(RS_FRAME_CLOSE, "CLOSE")

#define RS_PULL_STATES(X) \
	X(RS_PULL_NEW, "new") \
	X(RS_PULL_QUEUED, "queued") \
	X(RS_PULL_IN_FLIGHT, "in flight") \
	X(RS_PULL_DONE, "done") \
	X(RS_PULL_FAILED, "failed")

#define RS_FLOW_TX_STATES(X) \
	X(RS_FLOW_TX_OPEN, "open") \
	X(RS_FLOW_TX_END_SENT, "end_sent") \
	X(RS_FLOW_TX_END_ACKED, "end_acked") \
	X(RS_FLOW_TX_CUT_ACKED, "cut_acked")

#define RS_FLOW_RX_STATES(X) \
	X(RS_FLOW_RX_OPEN, "open") \
	X(RS_FLOW_RX_ENDED, "ended") \
	X(RS_FLOW_RX_RETURNING, "returning") \
	X(RS_FLOW_RX_RETURNED, "returned")

#define RS_FLOW_CLOSE_STATES(X) \
	X(RS_FLOW_CLOSE_NONE, "none") \
	X(RS_FLOW_CLOSE_FLUSHING, "flushing") \
	X(RS_FLOW_CLOSE_DUE, "due") \
	X(RS_FLOW_CLOSE_SENT, "sent")

#define RS_FLOW_STATES(X) \
	X(RS_FLOW_WAITING, "waiting") \
	X(RS_FLOW_OPENING, "opening") \
	X(RS_FLOW_OPEN, "open") \
	X(RS_FLOW_FINISHED, "finished")

#define RS_NAME_DEFINE(value, name) TRACE_DEFINE_ENUM(value);
#define RS_NAME_SYMBOL(value, name) { value, name },
#define rs_show(value, names) \
	__print_symbolic(value, names(RS_NAME_SYMBOL) { -1, "" })

RS_RESOLVE_STATES(RS_NAME_DEFINE)
RS_HELLO_STATES(RS_NAME_DEFINE)
RS_LANE_STATES(RS_NAME_DEFINE)
RS_CARRIER_KINDS(RS_NAME_DEFINE)
RS_CARRIER_STATES(RS_NAME_DEFINE)
RS_FRAME_TYPES(RS_NAME_DEFINE)
RS_PULL_STATES(RS_NAME_DEFINE)
RS_FLOW_TX_STATES(RS_NAME_DEFINE)
RS_FLOW_RX_STATES(RS_NAME_DEFINE)
RS_FLOW_CLOSE_STATES(RS_NAME_DEFINE)
RS_FLOW_STATES(RS_NAME_DEFINE)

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
		      rs_show(__entry->state, RS_RESOLVE_STATES),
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
		      rs_show(__entry->state, RS_HELLO_STATES)));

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
		      rs_show(__entry->state, RS_LANE_STATES)));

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
		      rs_show(__entry->kind, RS_CARRIER_KINDS),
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
		      rs_show(__entry->state, RS_CARRIER_STATES)));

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
		      rs_show(__entry->type, RS_FRAME_TYPES),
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
		      rs_show(__entry->state, RS_PULL_STATES)));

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
		      rs_show(__entry->tx, RS_FLOW_TX_STATES),
		      rs_show(__entry->rx, RS_FLOW_RX_STATES),
		      rs_show(__entry->close, RS_FLOW_CLOSE_STATES)));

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
		      rs_show(__entry->state, RS_FLOW_STATES),
		      __entry->outcome));

#endif /* _RS_LINK_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH link
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
