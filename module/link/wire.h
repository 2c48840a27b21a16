/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The wire format, all of it: see Documentation/protocol.md. Numbers are
 * big-endian; reserved fields are sent as zero and ignored. This file, wire.c
 * and credit.h use nothing of the kernel but its types, so that they also
 * build in user space.
 */
#ifndef _RS_WIRE_H
#define _RS_WIRE_H

#include <linux/in6.h>
#include <linux/types.h>

#define RS_WIRE_MAGIC 0x52444d53 /* "RDMS" */
#define RS_WIRE_VERSION 1
/* A feature is in use on a link when both hellos name it. */
#define RS_FEATURE_REGIONS 0x1ULL
/* Builds between releases have used 0x2. */
/* The hello's flags PINNED and TCP_ONLY are understood. */
#define RS_FEATURE_PINNED 0x4ULL
/* A proposal may name its stream by a ticket, and a hello list TCP's addresses. */
#define RS_FEATURE_RENDEZVOUS 0x8ULL
/* A stream may return from its flow to its anchor. */
#define RS_FEATURE_RETURN 0x10ULL
#define RS_WIRE_FEATURES                                              \
	(RS_FEATURE_REGIONS | RS_FEATURE_RETURN | RS_FEATURE_PINNED | \
	 RS_FEATURE_RENDEZVOUS)

#define RS_HELLO_PORT 977
#define RS_RDMA_PORT 978

#define RS_TOKEN_LEN 16
#define RS_HELLO_ADDRS 8
/* Of those, the most that have no RDMA. */
#define RS_HELLO_TCP_ADDRS 4

/* The largest batch, with its header. */
#define RS_BATCH_SIZE 16384
/* Receive buffers on a new carrier, and the most that it may ever have. */
#define RS_RING_MIN 8
#define RS_RING_MAX 64
/* The bounds of an offer's length. */
#define RS_OFFER_MIN 16384
#define RS_OFFER_MAX 262144
/* A carrier's own queue pair, and the stripes that one end may add to it. */
#define RS_RAILS_MAX 4
/* No window is larger, which lets a frame give an offset in 32 bits. */
#define RS_WINDOW_MAX 0x2000000
/* A lane's id is its traffic class, or one of these more for the default class. */
#define RS_LANE_SPARE 256
#define RS_SPARE_LANES 3
/* Flows that one end may have opened on a lane. */
#define RS_LANE_FLOWS 65536

struct rs_wire_tuple {
	struct in6_addr saddr;
	struct in6_addr daddr;
	__be16 sport;
	__be16 dport;
	__be32 scope; /* of link-local addresses; means nothing to another host */
};

/* Asks for a carrier, or answers that. Also rdma_cm's private data. */
struct rs_wire_carry {
	__be32 magic;
	u8 version;
	u8 read_depth; /* RDMA READs that the sender can have open, each way */
	__be16 lane;
	__be32 generation;
	u8 stripe; /* if not 0, asks for that stripe of the present carrier */
	u8 reserved[3];
	__be64 link; /* the receiver's id */
	u8 token[RS_TOKEN_LEN]; /* the receiver's token */
};

enum rs_hello_type {
	RS_HELLO_GREETING = 1, /* the hello port speaks first */
	RS_HELLO_LINK, /* make a link */
	RS_HELLO_PROVE, /* are you this link's other end? */
	RS_HELLO_CARRY, /* make this connection a tcp carrier */
	RS_HELLO_YES,
	RS_HELLO_NO,
	RS_HELLO_BUSY, /* ask again soon */
};

/* The sender listens for RDMA on its address of this connection. */
#define RS_HELLO_F_RDMA 0x01
/* LINK: the sender has no use for the links that the receiver may have. */
#define RS_HELLO_F_FRESH 0x02
/* PROVE: please add a report. Its YES: the records of one follow. */
#define RS_HELLO_F_REPORT 0x04
/* LINK: its carriers are to run only between this connection's two addresses. */
#define RS_HELLO_F_PINNED 0x08
/* LINK: and only on TCP. */
#define RS_HELLO_F_TCP_ONLY 0x10
/* The sender is a namespace that borrows its host's links. */
#define RS_HELLO_F_BORROWS 0x20

struct rs_wire_hello {
	__be32 magic;
	u8 version;
	u8 type;
	u8 flags;
	u8 nr_addrs;
	__be64 features;
	__be64 node;
	__be64 from_link;
	__be64 to_link;
	union {
		u8 token[RS_TOKEN_LEN]; /* LINK and its YES: the sender's */
		struct rs_wire_tuple tuple; /* PROVE: of the link's hello */
		struct rs_wire_carry carry; /* CARRY and its answers */
	};
	/* The sender's: nr_addrs with RDMA, then any without, and then zeros. */
	struct in6_addr addrs[RS_HELLO_ADDRS];
};

