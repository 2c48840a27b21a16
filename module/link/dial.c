// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finding a lane a carrier. The link's paths are the peer's addresses. One work
 * tries each in turn for RDMA, which is a round, until it succeeds; another
 * brings up TCP while there is nothing else.
 *
 * Each try begins with a proof: we ask the hello port at that address whether
 * it has this link. That tells us if the peer has forgotten the link and
 * whether it has a device, and keeps the link's secret token from a host that
 * has taken over the address.
 */

#include <linux/random.h>

#include "link/hello.h"
#include "link/internal.h"
#include "link/trace.h"

#define RS_BACKOFF_MIN (HZ / 20)
#define RS_BACKOFF_MAX (2 * HZ)
/* Whichever end gains a device dials at once, so the other need not hurry. */
#define RS_BACKOFF_NO_DEVICE (8 * HZ)
/* For a lane that nothing waits on. */
#define RS_BACKOFF_REST (30 * HZ)
/*
 * Dials to peers that have been silent this long get only a share of the
 * workers.
 */
#define RS_ABSENT (10 * HZ)
/* RDMA's head start after a fault. */
#define RS_TCP_DELAY (HZ / 4)
/* And how much longer TCP waits while rdma_cm is in the middle of connecting. */
#define RS_CONNECT_GRACE (HZ / 2)
/* A carrier has shown that its path works once it has done or lived this much. */
#define RS_PROVEN_WORK (8 * RS_DONE_PULL)
#define RS_PROVEN_LIFE (10 * HZ)
#define RS_STRIKES 3
#define RS_HOLDDOWN_MAX_ORDER 4

enum rs_want {
	RS_WANT_CARRIER, /* of any kind */
	RS_WANT_RDMA,
	RS_WANT_PATHS, /* only the peer's addresses */
};

/*
 * A path can connect and yet not carry, as when the MTUs differ. Then the lane
 * has to be left on TCP for a while, or it would replay the same batch for ever.
 */
bool rs_dial_held_down(const struct rs_lane *lane)
{
	return READ_ONCE(lane->dialer.strikes) >= RS_STRIKES &&
	       time_before(jiffies, READ_ONCE(lane->dialer.holddown_end)) &&
	       rs_setting(tcp_carrier);
}

/* A strike is an RDMA carrier that failed under load before it had done much. */
static void rs_dial_count_strike(struct rs_lane *lane, enum rs_cause cause,
				 bool idle)
{
	struct rs_dialer *dialer = &lane->dialer;
	unsigned int order;

	if (lane->role != RS_ROLE_RAIL || cause == RS_CAUSE_DEVICE ||
	    cause == RS_CAUSE_STRIPE)
		return;
	/* Small batches go on beside a stuck pull, and prove nothing. */
	if (cause != RS_CAUSE_STUCK &&
	    (lane->done >= RS_PROVEN_WORK ||
	     time_after(jiffies, lane->attached + RS_PROVEN_LIFE))) {
		WRITE_ONCE(dialer->strikes, 0);
		return;
	}
	if (time_after(lane->pulled, lane->attached + RS_PROVEN_LIFE))
		WRITE_ONCE(dialer->strikes, 0);
	/* It was given nothing to do, which says nothing about its path. */
	if (idle)
		return;
	WRITE_ONCE(dialer->strikes, dialer->strikes + 1);
	order = max_t(int, dialer->strikes - RS_STRIKES, 0);
	WRITE_ONCE(dialer->holddown_end,
		   jiffies + (HZ << min_t(unsigned int, order,
					  RS_HOLDDOWN_MAX_ORDER)));
}

static bool rs_dial_needed(struct rs_lane *lane, enum rs_want want)
{
	struct rs_carrier *carrier;
	bool needed;

	rs_lane_lock(lane);
	carrier = rs_lane_carrier(lane);
	needed = !carrier || want == RS_WANT_PATHS ||
		 (want == RS_WANT_RDMA && lane->role == RS_ROLE_FALLBACK &&
		  lane->link->path.kind != RS_PATH_TCP);
	rs_lane_unlock(lane);
	return needed && !rs_link_dead(lane->link);
}

