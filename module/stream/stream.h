/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A stream is a real TCP socket, the anchor, with our upper-layer protocol
 * (ULP) on it. Each direction begins on TCP, and may switch to a flow: see
 * link/flow.h. The life cycles are in state.h.
 */
#ifndef _RS_STREAM_H
#define _RS_STREAM_H

#include <net/tcp.h>
#include <rdmasock.h>

#include "compat/tcp.h"
#include "link/service.h"
#include "link/pernet.h"
#include "stream/state.h"

/* Nothing wakes a call that waits for memory, so it polls this often. */
#define RS_MEMORY_POLL (HZ / 20)
/*
 * In zerocopy mode, the limits on how long a non-blocking call waits for a
 * pull, and on about how many bytes it waits for.
 */
#define RS_NONBLOCK_WAIT_MAX (HZ / 4)
#define RS_NONBLOCK_WAIT_BYTES (2 * RS_PIN_CHUNKS * RS_CHUNK)

/* Conditions and requests that are no part of a life cycle. All are atomic bits. */
enum rs_stream_flag {
	/* Facts about the connection */
	RS_S_PASSIVE, /* it is a listener's child */
	RS_S_REQUIRE, /* it is in require mode, and not exempt */
	RS_S_INVITED, /* a peer in require mode has asked us to propose */
	RS_S_COUNTED, /* it has been counted as staying on TCP */
	RS_S_SHUT_RDWR, /* shut down both ways, so more bytes draw a reset */
	RS_S_WROTE_LATE, /* a write came after the peer had closed */
	RS_S_SPINNING, /* a blocking read is busy polling */
	RS_S_LINGERING, /* close() is waiting, for SO_LINGER */
	RS_S_ANSWERED, /* the other end's host has answered this proposal's ASK */
	RS_S_TLS, /* it has been asked for kernel TLS, but given no key yet */

	/* Requests */
	RS_S_WANT_SPACE, /* wake writers when there is room */
	RS_S_RECALL, /* return to the anchor, this once */
	RS_S_NEEDS_TCP, /* return, and stay: a writer wants timestamps */
	RS_S_LEAVING, /* return, and then become a plain TCP socket */
	RS_S_REQUEUE_DUE, /* wake the worker after a read, to move unread bytes */
	RS_S_TOO_LATE, /* abort: it requires the link, and has already used TCP */
	RS_S_ANSWER_DUE, /* answer the peer's ASK */
	RS_S_ABORT_DUE, /* wake it after accept(), to abort the anchor */
	RS_S_AWAITING, /* wake it on the anchor's next ACK */

	/* Probing and pacing */
	RS_S_WATCHED, /* the worker is due to look at the anchor's path */
	RS_S_TIMED, /* it is due to look at pacing or TCP_USER_TIMEOUT */
	RS_S_PROBING, /* a probe of the path is unanswered */
	RS_S_HELD, /* counted as waiting for that answer */
	RS_S_PACED, /* the flow is held to SO_MAX_PACING_RATE */

	RS_S_NR_FLAGS,
};

/**
 * struct rs_probe - the probing of an anchor's path; under the socket's lock
 * @mark: rs_flow_activity(), as last seen
 * @moved: when that last changed
 * @asked: when the first unanswered probe went
 * @sent: when the latest went
 * @sent_us: the same in microseconds, if its answer is to be timed; else 0
 * @answered: when the anchor was last seen to be answered, by tcp_jiffies32
 * @received: rs_anchor_received() as it was then seen, or 0
 * @progress: rs_stream_progress(), as last seen
 * @waiting: since when bytes have been unacknowledged, or 0
 * @cut_off: since when that has been for want of a path, or 0
 */
struct rs_probe {
	u64 mark;
	unsigned long moved;
	unsigned long asked;
	unsigned long sent;
	u64 sent_us;
	u32 answered;
	u64 received;
	u64 progress;
	unsigned long waiting;
	unsigned long cut_off;
};

/**
 * struct rs_link_bytes - payload that has gone by a link
 * @sent: by us
 * @acked: as much of that as the peer's host is known to have
 * @received: from the peer
 */
