// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Stripes: queue pairs on other RDMA ports, which share an rdma carrier's pulls
 * and fail with it. The end that dials a stripe only reads on it, and the other
 * only registers keys, so that a registration never waits behind a READ.
 */

#include "carrier/rdma/rdma.h"
#include "base/settings.h"

/* siw can overlook the first SEND until another comes. */
#define RS_ANNOUNCE_SENDS 4
#define RS_ANNOUNCE_DELAY (HZ / 25)

/* In units of 100 Mbit/s. */
static unsigned int rs_port_rate(struct ib_device *dev, u32 port)
{
	/* By the bit of enum ib_port_speed, from SDR up. */
	static const u16 rates[] = {
		25, 50, 100, 100, 140, 250, 500, 1000, 2000
	};
	struct ib_port_attr attr;

	if (ib_query_port(dev, port, &attr) || !attr.active_speed)
		return 0;
	return rates[min_t(size_t, __ffs(attr.active_speed),
			   ARRAY_SIZE(rates) - 1)] *
	       max(ib_width_enum_to_int(attr.active_width), 1);
}

static bool rs_same_port(const struct rs_rdma *a, const struct rs_rdma *b)
{
	return a->dev == b->dev && a->port == b->port;
}

/*
 * @carrier, which the caller holds, if @stripe was made for it and it has not
 * failed; otherwise NULL.
 */
static struct rs_rdma *rs_stripe_owner(const struct rs_rdma *stripe,
				       struct rs_carrier *carrier)
{
	if (!carrier || carrier->ops != stripe->carrier.ops ||
	    carrier->generation != stripe->carrier.generation ||
	    rs_carrier_failed(carrier))
		return NULL;
	return rs_rdma_of(carrier);
}

static bool rs_stripe_clashes(struct rs_rdma *rdma, struct rs_rdma *stripe)
{
	struct rs_rdma *other;
	unsigned int i;

	rs_for_each_stripe(other, rdma, i)
		if (other->carrier.dialed == stripe->carrier.dialed &&
		    (other->stripe == stripe->stripe ||
		     rs_same_port(other, stripe)))
			return true;
	return rs_same_port(rdma, stripe);
}

/* Whether @stripe, bound to its port, would add a rail and slow nothing down. */
bool rs_stripe_helps(struct rs_rdma *stripe)
{
	struct rs_lane *lane = stripe->carrier.lane;
	struct ib_device *dev = NULL;
	struct rs_rdma *rdma;
	bool helps;
	u32 port;

	rdma = rs_stripe_owner(stripe, rs_lane_hold_carrier(lane));
	if (rdma && stripe->stripe < rs_setting(max_rails) &&
	    !rs_stripe_clashes(rdma, stripe) && ib_device_try_get(rdma->dev)) {
		dev = rdma->dev;
		port = rdma->port;
	}
	rs_lane_release_carrier(lane);
	if (!dev)
		return false;

	/* A driver may take RTNL to answer, for which no failover should wait. */
	helps = rs_port_rate(stripe->dev, stripe->port) >=
		rs_port_rate(dev, port);
	ib_device_put(dev);
	return helps;
}

/* Numbers @stripe as the next that we dial for the lane's carrier. */
int rs_stripe_number(struct rs_rdma *stripe)
{
	struct rs_lane *lane = stripe->carrier.lane;
	struct rs_rdma *rdma, *other;
	struct rs_carrier *carrier;
	unsigned int i;

	carrier = rs_lane_hold_carrier(lane);
	stripe->carrier.generation = rs_lane_generation(lane);
	stripe->stripe = 1;
	rdma = rs_stripe_owner(stripe, carrier);
	if (rdma)
		rs_for_each_stripe(other, rdma, i)
			stripe->stripe += other->carrier.dialed;
	rs_lane_release_carrier(lane);
	return rdma && stripe->stripe < rs_setting(max_rails) ? 0 : -ENOSPC;
}

static void rs_announce_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_rdma *stripe = cq->cq_context;

	rs_carrier_lock(&stripe->carrier);
	if (rs_rdma_completed(stripe, wc) && !stripe->carrier.dialed)
		rs_carrier_set_state(&stripe->carrier, RS_CARRIER_ESTABLISHED);
	rs_lane_send_and_notify(stripe->carrier.lane);
	rs_carrier_unlock(&stripe->carrier);
}

/* A stripe has no ring: it receives only the empty SENDs that open it. */
int rs_stripe_init(struct rs_rdma *stripe)
{
	struct ib_recv_wr wr = { .wr_cqe = &stripe->announce_cqe };
	unsigned int i;
	int err = 0;

	stripe->announce_cqe.done = rs_announce_done;
	for (i = 0; !stripe->carrier.dialed && !err && i < RS_ANNOUNCE_SENDS;
	     i++)
		err = ib_post_recv(stripe->qp, &wr, NULL);
	return err;
}

