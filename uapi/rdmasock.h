/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * The socket interface of rdmasock. Message sockets also take the options of
 * <linux/rds.h>, and streams those of TCP.
 */
#ifndef _UAPI_RDMASOCK_H
#define _UAPI_RDMASOCK_H

#include <linux/types.h>

/* The default. The number in use is in RDMASOCK_FAMILY_PATH. */
#define AF_RDMASOCK 27
#define RDMASOCK_FAMILY_PATH "/sys/module/rdmasock/parameters/family"

/* The protocol argument of socket(AF_RDMASOCK, SOCK_STREAM, ...). */
#define RDMASOCK_PROTO_IPV4 0
#define RDMASOCK_PROTO_IPV6 41

/* Set TCP_ULP to this on an unconnected or listening TCP socket. */
#define RDMASOCK_ULP_NAME "rdmasock"

#define RDMASOCK_MESSAGE_MAX (16 << 20)

#define SOL_RDMASOCK 0x5253

/* Streams; int, enum rdmasock_mode. Set it before connect() or accept(). */
#define RDMASOCK_MODE 1
/* struct rdmasock_info, read only. For messages, only what carries them. */
#define RDMASOCK_INFO 2
/* Streams; int. Large non-blocking calls may sleep briefly, to copy nothing. */
#define RDMASOCK_ZEROCOPY_MODE 3
/*
 * Streams; int, 1, write only. Marks the calling thread and its later children:
 * the TCP sockets on which they call connect() or listen() become streams, with
 * this one's two modes.
 */
#define RDMASOCK_MARK_THREAD 4
/* Messages; int. Report those that fail, by a control message of this type. */
#define RDMASOCK_REPORT 16
/* Messages; int. Stands for SO_ZEROCOPY, which the kernel refuses to us. */
#define RDMASOCK_ZEROCOPY 17

enum rdmasock_mode {
	/* Move to the link when that is possible and worth it. */
	RDMASOCK_MODE_PREFER,
	/* Never write to TCP: fail with EPROTONOSUPPORT instead. */
	RDMASOCK_MODE_REQUIRE,
};

enum rdmasock_carrier {
	RDMASOCK_CARRIER_ANCHOR,
	RDMASOCK_CARRIER_RDMA,
	RDMASOCK_CARRIER_LOCAL,
	/* The link, while no RDMA path works. */
	RDMASOCK_CARRIER_TCP,
};

/* Why a stream is on its anchor. Each has a counter, stayed_tcp_<reason>. */
enum rdmasock_reason {
	RDMASOCK_REASON_NONE,
	/* Too little has been exchanged for a switch to pay. */
	RDMASOCK_REASON_BRIEF,
	/* The rules do not admit the peer's address. */
	RDMASOCK_REASON_RULE,
	/* The peer's host did not answer the hello. */
	RDMASOCK_REASON_NO_LINK,
	/* The peer's host has the module, but no RDMA path leads to it. */
	RDMASOCK_REASON_NO_RDMA,
	/* The other end is a plain TCP socket. */
	RDMASOCK_REASON_PLAIN_PEER,
	/* RDMA would bypass IPsec, TCP signatures or the anchor's route. */
	RDMASOCK_REASON_BYPASS,
	/* The proposal went unanswered, or the connecting side made none. */
	RDMASOCK_REASON_UNANSWERED,
	/* A limit was reached, or memory ran out. */
	RDMASOCK_REASON_RESOURCES,
	/* The kernel itself uses the socket, as NFS and nbd do. */
	RDMASOCK_REASON_KERNEL,
};

/**
 * struct rdmasock_info - what carries a stream
 * @tx_carrier: enum rdmasock_carrier, for what is written now
 * @rx_carrier: the same, for what the peer writes now
 * @reason: enum rdmasock_reason; NONE once the stream is on a link
 * @mode: enum rdmasock_mode
 * @reserved: zero
 * @tx_bytes_anchor: payload written to TCP
 * @rx_bytes_anchor: payload read from TCP
 * @tx_bytes_link: payload sent on the link
 * @rx_bytes_link: payload received on the link
 *
 * The structure may grow at its end; getsockopt() returns the length filled.
 */
struct rdmasock_info {
	__u8 tx_carrier;
	__u8 rx_carrier;
	__u8 reason;
	__u8 mode;
	__u32 reserved;
	__u64 tx_bytes_anchor;
	__u64 rx_bytes_anchor;
	__u64 tx_bytes_link;
	__u64 rx_bytes_link;
};

/* The message may have arrived all the same. */
#define RDMASOCK_REPORT_UNSURE 0x1

/**
 * struct rdmasock_report - a message that failed, from recvmsg(MSG_ERRQUEUE)
 * @id: how many messages were sent before it while RDMASOCK_REPORT was on
 * @len: its length
 * @error: why, as a positive errno
 * @flags: RDMASOCK_REPORT_*
 */
struct rdmasock_report {
	__u32 id;
	__u32 len;
	__s32 error;
	__u32 flags;
};

#endif /* _UAPI_RDMASOCK_H */
