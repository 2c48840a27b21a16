/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Message sockets, in the manner of AF_RDS. A socket has a flow to each address
 * and port that it sends to, in which each message follows its length. A
 * tx_conn is the sending end of such a flow, and an rx_conn the receiving end.
 * The receiver reports queued and dropped messages, and congestion, in
 * receipts.
 *
 * Remote memory access is in rma/, and the life cycles are in state.h.
 */
#ifndef _RS_MESSAGE_H
#define _RS_MESSAGE_H

#include <linux/hashtable.h>
#include <linux/rds.h>
#include <net/sock.h>
#include <rdmasock.h>

#include "compat/lib.h"
#include "compat/net.h"
#include "link/service.h"
#include "link/pernet.h"
#include "message/state.h"

#define RS_TX_CONN_BITS 6
#define RS_CHANNEL_BITS 4
/* How long a flow is kept open with nothing to do. */
#define RS_TX_CONN_IDLE (30 * HZ)
/* How often a flow that may not send, by rs_flow_bar(), checks its path again. */
#define RS_BAR_POLL HZ
/* Destinations that one socket may be using, and senders that one port may have. */
#define RS_TX_CONNS_MAX 8192
#define RS_RX_CONNS_MAX 16384
/* With so many notices unread, a send that could add one is refused. */
#define RS_NOTICES_MAX 65536
/* Operations that a socket may have incomplete. */
#define RS_OPS_MAX 256

struct rs_channel;
struct rs_rx_conn;

struct rs_endpoint {
	struct rs_addr addr;
	__be16 port;
};

static inline bool rs_endpoint_equal(const struct rs_endpoint *a,
				     const struct rs_endpoint *b)
{
	return a->port == b->port && rs_addr_equal(&a->addr, &b->addr);
}

/* What precedes a message; the cookie only if the header says so. */
struct rs_message_head {
	struct rs_wire_message hdr;
	__be64 cookie;
} __packed;

/**
 * struct rs_port - a port number of one IP family. It lives while a socket is
 * bound to it or a flow leads to it, so that binding and sending can come in
 * either order. Messages for an address with no socket are dropped.
 * @node: in the table of ports
 * @ref: held by each binding and rx_conn
 * @rn: the namespace
 * @number: the number
 * @v4: the family
 * @nr_rx_conns: how many lead here
 * @lock: guards the rest, the bindings and the rx_conns
 * @bindings: one for any address, or one for each of some
 * @rx_conns: all, oldest first
 * @senders: the oldest rx_conn from each sending socket
 * @backlog: the sum of its bindings' backlogs
 */
struct rs_port {
	struct hlist_node node;
	refcount_t ref;
	struct rs_net *rn;
	__be16 number;
	bool v4;
	atomic_t nr_rx_conns;

	spinlock_t lock; /* outside the lanes' and the flows' */
	struct list_head bindings;
	struct list_head rx_conns;
	struct rb_root senders;
	size_t backlog;
};

/**
 * struct rs_binding - the receiving side of a socket
 * @sk: the socket
 * @port: set once, by bind(); its lock guards the members from @member on
 * @name: the address, which may be the wildcard, and the port
 * @expect: the last read was large and blocking, so let offers wait for the next
 * @member: in the port's bindings
 * @nr_rx_conns: how many lead here
 * @ready: the rx_conns that have a whole message
 * @arriving: those with a large one that has all the window that it needs
 * @waiting: those with a message larger than their window
 * @turn: the one rx_conn at a time that is given a window for such a message
 * @turn_seen: how far that one had got when @turn_timer last looked
 * @overdue: how many have lost the turn that way, but keep their windows
 * @turn_timer: passes the turn on if its holder stalls while others wait
 * @backlog: bytes in the @ready rx_conns
 * @congested: senders are asked to hold back
 * @warned: the rx_conns whose senders have been told so
 * @progressed: a message has been read since @watchdog was armed
 * @watchdog: notices a reader that has stopped with an rx_conn full
 * @nr_stamps: times of arrival that the rx_conns keep
 */
struct rs_binding {
	struct sock *sk;
	struct rs_port *port;
	struct rs_endpoint name;
	bool expect;

