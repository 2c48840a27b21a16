// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finding a lane a carrier. One work goes round the paths for RDMA until it has
 * it; another brings up TCP while there is nothing else. Each try begins with a
 * proof, which tells us if the peer has forgotten the link and whether it has a
 * device, and keeps the token from a host that has taken over the address.
 */

#include <linux/random.h>

#include "link/hello.h"
#include "link/lane.h"
#include "settings.h"

#define RS_BACKOFF_MIN (HZ / 20)
#define RS_BACKOFF_MAX (2 * HZ)
/* Whichever end gains a device dials at once, so the other need not hurry. */
#define RS_BACKOFF_ABSENT (8 * HZ)
#define RS_BACKOFF_SPARE (30 * HZ)
/* RDMA's head start after a fault. */
#define RS_TCP_DELAY (HZ / 4)
/* And how much longer TCP waits while rdma_cm is in the middle of connecting. */
#define RS_CONNECT_GRACE (HZ / 2)
/* A carrier has shown that its path works once it has done or lived this much. */
#define RS_PROVEN_WORK (8 * RS_DONE_PULL)
#define RS_PROVEN_LIFE (10 * HZ)
#define RS_STRIKES 3
#define RS_SHUN_MAX_ORDER 4

enum rs_want {
	RS_WANT_CARRIER, /* of any kind */
	RS_WANT_RDMA,
	RS_WANT_PATHS, /* only the peer's addresses */
};

/*
 * A path can connect and yet not carry, as when the MTUs differ. Then the lane
 * has to be left on TCP for a while, or it would replay the same batch for ever.
 */
bool rs_dial_shuns_rdma(const struct rs_lane *lane)
{
	return READ_ONCE(lane->dialer.strikes) >= RS_STRIKES &&
	       time_before(jiffies, READ_ONCE(lane->dialer.shunned)) &&
	       rs_setting(tcp_carrier);
}

