/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counters and gauges, per namespace and CPU. */
#ifndef _RS_STATS_H
#define _RS_STATS_H

#include <linux/percpu.h>

/*
 * The byte counts are in the order of enum rdmasock_carrier, and the reasons
 * in that of enum rdmasock_reason. Gauges come last.
 */
/* clang-format off */
#define RS_STATS(X)						\
	X(TX_BYTES_ANCHOR, tx_bytes_anchor)			\
	X(TX_BYTES_RDMA, tx_bytes_rdma)				\
	X(TX_BYTES_LOCAL, tx_bytes_local)			\
	X(TX_BYTES_TCP, tx_bytes_tcp)				\
	X(TX_BYTES_COPIED, tx_bytes_copied)			\
	X(RX_BYTES_ANCHOR, rx_bytes_anchor)			\
	X(RX_BYTES_RDMA, rx_bytes_rdma)				\
	X(RX_BYTES_LOCAL, rx_bytes_local)			\
	X(RX_BYTES_TCP, rx_bytes_tcp)				\
	X(RX_BYTES_COPIED, rx_bytes_copied)			\
	X(STREAMS_SWITCHED, streams_switched)			\
	X(STAYED_TCP_BRIEF, stayed_tcp_brief)			\
	X(STAYED_TCP_RULE, stayed_tcp_rule)			\
	X(STAYED_TCP_NO_LINK, stayed_tcp_no_link)		\
	X(STAYED_TCP_NO_RDMA, stayed_tcp_no_rdma)		\
	X(STAYED_TCP_PLAIN_PEER, stayed_tcp_plain_peer)		\
	X(STAYED_TCP_BYPASS, stayed_tcp_bypass)			\
	X(STAYED_TCP_UNANSWERED, stayed_tcp_unanswered)		\
	X(STAYED_TCP_RESOURCES, stayed_tcp_resources)		\
	X(STAYED_TCP_KERNEL, stayed_tcp_kernel)			\
	X(STREAMS_RESET, streams_reset)				\
	X(STREAMS_HELD, streams_held)				\
	X(STREAMS_RETURNED, streams_returned)			\
	X(ANCHOR_PROBES, anchor_probes)				\
	X(MESSAGES_DROPPED, messages_dropped)			\
	X(PORTS_CONGESTED, ports_congested)			\
	X(OPERATIONS_SERVED, operations_served)			\
	X(OPERATIONS_REFUSED, operations_refused)		\
	X(OPERATIONS_FAILED, operations_failed)			\
	X(TX_BATCHES, tx_batches)				\
	X(RX_BATCHES, rx_batches)				\
	X(RX_DEFERRALS, rx_deferrals)				\
	X(TX_REPLAYS, tx_replays)				\
	X(TX_LONE_ACKS, tx_lone_acks)				\
	X(TX_OFFERS, tx_offers)					\
	X(RX_PULLS, rx_pulls)					\
	X(WORK_REQUESTS, work_requests)				\
	X(DOORBELLS, doorbells)					\
	X(COMPLETIONS, completions)				\
	X(CARRIERS_FAILED, carriers_failed)			\
	X(LANES_STALLED, lanes_stalled)				\
	X(LINKS_LOST, links_lost)				\
	X(PROTOCOL_ERRORS, protocol_errors)			\
	X(HELLOS_REFUSED, hellos_refused)			\
	X(LINKS, links)						\
	X(QUEUE_PAIRS, queue_pairs)				\
	X(STRIPES, stripes)					\
	X(TCP_CARRIERS, tcp_carriers)				\
	X(PINNED_PAGES, pinned_pages)				\
	X(STREAMS, streams)					\
	X(CLOSING_STREAMS, closing_streams)			\
	X(MESSAGE_SOCKETS, message_sockets)			\
	X(REGIONS, regions)					\
	X(FLOWS, flows)

#define RS_STAT_ENUM(id, name) RS_STAT_##id,

enum rs_stat {
	RS_STATS(RS_STAT_ENUM)
	RS_STAT_COUNT,
	RS_STAT_FIRST_GAUGE = RS_STAT_LINKS,
};

/* clang-format on */

struct rs_stats {
	u64 value[RS_STAT_COUNT];
};

#define rs_stat_add(rn, stat, n) this_cpu_add((rn)->stats->value[stat], n)
#define rs_stat_inc(rn, stat) rs_stat_add(rn, stat, 1)
#define rs_stat_dec(rn, stat) rs_stat_add(rn, stat, -1)

int rs_netlink_init(void);
void rs_netlink_exit(void);

#endif /* _RS_STATS_H */
