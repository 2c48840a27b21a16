// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The request for a carrier of any type, and its answer: struct rs_wire_carry.
 * Either end may ask. Each request has a generation, and a lane takes only a
 * later one than it has. The two ends use different parities, so of two
 * requests that cross, both keep the same one.
 */

#include <crypto/algapi.h>

#include "link/internal.h"

void rs_conn_req_fill(struct rs_lane *lane, struct rs_wire_carry *carry,
		      u32 generation)
{
	*carry = (struct rs_wire_carry){
		.magic = cpu_to_be32(RS_WIRE_MAGIC),
		.version = RS_WIRE_VERSION,
		.lane = cpu_to_be16(lane->id),
		.generation = cpu_to_be32(generation),
		.link = cpu_to_be64(lane->link->peer_id),
	};
	memcpy(carry->token, lane->link->peer_token, RS_TOKEN_LEN);
}

static void rs_conn_req_seen(struct rs_lane *lane, u32 generation)
	__must_hold(&lane->lock)
{
	if (rs_seq_before(lane->dialer.generation, generation))
		lane->dialer.generation = generation;
}

/* Fills in a request, with a generation above all that we know of. */
void rs_conn_req_ask(struct rs_lane *lane, struct rs_wire_carry *carry)
{
	u32 generation;

	rs_lane_lock(lane);
	rs_conn_req_seen(lane, lane->generation);
	generation = lane->dialer.generation + 1;
	generation += (generation & 1) != lane->link->dialed;
	lane->dialer.generation = generation;
	rs_lane_unlock(lane);

	rs_conn_req_fill(lane, carry, generation);
}

/* The lane that a request has the token for, to be given to rs_lane_put(). */
struct rs_lane *rs_conn_req_admit(struct rs_net *rn, const void *data,
				  size_t len)
{
	const struct rs_wire_carry *carry = data;
	struct rs_link *link = NULL;
	struct rs_lane *lane;

	if (rs_carry_valid(data, len) &&
	    be16_to_cpu(carry->lane) < RS_LANE_SPARE + RS_SPARE_LANES)
		link = rs_link_by_token(rn, carry);
	if (link) {
		lane = rs_link_lane(link, be16_to_cpu(carry->lane), false, -1);
		if (!IS_ERR(lane))
			return lane;
		rs_link_put(link);
	}
	rs_stat_inc(rn, RS_STAT_HELLOS_REFUSED);
	return NULL;
}

/* Fills in the answer, and returns whether @generation is new enough. */
bool rs_conn_req_answer(struct rs_lane *lane, struct rs_wire_carry *carry,
			u32 generation)
{
	u32 now = READ_ONCE(lane->generation);

	rs_conn_req_fill(lane, carry, now);
	return rs_seq_before(now, generation);
}

/* Whether an answer, yes or no, is the peer's. If so, learns from it. */
bool rs_conn_req_answered(struct rs_lane *lane, const void *data, size_t len)
{
	const struct rs_wire_carry *carry = data;

	if (!rs_carry_valid(data, len) ||
	    crypto_memneq(carry->token, lane->link->token, RS_TOKEN_LEN))
		return false;

	rs_lane_lock(lane);
	rs_conn_req_seen(lane, be32_to_cpu(carry->generation));
	rs_lane_unlock(lane);
	return true;
}