	struct list_head member;
	unsigned int nr_rx_conns;
	struct list_head ready;
	struct list_head arriving;
	struct list_head waiting;
	struct rs_rx_conn *turn;
	u64 turn_seen;
	unsigned int overdue;
	struct delayed_work turn_timer;
	size_t backlog;
	bool congested;
	struct list_head warned;
	bool progressed;
	struct delayed_work watchdog;
	unsigned int nr_stamps;
};

/**
 * struct rs_rx_conn - the receiving end of a flow; it is freed with the flow
 * @port: the port that it leads to, which it holds
 * @flow: held while the rx_conn is BLOCKED or OPEN
 * @from: the sending socket
 * @to: the address that it sends to
 * @host: the sender's name for its host, as an address can change hands
 * @serial: orders the flows from that address and port
 * @state: see state.h
 * @binding: the socket at @to, if there is one
 * @member: in the port's rx_conns, while BLOCKED or OPEN
 * @siblings: a ring of those with the same @from, @to and @host, by @serial
 * @node: in the port's senders, if it is the @oldest
 * @queue: in the binding's ready, arriving or waiting
 * @queued_on: which of those
 * @warned: in the binding's list of that name
 * @stamps: when its bytes arrived, oldest first
 * @backlog: its part of the binding's backlog
 * @receipt: what has become of its messages
 * @receipt_due: the sender has not been sent that yet
 * @oldest: it is the first of its @siblings
 * @overdue: it lost the binding's turn for being slow, but keeps its window
 * @reading: a reader is copying its next message
 * @has_header: the header of that message has been taken from the flow
 * @len: the message's length, if @has_header
 * @cookie: the region that it names, or 0
 * @stash: its first bytes, saved by a read that had to stop
 * @stashed: how many
 */
struct rs_rx_conn {
	struct rs_port *port;
	struct rs_flow *flow;
	struct rs_endpoint from;
	struct rs_addr to;
	u64 host;
	u32 serial;

	/* Under the port's lock. */
	enum rs_rx_conn_state state;
	struct rs_binding *binding;
	struct list_head member;
	struct list_head siblings;
	struct rb_node node;
	struct list_head queue;
	struct list_head *queued_on;
	struct list_head warned;
	struct list_head stamps;
	size_t backlog;
	struct rs_receipt receipt;
	bool receipt_due;
	bool oldest;
	bool overdue;
	bool reading;

	/* Likewise, but while @reading they are the reader's alone. */
	bool has_header;
	u32 len;
	u64 cookie;
	void *stash;
	u32 stashed;
};

enum rs_notice_kind {
	RS_NOTICE_REPORT,
	RS_NOTICE_PONG,
	RS_NOTICE_STATUS,
	RS_NOTICE_COOKIE,
	RS_NOTICE_KINDS,
};

/**
 * struct rs_notice - the outcome of a send, for recvmsg(). Each is allocated
 * by that send, at the start of whatever holds it, so none is ever lost.
 * @list: in the socket's queue for its kind
 * @peer: of a report or a pong
 * @report: a message has failed
 * @status: an operation has ended
 * @cookie: the pages of a MSG_ZEROCOPY message are free
 */
struct rs_notice {
	struct list_head list;
	struct rs_endpoint peer;
	union {
		struct rdmasock_report report;
		struct rds_rdma_notify status;
		u32 cookie;
	};
};

/**
 * struct rs_notices - what a socket has to tell its owner
 * @lock: guards the rest
 * @queue: for each enum rs_notice_kind
 * @nr: in all of those
 * @uncongested: RDS_CONG_MONITOR_MASK() of ports that no longer give ENOBUFS
 * @monitor: RDS_CONG_MONITOR
 */
struct rs_notices {
	spinlock_t lock; /* inside all others */
	struct list_head queue[RS_NOTICE_KINDS];
	unsigned int nr;
	u64 uncongested;
	bool monitor;
};

