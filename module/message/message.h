/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Message sockets, in the manner of AF_RDS. A socket has a flow to each address
 * and port that it sends to; each message in it follows its length.
 */
#ifndef _RS_MESSAGE_H
#define _RS_MESSAGE_H

#include <linux/hashtable.h>
#include <net/sock.h>
#include <rdmasock.h>

#include "link/flow.h"
#include "net.h"

#define RS_DEST_BITS 6
/* Destinations that one socket may be using, and senders that one port may have. */
#define RS_DESTS_MAX 8192
#define RS_INBOXES_MAX 16384

struct rs_dest;
struct rs_inbox;

struct rs_endpoint {
	struct rs_addr addr;
	__be16 port;
};

static inline bool rs_endpoint_equal(const struct rs_endpoint *a,
				     const struct rs_endpoint *b)
{
	return a->port == b->port && rs_addr_equal(&a->addr, &b->addr);
}

/**
 * struct rs_port - an address and port to which messages come. It lives while a
 * socket is bound to it or a flow leads to it, so that binding and sending can
 * come in either order; with no socket, messages are dropped.
 * @node: in the table of ports
 * @ref: held by the socket and by each inbox
 * @rn: the namespace
 * @name: the address and port
 * @bound: a socket has claimed it; under the table's lock
 * @nr_inboxes: how many lead here
 * @expect: the last read was large and blocking, so let offers wait for the next
 * @lock: guards the rest, and the inboxes
 * @sk: the socket, if there is one
 * @inboxes: all, oldest first
 * @ready: those with a whole message
 * @arriving: those with a large one that has all the window that it needs
 * @waiting: those with a message larger than their window
 * @turn: the one of those that has been given room for it
 * @turn_seen: how far that one had got when @referee last looked
 * @overdue: inboxes that lost the turn for being slow, but keep their room
 * @referee: watches the turn while others wait
 */
struct rs_port {
	struct hlist_node node;
	refcount_t ref;
	struct rs_net *rn;
	struct rs_endpoint name;
	bool bound;
	atomic_t nr_inboxes;
	bool expect;

	spinlock_t lock; /* outside the lanes' and the flows' */
	struct sock *sk;
	struct list_head inboxes;
	struct list_head ready;
	struct list_head arriving;
	struct list_head waiting;
	struct rs_inbox *turn;
	u64 turn_seen;
	unsigned int overdue;
	struct delayed_work referee;
};

/**
 * struct rs_inbox - the receiving end of a flow; it is freed with that
 * @port: held
 * @flow: held while the inbox is a @member
 * @from: the sending socket
 * @serial: orders the flows from that address and port
 * @member: in the port's inboxes, from the flow's first event on
 * @queue: in the port's ready, arriving or waiting
 * @queued_on: which of those
 * @len: of the next message, if @sized
 * @stash: the start of that message, from a read that had to stop
 * @stashed: its length
 * @sized: the next message's header has been taken
 * @follows: an older flow from the same socket has to be read first
 * @overdue: see the port's
 * @reading: a reader has it, and nobody else may touch it
 * @retired: nothing more will come
 */
struct rs_inbox {
	struct rs_port *port;
	struct rs_flow *flow;
	struct rs_endpoint from;
	u32 serial;
	struct list_head member;
	struct list_head queue;
	struct list_head *queued_on;
	u32 len;
	void *stash;
	u32 stashed;
	bool sized;
	bool follows;
	bool overdue;
	bool reading;
	bool retired;
};

/**
 * struct rs_msock - a message socket
 * @sk: the common part
 * @rn: its namespace, which it holds
 * @port: set once, by bind()
 * @transport: SO_RDS_TRANSPORT
 * @tos: SIOCRDSSETTOS
 * @reader: lets one reader at a time at the port's inboxes
 * @queued: bytes in the send buffer, with the messages' headers
 * @lock: guards the rest, and the destinations
 * @peer: from connect(), if @connected
 * @connected: see @peer
 * @dests: those that take new messages
 * @nr_dests: those and the ones that are closing
 * @last: the one most lately used, if it is still there
 */
struct rs_msock {
	struct sock sk;
	struct rs_net *rn;
	struct rs_port *port;
	int transport;
	u8 tos;
	struct mutex reader; /* outside the port's lock */
	atomic_long_t queued;

	spinlock_t lock; /* outside the lanes' and the flows' */
	struct rs_endpoint peer;
	bool connected;
	DECLARE_HASHTABLE(dests, RS_DEST_BITS);
	unsigned int nr_dests;
	struct rs_dest *last;
};

static inline struct rs_msock *rs_msock_of(const struct sock *sk)
{
	return container_of(sk, struct rs_msock, sk);
}

static inline struct rs_port *rs_msock_port(const struct rs_msock *msk)
{
	/* Pairs with rs_message_bind(). */
	return smp_load_acquire(&msk->port);
}

/* As for RDS, the buffers hold half of what the options report. */
static inline size_t rs_msock_sndbuf(const struct rs_msock *msk)
{
	return READ_ONCE(msk->sk.sk_sndbuf) / 2;
}

static inline bool rs_msock_writable(const struct rs_msock *msk)
{
	return atomic_long_read(&msk->queued) < (long)rs_msock_sndbuf(msk);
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

/* port.c */
struct rs_port *rs_port_get(struct rs_net *rn, const struct rs_endpoint *name);
void rs_port_put(struct rs_port *port);
struct rs_port *rs_port_bind(struct rs_msock *msk, struct rs_endpoint *name);
void rs_port_unbind(struct rs_port *port);

/* inbox.c */
void rs_inbox_update(struct rs_inbox *in);
void rs_inbox_next(struct rs_inbox *in);
void rs_port_referee(struct work_struct *work);

/* recv.c */
int rs_message_recvmsg(struct socket *sock, struct msghdr *msg, size_t size,
		       int flags);
bool rs_msock_poll_in(struct rs_msock *msk);

/* dest.c */
struct rs_flow *rs_dest_flow(struct rs_msock *msk,
			     const struct rs_endpoint *to);
void rs_dest_wrote(struct rs_flow *flow);
void rs_dests_close(struct rs_msock *msk);

/* send.c */
int rs_message_sendmsg(struct socket *sock, struct msghdr *msg, size_t len);

#endif /* _RS_MESSAGE_H */