/* A peer that answers is not gone, even if it cannot be given a carrier. */
static void rs_dial_reached(struct rs_lane *lane)
{
	rs_lane_lock(lane);
	if (!lane->carrier) {
		lane->rx.heard = jiffies;
		/*
		 * Paths that time out may delay TCP until the peer seems absent
		 * again.
		 */
		rs_link_queue(lane->link, rs_dial_wq, &lane->dialer.tcp_work,
			      RS_BACKOFF_MAX);
	}
	rs_lane_unlock(lane);
}

struct rs_addr rs_link_path_at(struct rs_link *link, unsigned int index)
{
	struct rs_addr path;

	spin_lock_bh(&link->rn->lock);
	path = link->paths[index % link->nr_paths];
	spin_unlock_bh(&link->rn->lock);
	return path;
}

/*
 * Has the peer prove the link at @peer, and then calls @dial, if given. @source is
 * optional. -ENOLINK means that another host, or a restarted one, is there.
 */
int rs_dial_path(struct rs_lane *lane, const struct rs_addr *peer,
		 const struct rs_addr *source, rs_dial_fn *dial)
{
	struct rs_link *link = lane->link;
	struct rs_path via = link->path;
	struct rs_wire_hello proof;
	struct rs_hello_conn conn;
	int err;

	if (source && !rs_link_pinned(link)) {
		via.kind = RS_PATH_DEVICE;
		via.local = *source;
	}
	err = rs_hello_conn_open(&conn, lane->rn, peer, &via);
	/* Nothing listens there, so that host has no link at all. */
	if (err)
		return err == -ECONNREFUSED ? -ENOLINK : err;

	err = rs_hello_conn_prove(&conn, link, &proof);
	if (!err) {
		rs_dial_reached(lane);
		rs_link_set_paths(link, &proof);
		err = dial ? dial(lane, &conn, &proof) : 0;
	} else if (err == -ENOLINK && conn.node == link->peer_node &&
		   rs_dial_needed(lane, RS_WANT_CARRIER)) {
		rs_link_kill(link, RS_CAUSE_DISOWNED);
	}
	rs_hello_conn_close(&conn);
	return err;
}

/* With several rails in the peer's subnet, each path is tried from another. */
static int rs_dial_index(struct rs_lane *lane, unsigned int index,
			 const struct rs_addr *peer, rs_dial_fn *dial,
			 enum rs_want want)
{
	struct rs_addr sources[RS_HELLO_ADDRS];
	unsigned int n = 0;

	if (want == RS_WANT_RDMA && !rs_link_pinned(lane->link))
		n = rs_rails_towards(lane->rn, peer, sources);
	index += READ_ONCE(lane->dialer.turn);
	return rs_dial_path(lane, peer, n ? &sources[index % n] : NULL, dial);
}

/*
 * Whether a no from @peer speaks for the host: it is a rail's own address, and
 * not one that may have moved to another.
 */
static bool rs_dial_is_home(struct rs_link *link, const struct rs_addr *peer)
{
	bool home;

	spin_lock_bh(&link->rn->lock);
	home = rs_link_lists(link, peer) &&
	       (rs_link_has_name(link, peer) ||
		rs_addr_equal(peer, &link->paths[0]));
	spin_unlock_bh(&link->rn->lock);
	return home;
}

/*
 * Ends the link if the peer is @gone; otherwise only forgets the addresses in
 * @refused.
 */
static void rs_dial_refused(struct rs_lane *lane, const struct rs_addr *refused,
			    unsigned int nr, bool gone)
{
	if (gone && rs_dial_needed(lane, RS_WANT_CARRIER) &&
	    !rs_lane_dispensable(lane)) {
		rs_link_kill(lane->link, RS_CAUSE_DISOWNED);
		return;
	}
	while (nr--)
		rs_link_lose_name(lane->link, &refused[nr]);
}

/* Tries each path once. -ENODEV only if that is what every path said. */
static int rs_dial_round(struct rs_lane *lane, rs_dial_fn *dial,
			 enum rs_want want)
{
	unsigned int i, index, first = READ_ONCE(lane->dialer.path), nr = 0;
	unsigned long began = jiffies - 1;
	struct rs_addr refused[RS_LINK_PATHS];
	struct rs_link *link = lane->link;
	int err, result = -ENODEV;
	struct rs_addr peer;
	bool gone = false;

