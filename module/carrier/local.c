// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The local carrier: a lane whose two ends are the same. A batch is received as
 * it is sent, and a pull is one copy, from page to page.
 */

#include <linux/xarray.h>

#include "carrier/carrier.h"

/**
 * struct rs_local - a local carrier
 * @carrier: the common part
 * @offers: by key; under the lane's lock
 */
struct rs_local {
	struct rs_carrier carrier;
	struct xarray offers;
};

static struct rs_local *rs_local_of(struct rs_carrier *carrier)
{
	return container_of(carrier, struct rs_local, carrier);
}

static void rs_local_send(struct rs_carrier *carrier,
			  const struct rs_wire_batch *hdr,
			  struct rs_batch *batch)
{
	if (batch) {
		rs_lane_sent(carrier->lane, be32_to_cpu(hdr->seq) + 1);
		hdr = memcpy(batch->data, hdr, sizeof(*hdr));
	}
	/* It has no buffers to keep a batch in, and costs little to replace. */
	if (!rs_lane_receive(carrier, hdr, be32_to_cpu(hdr->len)))
		rs_carrier_fail(carrier, RS_CAUSE_MEMORY);
}

static int rs_local_expose(struct rs_carrier *carrier, struct rs_offer *offer)
{
	return xa_alloc(&rs_local_of(carrier)->offers, &offer->key, offer,
			xa_limit_31b, GFP_ATOMIC | __GFP_NOWARN);
}

static void rs_local_revoke(struct rs_carrier *carrier, struct rs_offer *offer)
{
	xa_erase(&rs_local_of(carrier)->offers, offer->key);
	rs_offer_revoked(carrier->lane, offer);
}

/* The sender keeps the offer until it hears that this pull is done. */
static int rs_local_pull(struct rs_carrier *carrier, struct rs_pull *pull)
{
	struct rs_offer *offer = xa_load(&rs_local_of(carrier)->offers,
					 pull->key);

	if (WARN_ON_ONCE(!offer || pull->addr + pull->sink->len > offer->len))
		return -EINVAL;
	rs_seg_copy(pull->sink, offer->seg,
		    offer->start - offer->seg->start + pull->addr);

	rs_carrier_lock(carrier);
	rs_pull_done(carrier->lane, pull, true);
	rs_lane_send_and_notify(carrier->lane);
	rs_carrier_unlock(carrier);
	return 0;
}

static void rs_local_stop(struct rs_carrier *carrier)
{
	xa_destroy(&rs_local_of(carrier)->offers);
}

static void rs_local_destroy(struct rs_carrier *carrier)
{
	kfree(rs_local_of(carrier));
}

static const struct rs_carrier_ops rs_local_ops = {
	.kind = RDMASOCK_CARRIER_LOCAL,
	.role = RS_ROLE_LOCAL,
	.send = rs_local_send,
	.expose = rs_local_expose,
	.revoke = rs_local_revoke,
	.pull = rs_local_pull,
	.stop = rs_local_stop,
	.destroy = rs_local_destroy,
};

static int rs_local_attach(struct rs_lane *lane)
{
	struct rs_local *local = kzalloc(sizeof(*local), GFP_KERNEL);

	if (!local)
		return -ENOMEM;
	xa_init_flags(&local->offers, XA_FLAGS_ALLOC);
	rs_carrier_init(&local->carrier, &rs_local_ops, lane, true);
	local->carrier.generation = rs_lane_generation(lane) + 1;
	local->carrier.max_offer = RS_OFFER_MAX;
	local->carrier.max_pulls = U32_MAX;
	return rs_carrier_attach(&local->carrier, NULL);
}

const struct rs_carrier_type rs_local_type = {
	.attach = rs_local_attach,
};