/* Where a hello has its type. */
#define RS_RECORD_TYPE 0x80
#define RS_RECORD_VALUES 50
/* The most that one report has. */
#define RS_REPORT_RECORDS 32

/* A record of any other kind is passed over. */
enum rs_record_kind {
	RS_RECORD_PATH = 1, /* the sender's end of this connection */
	RS_RECORD_LANE,
	RS_RECORD_PAST, /* a lane, when it last lost a queue pair */
};

/* As long as a hello. The values are uapi/rdmasock.yaml's, from attribute 2. */
struct rs_wire_record {
	__be32 magic;
	u8 version;
	u8 type;
	u8 kind;
	u8 left; /* records after this one */
	__be32 value[RS_RECORD_VALUES];
};

/* Answer at once. */
#define RS_BATCH_F_ANSWER 0x01
/* The sender would use more credits than the ring has. */
#define RS_BATCH_F_STARVED 0x02

/* With no frames behind it, this is a lone update, and @seq is ignored. */
struct rs_wire_batch {
	__be32 seq;
	__be32 ack; /* the next number expected */
	__be32 len; /* with this header */
	__be16 credits;
	u8 flags;
	u8 reserved;
};

enum rs_frame_type {
	RS_FRAME_OPEN = 1, /* code: enum rs_service; struct rs_wire_open */
	RS_FRAME_ACCEPT,
	RS_FRAME_REFUSE, /* code: enum rs_outcome */
	RS_FRAME_MARK, /* code and arg: the service's own */
	RS_FRAME_DATA, /* arg: offset; payload */
	RS_FRAME_OFFER, /* arg: offset; struct rs_wire_offer */
	RS_FRAME_STATUS, /* code: RS_STATUS_F_*; struct rs_wire_status */
	RS_FRAME_END, /* code: 0 or RS_END_RETURN; arg: offset */
	RS_FRAME_CLOSE, /* code: enum rs_outcome; struct rs_wire_close */
	RS_FRAME_RECEIPT, /* code: RS_RECEIPT_F_*; struct rs_wire_receipt */
};

/* The body follows, padded to a multiple of 8 bytes. */
struct rs_wire_frame {
	u8 type;
	u8 code;
	__be16 len; /* of the body */
	__be32 arg;
	__be64 flow; /* the receiver's id: even if it opened the flow */
};

#define RS_FRAME_ALIGN 8

enum rs_service {
	RS_SERVICE_STREAM = 1, /* from the connecting end of a TCP connection */
	RS_SERVICE_INVITE, /* from the accepting end: please propose */
	RS_SERVICE_MESSAGE,
	RS_SERVICE_REGION, /* needs RS_FEATURE_REGIONS */
	/* As STREAM, between the hosts' addresses, with a ticket for the ports and scope. */
	RS_SERVICE_RENDEZVOUS,
};

/* How a flow ended, or why it never began. */
enum rs_outcome {
	RS_OUT_DONE, /* a clean close; from a check, no objection */
	RS_OUT_RESET, /* an abortive close */
	RS_OUT_WITHDRAWN, /* never needed; to an invitation, that we will propose */
	RS_OUT_NOT_YET, /* try again */
	RS_OUT_GONE, /* the other end of the connection has closed */
	RS_OUT_PLAIN, /* that end is a plain TCP socket */
	RS_OUT_BYPASS, /* RDMA would go around the socket's route */
	RS_OUT_UNPROVEN, /* the source address could not be proven */
	RS_OUT_WRONG_HOST, /* the destination address is not this host's */
	RS_OUT_RESOURCES,
	RS_OUT_UNSUPPORTED,
	/* The rest are never sent. */
	RS_OUT_LOCAL,
	RS_OUT_RULE = RS_OUT_LOCAL, /* a rule forbids it */
	RS_OUT_NO_LINK,
	RS_OUT_NO_RDMA,
	RS_OUT_LINK_RESET,
	RS_OUT_LINK_TIMEOUT,
	RS_OUT_PENDING, /* there is none yet */
};

struct rs_wire_open {
	struct rs_wire_tuple tuple;
	/*
	 * Streams: the TCP sequence number of the first byte, each way.
	 * Messages: tx_first rises with each flow that the host opens.
	 */
	__be32 tx_first;
	__be32 rx_first;
};

/* In the TCP option for experiments, which RFC 6994 describes. */
#define RS_OPTION_EXPERIMENT 0x5253

enum rs_option_type {
	RS_OPTION_ASK = 1, /* from the connecting end: which is your host? */
	RS_OPTION_ANSWER,
	RS_OPTION_INVITE, /* from the accepting end: please ask */
	RS_OPTION_CHECK, /* only for its sender to see it leave */
};

/* The sender's namespace is not its host's own. */
#define RS_OPTION_F_BORROWS 0x01

