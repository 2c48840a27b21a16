// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Batches whose length, number, acknowledgment or credits are wrong. */

#include "mock.h"

/* But for what the case does to it, this would deliver a message. */
static void begin_message(struct mock *mock, struct batch *batch)
{
	batch_begin(mock, batch);
	batch_add_message(batch, mock->flow, mock->offset, 1, 1);
}

/* Sends @len bytes, and leaves the header as it was. */
static void cut(struct mock *mock, long len)
{
	struct batch batch;

	begin_message(mock, &batch);
	batch.len = len;
	batch_send(mock, &batch);
}

static void misstate_length(struct mock *mock, long len)
{
	struct batch batch;

	begin_message(mock, &batch);
	batch.hdr.len = htobe32(len);
	batch_send(mock, &batch);
}

/* Sends @len bytes, and says so. */
static void resize(struct mock *mock, long len)
{
	struct batch batch;

	begin_message(mock, &batch);
	batch.len = len;
	batch.hdr.len = htobe32(len);
	batch_send(mock, &batch);
}

static void shift_number(struct mock *mock, long by)
{
	struct batch batch;

	begin_message(mock, &batch);
	batch.hdr.seq = htobe32(mock->seq + by);
	batch_send(mock, &batch);
}

static void acknowledge(struct mock *mock, long ack)
{
	struct batch batch;

	begin_message(mock, &batch);
	batch.hdr.ack = htobe32(ack);
	batch_send(mock, &batch);
}

static void give_credits(struct mock *mock, long credits)
{
	struct batch batch;

	begin_message(mock, &batch);
	batch.hdr.credits = htobe16(credits);
	batch_send(mock, &batch);
}

/* Gives no credit back, so the module soon cannot return ours. */
static void overrun(struct mock *mock, long count)
{
	struct batch batch;

	batch_begin(mock, &batch);
	batch.hdr.credits = 0;
	while (count--)
		batch_send(mock, &batch);
}

const struct bad_case bad_batches[] = {
	/* On tcp, the module rightly waits for the rest of these two. */
	{ "half a batch header", cut, 8, COSTS_LINK, ON_RDMA },
	{ "truncated batch", cut, 24, COSTS_LINK, ON_RDMA },
	{ "batch length of 0", misstate_length, 0, COSTS_LINK, ON_BOTH },
	{ "batch length of 4 GiB", misstate_length, 0xfffffff8, COSTS_LINK,
	  ON_BOTH },
	{ "unaligned batch", resize, 37, COSTS_LINK, ON_BOTH },
	{ "half a frame header", resize, 24, COSTS_LINK, ON_BOTH },
	{ "truncated frame", resize, 32, COSTS_LINK, ON_BOTH },
	{ "oversized batch", resize, RS_BATCH_SIZE + 8, COSTS_LINK, ON_TCP },
	/* The device refuses it, and the module sees only that. */
	{ "oversized batch", resize, RS_BATCH_SIZE + 8, COSTS_CARRIER,
	  ON_RDMA },
	{ "skipped batch number", shift_number, 1, COSTS_LINK, ON_BOTH },
	{ "repeated batch number", shift_number, -1, COSTS_LINK, ON_RDMA },
	{ "acknowledgment of the unsent", acknowledge, 1000, COSTS_LINK,
	  ON_BOTH },
	{ "acknowledgment taken back", acknowledge, 0, COSTS_LINK, ON_RDMA },
	{ "too many credits", give_credits, RS_RING_MAX + 1, COSTS_LINK,
	  ON_BOTH },
	/* On rdma, the device might run out of buffers first. */
	{ "sending without credit", overrun, 2 * RS_RING_MAX, COSTS_LINK,
	  ON_TCP },
	{}
};
