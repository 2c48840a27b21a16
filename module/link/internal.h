/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Lanes: exactly-once, ordered sequences of batches, which outlive their
 * carriers. Also what the files of link/ share about flows.
 */
#ifndef _RS_LINK_INTERNAL_H
#define _RS_LINK_INTERNAL_H

#include <linux/average.h>
#include <linux/rhashtable-types.h>

#include "link/carrier.h"
#include "link/service.h"
#include "base/settings.h"
#include "base/work.h"

/* In jiffies. */
DECLARE_EWMA(rs_delay, 8, 4)

/* What a pull or a settled offer adds to a lane's work, against a batch's 1. */
#define RS_DONE_PULL 16

/**
 * struct rs_flow_tx - the sending side; snd_una <= sent <= snd_max <= end
 * @segs: the bytes from @snd_una to @end
 * @offers: those made and not yet settled, in order
 * @cursor: if set, a segment at or before the one that holds @sent
 * @snd_una: what lies before this is in a batch, or has been pulled
 * @sent: the next byte to pack; steps back when a carrier takes offers with it
 * @snd_max: the highest that @sent has been
 * @end: the next byte to queue
 * @wnd_end: the end of the peer's window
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
 * struct rs_flow_rx - the receiving side; fetched <= next <= wnd_end
 * @segs: readable bytes, up to @fetched
 * @pending: from @fetched to @next: holes, pulls, and what came after them
 * @read: the next byte for the owner; passes @fetched when it skips
 * @fetched: the first byte that is not here
 * @next: the first byte that is neither here nor offered
 * @wnd_end: the end of the window that we have granted
 * @forgone: once we are closing, the end of the offers that we will not pull
 * @stamp: when the bytes last read arrived, if the socket wants to know
 * @zc_wait_end: when offers stop waiting for a reader, if @zc_waiting
 * @zc_wait_start: when that began
 * @waited: how long the offers below @waited_for have waited for a reader
 * @waited_for: see @waited
 * @epoch: counts the times that @pending was thrown away
 * @pulls: pulls queued or in flight
 * @mark: the argument of the peer's MARK
 * @mark_code: its code
 * @misses: how many times running the reader did not come in time
 * @penalty: rounds of offers that do not wait for it
 * @marked: the peer has made a MARK
 * @overlapped: an offer on this carrier has begun with bytes that we had
 * @direct: a reader is pulling into its own pages
 * @zc_waiting: offers are waiting for a reader
 * @due: the kernel has been asked to pull them, and no later wait undoes that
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
	u64 wnd_end;
	u64 forgone;
	ktime_t stamp;
	unsigned long zc_wait_end;
	unsigned long zc_wait_start;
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
	bool zc_waiting;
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
 * struct rs_lane_tx - batches going out; acked <= left <= sent <= next
 * @ring: those from @acked to @next, by sequence number
 * @free: the others
 * @nr: how many there are in all
 * @acked: the first that the peer has not acknowledged
 * @left: the first that is not known to have left this host
 * @sent: the first that the present carrier has not been given
 * @next: the first that has not been packed
 * @moved: when @acked last moved, or had no need to
 * @hurry: pack a batch even though the lane is busy
 * @holding: data is waiting because the lane is busy
 * @gathered: the last batch was of such data
 * @short_of_batches: full batches are waiting for a buffer
 * @make_do: no more could be had, since the last acknowledgment
 * @answer: the peer is waiting for a header
 * @ask: we want one from the peer
 */
struct rs_lane_tx {
	struct rs_batch *ring[RS_RING_MAX];
	struct rs_batch *free;
	u32 nr;
	u32 acked;
	u32 left;
	u32 sent;
	u32 next;
	unsigned long moved;
	bool hurry;
	bool holding;
	bool gathered;
	bool short_of_batches;
	bool make_do;
	bool answer;
	bool ask;
};

/**
 * struct rs_lane_rx - batches coming in
 * @next: the sequence number expected
 * @resume: how far we got in that batch before memory ran out, or 0
 * @owed: a batch is unacknowledged
 * @owed_since: since when
 * @heard: when the carrier, or without one the peer, last showed life
 * @probing: a probe is unanswered
 * @probed: since when
 */
struct rs_lane_rx {
	u32 next;
	u32 resume;
	bool owed;
	unsigned long owed_since;
	unsigned long heard;
	bool probing;
	unsigned long probed;
};