struct rs_link_bytes {
	u64 sent;
	u64 acked;
	u64 received;
};

/**
 * struct rs_rendezvous - see rendezvous.c; written under the stream's lock
 * @node: in the table of tickets
 * @ticket: names the stream on both hosts, or 0
 * @account: which the ticket counts against
 * @own: the address that we give for this host
 * @peer: that of the other end's host; a loopback one if that is this
 * @round: counts the times that we have begun to look at the path
 * @seen: the last round of which a segment has been seen to leave; no lock
 * @stamp: rs_borrower_stamp() when @round began
 * @began: the time then
 */
struct rs_rendezvous {
	struct hlist_node node;
	__be64 ticket;
	struct rs_account *account;
	struct rs_addr own;
	struct rs_addr peer;
	u16 round;
	u16 seen;
	u32 stamp;
	unsigned long began;
};

/**
 * struct rs_stream - our part of an anchor
 * @sk: the anchor, which we hold
 * @rn: its namespace, which we hold
 * @ref: held by the anchor, its flows, its pending work and the calls in it
 * @node: in the table of all streams
 * @wait: for calls that wait for a return
 * @lock: guards the next three, and keeps close() from racing with a new flow
 * @flow: the flow, if there is one; read under RCU
 * @invite: a flow that only asks the peer to propose
 * @rendezvous: see there
 * @flags: enum rs_stream_flag
 * @state: of the negotiation
 * @rx_state: whether the peer may send on the flow
 * @zerocopy: RDMASOCK_ZEROCOPY_MODE
 * @disconnects: see rs_sk_disconnects()
 * @reason: enum rdmasock_reason, once a proposal has failed
 * @expect: for how many more reads offers are left for the reader to pull
 * @calls: data calls so far, up to the number that causes a proposal
 * @cpu: the one that made the socket, or the call that last caused a proposal
 * @opener: a thread that may still be writing inside TCP; it is only compared
 * @window: how much the peer may send ahead of the reader
 * @tx_anchor: payload written to TCP
 * @rx_anchor: payload read from TCP
 * @tx_state: where writes go
 * @end_state: how our direction ends
 * @anchor_state: who is in charge of the anchor
 * @mode: enum rdmasock_mode
 * @tx_first: the TCP sequence number of the first byte that we send
 * @rx_first: that of the first byte that we receive
 * @tx_required: in require mode, that of the first that may not go by TCP
 * @rules: the generation of the rules that it was last held to
 * @retry: the earliest time for a new proposal
 * @backoff: how long to wait for that if the next one fails
 * @earlier: the totals of the flows that it has returned from
 * @reported: what has been added to TCP's own counts
 * @deadline: of whatever the worker is waiting for
 * @progress: rs_stream_progress() when @deadline was last extended
 * @shut_at: the flow's receive offset when RS_S_SHUT_RDWR was set
 * @probe: the probing of the anchor's path
 * @paced_to: the offset up to which pacing lets the flow send
 * @paced_at: when that last moved
 * @reader: lets one reader at a time at the flow
 * @requeued: unread bytes of the anchor that were counted as a flow's
 * @grown_at: the flow's read offset when @window last doubled
 * @small_pulls: small reads in a row that have pulled only their own bytes
 * @notifs_lock: guards the next two
 * @notifs: MSG_ZEROCOPY calls that are yet to be notified, oldest first
 * @nr_notifs: how many
 * @work: the worker, in worker.c
 * @uncork: sends what a corked writer has held back for too long
 * @rcu: for leaving the anchor, and for freeing
 */
struct rs_stream {
	struct sock *sk;
	struct rs_net *rn;
	refcount_t ref;
	struct hlist_node node;
	wait_queue_head_t wait;

	spinlock_t lock; /* inside the lane's and the socket's */
	struct rs_flow __rcu *flow;
	struct rs_flow *invite;
	struct rs_rendezvous rendezvous;

	/* No one lock guards these. */
	unsigned long flags;
	enum rs_stream_state state;
	enum rs_stream_rx_state rx_state;
	bool zerocopy;
	u8 disconnects;
	u8 reason;
	u8 expect;
	u8 calls;
	int cpu;
	const struct task_struct *opener;
	u32 window;
	atomic64_t tx_anchor;
	atomic64_t rx_anchor;