static void rs_dial_judge(struct rs_lane *lane, enum rs_cause cause, bool idle)
{
	struct rs_dialer *dialer = &lane->dialer;
	unsigned int order;

	if (lane->kind != RDMASOCK_CARRIER_RDMA || cause == RS_CAUSE_DEVICE ||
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
	WRITE_ONCE(dialer->shunned, jiffies + (HZ << min_t(unsigned int, order,
							   RS_SHUN_MAX_ORDER)));
}

static bool rs_dial_needed(struct rs_lane *lane, enum rs_want want)
{
	struct rs_carrier *carrier;
	bool needed;

	rs_lane_lock(lane);
	carrier = rs_lane_carrier(lane);
	needed = !carrier || want == RS_WANT_PATHS ||
		 (want == RS_WANT_RDMA && lane->kind == RDMASOCK_CARRIER_TCP);
	rs_lane_unlock(lane);
	return needed && !rs_link_dead(lane->link);
}

/* A peer that answers is not gone, even if it cannot be given a carrier. */
static void rs_dial_reached(struct rs_lane *lane)
{
	rs_lane_lock(lane);
	if (!lane->carrier)
		lane->rx.heard = jiffies;
	rs_lane_unlock(lane);
}

/* Has the peer prove the link at that path, and then calls @dial, if given. */
int rs_dial_path(struct rs_lane *lane, unsigned int index, rs_dial_fn *dial)
{
	struct rs_link *link = lane->link;
	struct rs_wire_hello proof;
	struct rs_addr path;
	struct rs_call call;
	bool proven;
	int err;

	spin_lock_bh(&lane->rn->lock);
	index %= link->nr_paths;
	path = link->paths[index];
	/* The hello's own address needs no proof to speak for it. */
	proven = !index || rs_link_has_name(link, &path);
	spin_unlock_bh(&lane->rn->lock);

	err = rs_call_open(&call, lane->rn, &path);
	if (err) {
		/* Nothing listens, so the module has gone with the link. */
		if (err == -ECONNREFUSED && proven &&
		    rs_dial_needed(lane, RS_WANT_CARRIER) &&
		    !rs_lane_dispensable(lane))
			rs_link_kill(link, RS_CAUSE_DISOWNED);
		return err;
	}

	err = rs_call_prove(&call, link, &proof);
	if (!err) {
		rs_dial_reached(lane);
		rs_link_set_paths(link, &proof);
		err = dial ? dial(lane, &call, &proof) : 0;
	} else if (err == -ENOLINK &&
		   (!dial || !rs_dial_needed(lane, RS_WANT_RDMA))) {
		/* The lane works, so it is only the address that has moved. */
		rs_link_drop_name(link, &path);
	} else if (err == -ENOLINK && proven) {
		rs_link_kill(link, RS_CAUSE_DISOWNED);
	}
	rs_call_close(&call);
	return err;
}

/* Tries each path once. -ENODEV only if that is what every path said. */
static int rs_dial_round(struct rs_lane *lane, rs_dial_fn *dial,
			 enum rs_want want)
{
	unsigned int i, index, first = READ_ONCE(lane->dialer.path);
	struct rs_link *link = lane->link;
	int err, result = -ENODEV;

	for (i = 0; i < READ_ONCE(link->nr_paths); i++) {
		if (!rs_dial_needed(lane, want))
			return 0;

		index = (first + i) % READ_ONCE(link->nr_paths);
		err = rs_dial_path(lane, index, dial);
		trace_rdmasock_dial(link->id, lane->id, want != RS_WANT_CARRIER,
				    err);
		if (!err) {
			WRITE_ONCE(lane->dialer.path, index);
			return 0;
		}
		if (err != -ENODEV)
			result = err;
	}
	return result;
}

static int rs_dial_rdma(struct rs_lane *lane, struct rs_call *call,
			struct rs_wire_hello *proof)
{
	int err;

	rs_call_close(call);
	if (!(proof->flags & RS_HELLO_F_RDMA) ||
	    !rs_rdma_has_device(lane->rn->net, &call->local))
		return -ENODEV;
	if (!rs_dial_needed(lane, RS_WANT_RDMA))
		return 0;

	WRITE_ONCE(lane->dialer.connecting, jiffies + RS_CONNECT_GRACE);
	err = rs_rdma_dial(lane, &call->local, &call->remote, false);
	WRITE_ONCE(lane->dialer.connecting, jiffies);
	return err;
}

static int rs_dial_tcp(struct rs_lane *lane, struct rs_call *call,
		       struct rs_wire_hello *hello)
{
	struct socket *sock = call->sock;
	u32 generation;
	int err;

	if (!rs_dial_needed(lane, RS_WANT_CARRIER))
		return 0;

	rs_hello_init(hello, lane->rn, RS_HELLO_CARRY);
	rs_carry_ask(lane, &hello->carry);
	generation = be32_to_cpu(hello->carry.generation);
	err = rs_call_ask(call, hello);
	if (err && err != -ENOLINK)
		return err;
	if (!rs_carry_answered(lane, &hello->carry, sizeof(hello->carry)) ||
	    err)
		return -ECONNREFUSED;

	call->sock = NULL;
	return rs_tcp_attach(lane, sock, generation, true);
}

/* Within one host, the local carrier has RDMA's part. */
static int rs_dial_best(struct rs_lane *lane)
{
	if (!lane->link->local)
		return rs_dial_round(lane, rs_dial_rdma, RS_WANT_RDMA);
	return rs_setting(local_carrier) ? rs_local_attach(lane) : -ENODEV;
}

static int rs_dial_fallback(struct rs_lane *lane)
{
	struct socket *sock;

	if (!lane->link->local)
		return rs_dial_round(lane, rs_dial_tcp, RS_WANT_CARRIER);
	sock = rs_call_self(lane->rn);
	if (IS_ERR(sock))
		return PTR_ERR(sock);
	return rs_tcp_attach(lane, sock, READ_ONCE(lane->generation) + 1, true);
}

/* The next pause, jittered so that the two ends do not keep crossing. */
static unsigned long rs_dial_backoff(unsigned long *backoff, unsigned long max)
{
	unsigned long pause = READ_ONCE(*backoff);

	WRITE_ONCE(*backoff,
		   clamp_t(unsigned long, 2 * pause, RS_BACKOFF_MIN, max));
	return pause ? pause / 2 + get_random_u32() % pause + 1 : 0;
}

/* Nothing ever waits for a spare lane that has no flows. */
static unsigned long rs_dial_longest(struct rs_lane *lane)
{
	return lane->id >= RS_LANE_SPARE && rs_lane_dispensable(lane) ?
		       RS_BACKOFF_SPARE :
		       RS_BACKOFF_MAX;
}

static void rs_dial_rdma_failed(struct rs_lane *lane, int err,
				unsigned long began)
{
	struct rs_dialer *dialer = &lane->dialer;
	bool absent = err == -ENODEV;
	unsigned long pause;

	rs_lane_lock(lane);
	dialer->rdma_failed = true;
	dialer->rdma_absent = absent;
	dialer->rdma_tried = began;
	rs_lane_unlock(lane);
	wake_up_all(&lane->rn->wait);

	/* A request that crossed the peer's has left a carrier on its way. */
	if (!lane->link->local || absent)
		rs_link_queue(lane->link, rs_dial_wq, &dialer->tcp_work,
			      err == -ESTALE ? RS_TCP_DELAY : 0);
	pause = rs_dial_backoff(&dialer->rdma_backoff,
				absent ? RS_BACKOFF_ABSENT :
					 rs_dial_longest(lane));
	rs_link_queue(lane->link, rs_dial_wq, &dialer->rdma_work, pause ?: 1);
}

static void rs_dial_for_paths(struct rs_lane *lane)
{
	struct rs_link *link = lane->link;

	if (link->local || lane != link->lanes[0] ||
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

	/* First, as the streams that wait for this dial are judged by it. */
	rs_link_learn_interface(link);
	if (rs_dial_shuns_rdma(lane))
		rs_link_queue(link, rs_dial_wq, &lane->dialer.rdma_work,
			      rs_until(READ_ONCE(lane->dialer.shunned)));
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

	if (!rs_setting(tcp_carrier) || !rs_dial_needed(lane, RS_WANT_CARRIER))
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
	INIT_DELAYED_WORK(&lane->widener.work, rs_widen_work);
}

/* Looks for RDMA afresh, if the lane lacks it. */
void rs_dial_in(struct rs_lane *lane, unsigned long delay)
{
	WRITE_ONCE(lane->dialer.rdma_backoff, 0);
	WRITE_ONCE(lane->widener.pause, 0);
	rs_link_queue(lane->link, rs_dial_wq, &lane->dialer.rdma_work, delay);
}

/* The lane has lost its carrier; if @idle, with nothing waiting on it. */
void rs_dial_again(struct rs_lane *lane, enum rs_cause cause, bool idle)
{
	struct rs_dialer *dialer = &lane->dialer;
	struct rs_link *link = lane->link;
	unsigned long pause;

	rs_dial_judge(lane, cause, idle);
	/* A carrier that fails as soon as it comes does not earn a quick try. */
	if (time_after(jiffies, lane->attached + HZ / 2)) {
		WRITE_ONCE(dialer->rdma_backoff, 0);
		WRITE_ONCE(dialer->tcp_backoff, 0);
	}
	/* The path is under suspicion: try it last. */
	if (cause == RS_CAUSE_STRIPE)
		rs_widen_failed(lane);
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
	pause = rs_dial_shuns_rdma(lane) ?
			0 :
			rs_dial_backoff(&dialer->tcp_backoff, RS_BACKOFF_MAX) +
				RS_TCP_DELAY;
	rs_link_queue(link, rs_dial_wq, &dialer->tcp_work,
		      pause + (link->dialed ? 0 : HZ / 8));
}