	for (i = 0; result && i < READ_ONCE(link->nr_paths); i++) {
		if (!rs_dial_needed(lane, want))
			return 0;
		index = (first + i) % READ_ONCE(link->nr_paths);
		peer = rs_link_path_at(link, index);
		err = rs_dial_index(lane, index, &peer, dial, want);
		trace_rdmasock_dial(link->id, lane->id, want != RS_WANT_CARRIER,
				    err);
		if (!err)
			WRITE_ONCE(lane->dialer.path, index);
		if (err == -ENOLINK) {
			gone |= rs_dial_is_home(link, &peer);
			refused[nr++] = peer;
		}
		if (err != -ENODEV)
			result = err;
	}
	if (result && want == RS_WANT_RDMA)
		WRITE_ONCE(lane->dialer.turn, lane->dialer.turn + 1);
	gone &= time_before_eq(READ_ONCE(lane->rx.heard), began);
	rs_dial_refused(lane, refused, nr, gone || nr == i);
	return result;
}

/* No path has answered: tries the peer's addresses that have no RDMA. */
static int rs_dial_tcp_paths(struct rs_lane *lane, rs_dial_fn *dial, int err)
{
	struct rs_addr paths[RS_HELLO_TCP_ADDRS], any = {};
	struct rs_link *link = lane->link;
	struct rs_path path;
	unsigned int i, n;

	if (!rs_setting(tcp_carrier))
		return err;
	spin_lock_bh(&link->rn->lock);
	n = link->nr_tcp_paths;
	memcpy(paths, link->tcp_paths, n * sizeof(*paths));
	spin_unlock_bh(&link->rn->lock);
	for (i = 0; err && i < n && rs_dial_needed(lane, RS_WANT_CARRIER);
	     i++) {
		/* Here the address could be a container's, which must not get the token. */
		rs_path_of_hello(link->rn->net, &any, &paths[i], &path);
		if (path.kind == RS_PATH_PLAIN)
			err = rs_dial_path(lane, &paths[i], NULL, dial);
	}
	return err;
}

/* Ends @conn. Returns 0 if both ends can, and may, use its addresses for RDMA. */
int rs_dial_rail(struct rs_lane *lane, struct rs_hello_conn *conn,
		 const struct rs_wire_hello *proof)
{
	rs_hello_conn_close(conn);
	if ((proof->flags & RS_HELLO_F_RDMA) &&
	    rs_link_take_rail(lane->link, &conn->local, &conn->remote))
		return 0;
	return -ENODEV;
}

static int rs_dial_rdma(struct rs_lane *lane, struct rs_hello_conn *conn,
			struct rs_wire_hello *proof)
{
	int err = rs_dial_rail(lane, conn, proof);

	if (err || !rs_dial_needed(lane, RS_WANT_RDMA))
		return err;
	WRITE_ONCE(lane->dialer.connecting, jiffies + RS_CONNECT_GRACE);
	err = rs_carrier_types[RS_ROLE_RAIL]->dial(lane, &conn->local,
						   &conn->remote, false);
	WRITE_ONCE(lane->dialer.connecting, jiffies);
	return err;
}

static int rs_dial_tcp(struct rs_lane *lane, struct rs_hello_conn *conn,
		       struct rs_wire_hello *hello)
{
	struct socket *sock = conn->sock;
	u32 generation;
	int err;

	if (!rs_dial_needed(lane, RS_WANT_CARRIER))
		return 0;

	rs_hello_init(hello, lane->rn, RS_HELLO_CARRY);
	rs_conn_req_ask(lane, &hello->carry);
	generation = be32_to_cpu(hello->carry.generation);
	err = rs_hello_conn_ask(conn, hello);
	if (err && err != -ENOLINK)
		return err;
	if (!rs_conn_req_answered(lane, &hello->carry, sizeof(hello->carry)) ||
	    err)
		return -ECONNREFUSED;

	conn->sock = NULL;
	return rs_carrier_types[RS_ROLE_FALLBACK]->adopt(lane, sock, generation,
							 true);
}

/* Dials RDMA; or, within one namespace, attaches the local carrier. */
static int rs_dial_best(struct rs_lane *lane)
{
	bool absent = rs_lane_unheard(lane, RS_ABSENT);
	struct rs_account *peers = lane->rn->peers;
	int err;

	if (lane->link->local)
		return rs_setting(local_carrier) ?
			       rs_carrier_types[RS_ROLE_LOCAL]->attach(lane) :
			       -ENODEV;
	if (absent && !rs_account_take_worker(peers, RS_WORKER_DIAL))
		return -EBUSY;
	err = rs_dial_round(lane, rs_dial_rdma, RS_WANT_RDMA);
	if (absent) {
		/* An answer there starts the dials for TCP again. */
		rs_dial_tcp_paths(lane, NULL, err);
		rs_account_give_worker(peers, RS_WORKER_DIAL);
	}
	return err;
}