	/* Written under the socket's lock. */
	enum rs_stream_tx_state tx_state;
	enum rs_stream_end_state end_state;
	enum rs_anchor_state anchor_state;
	u8 mode;
	u32 tx_first;
	u32 rx_first;
	u32 tx_required;
	u32 rules;
	unsigned long retry;
	unsigned long backoff;
	struct rs_link_bytes earlier;
	struct rs_link_bytes reported;
	unsigned long deadline;
	u64 progress;
	u64 shut_at;
	struct rs_probe probe;
	u64 paced_to;
	unsigned long paced_at;

	struct mutex reader; /* outside the socket's lock */
	u32 requeued;
	u32 grown_at;
	u8 small_pulls;

	spinlock_t notifs_lock; /* inside the flow's */
	struct list_head notifs;
	unsigned int nr_notifs;

	struct delayed_work work;
	struct delayed_work uncork;
	struct rcu_head rcu;
};

typedef void rs_sk_callback_t(struct sock *sk);

/**
 * struct rs_tcp_stack - TCP for one IP family, and our copies of its tables
 * @proto: TCP's proto
 * @ops: TCP's proto_ops
 * @af_ops: TCP's operations for that family
 * @our_proto: our proto, for sockets that do not listen
 * @our_ops: our proto_ops, likewise
 * @our_af_ops: for listeners, to take our socket options
 * @pending_proto: for sockets that may be about to become streams
 * @data_ready: TCP's sk_data_ready
 * @state_change: TCP's sk_state_change
 * @write_space: TCP's sk_write_space
 */
struct rs_tcp_stack {
	struct proto *proto;
	const struct proto_ops *ops;
	const struct inet_connection_sock_af_ops *af_ops;
	struct proto our_proto;
	struct proto_ops our_ops;
	struct inet_connection_sock_af_ops our_af_ops;
	struct proto pending_proto;
	void (*data_ready)(struct sock *sk);
	void (*state_change)(struct sock *sk);
	void (*write_space)(struct sock *sk);
};

/**
 * struct rs_plan - what the worker does once it has unlocked the socket
 * @abort: reset the anchor, with this error
 * @push: send what TCP is holding back
 * @return_unsent: move the flow's unsent bytes to the anchor
 * @requeue: and its unread ones
 * @fin: shut TCP down for sending
 * @close: close the anchor
 * @again: look again after this long
 */
struct rs_plan {
	int abort;
	bool push;
	bool return_unsent;
	bool requeue;
	bool fin;
	bool close;
	unsigned long again;
};

static inline void rs_plan_again(struct rs_plan *plan, unsigned long delay)
{
	plan->again = min_not_zero(plan->again, delay);
}

extern struct rs_tcp_stack rs_tcp_stacks[2];
extern struct tcp_ulp_ops rs_ulp_ops;

static inline struct rs_tcp_stack *rs_stack(const struct sock *sk)
{
	return &rs_tcp_stacks[sk->sk_family == AF_INET6];
}

/*
 * Returns NULL for a plain socket, which a stream can become at any time. So the
 * caller has the socket's lock, or RCU's.
 */
static inline struct rs_stream *rs_stream_of(const struct sock *sk)
{
	const struct inet_connection_sock *icsk = inet_csk(sk);
	struct rs_stream *s;

	/* Pairs with rs_stream_attach(): whoever found our proto finds this. */
	smp_rmb();
	if (READ_ONCE(icsk->icsk_ulp_ops) != &rs_ulp_ops)
		return NULL;
	s = rcu_dereference_raw(icsk->icsk_ulp_data);
	/* Pairs with rs_stream_leave_anchor(): the next ULP's data is not ours. */
	smp_rmb();
	return READ_ONCE(icsk->icsk_ulp_ops) == &rs_ulp_ops ? s : NULL;
}

static inline bool rs_is(const struct rs_stream *s, enum rs_stream_flag flag)
{
	return test_bit_acquire(flag, &s->flags);
}

/* Sets a flag. Returns whether it was clear, and is then a full barrier. */
static inline bool rs_become(struct rs_stream *s, enum rs_stream_flag flag)
{
	return !test_and_set_bit(flag, &s->flags);
}

