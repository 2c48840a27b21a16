/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The inside of a flow: ordered bytes each way, with a window, on one lane. Its
 * owner is the socket that uses it. Frames, named in capitals, are in wire.h.
 *
 * Large writes are offered, and the peer pulls them. An offer is settled once
 * the peer says that it is done with it. The receiver queues a hole for each
 * offer.
 */
#ifndef _RS_FLOW_PRIV_H
#define _RS_FLOW_PRIV_H

#ifndef _RS_LINK_INTERNAL_H
#error "private to link/: include link/internal.h"
#endif

#include <linux/rhashtable-types.h>

#include "link/flow.h"
#include "link/link.h"

/*
 * The end of the sending direction, changed only by rs_flow_set_tx_state(), under
 * the flow's lock. END goes after the last byte, once the owner has asked for that
 * by rs_flow_end(), or has cut the flow short to send the rest another way.
 *
 *                               the peer's STATUS says that it has END
 *   OPEN -------> END_SENT ---+---> END_ACKED
 *      END is in a batch      +---> CUT_ACKED   if the flow was cut
 *
 * rs_flow_reset_at() goes back to OPEN from any of them.
 */
enum rs_flow_tx_state {
	RS_FLOW_TX_OPEN,
	RS_FLOW_TX_END_SENT,
	RS_FLOW_TX_END_ACKED, /* the peer has every byte */
	RS_FLOW_TX_CUT_ACKED, /* it has every byte before the cut */
};

/*
 * The end of the receiving direction, changed only by rs_flow_set_rx_state(),
 * under the flow's lock.
 *
 *            END
 *   OPEN --+-----------------> ENDED
 *          | END with RETURN              rs_flow_allow_return()
 *          +-----------------> RETURNING ------------------------> RETURNED
 *
 * rs_flow_reset_at() goes back to OPEN from any of them.
 */
enum rs_flow_rx_state {
	RS_FLOW_RX_OPEN,
	RS_FLOW_RX_ENDED, /* every byte is here, and STATUS says so */
	RS_FLOW_RX_RETURNING, /* the peer asks to send the rest over TCP */
	RS_FLOW_RX_RETURNED, /* the owner agrees, and STATUS says so */
};

/*
 * Our half of closing, changed only by rs_flow_set_close_state(), under the flow's
 * lock. The peer's CLOSE makes the flow RS_FLOW_FINISHED. With both halves done,
 * the flow leaves its lane.
 *
 *            rs_flow_close() with flush
 *   NONE ------------------------------> FLUSHING
 *     |                                   |    |
 *     | rs_flow_close() without flush,    |    | nothing more can go, and
 *     | or the flow finishes     likewise |    | CLOSE is in a batch
 *     v                                   |    v
 *    DUE <--------------------------------+   SENT
 *     |                                        ^
 *     +---------- CLOSE is in a batch ---------+
 *
 * A failed OPEN takes SENT back to DUE. rs_flow_reset_at() takes either to NONE.
 */
enum rs_flow_close_state {
	RS_FLOW_CLOSE_NONE,
	RS_FLOW_CLOSE_FLUSHING, /* first send what the window allows */
	RS_FLOW_CLOSE_DUE, /* no more bytes go; CLOSE does once our pulls end */
	RS_FLOW_CLOSE_SENT,
};

/**
 * struct rs_flow_tx - the sending side; snd_una <= sent <= snd_max <= end
 * @segs: the bytes from @snd_una to @end
 * @offers: those made and not yet settled, in order
 * @cursor: if set, a segment at or before the one that holds @sent
 * @snd_una: what lies before this is in a batch, or has been pulled
 * @sent: the next byte to pack; steps back when a failed carrier voids offers
 * @snd_max: the highest that @sent has been
 * @end: the next byte to queue
 * @wnd_end: the end of the peer's window
 * @limit: the owner lets no new byte past this go; see rs_flow_limit()
 * @cut: END comes here, and later bytes go another way; or U64_MAX
 * @skew: these offsets less those on the wire, once the flow has been reopened
 * @fetched: the peer has all before this
 * @arrived: likewise, by acknowledgments; see rs_flow_arrived()
 * @check: what @arrived becomes once @check_batch is acknowledged
 * @check_batch: the last batch with bytes before @check
 * @read: the peer's application took this much, as its CLOSE said
 * @batch: the last batch with any of our bytes
 * @heads: how many writes have begun with a header
 * @mark: the argument of our MARK
 * @mark_code: its code
 * @state: enum rs_flow_tx_state
 * @marked: we have made a MARK
 * @listed: the flow is on a list of its lane's, so new bytes need no push
 * @bulk: a whole batch is waiting
 * @stalled: a sender gave up waiting, and the window has not moved since
 * @ending: the owner will write no more
 * @delivered: the peer is known to have every byte that there will be
 * @keeps: unsent bytes outlast the flow's finish, to be sent another way
 * @returns: the bytes past @cut are to go over the stream's own TCP connection
 * @recalled: the peer has asked for that
 */