static int rs_dial_fallback(struct rs_lane *lane)
{
	struct socket *sock;
	u32 generation;
	int err;

	if (!lane->link->local) {
		err = rs_dial_round(lane, rs_dial_tcp, RS_WANT_CARRIER);
		return rs_dial_tcp_paths(lane, rs_dial_tcp, err);
	}
	sock = rs_hello_conn_self(lane->rn);
	if (IS_ERR(sock))
		return PTR_ERR(sock);
	generation = rs_lane_generation(lane) + 1;
	return rs_carrier_types[RS_ROLE_FALLBACK]->adopt(lane, sock, generation,
							 true);
}

/* The next pause, jittered so that the two ends do not keep crossing. */
static unsigned long rs_dial_backoff(unsigned long *backoff, unsigned long max)
{
	unsigned long pause = READ_ONCE(*backoff);

	WRITE_ONCE(*backoff,
		   clamp_t(unsigned long, 2 * pause, RS_BACKOFF_MIN, max));
	return pause ? pause / 2 + get_random_u32() % pause + 1 : 0;
}

/*
 * The longest pause between rounds. There is no hurry for a spare lane without
 * flows, nor for a peer that has long been absent while there is nothing to
 * send.
 */
static unsigned long rs_dial_longest(struct rs_lane *lane)
{
	bool resting;

	if (lane->id >= RS_LANE_SPARE && rs_lane_dispensable(lane))
		return RS_BACKOFF_REST;
	rs_lane_lock(lane);
	resting = rs_lane_unheard(lane, rs_timeout(peer_timeout_ms)) &&
		  !rs_lane_has_work(lane);
	WRITE_ONCE(lane->dialer.resting, resting);
	rs_lane_unlock(lane);
	return resting ? RS_BACKOFF_REST : RS_BACKOFF_MAX;
}

/* The rounds for RDMA are enough to find out that an absent peer is back. */
static bool rs_dial_tcp_can_wait(struct rs_lane *lane)
{
	return rs_lane_unheard(lane, RS_ABSENT) && !lane->link->local &&
	       !rs_dial_held_down(lane);
}

static void rs_dial_rdma_failed(struct rs_lane *lane, int err,
				unsigned long began)
{
	struct rs_dialer *dialer = &lane->dialer;
	bool no_device = err == -ENODEV;
	unsigned long pause;

	rs_lane_lock(lane);
	dialer->rdma_failed = true;
	dialer->no_device = no_device;
	dialer->rdma_tried = began;
	rs_lane_unlock(lane);
	rs_link_wake(lane->link);

	/* A request that crossed the peer's has left a carrier on its way. */
	if ((!lane->link->local || no_device) && !rs_dial_tcp_can_wait(lane))
		rs_link_queue(lane->link, rs_dial_wq, &dialer->tcp_work,
			      err == -ESTALE ? RS_TCP_DELAY : 0);
	pause = rs_dial_backoff(&dialer->rdma_backoff,
				no_device ? RS_BACKOFF_NO_DEVICE :
					    rs_dial_longest(lane));
	if (lane->link->path.kind == RS_PATH_TCP && no_device)
		pause = RS_BACKOFF_MAX;
	rs_link_queue(lane->link, rs_dial_wq, &dialer->rdma_work, pause ?: 1);
}

static void rs_dial_for_paths(struct rs_lane *lane)
{
	struct rs_link *link = lane->link;

	if (link->local || rs_link_pinned(link) || lane != link->lanes[0] ||
	    atomic_dec_if_positive(&link->path_rounds) < 0)
		return;
	rs_dial_round(lane, NULL, RS_WANT_PATHS);
	rs_link_queue(link, rs_dial_wq, &lane->dialer.rdma_work,
		      RS_BACKOFF_MAX);
}