static inline enum rs_stream_state rs_stream_state(const struct rs_stream *s)
{
	/* Pairs with rs_stream_set_state(). */
	return smp_load_acquire(&s->state);
}

static inline enum rs_stream_tx_state
rs_stream_tx_state(const struct rs_stream *s)
{
	/* Pairs with rs_stream_set_tx_state(). */
	return smp_load_acquire(&s->tx_state);
}

static inline enum rs_anchor_state rs_anchor_state(const struct rs_stream *s)
{
	/* Pairs with rs_stream_set_anchor_state(). */
	return smp_load_acquire(&s->anchor_state);
}

/* Whether TCP's handshake is done, and so tx_first and rx_first are valid. */
static inline bool rs_stream_established(const struct rs_stream *s)
{
	return rs_stream_state(s) != RS_STREAM_UNCONNECTED;
}

/* Whether it is a tcp carrier's connection: see rs_adopt_carrier(). */
static inline bool rs_stream_is_carrier(const struct rs_stream *s)
{
	return s->sk->sk_kern_sock;
}

static inline bool rs_stream_owes_proposal(const struct rs_stream *s)
{
	return rs_stream_state(s) == RS_STREAM_PROPOSAL_DUE;
}

static inline bool rs_stream_switched(const struct rs_stream *s)
{
	return rs_stream_state(s) == RS_STREAM_SWITCHED;
}

/* Whether writes are for the flow, even if they must wait for it to return. */
static inline bool rs_tx_on_flow(const struct rs_stream *s)
{
	enum rs_stream_tx_state state = rs_stream_tx_state(s);

	return state == RS_STREAM_TX_FLOW || state == RS_STREAM_TX_RETURNING;
}

static inline bool rs_tx_returning(const struct rs_stream *s)
{
	return rs_stream_tx_state(s) == RS_STREAM_TX_RETURNING;
}

/* Whether the anchor has every byte that comes before the flow's. */
static inline bool rs_rx_window_open(const struct rs_stream *s)
{
	/* Pairs with rs_stream_set_rx_state(). */
	return smp_load_acquire(&s->rx_state) == RS_STREAM_RX_FLOW;
}

static inline bool rs_stream_resetting(const struct rs_stream *s)
{
	/* Pairs with rs_stream_set_end_state(). */
	return smp_load_acquire(&s->end_state) == RS_STREAM_END_RESETTING;
}

/* Whether the application has closed the stream, and the worker is ending it. */
static inline bool rs_stream_closing(const struct rs_stream *s)
{
	return rs_anchor_state(s) == RS_ANCHOR_CLOSING;
}

/* Whether the anchor has been left to TCP, for good. */
static inline bool rs_stream_detached(const struct rs_stream *s)
{
	enum rs_anchor_state state = rs_anchor_state(s);

	return state != RS_ANCHOR_OPEN && state != RS_ANCHOR_CLOSING;
}

/*
 * Whether the peer's MARK has switched its direction to @flow. That lasts until
 * we have agreed to its return.
 */
static inline bool rs_peer_sends_on_flow(const struct rs_flow *flow)
{
	return flow && rs_flow_receiving(flow, RS_MARK_SWITCH);
}

/* Whether bytes would be missing if @flow stopped now. */
static inline bool rs_rx_unfinished(const struct rs_flow *flow)
{
	return rs_peer_sends_on_flow(flow) && !rs_flow_peer_ended(flow) &&
	       !rs_flow_rcv_returned(flow);
}

static inline bool rs_sock_paced(const struct sock *sk)
{
	unsigned long rate = READ_ONCE(sk->sk_max_pacing_rate);

	return unlikely(rate != ~0UL) && rate;
}

/* Unread bytes on the anchor. Without the lock, a FIN may briefly count. */
static inline u32 rs_anchor_unread(const struct sock *sk)
{
	const struct tcp_sock *tp = tcp_sk(sk);
	u32 copied = READ_ONCE(tp->copied_seq);
	int n = READ_ONCE(tp->rcv_nxt) - copied;

	return max(n - sock_flag(sk, SOCK_DONE), 0);
}

