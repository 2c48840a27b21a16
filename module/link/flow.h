/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Flows: what the link offers the socket layers. A flow is an ordered sequence
 * of bytes each way, with a window, on one lane. Small writes travel inline;
 * large ones are offered, and the receiver pulls them.
 *
 * Calls that change a flow only note what is to be sent. The owner then calls
 * rs_flow_push(), or rs_flow_push_later() if it holds a spinlock.
 */
#ifndef _RS_FLOW_H
#define _RS_FLOW_H

#include <linux/rhashtable-types.h>

#include "addr.h"
#include "link/seg.h"
#include "path.h"

struct rs_flow;
struct rs_lane;
struct rs_link;
struct rs_opener;

/* Bytes or the end have arrived. */
#define RS_EV_READ BIT(0)
/* Bytes have left the send queue, or the window has moved. */
#define RS_EV_WRITE BIT(1)
/* Offers have arrived: call rs_flow_fetch(). */
#define RS_EV_OFFER BIT(2)
/* Accepted, marked, barred or no longer, ended either way, or finished. */
#define RS_EV_STATE BIT(3)
/* A receipt has arrived: call rs_flow_receipt(). */
#define RS_EV_RECEIPT BIT(4)

/**
 * struct rs_receipt - what the reading end says of the bytes, to their writer
 * @body: as on the wire
 * @flags: RS_RECEIPT_F_*
 */
struct rs_receipt {
	struct rs_wire_receipt body;
	u8 flags;
};

/**
 * struct rs_flow_ops - a flow's owner
 * @event: RS_EV_* happened. Atomic, but with no lock held.
 * @admit: optional; the last word on opening on @lane: 0 or enum rs_outcome
 * @release: the flow is freed, and with it its claim on the owner. Atomic.
 */
struct rs_flow_ops {
	void (*event)(struct rs_flow *flow, unsigned int events);
	enum rs_outcome (*admit)(struct rs_flow *flow, struct rs_lane *lane);
	void (*release)(struct rs_flow *flow);
};

enum rs_flow_state {
	RS_FLOW_WAITING, /* for a lane */
	RS_FLOW_OPENING, /* for the answer to OPEN */
	RS_FLOW_OPEN,
	RS_FLOW_FINISHED, /* nothing more moves; what has arrived can be read */
};

/* Why a flow sends no new bytes. Those that had left once may go again. */
enum rs_bar {
	RS_BAR_NONE,
	RS_BAR_NO_ROUTE, /* the socket's own packets would be dropped */
	RS_BAR_DIVERTED, /* they would go by a path that its link does not keep to */
	RS_BAR_MOVED, /* the remote address is another host's now; this is final */
};

/**
 * struct rs_flow_tx - the sending side; base <= sent <= high <= end
 * @segs: the bytes from @base to @end
 * @offers: those made and not yet settled, in order
 * @cursor: if set, a segment at or before the one that holds @sent
 * @base: what lies before this is in a batch, or has been pulled
 * @sent: the next byte to pack; steps back when a carrier takes offers with it
 * @high: the highest that @sent has been
 * @end: the next byte to queue
 * @edge: the end of the peer's window
 * @limit: the owner lets no new byte past this go; see rs_flow_limit()
 * @cut: END comes here, and later bytes go another way; or U64_MAX
 * @skew: these offsets less those on the wire, once the flow has been reopened
 * @fetched: the peer has all before this
 * @arrived: likewise, by acknowledgments; see rs_flow_arrived()
 * @check: what @arrived becomes once @check_batch is acknowledged
 * @check_batch: see @check
 * @read: the peer's application took this much, as its CLOSE said
 * @batch: the last batch with any of our bytes
 * @heads: how many writes have had framing
 * @mark: the argument of our MARK
 * @mark_code: its code
 * @marked: we have made a MARK
 * @listed: the lane will look at the queue without a push
 * @bulk: a whole batch is waiting
 * @stalled: a sender gave up waiting, and the window has not moved since
 * @ending: the owner will write no more
 * @end_sent: END is in a batch
 * @ended: the peer has answered END
 * @delivered: the peer is known to have every byte that there will be
 * @keeps: unsent bytes outlast the flow's finish, for rs_flow_reset_at()
 * @returns: the bytes past @cut are for a stream's anchor
 * @cut_taken: the peer has answered the END at @cut
 */