struct rs_flow_tx {
	struct list_head segs;
	struct list_head offers;
	struct rs_seg *cursor;
	u64 snd_una;
	u64 sent;
	u64 snd_max;
	u64 end;
	u64 wnd_end;
	u64 limit;
	u64 cut;
	u64 skew;
	u64 fetched;
	u64 arrived;
	u64 check;
	u64 read;
	u32 check_batch;
	u32 batch;
	u32 heads;
	u32 mark;
	u8 mark_code;
	u8 state;
	bool marked;
	bool listed;
	bool bulk;
	bool stalled;
	bool ending;
	bool delivered;
	bool keeps;
	bool returns;
	bool recalled;
};

/**
 * struct rs_flow_rx - the receiving side; fetched <= next <= wnd_end
 * @segs: readable bytes, up to @fetched
 * @pending: from @fetched to @next: holes, pulls, and what came after them
 * @read: the next byte for the owner; passes @fetched when it skips
 * @fetched: the first byte that is not here
 * @next: the first byte that is neither here nor offered
 * @wnd_end: the end of the window that we have granted
 * @forgone: once we are closing, the end of the offers that we settle without
 *	pulling
 * @stamp: when the bytes last read arrived, if the socket wants to know
 * @zc_wait_end: when offers stop waiting for a reader, if @zc_waiting
 * @zc_wait_start: when that began
 * @waited: how long the offers below @waited_for have waited for a reader
 * @waited_for: see @waited
 * @epoch: counts the times that @pending was thrown away
 * @pulls: pulls queued or in flight
 * @unreported: bytes that have been pulled since the last STATUS
 * @mark: the argument of the peer's MARK
 * @mark_code: its code
 * @state: enum rs_flow_rx_state
 * @misses: how many times running the reader did not come in time
 * @penalty: how many more times offers are pulled without waiting for it
 * @marked: the peer has made a MARK
 * @overlapped: an offer on this carrier has begun with bytes that we had
 * @direct: a reader is pulling into its own pages
 * @zc_waiting: offers are waiting for a reader
 * @due: a worker is to pull them now, and no later wait undoes that
 * @recalling: our STATUS asks the peer to send the rest over TCP
 */
struct rs_flow_rx {
	struct list_head segs;
	struct list_head pending;
	u64 read;
	u64 fetched;
	u64 next;
	u64 wnd_end;
	u64 forgone;
	ktime_t stamp;
	unsigned long zc_wait_end;
	unsigned long zc_wait_start;
	unsigned long waited;
	u64 waited_for;
	u32 epoch;
	u32 pulls;
	u32 unreported;
	u32 mark;
	u8 mark_code;
	u8 state;
	u8 misses;
	u8 penalty;
	bool marked;
	bool overlapped;
	bool direct;
	bool zc_waiting;
	bool due;
	bool recalling;
};

/**
 * struct rs_payer - who pays for what a flow queues; it changes under its lock
 * @memcg: the socket's cgroup
 * @uid: the socket's owner
 * @user: that owner's account
 * @group: that cgroup's, if there is one
 * @promised: what the flow's window has set aside in both
 */
struct rs_payer {
	struct mem_cgroup __rcu *memcg;
	kuid_t uid;
	struct rs_account *user;
	struct rs_account *group;
	size_t promised;
};

/**
 * struct rs_flow - a flow
 * @ref: held by the owner, the lane's table, and each pending event or work
 * @lock: see the groups below; flow_query.c reads much of what it guards without it
 * @rn: the namespace
 * @ops: the owner's operations; none on a flow that we only refuse
 * @owner: the owner's own
 * @payer: see there; it changes when a port is bound anew
 * @wait: for calls whose pinned pages are in use
 * @work: opens the flow, and later pulls what no reader does
 * @events: RS_EV_* not yet delivered
 * @spare: a small segment to be used again; it changes hands by xchg()
 * @lane: its lane, if it has one; RCU protects that
 * @id: the key in the lane's table; the peer's differs in the lowest bit
 * @node: in that table
 * @member: in the lane's list of flows
 * @control: in its list of those with control frames
 * @ready: in its list of those with data, or waiting for a key
 * @event_node: in its list of those with @events
 * @state: enum rs_flow_state
 * @close_state: enum rs_flow_close_state
 * @outcome: once finished, enum rs_outcome
 * @todo: control frames to send, as BIT(enum rs_frame_type)
 * @carrier: enum rdmasock_carrier, as of when it left its lane
 * @close_code: what our CLOSE or REFUSE says
 * @opened: it has been open
 * @owner_closes: the peer's CLOSE is answered only by rs_flow_close()
 * @dirty: something has changed that rs_lane_schedule() has not seen
 * @wanted: it is counted in link->wanted
 * @owned: and in link->owned
 * @bar: enum rs_bar
 * @stamp: rs_path_stamp() when @bar was decided, or 0
 * @confirm_at: when to see that the remote address is still the peer's
 * @route: what its bytes would be routed by; no protocol if it sends none
 * @opener: what is needed to open it, until that is done
 * @spare_pages: larger segments to be used again, if it has lately freed any
 * @tx: the sending side
 * @rx: the receiving side
 * @receipt: the latest; only the end that accepted the flow sends any
 * @rcu: for freeing
 */
