/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Flows: what the link offers the socket layers. A flow is an ordered sequence
 * of bytes each way, with a window, on one lane. Small writes travel inline;
 * large ones are offered, and the receiver pulls them.
 *
 * Calls that change a flow only note what is to be sent. The owner then calls
 * rs_flow_push(), or rs_flow_push_later() if it holds a spinlock. Flows and lanes
 * are opaque outside the link layer.
 */
#ifndef _RS_FLOW_H
#define _RS_FLOW_H

#include "base/addr.h"
#include "link/seg.h"
#include "base/path.h"

struct rs_flow;
struct rs_lane;
struct rs_opening;

/* Bytes or the end have arrived. */
#define RS_EV_READ BIT(0)
/* Bytes have left the send queue, or the window has moved. */
#define RS_EV_WRITE BIT(1)
/* Offers have arrived: call rs_flow_fetch(). */
#define RS_EV_OFFER BIT(2)
/* The state or the bar has changed, or a MARK, an END or its answer has come. */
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
 * @locate: optional; sleeps. Before each try to open, it may change @how and the
 *	route, or say why not to try: 0 or enum rs_outcome
 * @admit: optional; the last word on opening on @lane: 0 or enum rs_outcome
 * @release: the flow is freed, and with it its claim on the owner. Atomic.
 */
struct rs_flow_ops {
	void (*event)(struct rs_flow *flow, void *owner, unsigned int events);
	enum rs_outcome (*locate)(struct rs_flow *flow, void *owner,
				  struct rs_opening *how);
	enum rs_outcome (*admit)(struct rs_flow *flow, struct rs_lane *lane);
	void (*release)(void *owner);
};

/*
 * A flow's life, changed only by rs_flow_set_state(), under the flow's lock. The
 * end of each direction, and the exchange of CLOSEs, are drawn in flow_priv.h.
 *
 *      +------------------ we accept the peer's OPEN -----------------+
 *      |                                                              v
 *      |         it has a lane                  the peer's ACCEPT
 *   WAITING ----------------------> OPENING -----------------------> OPEN
 *    ^   |  <----------------------    |                              |
 *    |   |   REFUSE, or link dies      | abandoned                    | CLOSE,
 *    |   |                             v                              | link dies,
 *    |   +-------------------------> FINISHED <-----------------------+ abandoned
 *    |     given up, or we refuse      |
 *    +---------------------------------+
 *            rs_flow_reset_at()
 */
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
 * struct rs_opening - how to open a flow
 * @peer: the address whose link it goes on
 * @body: for the peer's service
 * @patience: how long to go on trying, in jiffies; 0 for no limit
 * @grace: for how long no failure at all is final, as @locate may yet know better
 * @cpu: the one that uses its socket
 * @service: enum rs_service
 * @tos: the traffic class; 0 for the default
 * @any_lane: a spare lane will do
 * @ordered: it must not overtake an earlier flow from the same port
 * @need_rdma: only on a lane that has had an rdma or local carrier
 * @eager: send a hello even if one has lately failed
 * @persistent: go on after a hello fails
 */
struct rs_opening {
	struct rs_addr peer;
	struct rs_wire_open body;
	unsigned long patience;
	unsigned long grace;
	int cpu;
	u8 service;
	u8 tos;
	bool any_lane;
	bool ordered;
	bool need_rdma;
	bool eager;
	bool persistent;
};

/* flow.c */
struct rs_flow *rs_flow_new(struct rs_net *rn, const struct rs_flow_ops *ops,
			    void *owner, gfp_t gfp);
void rs_flow_keep_unsent(struct rs_flow *flow);
void rs_flow_defer_close(struct rs_flow *flow);
void rs_flow_put(struct rs_flow *flow);
void rs_flow_push(struct rs_flow *flow);
void rs_flow_push_later(struct rs_flow *flow);
void rs_flow_mark(struct rs_flow *flow, u8 code, u32 arg);
void rs_flow_end(struct rs_flow *flow);
void rs_flow_close(struct rs_flow *flow, enum rs_outcome code, bool flush);
bool rs_flow_withdraw(struct rs_flow *flow);
void rs_flow_limit(struct rs_flow *flow, u64 limit);
u64 rs_flow_arrived(struct rs_flow *flow);
bool rs_flow_may_pin(struct rs_flow *flow, long timeo);
void rs_flow_redial(struct rs_flow *flow);
u8 rs_flow_carrier(struct rs_flow *flow);
void rs_flow_spin_on(struct rs_flow *flow, struct sock *sk, bool spinning);
bool rs_flow_has_carrier(struct rs_flow *flow);
bool rs_flow_has_feature(struct rs_flow *flow, u64 feature);
int rs_flow_init(void);
void rs_flow_exit(void);

