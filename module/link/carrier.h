/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the link layer offers carriers, and asks of them. A lane is an ordered,
 * exactly-once sequence of batches to a peer. Its carrier is the transport that
 * moves them for now.
 *
 * Large writes do not go in batches. The sender makes an offer, which has a key
 * for remote reads, and the receiver pulls the bytes. A stripe is a further
 * connection that shares a carrier's pulls.
 */
#ifndef _RS_LINK_CARRIER_H
#define _RS_LINK_CARRIER_H

#include <rdmasock.h>

#include "link/credit.h"
#include "link/info.h"
#include "link/link.h"
#include "link/seg.h"

struct rs_carrier;
struct rs_flow;

/**
 * struct rs_batch - a send buffer; the lane keeps it until it is acknowledged
 * @data: RS_BATCH_SIZE bytes: room for the header, then the frames
 * @next: in the lane's stack of free batches
 * @len: with the header
 * @index: below RS_RING_MAX, and unique in the lane
 */
struct rs_batch {
	void *data;
	struct rs_batch *next;
	u32 len;
	u32 index;
};

/**
 * struct rs_offer - bytes that the peer may pull
 * @list: in the flow's offers, or the lane's retired ones
 * @flow: held
 * @seg: held
 * @start: the offset in the flow
 * @len: the length
 * @made: when, in jiffies
 * @key: set by the carrier, for the peer
 * @addr: likewise
 * @stripe: likewise
 * @priv: the carrier's own
 */
struct rs_offer {
	struct list_head list;
	struct rs_flow *flow;
	struct rs_seg *seg;
	u64 start;
	u32 len;
	unsigned long made;
	u32 key;
	u64 addr;
	u8 stripe;
	void *priv;
};

/*
 * A pull's life, changed only by rs_pull_set_state(), under its lane's lock. It is
 * freed as soon as it is DONE or FAILED.
 *
 *                 the carrier has room           the bytes are in
 *   NEW --> QUEUED -------------------> IN_FLIGHT ---------------> DONE
 *              |                            |
 *              +---------> FAILED <---------+
 *            only with the carrier; the peer offers the bytes again
 */
enum rs_pull_state {
	RS_PULL_NEW,
	RS_PULL_QUEUED, /* in the lane's list */
	RS_PULL_IN_FLIGHT, /* given to the carrier's ->pull() */
	RS_PULL_DONE,
	RS_PULL_FAILED,
};

/**
 * struct rs_pull - a fetch of offered bytes
 * @list: in the lane's queue for @stripe, while it is RS_PULL_QUEUED
 * @flow: held
 * @sink: held; all of it is to be filled
 * @addr: the peer's
 * @key: the peer's
 * @stripe: the peer's
 * @state: enum rs_pull_state
 * @started: when it was queued, in jiffies
 */
struct rs_pull {
	struct list_head list;
	struct rs_flow *flow;
	struct rs_seg *sink;
	u64 addr;
	u32 key;
	u8 stripe;
	u8 state;
	unsigned long started;
};

/* The link layer knows a type of carrier only by the part that it plays. */
enum rs_carrier_role {
	RS_ROLE_NONE, /* of a lane that has had no carrier */
	RS_ROLE_RAIL, /* to another host, by a device; preferred */
	RS_ROLE_LOCAL, /* takes its place within one namespace */
	RS_ROLE_FALLBACK, /* on a connection to the hello port */
	RS_ROLES,
};

/**
 * struct rs_carrier_ops - a kind of carrier. Up to @revoke, the lane's lock is
 * held; the rest may sleep.
 * @kind: enum rdmasock_carrier, for counters and operators
 * @role: enum rs_carrier_role
 * @reserve: optional; whether @batch, or without one a bare header, can be sent
 *	     now. If so, the CPU may write to the batch.
 * @send: queues @hdr, and the frames of @batch if there is one
 * @flush: optional; ends a run of the calls around it. With @report, call
 *	   rs_lane_sent() once the last batch has left.
 * @watch: optional; fails the carrier if a part of it has stood still for @limit
 * @inspect: optional; adds the state of its queues to @info
 * @unmap: optional; lets go of every batch, unless a SEND may still use one
 * @expose: optional; gives @offer a key. -EAGAIN if there is none for now.
 * @revoke: takes the key back, then calls rs_offer_revoked()
 * @pull: starts @pull, which ends in rs_pull_done() unless this fails
 * @grow: optional; allocates what the calls above have found lacking, and offers
 *	  again a batch that rs_lane_receive() has left
 * @shrink: with @unmap; frees spare keys, unless any is in use
 * @stop: ends all access to memory, and every pull. Keys go without a call.
 * @destroy: frees a stopped carrier
 */
