// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Walks a batch as link/receive.c does, and checks what that takes on trust. */

#include <asm/byteorder.h>
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

static void check_span(const struct rs_wire_frame *frame, u32 len)
{
	u32 offset = be32_to_cpu(frame->arg);
	/* The flow's id means nothing here, so it supplies the flow's state. */
	u64 state = __be64_to_cpu(frame->flow);
	u64 next = state >> 26;
	u64 edge = next + (state & (2 * RS_WINDOW_MAX - 1));
	struct rs_span span;

	if (rs_span_fit(offset, len, next, edge, &span) != RS_FIT_NEW)
		return;
	assert(span.len && (u64)span.skip + span.len == len);
	assert(offset + span.skip == (u32)next);
	assert(span.skip <= next && next + span.len <= edge);
}

/* Whatever it settles has a fate, and nothing after that has. */
static void check_receipt(const struct rs_wire_receipt *receipt)
{
	static const struct rs_wire_receipt first;
	u64 settled = be64_to_cpu(receipt->settled);

	assert(be64_to_cpu(receipt->lost_to) <= settled);
	assert(rs_receipt_fate(&first, receipt, settled) != RS_FATE_PENDING);
	assert(!(settled + 1) ||
	       rs_receipt_fate(&first, receipt, settled + 1) ==
		       RS_FATE_PENDING);
}

static void check_frame(const struct rs_wire_frame *frame)
{
	const struct rs_wire_offer *offer = rs_frame_body(frame);
	size_t len = be16_to_cpu(frame->len);

	assert(frame->type >= RS_FRAME_OPEN && frame->type <= RS_FRAME_RECEIPT);
	assert(rs_outcome_from_wire(frame->code) < RS_OUT_LOCAL);

	switch (frame->type) {
	case RS_FRAME_OPEN:
		assert(len >= sizeof(struct rs_wire_open));
		break;
	case RS_FRAME_STATUS:
		assert(len >= sizeof(struct rs_wire_status));
		break;
	case RS_FRAME_CLOSE:
		assert(len >= sizeof(struct rs_wire_close));
		break;
	case RS_FRAME_RECEIPT:
		assert(len >= sizeof(struct rs_wire_receipt));
		check_receipt(rs_frame_body(frame));
		break;
	case RS_FRAME_OFFER:
		assert(len >= sizeof(*offer));
		len = be32_to_cpu(offer->len);
		assert(len >= RS_OFFER_MIN && len <= RS_OFFER_MAX);
		check_span(frame, len);
		break;
	case RS_FRAME_DATA:
		assert(len);
		check_span(frame, len);
		break;
	}
}

static void check_batch(const void *batch, size_t len)
{
	size_t offset = sizeof(struct rs_wire_batch);
	const struct rs_wire_frame *frame;

	if (!rs_batch_valid(batch, len))
		return;
	assert(len >= offset && len <= RS_BATCH_SIZE);

	while ((frame = rs_frame_at(batch, len, offset))) {
		assert(frame == batch + offset && !(offset % RS_FRAME_ALIGN));
		offset += rs_frame_size(be16_to_cpu(frame->len));
		assert(offset <= len);
		check_frame(frame);
	}
	/* A replay may be shorter than the batch in which we had got further. */
	assert(!rs_frame_at(batch, len, len + RS_FRAME_ALIGN));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	struct rs_wire_batch *copy;

	check_batch(data, len);
	if (len < sizeof(*copy))
		return 0;

	/* Again with the right length, which most mutations would spoil. */
	len -= len % RS_FRAME_ALIGN;
	copy = malloc(len);
	assert(copy);
	memcpy(copy, data, len);
	copy->len = cpu_to_be32(len);
	check_batch(copy, len);
	free(copy);
	return 0;
}