struct rs_flow_tx {
	struct list_head segs;
	struct list_head offers;
	struct rs_seg *cursor;
	u64 base;
	u64 sent;
	u64 high;
	u64 end;
	u64 edge;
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
	bool marked;
	bool listed;
	bool bulk;
	bool stalled;
	bool ending;
	bool end_sent;
	bool ended;
	bool delivered;
	bool keeps;
	bool returns;
	bool cut_taken;
};

/**
 * struct rs_flow_rx - the receiving side; fetched <= next <= edge
 * @segs: readable bytes, up to @fetched
 * @pending: from @fetched to @next: holes, pulls, and what came after them
 * @read: the next byte for the owner; passes @fetched when it skips
 * @fetched: the first byte that is not here
 * @next: the first byte that is neither here nor offered
 * @edge: the end of the window that we have granted
 * @forgone: once we are closing, the end of the offers that we will not pull
 * @stamp: when the bytes last read arrived, if the socket wants to know
 * @grace: when the reader's grace ends, if @graced
 * @graced_at: when that began
 * @waited: the grace that the reader has used up on the offers below @waited_for
 * @waited_for: see @waited
 * @epoch: counts the times that @pending was thrown away
 * @pulls: pulls queued or in flight
 * @mark: the argument of the peer's MARK
 * @mark_code: its code
 * @misses: how many times running the reader did not come within its grace
 * @penalty: rounds of offers for which it gets no grace
 * @marked: the peer has made a MARK
 * @overlapped: an offer on this carrier has begun with bytes that we had
 * @direct: a reader is pulling into its own pages
 * @graced: offers are waiting for a reader
 * @due: the kernel has been asked to pull them, which no later grace undoes
 * @ended: END has arrived
 * @returning: instead, the peer has asked to go on by the anchor
 * @returned: and the owner has agreed
 */
struct rs_flow_rx {
	struct list_head segs;
	struct list_head pending;
	u64 read;
	u64 fetched;
	u64 next;
	u64 edge;
	u64 forgone;
	ktime_t stamp;
	unsigned long grace;
	unsigned long graced_at;
	unsigned long waited;
	u64 waited_for;
	u32 epoch;
	u32 pulls;
	u32 mark;
	u8 mark_code;
	u8 misses;
	u8 penalty;
	bool marked;
	bool overlapped;
	bool direct;
	bool graced;
	bool due;
	bool ended;
	bool returning;
	bool returned;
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
 * struct rs_flow - see above
 * @ref: held by the owner, the lane's table, and each pending event or work
 * @lock: guards the members from @state on, which may be peeked at without it
 * @rn: the namespace
 * @ops: the owner's operations; none on a flow that we only refuse
 * @owner: the owner's own
 * @payer: see there; it changes when a port is bound anew
 * @wait: for calls whose pinned pages are in use
 * @work: opens the flow, and later pulls what no reader does
 * @events: RS_EV_* not yet delivered
 * @spare: a small segment to be used again; it changes hands by xchg()
 * @lane: changes under both the lane's lock and ours
 * @id: the key in the lane's table; the peer's differs in the lowest bit
 * @node: in that table
 * @member: in the lane's list of flows
 * @urgent: in its list of those with control frames
 * @ready: in its list of those with data, or waiting for a key
 * @eventful: in its list of those with @events
 * @state: enum rs_flow_state
 * @outcome: once finished, enum rs_outcome
 * @todo: control frames to send, as BIT(enum rs_frame_type)
 * @carrier: enum rdmasock_carrier, as of when it left its lane
 * @close_code: what our CLOSE or REFUSE says
 * @opened: it has been open
 * @closing: we have nothing more to do with it
 * @flush: but first send what the window allows
 * @close_sent: CLOSE is in a batch
 * @owner_closes: the peer's CLOSE is answered only by rs_flow_close()
 * @dirty: the lane must be told
 * @wanted: it is counted in its link's member of that name
 * @owned: likewise
 * @bar: enum rs_bar
 * @stamp: rs_path_stamp() when @bar was decided, or 0
 * @confirm_at: when to see that the remote address is still the peer's
 * @route: what its bytes would be routed by; no protocol if it sends none
 * @opener: what is needed to open it, until that is done
 * @tx: the sending side
 * @rx: the receiving side
 * @receipt: the latest; only the end that accepted the flow sends any
 * @rcu: for freeing
 */
struct rs_flow {
	refcount_t ref;
	spinlock_t lock; /* inside the lane's */
	struct rs_net *rn;
	const struct rs_flow_ops *ops;
	void *owner;
	struct rs_payer payer;
	wait_queue_head_t wait;
	struct delayed_work work;
	atomic_t events;
	struct rs_seg *spare;