struct rs_flow {
	/* Constant. */
	struct rs_net *rn;
	const struct rs_flow_ops *ops;
	void *owner;

	/* No lock. */
	refcount_t ref;
	atomic_t events;
	wait_queue_head_t wait;
	struct delayed_work work;
	struct rs_seg *spare;
	struct rcu_head rcu;

	/* Under the lane's lock. */
	struct rhash_head node;
	struct list_head member;
	struct list_head control;
	struct list_head ready;
	struct list_head event_node;

	/* Changed under both the lane's lock and ours; either will do to read. */
	struct rs_lane __rcu *lane;
	u64 id;
	u8 carrier;
	bool wanted;
	bool owned;

	/* The rest is under this. */
	spinlock_t lock; /* inside the lane's */
	u8 state;
	u8 close_state;
	u8 outcome;
	u8 close_code;
	u16 todo;
	bool opened;
	bool owner_closes;
	bool dirty;
	u8 bar;
	u32 stamp;
	unsigned long confirm_at;
	struct rs_route route;
	struct rs_opener *opener;
	struct rs_payer payer;
	struct rs_spare_pages *spare_pages;
	struct rs_flow_tx tx;
	struct rs_flow_rx rx;
	struct rs_receipt receipt;
};

/**
 * struct rs_opener - a flow that is being opened
 * @how: as the owner asked
 * @waiter: has the flow
 * @began: when
 * @deadline: when to give up
 * @backoff: the pause before the next try
 * @refused: the last OPEN has failed, and that is yet to be dealt with
 * @first_lane: it is not to go on a spare one
 * @pin: the peer's socket is bound to a device, so it needs a pinned link
 * @refusal: why it failed
 */
struct rs_opener {
	struct rs_opening how;
	struct rs_waiter waiter;
	unsigned long began;
	unsigned long deadline;
	unsigned long backoff;
	bool refused;
	bool first_lane;
	bool pin;
	enum rs_outcome refusal;
};

/* Inline forms of some calls in flow_query.c, for the fast path. */
static inline struct rs_flow *__rs_flow_get(struct rs_flow *flow)
{
	refcount_inc(&flow->ref);
	return flow;
}

static inline bool __rs_flow_closing(const struct rs_flow *flow)
{
	return READ_ONCE(flow->close_state) != RS_FLOW_CLOSE_NONE;
}

static inline bool __rs_flow_writable(const struct rs_flow *flow)
{
	return !READ_ONCE(flow->tx.ending) && !READ_ONCE(flow->tx.returns) &&
	       (!__rs_flow_closing(flow) || READ_ONCE(flow->tx.keeps));
}

static inline bool __rs_flow_is_cut(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.cut) != U64_MAX;
}

static inline size_t __rs_flow_queued(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->tx.snd_una, &flow->tx.end);
}

static inline size_t __rs_flow_readable(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->rx.read, &flow->rx.fetched);
}

static inline size_t __rs_flow_unread(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->rx.read, &flow->rx.next);
}

static inline bool __rs_flow_has_offers(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->rx.fetched, &flow->rx.next);
}

/* These three need the flow's lock. */
static inline bool rs_flow_flushing(const struct rs_flow *flow)
{
	return flow->close_state == RS_FLOW_CLOSE_FLUSHING;
}

/* Whether it is closing, and past sending any more bytes. */
static inline bool rs_flow_stopped(const struct rs_flow *flow)
{
	return flow->close_state >= RS_FLOW_CLOSE_DUE;
}

static inline bool rs_flow_close_sent(const struct rs_flow *flow)
{
	return flow->close_state == RS_FLOW_CLOSE_SENT;
}

/* Room for every control frame that one flow can have at once. */
#define RS_CONTROL_ROOM 256
/* So much queued in one flow fills a batch, and is not held back for more. */
#define RS_BULK (RS_BATCH_SIZE - RS_CONTROL_ROOM)

/* The offset at which a cut, the owner's limit or enum rs_bar stops sending. */
static inline u64 rs_flow_stop(const struct rs_flow *flow)
{
	if (__rs_flow_is_cut(flow))
		return flow->tx.cut;
	return max(flow->bar ? 0 : flow->tx.limit, flow->tx.snd_max);
}

static inline size_t rs_flow_sendable(const struct rs_flow *flow)
{
	const struct rs_flow_tx *tx = &flow->tx;

	if (rs_flow_stopped(flow))
		return 0;
	return min3(tx->end, tx->wnd_end, rs_flow_stop(flow)) - tx->sent;
}

/* The time, if the flow's socket wants arrivals stamped. */
static inline ktime_t rs_flow_stamp(const struct rs_flow *flow)
{
	const struct sock *sk = flow->route.sk;

	if (sk && unlikely(READ_ONCE(sk->sk_flags) & SK_FLAGS_TIMESTAMP))
		return ktime_get_real();
	return 0;
}

#endif /* _RS_FLOW_PRIV_H */