/*
 * A wake-up key that only our sleeping readers take: poll() has nothing to
 * report.
 */
#define RS_POLL_PRIVATE EPOLLMSG

/**
 * struct rs_sleeper - a data call that may have to wait
 * @wait: its entry for the socket's wait queue
 * @events: the wake-ups that it cares for
 * @queued: @wait is on that queue
 */
struct rs_sleeper {
	struct wait_queue_entry wait;
	__poll_t events;
	bool queued;
};

/* Most calls never sleep, so @wait is left until one does. */
static inline void rs_sleeper_init(struct rs_sleeper *sleeper, __poll_t events)
{
	sleeper->events = events;
	sleeper->queued = false;
}

/* state.c */
bool rs_stream_set_state(struct rs_stream *s, unsigned long from,
			 enum rs_stream_state to);
void rs_stream_set_tx_state(struct rs_stream *s, enum rs_stream_tx_state to);
bool rs_stream_set_rx_state(struct rs_stream *s, enum rs_stream_rx_state to);
bool rs_stream_set_end_state(struct rs_stream *s, enum rs_stream_end_state to);
void rs_stream_set_anchor_state(struct rs_stream *s, enum rs_anchor_state to);

/* tables.c */
bool rs_sock_is_plain(const struct sock *sk, const struct proto *proto);
bool rs_sock_is_taken(const struct sock *sk);
void rs_tables_install(struct sock *sk, bool listener);
void rs_tables_restore(struct sock *sk);
void rs_tables_restore_af_ops(struct sock *sk);
int rs_tables_init(void);

/* adopt.c */
bool rs_sock_is_pending(const struct sock *sk);
bool rs_adopt_covers(const struct sock *sk);
bool rs_adopt_requires(const struct sock *sk);
void rs_adopt_mark_thread(const struct rs_stream *model);
void rs_adopt_queued(struct sock *listener);
bool rs_adopt_carrier(struct sock *sk, bool passive);
void rs_adopt_override(struct proto *pending);
int rs_adopt_init(void);
void rs_adopt_exit(void);

/* leave.c */
void rs_streams_add(struct rs_stream *s);
void rs_streams_remove(struct rs_stream *s);
void rs_streams_review(const struct net *net);
bool rs_streams_released(void);
void rs_streams_release(bool released);
void rs_stream_try_leave(struct rs_stream *s);
int rs_stream_leave(struct rs_stream *s);
void rs_streams_init(void);

/* ulp.c */
struct rs_stream *rs_stream_attach(struct sock *sk, gfp_t gfp);
void rs_stream_leave_anchor(struct rs_stream *s);
int rs_stream_create(struct net *net, struct socket *sock, int protocol);
struct rs_stream *rs_stream_get(const struct sock *sk);
void rs_stream_put(struct rs_stream *s);
void rs_stream_detach(struct rs_stream *s, long timeout);
int rs_stream_init(void);
void rs_stream_exit(void);
int rs_ulp_init(void);
void rs_ulp_exit(void);

/* negotiate.c */
void rs_stream_route(const struct rs_stream *s, struct rs_route *route);
bool rs_sock_admitted(const struct sock *sk, bool passive);
bool rs_stream_admitted(const struct rs_stream *s);
struct rs_flow *rs_stream_flow(struct rs_stream *s);
struct rs_flow *rs_stream_make_flow(struct rs_stream *s);
struct rs_flow *rs_stream_required_flow(struct rs_stream *s);
void rs_stream_drop_flows(struct rs_stream *s, enum rs_outcome code);
bool rs_stream_may_require(const struct rs_stream *s);
void rs_stream_connected(struct rs_stream *s);
void rs_stream_want_proposal(struct rs_stream *s);
void rs_stream_account(struct rs_stream *s, atomic64_t *total, size_t len);
unsigned long rs_stream_propose(struct rs_stream *s);
void rs_stream_check_invite(struct rs_stream *s, struct rs_flow *flow);
enum rdmasock_reason rs_reason_of(enum rs_outcome outcome);
void rs_stream_stay(struct rs_stream *s, enum rdmasock_reason reason);
void rs_stream_retry_soon(struct rs_stream *s);
enum rdmasock_reason rs_stream_reason(const struct rs_stream *s);
void rs_stream_count(struct rs_stream *s);