struct rs_carrier_ops {
	u8 kind;
	u8 role;
	bool (*reserve)(struct rs_carrier *carrier, struct rs_batch *batch);
	void (*send)(struct rs_carrier *carrier,
		     const struct rs_wire_batch *hdr, struct rs_batch *batch);
	void (*flush)(struct rs_carrier *carrier, bool report);
	void (*watch)(struct rs_carrier *carrier, unsigned long limit);
	void (*inspect)(struct rs_carrier *carrier, struct rs_info *info);
	bool (*unmap)(struct rs_carrier *carrier);
	int (*expose)(struct rs_carrier *carrier, struct rs_offer *offer);
	void (*revoke)(struct rs_carrier *carrier, struct rs_offer *offer);
	int (*pull)(struct rs_carrier *carrier, struct rs_pull *pull);
	void (*grow)(struct rs_carrier *carrier);
	void (*shrink)(struct rs_carrier *carrier);
	void (*stop)(struct rs_carrier *carrier);
	void (*destroy)(struct rs_carrier *carrier);
};

/**
 * struct rs_carrier_type - how carriers are made. Each role has all of its own
 * calls and none of the others. All but @has_rails may sleep.
 * @interface: rail; the interface whose device has address @local, or 0
 * @has_rails: rail; whether this host has more than one port
 * @path_info: rail; adds what is known of the device behind @local
 * @listen: rail; whether a peer can now dial @local
 * @unlisten: rail; ends all of a namespace's listening
 * @dial: rail; gives @lane a carrier, or its carrier a @stripe. -ENOSPC if it
 *	  can take no more stripes, -EEXIST if that one would add nothing, and
 *	  -ESTALE if a later carrier has come first.
 * @attach: local; gives @lane a carrier
 * @adopt: fallback; gives @lane a carrier on @sock, which it always takes
 */
struct rs_carrier_type {
	int (*interface)(struct net *net, const struct rs_addr *local);
	bool (*has_rails)(void);
	void (*path_info)(struct net *net, const struct rs_addr *local,
			  struct rs_info *info);
	bool (*listen)(struct rs_net *rn, const struct rs_addr *local);
	void (*unlisten)(struct rs_net *rn);
	int (*dial)(struct rs_lane *lane, const struct rs_addr *local,
		    const struct rs_addr *peer, bool stripe);
	int (*attach)(struct rs_lane *lane);
	int (*adopt)(struct rs_lane *lane, struct socket *sock, u32 generation,
		     bool dialed);
};

/*
 * A carrier's life, changed only by rs_carrier_set_state(), under its lane's lock.
 * A stripe is attached to a carrier and not to the lane, and then stops with that
 * carrier, with no change to its own state.
 *
 *                rs_carrier_attach()            the peer uses it
 *   CONNECTING ---------------------> ATTACHED ------------------> ESTABLISHED
 *       |                                |                              |
 *       +--------------------------------+------------------------------+
 *                                        |  rs_carrier_discard()
 *                                        v
 *                                     STOPPED
 *
 * Failure is not a state, because a hard interrupt may report it and cannot take
 * that lock. rs_carrier_fail() records it in any state, and a worker then acts.
 */
enum rs_carrier_state {
	RS_CARRIER_CONNECTING,
	RS_CARRIER_ATTACHED, /* it may send headers, but no frames yet */
	RS_CARRIER_ESTABLISHED, /* the peer is known to have its end */
	RS_CARRIER_STOPPED, /* ->stop() is called, and later ->destroy() */
};

/**
 * struct rs_carrier - the part that all carriers share
 * @ops: its kind
 * @lane: its lane, whose link it holds
 * @lock: that lane's
 * @rn: its namespace
 * @generation: a carrier replaces only one with a lower number
 * @max_offer: the longest offer that a key can cover
 * @max_pulls: how many pulls may be in flight on it, and on each stripe
 * @napi_id: by which programs can poll it, or 0
 * @ifindex: for rdma, the interface of its route
 * @rails_lost: link->rails_lost when it was made; it fails if that changes
 * @failure: enum rs_cause; once set, nothing more is taken from the carrier
 * @owner: of a stripe, the carrier that fails with it, and outlives it
 * @state: enum rs_carrier_state
 * @credit: how many receive buffers each end has for the other
 * @pulls: in flight, by stripe; 0 is the carrier itself
 * @pull_bytes: their length
 * @striped: pulls and registrations that are in flight on its stripes
 * @dialed: we asked for it
 * @loopback: both ends of its lane are this one
 * @deferred: the lane has taken only part of the last batch, for want of memory
 * @starved: the peer is short of credits, and wants more receive buffers
 * @idle: no frames have come or gone for a while, so its ring is to shrink
 * @reads_late: offered pages can still reach the peer after ->stop()
 * @destroy_work: destroying can take long, and holds nothing up
 */