static void rs_dial_rdma_work(struct work_struct *work)
{
	struct rs_lane *lane = container_of(work, struct rs_lane,
					    dialer.rdma_work.work);
	struct rs_link *link = lane->link;
	unsigned long began = jiffies;
	int err = 0;

	if (rs_link_dead(link))
		goto out;

	/* First: streams that wait for this dial will ask which rails we have. */
	if (!link->local && link->path.kind != RS_PATH_TCP)
		rs_rails_learn(lane->rn);
	if (rs_dial_held_down(lane))
		rs_link_queue(link, rs_dial_wq, &lane->dialer.rdma_work,
			      rs_until(READ_ONCE(lane->dialer.holddown_end)));
	else if (rs_dial_needed(lane, RS_WANT_RDMA))
		err = rs_dial_best(lane);
	else
		rs_dial_for_paths(lane);
	if (err && !rs_link_dead(link))
		rs_dial_rdma_failed(lane, err, began);
out:
	rs_link_put(link);
}

static void rs_dial_tcp_work(struct work_struct *work)
{
	struct rs_lane *lane = container_of(work, struct rs_lane,
					    dialer.tcp_work.work);
	struct rs_dialer *dialer = &lane->dialer;
	struct rs_link *link = lane->link;
	unsigned long connecting = READ_ONCE(dialer->connecting), pause = 0;

	if (!rs_setting(tcp_carrier) || rs_dial_tcp_can_wait(lane) ||
	    !rs_dial_needed(lane, RS_WANT_CARRIER))
		goto out;

	/* Our request would be the later, and would evict what RDMA brings. */
	if (time_in_range_open(jiffies, connecting - RS_CONNECT_GRACE,
			       connecting))
		pause = rs_until(connecting);
	else if (rs_dial_fallback(lane))
		pause = max(rs_dial_backoff(&dialer->tcp_backoff,
					    rs_dial_longest(lane)),
			    1UL);
	if (pause)
		rs_link_queue(link, rs_dial_wq, &dialer->tcp_work, pause);
out:
	rs_link_put(link);
}

void rs_dialer_init(struct rs_lane *lane)
{
	INIT_DELAYED_WORK(&lane->dialer.rdma_work, rs_dial_rdma_work);
	INIT_DELAYED_WORK(&lane->dialer.tcp_work, rs_dial_tcp_work);
	INIT_DELAYED_WORK(&lane->stripe_dialer.work, rs_add_stripes_work);
}

/* Looks for RDMA afresh, if the lane lacks it. */
void rs_dial_in(struct rs_lane *lane, unsigned long delay)
{
	WRITE_ONCE(lane->dialer.resting, false);
	WRITE_ONCE(lane->dialer.rdma_backoff, 0);
	WRITE_ONCE(lane->stripe_dialer.pause, 0);
	rs_link_queue(lane->link, rs_dial_wq, &lane->dialer.rdma_work, delay);
}

/* The lane has lost its carrier; if @idle, with nothing waiting on it. */
void rs_dial_again(struct rs_lane *lane, enum rs_cause cause, bool idle)
{
	struct rs_dialer *dialer = &lane->dialer;
	struct rs_link *link = lane->link;
	unsigned long pause;

	rs_dial_count_strike(lane, cause, idle);
	/* A carrier that fails as soon as it comes does not earn a quick try. */
	if (time_after(jiffies, lane->attached + HZ / 2)) {
		WRITE_ONCE(dialer->rdma_backoff, 0);
		WRITE_ONCE(dialer->tcp_backoff, 0);
	}
	/* The path is under suspicion: try it last. */
	if (cause == RS_CAUSE_STRIPE)
		rs_stripes_hold_down(lane);
	else if (cause != RS_CAUSE_MEMORY)
		WRITE_ONCE(dialer->path, dialer->path + 1);

	/* Both ends have probably noticed: let the one that sent the hello lead. */
	pause = rs_dial_backoff(&dialer->rdma_backoff, RS_BACKOFF_MAX);
	if (!link->dialed && cause != RS_CAUSE_SILENT &&
	    cause != RS_CAUSE_STUCK && cause != RS_CAUSE_STRIPE)
		pause += HZ / 8;
	rs_link_queue(link, rs_dial_wq, &dialer->rdma_work, pause);

	if (link->local)
		return;
	pause = rs_dial_held_down(lane) ?
			0 :
			rs_dial_backoff(&dialer->tcp_backoff, RS_BACKOFF_MAX) +
				RS_TCP_DELAY;
	rs_link_queue(link, rs_dial_wq, &dialer->tcp_work,
		      pause + (link->dialed ? 0 : HZ / 8));
}
