/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The inside of a lane: an exactly-once, ordered sequence of batches between two
 * hosts. It keeps each batch until the peer acknowledges it, so that it can
 * replay them when its carrier, the transport below it, is replaced.
 */
#ifndef _RS_LANE_PRIV_H
#define _RS_LANE_PRIV_H

#ifndef _RS_LINK_INTERNAL_H
#error "private to link/: include link/internal.h"
#endif

#include <linux/average.h>
#include <linux/rhashtable-types.h>

#include "link/carrier.h"

/* In jiffies. */
DECLARE_EWMA(rs_delay, 8, 4)

/* The send buffers of a new or an idle lane. */
#define RS_BATCHES_MIN 4
/* What a pull or a settled offer adds to a lane's work, against a batch's 1. */
#define RS_DONE_PULL 16

/**
 * struct rs_lane_tx - batches going out; acked <= left <= sent <= next
 * @ring: those from @acked to @next, by sequence number
 * @free: the others
 * @nr: how many there are in all
 * @acked: the first that the peer has not acknowledged
 * @left: the first that is not known to have left this host
 * @sent: the first that the present carrier has not been given
 * @next: the first that has not been packed
 * @moved: when @acked last advanced, or a batch was packed with none
 *	outstanding
 * @send_now: a full batch is waiting, so pack one even though the lane is busy
 * @held_back: data is waiting because the lane is busy
 * @coalesced: the last batch was made of data that had been held back
 * @short_of_batches: full batches are waiting for a buffer
 * @alloc_failed: no more buffers could be had since the last acknowledgment
 * @ack_now: send a header now, with or without a batch
 * @request_ack: the next header asks the peer to do that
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
	bool send_now;
	bool held_back;
	bool coalesced;
	bool short_of_batches;
	bool alloc_failed;
	bool ack_now;
	bool request_ack;
};

/**
 * struct rs_lane_rx - batches coming in
 * @next: the sequence number expected
 * @resume: the offset in that batch at which memory ran out, or 0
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
 * @generation: the highest carrier generation that we have asked for or been
 *	told of
 * @path: the path to try first
 * @turn: changes which of our rails is tried with which path
 * @resting: the next round is far off, as the lane has nothing to send
 * @rdma_failed: the last round found no RDMA path
 * @no_device: because one end has no device
 * @rdma_tried: when that round began
 * @connecting: until when TCP makes way for a connection that rdma_cm is making
 * @strikes: rdma carriers in a row that failed before they had done much
 * @holddown_end: with too many strikes, when RDMA may be tried again
 */
struct rs_dialer {
	/* Under the lane's lock. */
	u32 generation;
	bool rdma_failed;
	bool no_device;
	unsigned long rdma_tried;

	/* No lock: a lost update changes only when and where we dial. */
	struct delayed_work rdma_work;
	struct delayed_work tcp_work;
	unsigned long rdma_backoff;
	unsigned long tcp_backoff;
	unsigned int path;
	unsigned int turn;
	bool resting;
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
 * struct rs_watchdog - under the lane's lock
 * @progress: a sum of the lane's counters at the last check
 * @fault: enum rdmasock_fault: what has held the lane up at every check since
 * @checks: how many such checks there have been
 * @since: when the first was
 * @past: the lane as it was when it last lost a carrier, if that has a fault
 * @past_at: when
 */
struct rs_watchdog {
	u32 progress;
	u32 fault;
	unsigned int checks;
	unsigned long since;
	struct rs_info past;
	unsigned long past_at;
};

/*
 * A lane's life, changed only by rs_lane_set_state(), under its lock. Its flows
 * and unacknowledged batches last through every state but DEAD.
 *
 *            rs_carrier_attach()
 *     DOWN ----------------------> UP
 *     |  ^                          |  the carrier has failed, a later one
 *     |  |                          |  has come, or the link is dead
 *     |  +------- RECOVERING <------+
 *     |   rewound
 *     v
 *   DEAD   rs_lane_shut()
 */
enum rs_lane_state {
	RS_LANE_DOWN, /* no carrier: dial.c is looking for one */
	RS_LANE_UP, /* it has a carrier, though that may just have failed */
	RS_LANE_RECOVERING, /* that is being stopped, and the flows rewound */
	RS_LANE_DEAD, /* its link is being taken apart */
};

/**
 * struct rs_lane - a lane
 * @link: its link, as long as which it lives
 * @rn: its namespace
 * @id: its name on the wire: see RS_LANE_SPARE
 * @made: when
 * @carrier_sem: held for writing to change @carrier, for reading to sleep on it
 * @walk_mutex: lets one rs_lane_walk() run at a time
 * @lock: also guards most of its carrier, and the lists that its flows are on
 * @carrier: the present one; set exactly while the lane is RS_LANE_UP
 * @generation: of that, or of the last
 * @attached: when it came
 * @done: its work so far: acknowledged batches, and weightier pulls
 * @napi_id: by which programs poll it, or 0
 * @kind: its enum rdmasock_carrier
 * @role: and its enum rs_carrier_role
 * @reads_late: that carrier can still send offered pages after ->stop()
 * @had_rdma: an rdma or local carrier has worked
 * @state: enum rs_lane_state
 * @notifying: some CPU is delivering @events, and will deliver new ones too
 * @notify_first: a flow has just opened, so deliver events before sending
 * @timer_fast: @timer is due soon
 * @tx: batches going out
 * @rx: batches coming in
 * @flows: by id
 * @members: the same, as a list; rs_lane_walk() takes away those it has yet to
 *	visit
 * @nr_flows: how many we opened, and how many the peer did
 * @refusals: of the latter, how many exist only to send REFUSE
 * @next_flow: the id of the next that we open
 * @control: flows with control frames to send
 * @ready: flows with data, which take turns
 * @need_key: flows whose next offer waits for the carrier to have a free key
 * @events: flows with events to deliver
 * @revoking: offers that the peer is done with, whose keys are being
 *	invalidated
 * @lingering: offers whose pages a stopped carrier may still be sending
 * @activity: rs_lane_activity(), as of @audited
 * @shrink_due: @work is to give back what load has added
 * @audited: when @audit was last asked for
 * @pulls: those that wait for room on the carrier, by stripe
 * @nr_pulls: those and the ones in flight
 * @pulled: when a pull last ended, or the first of those began
 * @pull_time: how long a pull takes
 * @offer_time: how long the peer takes to be done with an offer
 * @cpu: see rs_lane_cpu()
 * @irq_delay: see rs_lane_take_irq_delay()
 * @discarded: carriers that it has given up, and that are yet to be destroyed
 * @work: does what atomic context could not
 * @timer: sends late acknowledgments and probes
 * @audit: walks the flows now and then
 * @watchdog: what @timer has seen of a stall
 * @recover: retires a failed carrier
 * @dialer: finds the next carrier
 * @stripe_dialer: finds stripes for the present one
 * @rcu: flows reach their lane under RCU
 */
struct rs_lane {
	/* Constant. */
	struct rs_link *link;
	struct rs_net *rn;
	u16 id;
	unsigned long made;