/* The one option of a segment on an anchor, for a rendezvous. */
struct rs_wire_option {
	u8 kind;
	u8 len;
	__be16 experiment;
	u8 type;
	u8 flags;
	__be16 round; /* the sender's own affair */
	__be32 tx_first; /* as in an OPEN from the sender */
	__be32 rx_first;
	__be64 ticket;
	struct in6_addr host; /* an address of one of the sender's rails */
};

/* A stream's MARK: TCP ends at sequence number arg, and the rest comes here. */
#define RS_MARK_SWITCH 0
/* This direction has been shut down on TCP, and stays there. */
#define RS_MARK_STAY 1
/* A message flow's MARK: send a RECEIPT for every message from now on. */
#define RS_MARK_RECEIPTS 0

/* A stream's END: the rest comes by TCP, once this has been answered. */
#define RS_END_RETURN 1

struct rs_wire_offer {
	__be64 addr;
	__be32 key;
	__be32 len;
	__be32 generation; /* of the carrier that holds the key */
	__be16 lane;
	u8 stripe; /* of those that the receiver dialed; 0 for none */
	u8 reserved;
};

/* END has taken effect. */
#define RS_STATUS_F_ENDED 0x01
/* A stream's STATUS: please return your direction. Needs RS_FEATURE_RETURN. */
#define RS_STATUS_F_RECALL 0x02

struct rs_wire_status {
	__be64 edge; /* the end of the window */
	__be64 fetched; /* no offer below this offset is needed any more */
};

struct rs_wire_close {
	__be64 read; /* how much the application took */
};

/* The port's reader is far behind. */
#define RS_RECEIPT_F_CONGESTED 0x01

/* What has become of a flow's messages. Each receipt replaces the last. */
struct rs_wire_receipt {
	__be64 settled; /* those that end by here were queued or dropped */
	__be64 lost; /* how many of those bytes were dropped */
	__be64 lost_from; /* the latest run of them */
	__be64 lost_to;
};

/* The longest message, and the longest read or write of a region. */
#define RS_MESSAGE_MAX 0x1000000
/* In the length: a region's cookie, of 64 bits, comes before the message. */
#define RS_MESSAGE_F_COOKIE 0x80000000U

/* Precedes each message in a message flow. */
struct rs_wire_message {
	__be32 len;
};

enum rs_op_type {
	RS_OP_READ = 1,
	RS_OP_WRITE,
	RS_OP_ADD,
	RS_OP_SWAP,
};

/* An operation on a region, in a region flow. A write's bytes follow. */
struct rs_wire_request {
	u8 type;
	u8 reserved[3];
	__be32 len;
	__be64 cookie;
	__be64 offset;
	__be64 value; /* to add, or to swap in */
	__be64 mask; /* the bits that carry nothing on, or that are swapped */
	__be64 compare;
	__be64 compare_mask;
};

/* One for each request, in order. The bytes of a read that is granted follow. */
struct rs_wire_answer {
	u8 refused;
	u8 reserved[7];
	__be64 value; /* what an atomic found */
};

static inline bool rs_seq_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/* Whether @seq lies in [@first, @last], which may wrap. */
static inline bool rs_seq_within(u32 seq, u32 first, u32 last)
{
	return seq - first <= last - first;
}

static inline size_t rs_frame_size(size_t body)
{
	return sizeof(struct rs_wire_frame) +
	       ((body + RS_FRAME_ALIGN - 1) & ~(size_t)(RS_FRAME_ALIGN - 1));
}

static inline const void *rs_frame_body(const struct rs_wire_frame *frame)
{
	return frame + 1;
}

/* The part of a DATA or OFFER frame that the receiver does not have yet. */
struct rs_span {
	u32 skip;
	u32 len;
};

enum rs_fit {
	RS_FIT_NEW,
	RS_FIT_OLD, /* all of it is here already */
	RS_FIT_EARLY, /* follows a void offer, and will be sent again */
	RS_FIT_BAD,
};

enum rs_fate {
	RS_FATE_PENDING,
	RS_FATE_QUEUED,
	RS_FATE_DROPPED,
	RS_FATE_UNKNOWN,
};

bool rs_hello_valid(const struct rs_wire_hello *hello);
bool rs_carry_valid(const void *data, size_t len);
bool rs_batch_valid(const void *data, size_t len);
const struct rs_wire_frame *rs_frame_at(const void *batch, size_t len,
					size_t offset);
enum rs_fit rs_span_fit(u32 offset, u32 len, u64 next, u64 edge,
			struct rs_span *span);
enum rs_outcome rs_outcome_from_wire(u8 code);
enum rs_fate rs_receipt_fate(const struct rs_wire_receipt *last,
			     const struct rs_wire_receipt *now, u64 end);
bool rs_request_valid(const struct rs_wire_request *request);
bool rs_request_fits(const struct rs_wire_request *request, u64 size);
u64 rs_atomic_apply(const struct rs_wire_request *request, u64 old);

#endif /* _RS_WIRE_H */