/* answer.c */
extern const struct rs_service_ops rs_stream_service;
enum rs_outcome rs_request_check(struct request_sock *req, u32 tx_first,
				 u32 rx_first);

/* rendezvous.c */
bool rs_sock_borrows(const struct sock *sk);
struct rs_net *rs_stream_links(const struct rs_stream *s);
bool rs_rendezvous_possible(const struct rs_stream *s);
enum rs_outcome rs_rendezvous_locate(struct rs_flow *flow, void *owner,
				     struct rs_opening *how);
enum rs_outcome rs_rendezvous_invite(struct rs_flow *flow, void *owner,
				     struct rs_opening *how);
void rs_rendezvous_answer(struct rs_stream *s);
void rs_rendezvous_seen(const struct rs_wire_option *option);
bool rs_rendezvous_receive(struct sock *sk,
			   const struct rs_wire_option *option);
struct rs_stream *rs_rendezvous_find(const struct rs_wire_open *open,
				     const struct rs_addr *remote,
				     struct rs_route *route,
				     enum rs_outcome *refusal);
void rs_rendezvous_step(struct rs_stream *s, struct rs_flow *flow,
			struct rs_plan *plan);
void rs_rendezvous_forget(struct rs_stream *s);
int rs_rendezvous_init(void);

/* segment.c */
void rs_segment_send(struct sock *sk, const struct rs_wire_option *option);
int rs_segments_start(void);
void rs_segments_exit(void);

/* worker.c */
bool rs_stream_expired(struct rs_stream *s, struct rs_plan *plan);
void rs_stream_kick(struct rs_stream *s, unsigned long delay);
void rs_stream_run(struct rs_stream *s);
void rs_stream_work(struct work_struct *work);
void rs_stream_state_change(struct sock *sk);
void rs_stream_data_ready(struct sock *sk);
void rs_stream_event(struct rs_flow *flow, void *owner, unsigned int events);

/* switch.c */
void rs_stream_switch_tx(struct rs_stream *s, struct rs_flow *flow,
			 struct rs_plan *plan);
void rs_stream_switch_rx(struct rs_stream *s, struct rs_flow *flow,
			 struct rs_plan *plan);
void rs_stream_note_switch(struct rs_stream *s, struct rs_flow *flow);
void rs_stream_switch_at_once(struct rs_stream *s, struct rs_flow *flow);

/* end.c */
int rs_reset_error(struct rs_stream *s, struct rs_flow *flow);
int rs_stream_flow_error(struct rs_stream *s, struct rs_flow *flow);
void rs_stream_flow_finished(struct rs_stream *s, struct rs_flow *flow,
			     struct rs_plan *plan);
void rs_stream_reset(struct rs_stream *s, struct rs_flow *flow,
		     struct rs_plan *plan);
bool rs_stream_must_reset(struct rs_stream *s, struct rs_flow *flow);
void rs_stream_end(struct rs_stream *s, struct rs_flow *flow,
		   struct rs_plan *plan);
void rs_stream_anchor_closed(struct rs_stream *s, struct rs_flow *flow);
void rs_anchor_abort(struct rs_stream *s, int err);

/* probe.c */
u64 rs_stream_progress(struct rs_stream *s, struct rs_flow *flow);
void rs_probe_step(struct rs_stream *s, struct rs_flow *flow,
		   struct rs_plan *plan);
bool rs_probe_failing(const struct rs_stream *s);
void rs_stream_write_space(struct sock *sk);

/*
 * Whether the caller, which has just moved bytes, must wake the worker to
 * probe. It must have passed a full barrier, or the flow's lock, since it moved
 * them.
 */
static inline bool rs_probe_wanted(struct rs_stream *s)
{
	return !rs_is(s, RS_S_WATCHED) && rs_become(s, RS_S_WATCHED);
}

/* pace.c */
u64 rs_pace_step(struct rs_stream *s, struct rs_flow *flow,
		 struct rs_plan *plan);