	/* Taken in this order. */
	struct rw_semaphore carrier_sem;
	struct mutex walk_mutex; /* see above */
	spinlock_t lock; /* see above */

	/* Changed under both carrier_sem and lock; either will do to read. */
	struct rs_carrier *carrier;
	unsigned long attached;
	u32 generation;
	unsigned int napi_id;
	u8 kind;
	u8 role;
	bool reads_late;

	/* Under lock. */
	u8 state;
	bool had_rdma;
	bool notifying;
	bool notify_first;
	bool timer_fast;
	u64 done;
	struct rs_lane_tx tx;
	struct rs_lane_rx rx;

	/* Under lock: its flows. */
	struct rhashtable flows;
	struct list_head members;
	u32 nr_flows[2];
	u32 refusals;
	u64 next_flow;
	struct list_head control;
	struct list_head ready;
	struct list_head need_key;
	struct list_head events;

	/* Under lock: offers, pulls, and the checks on their progress. */
	struct list_head revoking;
	struct list_head lingering;
	unsigned long audited;
	u32 activity;
	bool shrink_due;
	struct list_head pulls[RS_RAILS_MAX];
	u32 nr_pulls;
	unsigned long pulled;
	struct ewma_rs_delay pull_time;
	struct ewma_rs_delay offer_time;
	struct rs_watchdog watchdog;

	/* No lock, but see the dialers. Each pending work holds the link. */
	int cpu;
	unsigned int irq_delay;
	atomic_t discarded;
	struct delayed_work work;
	struct delayed_work timer;
	struct delayed_work audit;
	struct delayed_work recover;
	struct rs_dialer dialer;
	struct rs_stripe_dialer stripe_dialer;
	struct rcu_head rcu;
};

static inline void rs_lane_lock(struct rs_lane *lane) __acquires(&lane->lock)
{
	spin_lock_bh(&lane->lock);
}

/* Only unlocks. See rs_lane_send_and_notify() for what may have to come first. */
static inline void rs_lane_unlock(struct rs_lane *lane) __releases(&lane->lock)
{
	spin_unlock_bh(&lane->lock);
}

/* Without the lane's lock, the answer may be out of date at once. */
static inline bool rs_lane_up(const struct rs_lane *lane)
{
	return READ_ONCE(lane->state) == RS_LANE_UP;
}

/* How many flows it has. Likewise. */
static inline u32 rs_lane_load(const struct rs_lane *lane)
{
	return READ_ONCE(lane->nr_flows[0]) + READ_ONCE(lane->nr_flows[1]);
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
	return !rs_lane_up(lane) &&
	       time_after(jiffies, READ_ONCE(lane->rx.heard) + time);
}

/* Whether the lane has anything for the peer. */
static inline bool rs_lane_has_work(const struct rs_lane *lane)
{
	return lane->tx.acked != lane->tx.next || !list_empty(&lane->control) ||
	       !list_empty(&lane->ready);
}

#endif /* _RS_LANE_PRIV_H */