/**
 * struct rs_tx_conn - the sending end of a flow; it is freed with the flow
 * @msk: the socket, which it holds
 * @flow: held until the tx_conn is CLOSED
 * @to: the address and port
 * @work: ends a throttle; watches for idleness, and after close() for a stall
 * @move: takes the flow to another link; see move.c
 * @written: how many messages the flow has taken
 * @state: see state.h
 * @node: in the socket's table, while OPEN
 * @released: the flow's offset up to which the send buffer has been credited
 * @seen: @released, when @work was last armed
 * @delivered: how many messages have arrived, or have been counted as dropped
 * @check_count: what @delivered becomes once the peer has @check_offset
 * @check_offset: see @check_count
 * @held: tracked messages that wait for an operation
 * @sent: tracked messages that wait for a receipt
 * @charged: what both take of the send buffer, apart from the flow's queue
 * @parked: what it takes of the send buffer, while it is @congested
 * @receipt: the last that has been acted on
 * @congested: that receipt said that the port is congested
 * @refused: a send has failed with ENOBUFS for that reason
 * @moving: we are closing the flow in order to open it on another link
 */
struct rs_tx_conn {
	struct rs_msock *msk;
	struct rs_flow *flow;
	struct rs_endpoint to;
	struct delayed_work work;
	struct delayed_work move;
	atomic_t written;

	/* Written under the socket's lock. */
	enum rs_tx_conn_state state;
	struct hlist_node node;
	u64 released;
	u64 seen;
	u32 delivered;
	u32 check_count;
	u64 check_offset;
	struct list_head held;
	struct list_head sent;
	size_t charged;
	size_t parked;
	struct rs_wire_receipt receipt;
	bool congested;
	bool refused;
	bool moving;
};

/**
 * struct rs_tracked_msg - a message that has to be followed after send() returns
 * @notice: becomes its report or pong; until then, in a list of @conn
 * @conn: where it goes
 * @seg_list: its bytes, until the flow has them
 * @waiting: in the list of the operation that it waits for
 * @size: of its bytes, with their head
 * @reported: RDMASOCK_REPORT was on
 * @attached: it was sent with that operation, and fails with it
 */
struct rs_tracked_msg {
	struct rs_notice notice;
	struct rs_tx_conn *conn;
	struct rs_seg_list seg_list;
	struct list_head waiting;
	u32 size;
	bool reported;
	bool attached;
};

/**
 * struct rs_msock - a message socket
 * @sk: the common part
 * @rn: its namespace, which it holds
 * @binding: the receiving side
 * @notices: outcomes of sends, for recvmsg()
 * @transport: SO_RDS_TRANSPORT
 * @tos: SIOCRDSSETTOS
 * @report: RDMASOCK_REPORT
 * @recverr: RDS_RECVERR
 * @reader: lets one reader at a time at the rx_conns
 * @queued: bytes in the send buffer, with the messages' headers
 * @throttled: a send has just been refused because memory is short
 * @nr_ops: operations that are not complete
 * @exposed: regions and transfers by which a peer can still reach our memory
 * @regions: under the lock of the table of regions
 * @nr_regions: their number
 * @lock: guards the rest, the tx_conns and the channels
 * @parked: how much of @queued is for congested ports
 * @peer: from connect(), if @connected
 * @connected: connect() has been called
 * @tx_conns: the tx_conns that take new messages
 * @nr_tx_conns: how many tx_conns and channels are not yet CLOSED
 * @last: the one of @tx_conns that was last used, or NULL
 * @next_id: for the next report
 * @channels: the channels that take new operations
 * @last_channel: the one of those that was last used, or NULL
 * @closed: operations may no longer write to our memory
 */
struct rs_msock {
	struct sock sk;
	struct rs_net *rn;
	struct rs_binding binding;
	struct rs_notices notices;
	int transport;
	u8 tos;
	bool report;
	bool recverr;
	struct mutex reader; /* outside the port's lock */
	atomic_long_t queued;
	bool throttled;
	atomic_t nr_ops;
	atomic_t exposed;
	struct list_head regions;
	unsigned int nr_regions;

	spinlock_t lock; /* outside the lanes' and the flows' */
	size_t parked;
	struct rs_endpoint peer;
	bool connected;
	DECLARE_HASHTABLE(tx_conns, RS_TX_CONN_BITS);
	unsigned int nr_tx_conns;
	struct rs_tx_conn *last;
	u32 next_id;
	DECLARE_HASHTABLE(channels, RS_CHANNEL_BITS);
	struct rs_channel *last_channel;
	bool closed;
};