/* Tells the peer that we can pull on our stripes, until it has used each. */
void rs_stripes_announce(struct rs_rdma *rdma) __must_hold(rdma->carrier.lock)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
	};
	struct rs_rdma *stripe;
	unsigned int i;

	rs_for_each_stripe(stripe, rdma, i) {
		if (!stripe->carrier.dialed ||
		    rs_carrier_established(&stripe->carrier) ||
		    stripe->posted == RS_ANNOUNCE_SENDS ||
		    (stripe->posted &&
		     time_before(jiffies, stripe->announce_at)))
			continue;
		stripe->announce_at = jiffies +
				      (RS_ANNOUNCE_DELAY << stripe->posted++);
		wr.wr_cqe = &stripe->announce_cqe;
		if (ib_post_send(stripe->qp, &wr, NULL))
			rs_carrier_fail(&stripe->carrier, RS_CAUSE_TRANSPORT);
	}
}

/*
 * The lane sizes its offers and its timeouts by the carrier alone. The end that
 * dialed makes no offers on a stripe, and by refusing one that the peer has
 * accepted would fail the peer's carrier.
 */
static bool rs_stripe_matches(const struct rs_carrier *carrier,
			      const struct rs_carrier *stripe)
{
	if (stripe->dialed)
		return true;
	return stripe->max_offer >= carrier->max_offer &&
	       (carrier->reads_late || !stripe->reads_late);
}

/* @rdma is the lane's carrier, and held. */
static bool rs_stripe_add(struct rs_rdma *rdma, struct rs_rdma *stripe)
{
	bool fits;

	rs_carrier_lock(&rdma->carrier);
	fits = !rs_carrier_failed(&rdma->carrier) &&
	       !rs_stripe_clashes(rdma, stripe) &&
	       rs_stripe_matches(&rdma->carrier, &stripe->carrier);
	if (fits) {
		rdma->stripes[rdma->nr_stripes] = stripe;
		/* Pairs with rs_stripe_at(). */
		smp_store_release(&rdma->nr_stripes, rdma->nr_stripes + 1);
		rs_carrier_bind(&stripe->carrier, &rdma->carrier);
		rs_stat_inc(rdma->carrier.rn, RS_STAT_STRIPES);
		rs_stripes_announce(rdma);
	}
	rs_lane_send_and_notify(rdma->carrier.lane);
	rs_carrier_unlock(&rdma->carrier);
	return fits;
}

/* As rs_carrier_attach(), but gives @stripe to the lane's carrier. */
int rs_stripe_attach(struct rs_rdma *stripe,
		     int (*start)(struct rs_carrier *carrier))
{
	struct rs_lane *lane = stripe->carrier.lane;
	struct rs_rdma *rdma;
	bool added;

	rdma = rs_stripe_owner(stripe, rs_lane_hold_carrier(lane));
	added = rdma && rs_stripe_add(rdma, stripe);
	if (added && start && start(&stripe->carrier))
		rs_carrier_fail(&stripe->carrier, RS_CAUSE_TRANSPORT);
	rs_lane_release_carrier(lane);
	if (added)
		return 0;
	rs_carrier_discard(&stripe->carrier);
	return -ESTALE;
}

/* The queue pair on which the peer has the least left to pull. */
struct rs_rdma *rs_stripe_pick(struct rs_rdma *rdma)
{
	struct rs_rdma *best = rdma, *stripe;
	unsigned int i;

	rs_for_each_stripe(stripe, rdma, i)
		if (!stripe->carrier.dialed &&
		    rs_carrier_established(&stripe->carrier) &&
		    stripe->max_keys && stripe->keys_out < best->keys_out &&
		    stripe->stripe < rs_setting(max_rails))
			best = stripe;
	return best;
}

/* The queue pair of that @number, if there is one; 0 is the carrier's own. */
struct rs_rdma *rs_stripe_find(struct rs_rdma *rdma, u8 number, bool dialed)
{
	struct rs_rdma *stripe;
	unsigned int i;

	if (!number)
		return rdma;
	rs_for_each_stripe(stripe, rdma, i)
		if (stripe->stripe == number &&
		    stripe->carrier.dialed == dialed)
			return stripe;
	return NULL;
}

static bool rs_reads_stuck(const struct rs_rdma *rdma, unsigned long limit)
{
	return !list_empty(&rdma->reads) &&
	       time_after(jiffies, rdma->read_at + limit);
}

/* Pulls that end on one queue pair hide from the lane those stuck on another. */
void rs_stripes_watch(struct rs_carrier *carrier, unsigned long limit)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier), *stripe;
	unsigned int i;

	rs_for_each_stripe(stripe, rdma, i)
		if (rs_reads_stuck(stripe, limit))
			rs_carrier_fail(&stripe->carrier, RS_CAUSE_STUCK);
	if (rdma->nr_stripes && rs_reads_stuck(rdma, 2 * limit))
		rs_carrier_fail(carrier, RS_CAUSE_STUCK);
}