	struct rs_lane __rcu *lane;
	u64 id;
	struct rhash_head node;
	struct list_head member;
	struct list_head urgent;
	struct list_head ready;
	struct list_head eventful;

	u8 state;
	u8 outcome;
	u16 todo;
	u8 carrier;
	u8 close_code;
	bool opened;
	bool closing;
	bool flush;
	bool close_sent;
	bool owner_closes;
	bool dirty;
	bool wanted;
	bool owned;
	u8 bar;
	u32 stamp;
	unsigned long confirm_at;
	struct rs_route route;
	struct rs_opener *opener;
	struct rs_flow_tx tx;
	struct rs_flow_rx rx;
	struct rs_receipt receipt;
	struct rcu_head rcu;
};

/**
 * struct rs_opening - how to open a flow
 * @peer: the address whose link it goes on
 * @body: for the peer's service
 * @patience: how long to go on trying, in jiffies; 0 for as long as it takes
 * @service: enum rs_service
 * @tos: the traffic class; 0 for the default
 * @any_lane: it need not open in order with others, so a spare lane will do
 * @need_rdma: only on a lane that has had an rdma or local carrier
 * @eager: send a hello even if one has lately failed
 * @persistent: go on after a hello fails
 */
struct rs_opening {
	struct rs_addr peer;
	struct rs_wire_open body;
	unsigned long patience;
	u8 service;
	u8 tos;
	bool any_lane;
	bool need_rdma;
	bool eager;
	bool persistent;
};

/* flow.c */
struct rs_flow *rs_flow_new(struct rs_net *rn, const struct rs_flow_ops *ops,
			    void *owner, gfp_t gfp);
void rs_flow_put(struct rs_flow *flow);
void rs_flow_push(struct rs_flow *flow);
void rs_flow_push_later(struct rs_flow *flow);
void rs_flow_mark(struct rs_flow *flow, u8 code, u32 arg);
void rs_flow_end(struct rs_flow *flow);
void rs_flow_close(struct rs_flow *flow, enum rs_outcome code, bool flush);
void rs_flow_limit(struct rs_flow *flow, u64 limit);
u64 rs_flow_arrived(struct rs_flow *flow);
bool rs_flow_may_pin(struct rs_flow *flow, long timeo);
void rs_flow_redial(struct rs_flow *flow);
u8 rs_flow_carrier(struct rs_flow *flow);
bool rs_flow_has_carrier(struct rs_flow *flow);
bool rs_flow_has_feature(struct rs_flow *flow, u64 feature);
int rs_flow_init(void);
void rs_flow_exit(void);

/* charge.c */
void rs_flow_charge_to(struct rs_flow *flow, const struct sock *sk);
struct rs_account *rs_flow_account(struct rs_flow *flow);
bool rs_flow_tight(const struct rs_flow *flow);

/* route.c */
enum rs_outcome rs_route_admit(const struct rs_route *route,
			       struct rs_link *link);
void rs_flow_set_route(struct rs_flow *flow, const struct rs_route *route);
void rs_flow_recheck(struct rs_flow *flow);

/* opener.c */
int rs_flow_open(struct rs_flow *flow, const struct rs_opening *how, gfp_t gfp);

/* move.c */

/* The size of a write, with the framing at @head that gives it. */
typedef size_t rs_size_fn(const void *head);

u64 rs_flow_next_head(struct rs_flow *flow, rs_size_fn *size_of, u32 *ordinal);
bool rs_flow_cut(struct rs_flow *flow, u64 at);
bool rs_flow_abandon(struct rs_flow *flow);
bool rs_flow_drop_if_ends(struct rs_flow *flow, u64 at);
void rs_flow_reset_at(struct rs_flow *flow, u64 from);
bool rs_flow_return(struct rs_flow *flow);
void rs_flow_allow_return(struct rs_flow *flow);
ssize_t rs_flow_peek_unsent(struct rs_flow *flow, void *buf, size_t len);
void rs_flow_drop_unsent(struct rs_flow *flow, size_t len);

/* write.c */

/* Enough for the largest message, in a few pieces. */
#define RS_LOAN_SEGS 72

/**
 * struct rs_loan - the pinned pages that one call has queued
 * @segs: oldest first; the call holds a reference on each
 * @nr: how many
 */
struct rs_loan {
	struct rs_seg *segs[RS_LOAN_SEGS];
	unsigned int nr;
};

/**
 * struct rs_draft - bytes that are ready to be queued, all at once
 * @segs: the bytes
 * @end: once they are queued, the offset at which they end
 * @loan: optional; pages are pinned where possible, and entered here
 * @lease: optional; likewise, and their segments hold this
 */
struct rs_draft {
	struct list_head segs;
	u64 end;
	struct rs_loan *loan;
	struct rs_lease *lease;
};

static inline void rs_draft_init(struct rs_draft *draft)
{
	*draft = (struct rs_draft){ .segs = LIST_HEAD_INIT(draft->segs) };
}

int rs_draft_add(struct rs_flow *flow, struct rs_draft *draft, const void *head,
		 size_t head_len, struct iov_iter *iter, size_t len);
int rs_flow_enqueue(struct rs_flow *flow, struct rs_draft *draft);
int rs_flow_lend(struct rs_flow *flow, struct iov_iter *iter, size_t len,
		 struct rs_lease *lease);
void rs_flow_abort(struct rs_flow *flow);
struct rs_receipt rs_flow_receipt(struct rs_flow *flow);
int rs_flow_write(struct rs_flow *flow, const void *head, size_t head_len,
		  struct iov_iter *iter, size_t len, struct rs_loan *loan);
ssize_t rs_flow_splice(struct rs_flow *flow, struct iov_iter *iter, size_t len);
bool rs_flow_unacked(struct rs_flow *flow);
bool rs_worth_pinning(size_t len, bool asked);
bool rs_flow_may_lend(const struct rs_flow *flow, const struct iov_iter *iter,
		      bool asked);

/* loan.c */
void rs_loan_reap(struct rs_loan *loan);
int rs_loan_wait(struct rs_flow *flow, struct rs_loan *loan, unsigned int keep,
		 long *timeo);
size_t rs_loan_take_back(struct rs_flow *flow, struct rs_loan *loan);
void rs_loan_end(struct rs_flow *flow, struct rs_loan *loan);

/* read.c */

/* Leave the bytes queued. */
#define RS_READ_PEEK BIT(0)
/* Sleep to pull offered bytes straight into the caller's pages. */
#define RS_READ_DIRECT BIT(1)

ssize_t rs_flow_read(struct rs_flow *flow, struct iov_iter *iter, size_t skip,
		     size_t len, unsigned int flags);
struct page *rs_flow_take_page(struct rs_flow *flow, size_t *offset,
			       size_t *len);
bool rs_flow_peek(struct rs_flow *flow, void *buf, size_t len);
void rs_flow_skip(struct rs_flow *flow, size_t len);
void rs_flow_consume(struct rs_flow *flow, size_t len);
void rs_flow_grant(struct rs_flow *flow, size_t window, size_t need);
void rs_flow_send_receipt(struct rs_flow *flow,
			  const struct rs_receipt *receipt);

/* pull.c */
void rs_flow_fetch(struct rs_flow *flow, bool reader_expected);

/* The offset of every flow's first byte: 0, but for tests of wrapping counters. */
#ifdef RDMASOCK_TESTING
extern u64 rs_origin;
#else
#define rs_origin 0ULL
#endif

static inline enum rs_bar rs_flow_bar(const struct rs_flow *flow)
{
	return READ_ONCE(flow->bar);
}

static inline struct rs_flow *rs_flow_get(struct rs_flow *flow)
{
	refcount_inc(&flow->ref);
	return flow;
}

static inline enum rs_flow_state rs_flow_state(const struct rs_flow *flow)
{
	/* Pairs with rs_flow_set_state(): the outcome and last bytes are in. */
	return smp_load_acquire(&flow->state);
}

static inline bool rs_flow_finished(const struct rs_flow *flow)
{
	return rs_flow_state(flow) == RS_FLOW_FINISHED;
}

/* Finished, and no longer known to any lane. */
static inline bool rs_flow_detached(const struct rs_flow *flow)
{
	return rs_flow_finished(flow) && !rcu_access_pointer(flow->lane);
}

static inline bool rs_flow_writable(const struct rs_flow *flow)
{
	return !READ_ONCE(flow->tx.ending) && !READ_ONCE(flow->tx.returns) &&
	       (!READ_ONCE(flow->closing) || READ_ONCE(flow->tx.keeps));
}

static inline bool rs_flow_is_cut(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.cut) != U64_MAX;
}