struct rs_carrier {
	/* Constant once it is attached. */
	const struct rs_carrier_ops *ops;
	struct rs_lane *lane;
	spinlock_t *lock; /* see above */
	struct rs_net *rn;
	struct rs_carrier *owner;
	u32 generation;
	u32 max_offer;
	u32 max_pulls;
	unsigned int napi_id;
	int ifindex;
	u32 rails_lost;
	bool dialed;
	bool loopback;

	/* Under the lane's lock. */
	u8 state;
	bool deferred;
	bool starved;
	bool idle;
	bool reads_late;
	struct rs_credit credit;
	u32 pulls[RS_RAILS_MAX];
	u32 pull_bytes[RS_RAILS_MAX];
	u32 striped;

	/* No lock. */
	atomic_t failure;
	struct work_struct destroy_work;
};

static inline bool rs_carrier_established(const struct rs_carrier *carrier)
{
	return carrier->state == RS_CARRIER_ESTABLISHED;
}

static inline bool rs_carrier_failed(const struct rs_carrier *carrier)
{
	return atomic_read(&carrier->failure);
}

/* lane.c */
void rs_lane_send_and_notify(struct rs_lane *lane);
void rs_lane_put(struct rs_lane *lane);
void rs_lane_queue_work(struct rs_lane *lane);
int rs_lane_cpu(const struct rs_lane *lane);
u8 rs_lane_class(const struct rs_lane *lane);
u32 rs_lane_generation(const struct rs_lane *lane);
unsigned long rs_lane_last_heard(const struct rs_lane *lane);
unsigned int rs_lane_take_irq_delay(struct rs_lane *lane);

/*
 * Takes the lock of the carrier's lane. A carrier that gives the lane a batch, a
 * completion or room to send calls rs_lane_send_and_notify() before it unlocks.
 */
static inline void rs_carrier_lock(struct rs_carrier *carrier)
	__acquires(carrier->lock)
{
	spin_lock_bh(carrier->lock);
}

static inline void rs_carrier_unlock(struct rs_carrier *carrier)
	__releases(carrier->lock)
{
	spin_unlock_bh(carrier->lock);
}

/* dial.c and add_stripes.c: whether the lane is to refuse a carrier, or a stripe. */
bool rs_dial_held_down(const struct rs_lane *lane);
bool rs_stripes_held_down(const struct rs_lane *lane);

/* shrink.c */
bool rs_carrier_shrink_ring(struct rs_carrier *carrier);

/* recover.c */
int rs_carrier_attach(struct rs_carrier *carrier,
		      int (*start)(struct rs_carrier *carrier));

/* carrier.c */
extern const struct rs_carrier_type *rs_carrier_types[RS_ROLES];
void rs_carrier_register(enum rs_carrier_role role,
			 const struct rs_carrier_type *type);
void rs_carrier_init(struct rs_carrier *carrier,
		     const struct rs_carrier_ops *ops, struct rs_lane *lane,
		     bool dialed);
void rs_carrier_set_state(struct rs_carrier *carrier,
			  enum rs_carrier_state state);
void rs_carrier_fail(struct rs_carrier *carrier, enum rs_cause cause);
void rs_carrier_bind(struct rs_carrier *stripe, struct rs_carrier *owner);
void rs_carrier_discard(struct rs_carrier *carrier);
struct rs_carrier *rs_lane_hold_carrier(struct rs_lane *lane);
void rs_lane_release_carrier(struct rs_lane *lane);

/* service.c */
bool rs_carrier_borrow(struct rs_carrier *carrier, struct sock *sk);

/* conn_req.c */
void rs_conn_req_fill(struct rs_lane *lane, struct rs_wire_carry *carry,
		      u32 generation);
void rs_conn_req_ask(struct rs_lane *lane, struct rs_wire_carry *carry);
struct rs_lane *rs_conn_req_admit(struct rs_net *rn, const void *data,
				  size_t len);
bool rs_conn_req_answer(struct rs_lane *lane, struct rs_wire_carry *carry,
			u32 generation);
bool rs_conn_req_answered(struct rs_lane *lane, const void *data, size_t len);

/* With the lane's lock held: receive.c, xmit.c and pull.c */
bool rs_lane_receive(struct rs_carrier *carrier, const void *data, size_t len);
void rs_lane_sent(struct rs_lane *lane, u32 seq);
void rs_lane_keys_ready(struct rs_lane *lane);
void rs_offer_revoked(struct rs_lane *lane, struct rs_offer *offer);
void rs_pull_done(struct rs_lane *lane, struct rs_pull *pull, bool ok);

#endif /* _RS_LINK_CARRIER_H */