/**
 * struct rs_dialer - the search for a carrier
 * @rdma_work: tries each path; waits for the peer
 * @tcp_work: likewise
 * @rdma_backoff: the pause before the next round
 * @tcp_backoff: likewise
 * @generation: the highest that we have asked for or been told of
 * @path: the path to try first
 * @turn: changes which of our rails is tried with which path
 * @resting: the next round is far off, as nothing waits for it
 * @rdma_failed: the last round found no RDMA path
 * @rdma_absent: because one end has no device
 * @rdma_tried: when that round began
 * @connecting: until when TCP makes way for a connection that rdma_cm is making
 * @strikes: rdma carriers in a row that failed before they had done much
 * @holddown_end: until when we will have no other, if there are too many of those
 */
struct rs_dialer {
	struct delayed_work rdma_work;
	struct delayed_work tcp_work;
	unsigned long rdma_backoff;
	unsigned long tcp_backoff;
	u32 generation;
	unsigned int path;
	unsigned int turn;
	bool resting;
	bool rdma_failed;
	bool rdma_absent;
	unsigned long rdma_tried;
	unsigned long connecting;
	unsigned int strikes;
	unsigned long holddown_end;
};

/**
 * struct rs_stripe_dialer - the search for stripes
 * @work: tries each path; waits for the peer
 * @tried: when that was last asked for
 * @pause: how long until it may be again
 * @failed: when a stripe last failed
 * @holddown: for how long after that the lane has none
 */
struct rs_stripe_dialer {
	struct delayed_work work;
	unsigned long tried;
	unsigned long pause;
	unsigned long failed;
	unsigned long holddown;
};

/**
 * struct rs_lane - a lane
 * @link: its link, as long as which it lives
 * @rn: its namespace
 * @id: its name on the wire: see RS_LANE_SPARE
 * @carrier_sem: held for writing to change @carrier, for reading to sleep on it
 * @walk_mutex: lets one rs_lane_walk() run at a time
 * @lock: guards the rest, and a carrier's own state
 * @carrier: the present one, if any
 * @generation: of that, or of the last
 * @attached: when it came
 * @done: its work so far: acknowledged batches, and weightier pulls
 * @kind: its enum rdmasock_carrier
 * @role: and its enum rs_carrier_role
 * @reads_late: that of its present or last carrier
 * @had_rdma: an rdma or local carrier has worked
 * @dead: the link is being taken apart
 * @dispatching: somebody is delivering @events
 * @greeting: a flow has just opened, and its owner has not heard
 * @timer_fast: @timer is due soon
 * @tx: batches going out
 * @rx: batches coming in
 * @flows: by id
 * @members: the same, as a list; a walk keeps those that it is yet to visit
 * @nr_flows: how many we opened, and how many the peer did
 * @refusals: of the latter, how many are only waiting to be refused
 * @next_flow: the id of the next that we open
 * @urgent: flows with control frames
 * @ready: flows with data, which take turns
 * @keyless: flows with data that wait for a key
 * @events: flows whose owners have something to hear
 * @revoking: settled offers whose keys still work
 * @lingering: offers that a dead carrier may still be reading
 * @audited: when @audit was last asked for
 * @pulls: those that wait for room on the carrier
 * @nr_pulls: those and the ones in flight
 * @pulled: when a pull last ended, or the first of those began
 * @pull_time: how long a pull takes
 * @offer_time: how long a sender waits for an offer to be settled
 * @work: does what atomic context could not
 * @timer: sends late acknowledgments and probes
 * @audit: walks the flows now and then
 * @watchdog: what @timer has seen of a stall
 * @recover: retires a failed carrier
 * @dialer: finds the next
 * @stripe_dialer: finds it more rails
 * @rcu: flows reach their lane under RCU
 */
struct rs_lane {
	struct rs_link *link;
	struct rs_net *rn;
	u16 id;
	struct rw_semaphore carrier_sem;
	struct mutex walk_mutex; /* see above */

	spinlock_t lock; /* see above */
	struct rs_carrier *carrier;
	u32 generation;
	unsigned long attached;
	u64 done;
	u8 kind;
	u8 role;
	bool reads_late;
	bool had_rdma;
	bool dead;
	bool dispatching;
	bool greeting;
	bool timer_fast;
	struct rs_lane_tx tx;
	struct rs_lane_rx rx;

