// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Generated from rdmasock.yaml by gen-netlink. Do not edit. */

#include "rdmasock.h"
#include "rdmasock_netlink.h"
#include "schema.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static const char *const lane_carrier_names[] = {
	[0] = "none",
	[1] = "rdma",
	[2] = "local",
	[3] = "tcp",
};

static const char *const fault_names[] = {
	[RDMASOCK_FAULT_NONE] = "none",
	[RDMASOCK_FAULT_REPLACED] = "replaced",
	[RDMASOCK_FAULT_SILENT] = "silent",
	[RDMASOCK_FAULT_DISCONNECTED] = "disconnected",
	[RDMASOCK_FAULT_TRANSPORT] = "transport",
	[RDMASOCK_FAULT_DEVICE] = "device",
	[RDMASOCK_FAULT_STRIPE] = "stripe",
	[RDMASOCK_FAULT_OTHER] = "other",
	[RDMASOCK_FAULT_LOST_EVENT] = "lost_event",
	[RDMASOCK_FAULT_UNSIGNALLED] = "unsignalled",
	[RDMASOCK_FAULT_NO_CREDITS] = "no_credits",
};

static const char *const transport_names[] = {
	[RDMASOCK_TRANSPORT_NONE] = "none",
	[RDMASOCK_TRANSPORT_ROCE] = "roce",
	[RDMASOCK_TRANSPORT_INFINIBAND] = "infiniband",
	[RDMASOCK_TRANSPORT_IWARP] = "iwarp",
};

static const char *const bypass_names[] = {
	[RDMASOCK_BYPASS_NONE] = "none",
	[RDMASOCK_BYPASS_PROTECTED] = "protected",
	[RDMASOCK_BYPASS_NO_DEVICE] = "no_device",
	[RDMASOCK_BYPASS_NO_ROUTE] = "no_route",
};

static const char *const socket_type_names[] = {
	[1] = "stream",
	[5] = "message",
};

static const char *const tcp_state_names[] = {
	[1] = "established", [2] = "syn_sent",	 [3] = "syn_recv",
	[4] = "fin_wait1",   [5] = "fin_wait2",	 [6] = "time_wait",
	[7] = "close",	     [8] = "close_wait", [9] = "last_ack",
	[10] = "listen",     [11] = "closing",
};

static const char *const mode_names[] = {
	[RDMASOCK_MODE_PREFER] = "prefer",
	[RDMASOCK_MODE_REQUIRE] = "require",
};

static const char *const carrier_names[] = {
	[RDMASOCK_CARRIER_ANCHOR] = "anchor",
	[RDMASOCK_CARRIER_RDMA] = "rdma",
	[RDMASOCK_CARRIER_LOCAL] = "local",
	[RDMASOCK_CARRIER_TCP] = "tcp",
};

static const char *const reason_names[] = {
	[RDMASOCK_REASON_NONE] = "none",
	[RDMASOCK_REASON_BRIEF] = "brief",
	[RDMASOCK_REASON_RULE] = "rule",
	[RDMASOCK_REASON_NO_LINK] = "no_link",
	[RDMASOCK_REASON_NO_RDMA] = "no_rdma",
	[RDMASOCK_REASON_PLAIN_PEER] = "plain_peer",
	[RDMASOCK_REASON_BYPASS] = "bypass",
	[RDMASOCK_REASON_UNANSWERED] = "unanswered",
	[RDMASOCK_REASON_RESOURCES] = "resources",
	[RDMASOCK_REASON_KERNEL] = "kernel",
};

