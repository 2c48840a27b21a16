// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks on what a peer sends, as far as they need no state. */

#include <asm/byteorder.h>
#include <linux/build_bug.h>
#include <linux/stddef.h>

#include "link/wire.h"

static_assert(sizeof(struct rs_wire_hello) == 208);
static_assert(sizeof(struct rs_wire_batch) == 16);
static_assert(sizeof(struct rs_wire_frame) == 16);
/* InfiniBand and RoCE leave 56 bytes of a connection request to us. */
static_assert(sizeof(struct rs_wire_carry) == 40);
static_assert(sizeof(struct rs_wire_request) == 56);
static_assert(sizeof(struct rs_wire_answer) == 16);
/* All the room that TCP has for options. */
static_assert(sizeof(struct rs_wire_option) == 40);

bool rs_hello_valid(const struct rs_wire_hello *hello)
{
	return be32_to_cpu(hello->magic) == RS_WIRE_MAGIC &&
	       hello->version == RS_WIRE_VERSION &&
	       hello->type >= RS_HELLO_GREETING &&
	       hello->type <= RS_HELLO_BUSY &&
	       hello->nr_addrs <= RS_HELLO_ADDRS;
}

/* @len may be too long: private data arrives padded. */
bool rs_carry_valid(const void *data, size_t len)
{
	const struct rs_wire_carry *carry = data;

	return data && len >= sizeof(*carry) &&
	       be32_to_cpu(carry->magic) == RS_WIRE_MAGIC &&
	       carry->version == RS_WIRE_VERSION &&
	       carry->stripe < RS_RAILS_MAX;
}

bool rs_batch_valid(const void *data, size_t len)
{
	const struct rs_wire_batch *hdr = data;

	return len >= sizeof(*hdr) && len <= RS_BATCH_SIZE &&
	       !(len % RS_FRAME_ALIGN) && be32_to_cpu(hdr->len) == len;
}

static bool rs_offer_valid(const struct rs_wire_offer *offer)
{
	u32 len = be32_to_cpu(offer->len);

	return offer->stripe < RS_RAILS_MAX && len >= RS_OFFER_MIN &&
	       len <= RS_OFFER_MAX;
}

static bool rs_receipt_valid(const struct rs_wire_receipt *receipt)
{
	u64 from = be64_to_cpu(receipt->lost_from);
	u64 to = be64_to_cpu(receipt->lost_to);
	u64 lost = be64_to_cpu(receipt->lost);

	return from <= to && to <= be64_to_cpu(receipt->settled) &&
	       to - from <= lost && lost <= to;
}

static bool rs_body_valid(const struct rs_wire_frame *frame, size_t len)
{
	switch (frame->type) {
	case RS_FRAME_OPEN:
		return len == sizeof(struct rs_wire_open);
	case RS_FRAME_ACCEPT:
	case RS_FRAME_REFUSE:
	case RS_FRAME_MARK:
	case RS_FRAME_END:
		return !len;
	case RS_FRAME_DATA:
		return len;
	case RS_FRAME_OFFER:
		return len == sizeof(struct rs_wire_offer) &&
		       rs_offer_valid(rs_frame_body(frame));
	case RS_FRAME_STATUS:
		return len == sizeof(struct rs_wire_status);
	case RS_FRAME_CLOSE:
		return len == sizeof(struct rs_wire_close);
	case RS_FRAME_RECEIPT:
		return len == sizeof(struct rs_wire_receipt) &&
		       rs_receipt_valid(rs_frame_body(frame));
	default:
		return false;
	}
}

/* The frame at @offset of a batch, if it is whole, known and well formed. */
const struct rs_wire_frame *rs_frame_at(const void *batch, size_t len,
					size_t offset)
{
	const struct rs_wire_frame *frame;
	size_t body;

	if (offset > len || len - offset < sizeof(*frame))
		return NULL;
	frame = batch + offset;
	body = be16_to_cpu(frame->len);
	if (rs_frame_size(body) > len - offset || !rs_body_valid(frame, body))
		return NULL;
	return frame;
}

/*
 * Places @len bytes, whose offset ends in the 32 bits of @offset, in a flow
 * that expects offset @next and whose window ends at @edge.
 */
enum rs_fit rs_span_fit(u32 offset, u32 len, u64 next, u64 edge,
			struct rs_span *span)
{
	s64 ahead = (s32)(offset - (u32)next);

	if (ahead < 0 && (u64)-ahead > next)
		return RS_FIT_BAD;
	if (next + ahead + len > edge)
		return RS_FIT_BAD;
	if (ahead > 0)
		return RS_FIT_EARLY;
	if (-ahead >= len)
		return RS_FIT_OLD;
	span->skip = -ahead;
	span->len = len - span->skip;
	return RS_FIT_NEW;
}

/* A later release may know more reasons; any of them is a failure. */
enum rs_outcome rs_outcome_from_wire(u8 code)
{
	return code < RS_OUT_LOCAL ? code : RS_OUT_RESET;
}

/*
 * What receipt @now says of a message that ends at @end, past what @last settled.
 * If a whole run of drops lies between the two, it cannot be told where.
 */
enum rs_fate rs_receipt_fate(const struct rs_wire_receipt *last,
			     const struct rs_wire_receipt *now, u64 end)
{
	u64 lost = be64_to_cpu(now->lost) - be64_to_cpu(last->lost);
	u64 from = be64_to_cpu(now->lost_from);
	u64 to = be64_to_cpu(now->lost_to);

	if (end > be64_to_cpu(now->settled))
		return RS_FATE_PENDING;
	if (end > to)
		return RS_FATE_QUEUED;
	if (end > from)
		return RS_FATE_DROPPED;
	return lost == to - from ? RS_FATE_QUEUED : RS_FATE_UNKNOWN;
}

bool rs_request_valid(const struct rs_wire_request *request)
{
	u32 len = be32_to_cpu(request->len);

	switch (request->type) {
	case RS_OP_READ:
	case RS_OP_WRITE:
		return len && len <= RS_MESSAGE_MAX;
	case RS_OP_ADD:
	case RS_OP_SWAP:
		return len == sizeof(u64);
	default:
		return false;
	}
}

/* Whether the request stays within a region of @size bytes. */
bool rs_request_fits(const struct rs_wire_request *request, u64 size)
{
	u64 offset = be64_to_cpu(request->offset);

	return offset <= size && be32_to_cpu(request->len) <= size - offset;
}

/* What an atomic leaves in a word that holds @old. */
u64 rs_atomic_apply(const struct rs_wire_request *request, u64 old)
{
	u64 value = be64_to_cpu(request->value);
	u64 mask = be64_to_cpu(request->mask);

	if (request->type == RS_OP_ADD)
		return ((old & ~mask) + (value & ~mask)) ^
		       ((old ^ value) & mask);
	if ((old ^ be64_to_cpu(request->compare)) &
	    be64_to_cpu(request->compare_mask))
		return old;
	return (old & ~mask) | (value & mask);
}