/* charge.c */
void rs_flow_charge_to(struct rs_flow *flow, const struct sock *sk);
struct rs_account *rs_flow_account(struct rs_flow *flow);
struct page *rs_flow_alloc_page(struct rs_flow *flow);
bool rs_flow_under_pressure(const struct rs_flow *flow);

/* flow_path.c */
void rs_flow_set_route(struct rs_flow *flow, const struct rs_route *route);
void rs_flow_recheck(struct rs_flow *flow);
void rs_flow_path_seen(struct rs_flow *flow, u32 stamp);

/* flow_open.c */
int rs_flow_open(struct rs_flow *flow, const struct rs_opening *how, gfp_t gfp);
void rs_flow_retry(struct rs_flow *flow);

/* reroute.c */

/* The length of the write whose header is at @head, with that header. */
typedef size_t rs_size_fn(const void *head);

u64 rs_flow_next_head(struct rs_flow *flow, rs_size_fn *size_of, u32 *ordinal);
bool rs_flow_cut(struct rs_flow *flow, u64 at);
bool rs_flow_abandon(struct rs_flow *flow);
bool rs_flow_drop_if_ends(struct rs_flow *flow, u64 at);
void rs_flow_reset_at(struct rs_flow *flow, u64 from);
bool rs_flow_return(struct rs_flow *flow);
void rs_flow_recall(struct rs_flow *flow);
void rs_flow_allow_return(struct rs_flow *flow);
ssize_t rs_flow_peek_unsent(struct rs_flow *flow, void *buf, size_t len);
void rs_flow_drop_unsent(struct rs_flow *flow, size_t len);

/* write.c */

/* Enough for the largest message, in a few pieces. */
#define RS_PINNED_TX_SEGS 72

/**
 * struct rs_pinned_tx - the pinned pages that one call has queued
 * @segs: oldest first; the call holds a reference on each
 * @nr: how many
 */
struct rs_pinned_tx {
	struct rs_seg *segs[RS_PINNED_TX_SEGS];
	unsigned int nr;
};

/**
 * struct rs_seg_list - bytes that are ready to be queued, all at once
 * @segs: the bytes
 * @end: once they are queued, the offset at which they end
 * @pinned_tx: optional; pages are pinned where possible, and entered here
 * @zc_ref: optional; likewise, and their segments hold this
 */
struct rs_seg_list {
	struct list_head segs;
	u64 end;
	struct rs_pinned_tx *pinned_tx;
	struct rs_zc_ref *zc_ref;
};

static inline void rs_seg_list_init(struct rs_seg_list *seg_list)
{
	*seg_list =
		(struct rs_seg_list){ .segs = LIST_HEAD_INIT(seg_list->segs) };
}

int rs_seg_list_add(struct rs_flow *flow, struct rs_seg_list *seg_list,
		    const void *head, size_t head_len, struct iov_iter *iter,
		    size_t len);
int rs_flow_enqueue(struct rs_flow *flow, struct rs_seg_list *seg_list);
int rs_flow_write_zc(struct rs_flow *flow, struct iov_iter *iter, size_t len,
		     struct rs_zc_ref *zc_ref);
void rs_flow_abort(struct rs_flow *flow);
struct rs_receipt rs_flow_receipt(struct rs_flow *flow);
int rs_flow_write(struct rs_flow *flow, const void *head, size_t head_len,
		  struct iov_iter *iter, size_t len,
		  struct rs_pinned_tx *pinned_tx);
ssize_t rs_flow_splice(struct rs_flow *flow, struct iov_iter *iter, size_t len);
bool rs_flow_unacked(struct rs_flow *flow);
bool rs_worth_pinning(size_t len, bool asked);
bool rs_flow_worth_pinning(const struct rs_flow *flow,
			   const struct iov_iter *iter, bool asked);

/* gather.c */
int rs_flow_gather(struct rs_flow *flow, struct iov_iter *iter, size_t len);

/* pinned_tx.c */
void rs_pinned_tx_reap(struct rs_pinned_tx *pinned_tx);
int rs_pinned_tx_wait(struct rs_flow *flow, struct rs_pinned_tx *pinned_tx,
		      unsigned int keep, long *timeo);
size_t rs_pinned_tx_take_back(struct rs_flow *flow,
			      struct rs_pinned_tx *pinned_tx);