static const struct field lane_fields[] = {
	[RDMASOCK_A_LANE_DEVICE] = { .name = "device", .kind = FIELD_TEXT },
	[RDMASOCK_A_LANE_ID] = { .name = "id" },
	[RDMASOCK_A_LANE_GENERATION] = { .name = "generation" },
	[RDMASOCK_A_LANE_CARRIER] = { .name = "carrier",
				      .enum_names = lane_carrier_names,
				      .nr_enum_names =
					      COUNT(lane_carrier_names) },
	[RDMASOCK_A_LANE_IFINDEX] = { .name = "ifindex" },
	[RDMASOCK_A_LANE_FLOWS] = { .name = "flows" },
	[RDMASOCK_A_LANE_WAITING] = { .name = "waiting" },
	[RDMASOCK_A_LANE_TX_NEXT] = { .name = "tx_next" },
	[RDMASOCK_A_LANE_TX_SENT] = { .name = "tx_sent" },
	[RDMASOCK_A_LANE_TX_ACKED] = { .name = "tx_acked" },
	[RDMASOCK_A_LANE_RX_NEXT] = { .name = "rx_next" },
	[RDMASOCK_A_LANE_PULLS] = { .name = "pulls" },
	[RDMASOCK_A_LANE_PROGRESS] = { .name = "progress" },
	[RDMASOCK_A_LANE_CREDITS] = { .name = "credits" },
	[RDMASOCK_A_LANE_CREDITS_OWED] = { .name = "credits_owed" },
	[RDMASOCK_A_LANE_RING] = { .name = "ring" },
	[RDMASOCK_A_LANE_SEND_SLOTS] = { .name = "send_slots" },
	[RDMASOCK_A_LANE_POSTED] = { .name = "posted" },
	[RDMASOCK_A_LANE_COMPLETED] = { .name = "completed" },
	[RDMASOCK_A_LANE_UNSIGNALLED] = { .name = "unsignalled" },
	[RDMASOCK_A_LANE_LONE_SENDS] = { .name = "lone_sends" },
	[RDMASOCK_A_LANE_UNREAPED] = { .name = "unreaped" },
	[RDMASOCK_A_LANE_TX_WINDOW] = { .name = "tx_window" },
	[RDMASOCK_A_LANE_TX_SHUT] = { .name = "tx_shut" },
	[RDMASOCK_A_LANE_RX_WINDOW] = { .name = "rx_window" },
	[RDMASOCK_A_LANE_RX_SHUT] = { .name = "rx_shut" },
	[RDMASOCK_A_LANE_SILENT_MS] = { .name = "silent_ms" },
	[RDMASOCK_A_LANE_DIAL_FAILED_MS] = { .name = "dial_failed_ms" },
	[RDMASOCK_A_LANE_STRIKES] = { .name = "strikes" },
	[RDMASOCK_A_LANE_FAULT] = { .name = "fault",
				    .enum_names = fault_names,
				    .nr_enum_names = COUNT(fault_names) },
	[RDMASOCK_A_LANE_AGE_MS] = { .name = "age_ms" },
};

static const struct schema lane_schema = { lane_fields, COUNT(lane_fields) };

static const struct field path_fields[] = {
	[RDMASOCK_A_PATH_DEVICE] = { .name = "device", .kind = FIELD_TEXT },
	[RDMASOCK_A_PATH_TRANSPORT] = { .name = "transport",
					.enum_names = transport_names,
					.nr_enum_names =
						COUNT(transport_names) },
	[RDMASOCK_A_PATH_ACTIVE] = { .name = "active" },
	[RDMASOCK_A_PATH_DRAINED] = { .name = "drained" },
	[RDMASOCK_A_PATH_MTU] = { .name = "mtu" },
	[RDMASOCK_A_PATH_BYPASS] = { .name = "bypass",
				     .enum_names = bypass_names,
				     .nr_enum_names = COUNT(bypass_names) },
};

static const struct schema path_schema = { path_fields, COUNT(path_fields) };

static const struct field link_fields[] = {
	[RDMASOCK_A_LINK_ID] = { .name = "id", .kind = FIELD_ID },
	[RDMASOCK_A_LINK_LOCAL] = { .name = "local", .kind = FIELD_FLAG },
	[RDMASOCK_A_LINK_PATH] = { .name = "paths",
				   .kind = FIELD_ADDRESS,
				   .repeats = true },
	[RDMASOCK_A_LINK_NAME] = { .name = "names",
				   .kind = FIELD_ADDRESS,
				   .repeats = true },
	[RDMASOCK_A_LINK_SCOPE] = { .name = "scope" },
	[RDMASOCK_A_LINK_LANE] = { .name = "lane",
				   .kind = FIELD_NEST,
				   .nested = &lane_schema },
	[RDMASOCK_A_LINK_PAST] = { .name = "past",
				   .kind = FIELD_NEST,
				   .nested = &lane_schema },
	[RDMASOCK_A_LINK_TCP_ONLY] = { .name = "tcp_only", .kind = FIELD_FLAG },
	[RDMASOCK_A_LINK_BOUND_IFINDEX] = { .name = "bound_ifindex" },
};

const struct schema link_schema = { link_fields, COUNT(link_fields) };