static inline bool rs_addr_is_any(const struct rs_addr *addr)
{
	return rs_addr_is_v4(addr) ? !addr->ip.s6_addr32[3] :
				     ipv6_addr_any(&addr->ip);
}

static inline struct rs_msock *rs_msock_of(const struct sock *sk)
{
	return container_of(sk, struct rs_msock, sk);
}

static inline struct rs_port *rs_msock_port(const struct rs_msock *msk)
{
	/* Pairs with rs_port_bind(). */
	return smp_load_acquire(&msk->binding.port);
}

/* As for RDS, the buffers hold half of what the options report. */
static inline size_t rs_msock_sndbuf(const struct rs_msock *msk)
{
	return READ_ONCE(msk->sk.sk_sndbuf) / 2;
}

/* Stalled destinations may overfill the send buffer, but only so far. */
static inline bool rs_msock_has_reserve(const struct rs_msock *msk)
{
	/* A full buffer can hold nearly two messages of its own size. */
	return atomic_long_read(&msk->queued) < 3 * (s64)rs_msock_sndbuf(msk);
}

/* What waits for a congested port does not count: sends there give ENOBUFS. */
static inline bool rs_msock_writable(const struct rs_msock *msk)
{
	long live = atomic_long_read(&msk->queued) - READ_ONCE(msk->parked);

	return live < (long)rs_msock_sndbuf(msk) && rs_msock_has_reserve(msk);
}

static inline bool rs_msock_has_ops(const struct rs_msock *msk)
{
	/* Pairs with rs_op_complete(). */
	return atomic_read_acquire(&msk->nr_ops);
}

/* Counts @timeo down after a wait that returned @left. RDS reports ETIMEDOUT. */
static inline int rs_msock_slept(long left, long *timeo)
{
	if (left < 0)
		return sock_intr_errno(*timeo);
	*timeo = left;
	return left ? 0 : -ETIMEDOUT;
}

/* socket.c */
int rs_endpoint_parse(struct rs_endpoint *to, const struct sockaddr *sa,
		      int len);
int rs_message_create(struct net *net, struct socket *sock, int protocol);
int rs_message_init(int family);
void rs_message_exit(void);

/* sockopt.c */
int rs_message_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);
int rs_message_setsockopt(struct socket *sock, int level, int name,
			  sockptr_t value, unsigned int len);
int rs_message_getsockopt(struct socket *sock, int level, int name,
			  char __user *value, int __user *len);

/* port.c */
struct rs_port *rs_port_get(struct rs_net *rn, const struct rs_endpoint *name);
struct rs_port *rs_port_at(struct rs_net *rn, long *bucket, long *index);
void rs_port_put(struct rs_port *port);
struct rs_binding *rs_port_lookup(struct rs_port *port,
				  const struct rs_addr *addr);
int rs_port_bind(struct rs_msock *msk, const struct rs_endpoint *name);
void rs_port_unbind(struct rs_binding *b);

/* rx_conn.c */
extern const struct rs_service_ops rs_message_service;
struct rs_binding *rs_rx_conn_binding(struct rs_rx_conn *conn);
void rs_rx_conn_attach(struct rs_rx_conn *conn, struct rs_binding *b);
void rs_rx_conn_detach(struct rs_rx_conn *conn);
void rs_rx_conn_update(struct rs_rx_conn *conn);
void rs_rx_conn_next(struct rs_rx_conn *conn);
void rs_binding_turn_timer(struct work_struct *work);

/* receipt.c */
void rs_receipt_queued(struct rs_rx_conn *conn);
void rs_receipt_dropped(struct rs_rx_conn *conn);
void rs_receipt_send(struct rs_rx_conn *conn);
void rs_backlog_update(struct rs_rx_conn *conn);
void rs_backlog_leave(struct rs_rx_conn *conn);
void rs_backlog_watchdog(struct work_struct *work);

/* stamp.c */
void rs_stamp_arrival(struct rs_rx_conn *conn);
void rs_stamps_drop(struct rs_rx_conn *conn, u64 reach);
ktime_t rs_stamp_of(struct rs_rx_conn *conn, u64 end);