/* The offset of the first byte since the flow last opened. */
static inline u64 rs_flow_first(const struct rs_flow *flow)
{
	return rs_origin + READ_ONCE(flow->tx.skew);
}

/* How many bytes have been sent on it. */
static inline u64 rs_flow_total(const struct rs_flow *flow)
{
	return min(READ_ONCE(flow->tx.high), READ_ONCE(flow->tx.cut)) -
	       rs_origin;
}

static inline bool rs_flow_ended(const struct rs_flow *flow)
{
	/* Pairs with rs_take_end(): every byte before the end is in. */
	return smp_load_acquire(&flow->rx.ended);
}

static inline bool rs_flow_marked(const struct rs_flow *flow)
{
	/* Pairs with rs_take_mark(): the mark's code and argument are in. */
	return smp_load_acquire(&flow->rx.marked);
}

static inline size_t rs_flow_gap(const u64 *from, const u64 *to)
{
	u64 first = READ_ONCE(*from);

	return max_t(s64, READ_ONCE(*to) - first, 0);
}

static inline size_t rs_flow_queued(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->tx.base, &flow->tx.end);
}

static inline size_t rs_flow_unsent(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->tx.high, &flow->tx.end);
}

static inline size_t rs_flow_readable(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->rx.read, &flow->rx.fetched);
}

/* Nothing more can come until the owner reads, or grants a wider window. */
static inline bool rs_flow_full(const struct rs_flow *flow)
{
	return rs_flow_readable(flow) &&
	       !rs_flow_gap(&flow->rx.fetched, &flow->rx.edge);
}

/* Bytes that are here or on offer. */
static inline size_t rs_flow_unread(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->rx.read, &flow->rx.next);
}

static inline bool rs_flow_has_offers(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->rx.fetched, &flow->rx.next);
}

#endif /* _RS_FLOW_H */