void rs_pinned_tx_end(struct rs_flow *flow, struct rs_pinned_tx *pinned_tx);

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
bool rs_flow_grant_due(const struct rs_flow *flow, size_t window, size_t need);
void rs_flow_grant(struct rs_flow *flow, size_t window, size_t need);
void rs_flow_send_receipt(struct rs_flow *flow,
			  const struct rs_receipt *receipt);

/* pull.c */
void rs_flow_fetch(struct rs_flow *flow, bool reader_expected);

/* flow_query.c: the flow as a whole */
struct rs_flow *rs_flow_get(struct rs_flow *flow);
bool rs_flow_tryget(struct rs_flow *flow);
struct rs_net *rs_flow_net(const struct rs_flow *flow);
wait_queue_head_t *rs_flow_waitq(struct rs_flow *flow);
const struct rs_route *rs_flow_route(const struct rs_flow *flow);
enum rs_bar rs_flow_bar(const struct rs_flow *flow);
enum rs_flow_state rs_flow_state(const struct rs_flow *flow);
bool rs_flow_finished(const struct rs_flow *flow);
bool rs_flow_detached(const struct rs_flow *flow);
bool rs_flow_opened(const struct rs_flow *flow);
bool rs_flow_closing(const struct rs_flow *flow);
enum rs_outcome rs_flow_outcome(const struct rs_flow *flow);
u64 rs_flow_activity(const struct rs_flow *flow);

/* flow_query.c: the sending side */
bool rs_flow_writable(const struct rs_flow *flow);
u64 rs_flow_first(const struct rs_flow *flow);
u64 rs_flow_total(const struct rs_flow *flow);
u64 rs_flow_snd_una(const struct rs_flow *flow);
u64 rs_flow_snd_max(const struct rs_flow *flow);
u64 rs_flow_snd_end(const struct rs_flow *flow);
u64 rs_flow_snd_fetched(const struct rs_flow *flow);
size_t rs_flow_queued(const struct rs_flow *flow);
size_t rs_flow_unsent(const struct rs_flow *flow);
size_t rs_flow_backlog(const struct rs_flow *flow);
bool rs_flow_snd_shut(const struct rs_flow *flow);
bool rs_flow_may_advance(const struct rs_flow *flow);
bool rs_flow_mark_made(const struct rs_flow *flow);
bool rs_flow_ending(const struct rs_flow *flow);
bool rs_flow_end_acked(const struct rs_flow *flow);
bool rs_flow_delivered(const struct rs_flow *flow);
bool rs_flow_all_read(const struct rs_flow *flow);
bool rs_flow_keeps_unsent(const struct rs_flow *flow);
bool rs_flow_is_cut(const struct rs_flow *flow);
u64 rs_flow_cut_offset(const struct rs_flow *flow);
bool rs_flow_cut_acked(const struct rs_flow *flow);
bool rs_flow_snd_returning(const struct rs_flow *flow);

/* flow_query.c: the receiving side */
u64 rs_flow_rcv_read(const struct rs_flow *flow);
u64 rs_flow_rcv_fetched(const struct rs_flow *flow);
u64 rs_flow_rcv_next(const struct rs_flow *flow);
ktime_t rs_flow_rcv_stamp(const struct rs_flow *flow);
size_t rs_flow_readable(const struct rs_flow *flow);
size_t rs_flow_unread(const struct rs_flow *flow);
bool rs_flow_has_offers(const struct rs_flow *flow);
bool rs_flow_rcv_shut(const struct rs_flow *flow);
bool rs_flow_full(const struct rs_flow *flow);
bool rs_flow_peer_ended(const struct rs_flow *flow);
bool rs_flow_peer_marked(const struct rs_flow *flow);
u32 rs_flow_peer_mark(const struct rs_flow *flow);
bool rs_flow_receiving(const struct rs_flow *flow, u8 code);
bool rs_flow_rcv_returning(const struct rs_flow *flow);
bool rs_flow_rcv_returned(const struct rs_flow *flow);
bool rs_flow_recalled(const struct rs_flow *flow);

/* The offset of every flow's first byte: 0, but for tests of wrapping counters. */
#ifdef RDMASOCK_TESTING
extern u64 rs_origin;
#else
#define rs_origin 0ULL
#endif

/* The bytes from one offset to another, if any. @from is read first. */
static inline size_t rs_flow_gap(const u64 *from, const u64 *to)
{
	u64 first = READ_ONCE(*from);

	return max_t(s64, READ_ONCE(*to) - first, 0);
}

#endif /* _RS_FLOW_H */
