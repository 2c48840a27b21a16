/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracepoints for the life cycles in message/state.h. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdmasock

/* clang-format off */
#if !defined(_RS_MESSAGE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RS_MESSAGE_TRACE_H

#include <linux/tracepoint.h>
#include <net/ipv6.h>

#include "message/state.h"

#define RS_TX_CONN_STATES(X) \
	X(RS_TX_CONN_NEW, "new") \
	X(RS_TX_CONN_OPEN, "open") \
	X(RS_TX_CONN_CLOSING, "closing") \
	X(RS_TX_CONN_CLOSED, "closed")

#define RS_RX_CONN_STATES(X) \
	X(RS_RX_CONN_NEW, "new") \
	X(RS_RX_CONN_BLOCKED, "blocked") \
	X(RS_RX_CONN_OPEN, "open") \
	X(RS_RX_CONN_CLOSED, "closed")

#define RS_CHANNEL_STATES(X) \
	X(RS_CHANNEL_NEW, "new") \
	X(RS_CHANNEL_OPEN, "open") \
	X(RS_CHANNEL_REOPENING, "reopening") \
	X(RS_CHANNEL_CLOSING, "closing") \
	X(RS_CHANNEL_CLOSED, "closed")

#define RS_MESSAGE_DEFINE(state, name) TRACE_DEFINE_ENUM(state);
#define RS_MESSAGE_SYMBOL(state, name) { state, name },
#define rs_message_show(state, states) \
	__print_symbolic(state, states(RS_MESSAGE_SYMBOL) { -1, "" })

RS_TX_CONN_STATES(RS_MESSAGE_DEFINE)
RS_RX_CONN_STATES(RS_MESSAGE_DEFINE)
RS_CHANNEL_STATES(RS_MESSAGE_DEFINE)

/* The class names the states of its first event; the others name their own. */
DECLARE_EVENT_CLASS(rdmasock_conn_change,
		    TP_PROTO(__be16 port, const struct in6_addr *peer,
			     __be16 peer_port, u8 from, u8 to),
		    TP_ARGS(port, peer, peer_port, from, to),
		    TP_STRUCT__entry(__array(u8, peer, sizeof(struct in6_addr))
				     __field(u16, port)
				     __field(u16, peer_port)
				     __field(u8, from)
				     __field(u8, to)),
		    TP_fast_assign(memcpy(__entry->peer, peer, sizeof(*peer));
				   __entry->port = ntohs(port);
				   __entry->peer_port = ntohs(peer_port);
				   __entry->from = from;
				   __entry->to = to;),
		    TP_printk("port=%u peer=[%pI6c]:%u %s -> %s",
			      __entry->port, __entry->peer, __entry->peer_port,
			      rs_message_show(__entry->from, RS_TX_CONN_STATES),
			      rs_message_show(__entry->to, RS_TX_CONN_STATES)));

DEFINE_EVENT(rdmasock_conn_change, rdmasock_tx_conn,
	     TP_PROTO(__be16 port, const struct in6_addr *peer,
		      __be16 peer_port, u8 from, u8 to),
	     TP_ARGS(port, peer, peer_port, from, to));

DEFINE_EVENT_PRINT(rdmasock_conn_change, rdmasock_rx_conn,
		   TP_PROTO(__be16 port, const struct in6_addr *peer,
			    __be16 peer_port, u8 from, u8 to),
		   TP_ARGS(port, peer, peer_port, from, to),
		   TP_printk("port=%u peer=[%pI6c]:%u %s -> %s",
			     __entry->port, __entry->peer, __entry->peer_port,
			     rs_message_show(__entry->from, RS_RX_CONN_STATES),
			     rs_message_show(__entry->to, RS_RX_CONN_STATES)));

/* A channel is to a host, so its peer_port is 0. */
DEFINE_EVENT_PRINT(rdmasock_conn_change, rdmasock_channel,
		   TP_PROTO(__be16 port, const struct in6_addr *peer,
			    __be16 peer_port, u8 from, u8 to),
		   TP_ARGS(port, peer, peer_port, from, to),
		   TP_printk("port=%u peer=[%pI6c]:%u %s -> %s",
			     __entry->port, __entry->peer, __entry->peer_port,
			     rs_message_show(__entry->from, RS_CHANNEL_STATES),
			     rs_message_show(__entry->to, RS_CHANNEL_STATES)));

#endif /* _RS_MESSAGE_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH message
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