/* return.c */
enum rdmasock_reason rs_stream_needs_tcp(const struct rs_stream *s);
void rs_return_step(struct rs_stream *s, struct rs_flow *flow,
		    struct rs_plan *plan);
void rs_return_tx_done(struct rs_stream *s);
bool rs_return_impossible(struct rs_stream *s);

/* unsent.c */
void rs_return_unsent(struct rs_stream *s, struct rs_flow *flow);

/* requeue.c */
void rs_requeue(struct rs_stream *s, struct rs_flow *flow);

/* tcp_info.c */
void rs_stream_report(struct rs_stream *s, struct rs_flow *flow);
void rs_stream_report_rtt(struct rs_stream *s, u32 rtt_us);
void rs_stream_tcp_info(struct rs_stream *s, struct tcp_info *info);

/* close.c */
bool rs_anchor_lingers(const struct rs_stream *s);
void rs_stream_finish_close(struct rs_stream *s);
void rs_stream_shutdown(struct sock *sk, int how);
void rs_stream_close(struct rs_stream *s, long timeout);
int rs_stream_disconnect(struct sock *sk, int flags);

/* poll.c */
int rs_sleep(struct rs_stream *s, struct rs_sleeper *sleeper, long *timeo,
	     long most);
bool rs_call_must_restart(const struct rs_stream *s, long timeo);
__poll_t rs_stream_poll(struct rs_stream *s, __poll_t mask, poll_table *wait);
void rs_stream_wake_readers(struct rs_stream *s, struct rs_flow *flow,
			    unsigned int events);
void rs_stream_wake_sleepers(struct rs_stream *s);
void rs_stream_want_space(struct rs_stream *s);
void rs_stream_wake_writers(struct rs_stream *s);
void rs_stream_wake_if_writable(struct rs_stream *s);

static inline void rs_sleep_end(struct sock *sk, struct rs_sleeper *sleeper)
{
	if (sleeper->queued)
		remove_wait_queue(sk_sleep(sk), &sleeper->wait);
}

/* send.c */
bool rs_stream_writable(struct rs_stream *s, struct rs_flow *flow);
void rs_stream_uncork(struct work_struct *work);
int rs_stream_sendmsg(struct rs_stream *s, struct msghdr *msg);

/* zerocopy.c */
struct rs_notif *rs_notif_begin(struct rs_stream *s, struct msghdr *msg);
bool rs_notif_pins(const struct rs_notif *notif);
int rs_notif_write(struct rs_notif *notif, struct rs_flow *flow,
		   struct iov_iter *iter, size_t len);
void rs_notif_end(struct rs_notif *notif, bool sent);

/* recv.c */
void rs_stream_grant(struct rs_stream *s, struct rs_flow *flow);
size_t rs_stream_readable(struct rs_stream *s, struct rs_flow *flow);
size_t rs_stream_flow_left(struct rs_stream *s, struct rs_flow *flow);
int rs_stream_recvmsg(struct rs_stream *s, struct msghdr *msg, size_t len,
		      int flags);
ssize_t rs_stream_splice_read(struct rs_stream *s, struct pipe_inode_info *pipe,
			      size_t len, int flags);

/* splice.c */
int rs_splice_anchor(struct sock *sk, struct pipe_inode_info *pipe, size_t len);
ssize_t rs_splice_flow(struct rs_flow *flow, struct pipe_inode_info *pipe,
		       size_t len);

/* sockopt.c */
void rs_stream_info(struct rs_stream *s, struct rdmasock_info *info);
int rs_stream_set_own_option(struct rs_stream *s, int name, sockptr_t value,
			     unsigned int len);
int rs_stream_get_own_option(struct rs_stream *s, int name, char __user *value,
			     int __user *len);
int rs_stream_setsockopt(struct rs_stream *s, int level, int name,
			 sockptr_t value, unsigned int len);
int rs_stream_getsockopt(struct rs_stream *s, int level, int name,
			 char __user *value, int __user *len);
int rs_stream_ioctl(struct rs_stream *s, int cmd, rs_ioctl_arg_t arg);
int rs_stream_set_rcvlowat(struct sock *sk, int value);

#endif /* _RS_STREAM_H */