/* recv.c */
int rs_message_recvmsg(struct socket *sock, struct msghdr *msg, size_t size,
		       int flags);
bool rs_msock_poll_in(struct rs_msock *msk);

/* notice.c */
void rs_notices_init(struct rs_notices *notices);
void rs_notices_purge(struct rs_notices *notices);
void rs_notice_post(struct rs_msock *msk, enum rs_notice_kind kind,
		    struct rs_notice *notice);
void rs_notice_uncongested(struct rs_msock *msk, __be16 port);
void rs_notices_clear_uncongested(struct rs_notices *notices);
void rs_notices_monitor(struct rs_notices *notices, bool on);
bool rs_notices_waiting(struct rs_notices *notices);
__poll_t rs_notices_poll(struct rs_notices *notices);
int rs_notices_read(struct rs_notices *notices, struct msghdr *msg, int flags);
int rs_notices_read_report(struct rs_notices *notices, struct msghdr *msg);
bool rs_notices_read_cookies(struct rs_notices *notices, struct msghdr *msg);

/* route.c */
int rs_msock_route(struct rs_msock *msk, const struct rs_endpoint *to,
		   struct rs_route *route);
int rs_route_resolve(struct net *net, struct rs_route *route);
bool rs_interface_in_vrf(struct net *net, int ifindex);
int rs_route_enters_by(struct net *net, int ifindex, const struct rs_addr *from,
		       const struct rs_addr *to);

/* tx_conn.c */
struct rs_flow *rs_msock_new_flow(struct rs_msock *msk,
				  const struct rs_flow_ops *ops, void *owner);
int rs_msock_open(struct rs_msock *msk, struct rs_flow *flow,
		  const struct rs_route *route, enum rs_service service);
int rs_msock_reopen(struct rs_msock *msk, struct rs_flow *flow, u64 from,
		    const struct rs_route *route, enum rs_service service);
struct rs_tx_conn *rs_tx_conn_find(struct rs_msock *msk,
				   const struct rs_endpoint *to);
struct rs_tx_conn *rs_tx_conn_get(struct rs_msock *msk,
				  const struct rs_endpoint *to);
void rs_tx_conn_review(struct rs_tx_conn *conn);
void rs_tx_conn_throttle(struct rs_tx_conn *conn, bool waits);
void rs_tx_conn_recount(struct rs_tx_conn *conn);
bool rs_tx_conn_refuses(struct rs_tx_conn *conn);
void rs_tx_conn_cancel(struct rs_msock *msk, const struct rs_endpoint *to);
void rs_tx_conns_close(struct rs_msock *msk);
void rs_tx_conn_sync(struct rs_tx_conn *conn);

/* move.c */
enum rs_bar rs_msock_recheck(struct rs_msock *msk, struct rs_flow *flow);
void rs_msock_reroute(struct rs_msock *msk, const struct rs_flow *flow,
		      struct rs_route *route);
void rs_tx_conn_move(struct work_struct *work);

/* Counts a message that the flow took. A full barrier, for rs_tx_conn_recount(). */
static inline void rs_tx_conn_wrote(struct rs_tx_conn *conn)
{
	atomic_inc_return(&conn->written);
}

/* tracked_msg.c */
struct rs_tracked_msg *rs_tracked_msg_new(struct rs_tx_conn *conn, size_t len,
					  size_t head_len);
void rs_tracked_msg_free(struct rs_tracked_msg *tracked);
void rs_tracked_msg_post(struct rs_tracked_msg *tracked,
			 struct list_head *followers);
void rs_tracked_msg_release(struct rs_tracked_msg *tracked, int error);
void rs_tracked_msgs_settle(struct rs_tx_conn *conn,
			    const struct rs_wire_receipt *now);
void rs_tracked_msgs_fail_sent(struct rs_tx_conn *conn, u64 end, int error);
void rs_tracked_msgs_fail(struct rs_tx_conn *conn, int error);
int rs_outcome_errno(enum rs_outcome outcome);

/* rma/server.c */
extern const struct rs_service_ops rs_region_service;

/* send.c */
int rs_message_sendmsg(struct socket *sock, struct msghdr *msg, size_t len);

#endif /* _RS_MESSAGE_H */