	struct rhashtable flows;
	struct list_head members;
	u32 nr_flows[2];
	u32 refusals;
	u64 next_flow;
	struct list_head urgent;
	struct list_head ready;
	struct list_head keyless;
	struct list_head events;

	struct list_head revoking;
	struct list_head lingering;
	unsigned long audited;
	struct list_head pulls;
	u32 nr_pulls;
	unsigned long pulled;
	struct ewma_rs_delay pull_time;
	struct ewma_rs_delay offer_time;

	struct delayed_work work;
	struct delayed_work timer;
	struct delayed_work audit;
	struct rs_watchdog watchdog;
	struct delayed_work recover;
	struct rs_dialer dialer;
	struct rs_stripe_dialer stripe_dialer;
	struct rcu_head rcu;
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
 * @setback: why it failed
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
	enum rs_outcome setback;
};

static inline void rs_lane_lock(struct rs_lane *lane) __acquires(&lane->lock)
{
	spin_lock_bh(&lane->lock);
}

/* The carrier, if batches can be given to it. */
static inline struct rs_carrier *rs_lane_carrier(struct rs_lane *lane)
{
	lockdep_assert_held(&lane->lock);
	return lane->carrier && !rs_carrier_failed(lane->carrier) ?
		       lane->carrier :
		       NULL;
}

/* Whether the lane has no carrier, and has not heard of its peer for @time. */
static inline bool rs_lane_unheard(const struct rs_lane *lane,
				   unsigned long time)
{
	return !READ_ONCE(lane->carrier) &&
	       time_after(jiffies, READ_ONCE(lane->rx.heard) + time);
}

/* Whether the lane has anything for the peer. */
static inline bool rs_lane_has_work(const struct rs_lane *lane)
{
	return lane->tx.acked != lane->tx.next || !list_empty(&lane->urgent) ||
	       !list_empty(&lane->ready);
}

/* As query.c's, but inline, for the link layer's paths that every batch takes. */
static inline struct rs_flow *__rs_flow_get(struct rs_flow *flow)
{
	refcount_inc(&flow->ref);
	return flow;
}