static const struct field socket_fields[] = {
	[RDMASOCK_A_SOCKET_TYPE] = { .name = "type",
				     .enum_names = socket_type_names,
				     .nr_enum_names =
					     COUNT(socket_type_names) },
	[RDMASOCK_A_SOCKET_STATE] = { .name = "state",
				      .enum_names = tcp_state_names,
				      .nr_enum_names = COUNT(tcp_state_names) },
	[RDMASOCK_A_SOCKET_INODE] = { .name = "inode" },
	[RDMASOCK_A_SOCKET_UID] = { .name = "uid" },
	[RDMASOCK_A_SOCKET_LOCAL] = { .name = "local", .kind = FIELD_ADDRESS },
	[RDMASOCK_A_SOCKET_LOCAL_PORT] = { .name = "local_port" },
	[RDMASOCK_A_SOCKET_REMOTE] = { .name = "remote",
				       .kind = FIELD_ADDRESS },
	[RDMASOCK_A_SOCKET_REMOTE_PORT] = { .name = "remote_port" },
	[RDMASOCK_A_SOCKET_MODE] = { .name = "mode",
				     .enum_names = mode_names,
				     .nr_enum_names = COUNT(mode_names) },
	[RDMASOCK_A_SOCKET_TX_CARRIER] = { .name = "tx_carrier",
					   .enum_names = carrier_names,
					   .nr_enum_names =
						   COUNT(carrier_names) },
	[RDMASOCK_A_SOCKET_RX_CARRIER] = { .name = "rx_carrier",
					   .enum_names = carrier_names,
					   .nr_enum_names =
						   COUNT(carrier_names) },
	[RDMASOCK_A_SOCKET_REASON] = { .name = "reason",
				       .enum_names = reason_names,
				       .nr_enum_names = COUNT(reason_names) },
	[RDMASOCK_A_SOCKET_RECV_QUEUE] = { .name = "recv_queue" },
	[RDMASOCK_A_SOCKET_SEND_QUEUE] = { .name = "send_queue" },
	[RDMASOCK_A_SOCKET_BYTES_SENT] = { .name = "bytes_sent" },
	[RDMASOCK_A_SOCKET_BYTES_READ] = { .name = "bytes_read" },
	[RDMASOCK_A_SOCKET_TX_SHUT] = { .name = "tx_shut", .kind = FIELD_FLAG },
	[RDMASOCK_A_SOCKET_RX_SHUT] = { .name = "rx_shut", .kind = FIELD_FLAG },
};

const struct schema socket_schema = { socket_fields, COUNT(socket_fields) };

static const struct field peer_fields[] = {
	[RDMASOCK_A_PEER_HERE] = { .name = "here",
				   .kind = FIELD_NEST,
				   .nested = &path_schema },
	[RDMASOCK_A_PEER_THERE] = { .name = "there",
				    .kind = FIELD_NEST,
				    .nested = &path_schema },
	[RDMASOCK_A_PEER_LANE] = { .name = "lanes",
				   .kind = FIELD_NEST,
				   .repeats = true,
				   .nested = &lane_schema },
	[RDMASOCK_A_PEER_PAST] = { .name = "pasts",
				   .kind = FIELD_NEST,
				   .repeats = true,
				   .nested = &lane_schema },
};

const struct schema peer_schema = { peer_fields, COUNT(peer_fields) };

static const struct field drain_fields[] = {
	[RDMASOCK_A_DRAIN_DEVICE] = { .name = "device", .kind = FIELD_TEXT },
	[RDMASOCK_A_DRAIN_QUEUE_PAIRS] = { .name = "queue_pairs" },
};

const struct schema drain_schema = { drain_fields, COUNT(drain_fields) };

static const struct field route_fields[] = {
	[RDMASOCK_A_ROUTE_BYPASS] = { .name = "bypass",
				      .enum_names = bypass_names,
				      .nr_enum_names = COUNT(bypass_names) },
};

const struct schema route_schema = { route_fields, COUNT(route_fields) };

static const struct field scope_fields[] = {
	[RDMASOCK_A_SCOPE_CGROUP] = { .name = "cgroup", .kind = FIELD_TEXT },
	[RDMASOCK_A_SCOPE_MODE] = { .name = "mode",
				    .enum_names = mode_names,
				    .nr_enum_names = COUNT(mode_names) },
};

const struct schema scope_schema = { scope_fields, COUNT(scope_fields) };

static const struct field release_fields[] = {
	[RDMASOCK_A_RELEASE_RELEASED] = { .name = "released",
					  .kind = FIELD_FLAG },
};

const struct schema release_schema = { release_fields, COUNT(release_fields) };

static const struct field lend_fields[] = {
	[RDMASOCK_A_LEND_INODE] = { .name = "inode" },
	[RDMASOCK_A_LEND_LENT] = { .name = "lent", .kind = FIELD_FLAG },
};

const struct schema lend_schema = { lend_fields, COUNT(lend_fields) };