static inline bool __rs_flow_writable(const struct rs_flow *flow)
{
	return !READ_ONCE(flow->tx.ending) && !READ_ONCE(flow->tx.returns) &&
	       (!READ_ONCE(flow->closing) || READ_ONCE(flow->tx.keeps));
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

/* Room for every control frame that one flow can have at once. */
#define RS_CONTROL_ROOM 256
/* So much queued in one flow fills a batch, and is not held back for more. */
#define RS_BULK (RS_BATCH_SIZE - RS_CONTROL_ROOM)

/* Where a cut, the owner's limit or a bar stops the flow. */
static inline u64 rs_flow_stop(const struct rs_flow *flow)
{
	if (__rs_flow_is_cut(flow))
		return flow->tx.cut;
	return max(flow->bar ? 0 : flow->tx.limit, flow->tx.snd_max);
}

static inline size_t rs_flow_sendable(const struct rs_flow *flow)
{
	const struct rs_flow_tx *tx = &flow->tx;

	if (flow->closing && !flow->flush)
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

/* lane.c */
struct rs_lane *rs_lane_alloc(struct rs_link *link, u16 id);
void rs_lane_shut(struct rs_lane *lane);
void rs_lane_free(struct rs_lane *lane);
void rs_lane_event(struct rs_lane *lane, struct rs_flow *flow,
		   unsigned int events);
struct rs_flow *rs_lane_find(struct rs_lane *lane, u64 id);
int rs_lane_add(struct rs_lane *lane, struct rs_flow *flow, u64 id);
void rs_lane_remove(struct rs_lane *lane, struct rs_flow *flow);
void rs_lane_violated(struct rs_lane *lane);
void rs_lane_unwant(struct rs_lane *lane, struct rs_flow *flow);
void rs_lane_walk(struct rs_lane *lane,
		  void (*visit)(struct rs_lane *lane, struct rs_flow *flow));

/* xmit.c */
void rs_lane_xmit(struct rs_lane *lane);
bool rs_lane_acked(struct rs_lane *lane, u32 ack);

/* pack.c */
void rs_lane_schedule(struct rs_lane *lane, struct rs_flow *flow);
bool rs_lane_pack(struct rs_lane *lane, struct rs_batch *batch);

/* offer.c */
struct rs_offer *rs_offer_make(struct rs_lane *lane, struct rs_flow *flow,
			       struct rs_seg *seg, u32 len);
void rs_offers_settle(struct rs_lane *lane, struct rs_flow *flow, u64 fetched);
bool rs_offers_overdue(struct list_head *offers);
void rs_offers_release(struct rs_lane *lane, struct list_head *offers);
void rs_flow_free_sent(struct rs_flow *flow);
void rs_flow_release_sent(struct rs_lane *lane, struct rs_flow *flow);

/* timer.c */
void rs_lane_heard(struct rs_lane *lane);
bool rs_lane_expects(struct rs_lane *lane, struct rs_carrier *carrier);
void rs_lane_watch(struct rs_lane *lane);
unsigned long rs_lane_give_up_time(struct rs_lane *lane);
void rs_lane_timer(struct work_struct *work);
void rs_lane_audit_now(struct rs_lane *lane);
void rs_lane_audit(struct work_struct *work);

/* recover.c */
void rs_lane_retire(struct rs_lane *lane, enum rs_cause cause);
void rs_lane_recover(struct work_struct *work);

/* dial.c */
void rs_dialer_init(struct rs_lane *lane);
void rs_dial_in(struct rs_lane *lane, unsigned long delay);
void rs_dial_again(struct rs_lane *lane, enum rs_cause cause, bool idle);

/* service.c */
struct rs_flow *rs_service_accept(struct rs_lane *lane,
				  const struct rs_wire_frame *frame,
				  enum rs_outcome *refusal);

/* select_lane.c */
struct rs_lane *rs_select_lane(struct rs_lane *first, struct rs_flow *flow);
bool rs_lane_dispensable(struct rs_lane *lane);

/* add_stripes.c */
void rs_add_stripes_if_due(struct rs_lane *lane);
void rs_add_stripes_work(struct work_struct *work);
void rs_stripes_hold_down(struct rs_lane *lane);

/* flow.c */
void rs_flow_set_state(struct rs_flow *flow, enum rs_flow_state state,
		       enum rs_outcome outcome);
void rs_flow_start_at(struct rs_flow *flow, u64 first);
void rs_flow_arm(struct rs_flow *flow, unsigned long delay);
void rs_flow_disarm(struct rs_flow *flow);
void rs_flow_deliver(struct rs_flow *flow, unsigned int events);
struct rs_lane *rs_flow_hold_lane(struct rs_flow *flow);
struct rs_seg *rs_flow_alloc(struct rs_flow *flow, enum rs_seg_kind kind,
			     size_t len, gfp_t gfp);
void rs_flow_recycle(struct rs_flow *flow, struct rs_seg *seg);
void rs_flow_drop_spare(struct rs_flow *flow);
void rs_flow_note_acks(struct rs_flow *flow);

/* charge.c */
void rs_payer_init(struct rs_flow *flow);
void rs_payer_release(struct rs_flow *flow);
size_t rs_flow_afford(struct rs_flow *flow, size_t window);
struct rs_seg *rs_flow_alloc_new(struct rs_flow *flow, enum rs_seg_kind kind,
				 size_t len, gfp_t gfp);

/* route.c */
void rs_flow_check_sender(struct rs_lane *lane, struct rs_flow *flow);
void rs_flow_check_path(struct rs_lane *lane, struct rs_flow *flow);

/* move.c */
bool rs_lane_abandon(struct rs_lane *lane, struct rs_flow *flow);

/* opener.c */
void rs_opener_run(struct rs_flow *flow);
void rs_opener_setback(struct rs_lane *lane, struct rs_flow *flow,
		       enum rs_outcome outcome);

/* read.c */
void rs_flow_count_read(struct rs_flow *flow, size_t len, bool copied);
void rs_flow_advance(struct rs_flow *flow);
void rs_flow_forget_pending(struct rs_flow *flow);

/* pull.c */
struct rs_seg *rs_flow_first_hole(struct rs_flow *flow);
bool rs_pull_queue(struct rs_lane *lane, struct rs_flow *flow,
		   struct rs_seg *sink, u32 epoch);
void rs_lane_run_pulls(struct rs_lane *lane);
void rs_flow_fetch_holes(struct rs_flow *flow);
ssize_t rs_flow_pull_direct(struct rs_flow *flow, struct iov_iter *iter,
			    size_t len);
unsigned long rs_zc_wait_time(struct ewma_rs_delay *time);

#endif /* _RS_LINK_INTERNAL_H */
