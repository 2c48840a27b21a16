// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Frames that are malformed, outside the window, or out of turn. */

#include "mock.h"

#include "rdmasock.h"

#define OUTSIDE_WINDOW (2 * RS_WINDOW_MAX)

static void send_frame(struct mock *mock, u64 flow, u8 type, u32 arg,
		       size_t len)
{
	struct batch batch;

	batch_begin(mock, &batch);
	batch_add(&batch, flow, type, arg, len);
	batch_send(mock, &batch);
}

static void bodiless(struct mock *mock, long type)
{
	send_frame(mock, mock->flow, type, mock->offset, 0);
}

static void long_body(struct mock *mock, long type)
{
	send_frame(mock, mock->flow, type, mock->offset, 256);
}

static void data_at(struct mock *mock, long offset)
{
	send_frame(mock, mock->flow, RS_FRAME_DATA, offset, 1);
}

/* The window has not moved for one short message. */
static void data_at_edge(struct mock *mock, long past)
{
	data_at(mock, mock->edge + past - 1);
}

static void end_at(struct mock *mock, long past)
{
	send_frame(mock, mock->flow, RS_FRAME_END, mock->offset + past, 0);
}

static void after_end(struct mock *mock, long len)
{
	end_at(mock, 0);
	send_frame(mock, mock->flow, RS_FRAME_DATA, mock->offset, len);
}

static void twice(struct mock *mock, long type)
{
	bodiless(mock, type);
	bodiless(mock, type);
}

static void stray_data(struct mock *mock, long flow)
{
	send_frame(mock, flow, RS_FRAME_DATA, 0,
		   sizeof(struct rs_wire_message));
}

/* The mock has registered nothing for reading, so no key is good. */
static void send_offer(struct mock *mock, u32 offset, u32 len, u16 lane,
		       u8 stripe)
{
	struct rs_wire_offer *offer;
	struct batch batch;

	batch_begin(mock, &batch);
	offer = batch_add(&batch, mock->flow, RS_FRAME_OFFER, offset,
			  sizeof(*offer));
	offer->len = htobe32(len);
	offer->generation = htobe32(GENERATION);
	offer->lane = htobe16(lane);
	offer->stripe = stripe;
	batch_send(mock, &batch);
}

static void offer_of(struct mock *mock, long len)
{
	send_offer(mock, mock->offset, len, 0, 0);
}

static void offer_at(struct mock *mock, long offset)
{
	send_offer(mock, offset, RS_OFFER_MIN, 0, 0);
}

static void offer_on(struct mock *mock, long lane)
{
	send_offer(mock, mock->offset, RS_OFFER_MIN, lane, 0);
}

static void offer_striped(struct mock *mock, long stripe)
{
	send_offer(mock, mock->offset, RS_OFFER_MIN, 0, stripe);
}

static void send_status(struct mock *mock, u64 edge, u64 fetched, u8 flags)
{
	struct rs_wire_status *status;
	struct batch batch;

	batch_begin(mock, &batch);
	status = batch_add(&batch, mock->flow, RS_FRAME_STATUS, 0,
			   sizeof(*status));
	frame_of(status)->code = flags;
	status->edge = htobe64(edge);
	status->fetched = htobe64(fetched);
	batch_send(mock, &batch);
}

static void window_of(struct mock *mock, long edge)
{
	send_status(mock, edge, 0, 0);
}

static void shrink_window(struct mock *mock, long edge)
{
	window_of(mock, edge);
	window_of(mock, edge - 1);
}

static void claim_fetched(struct mock *mock, long fetched)
{
	send_status(mock, 0, fetched, 0);
}

static void flag_status(struct mock *mock, long flags)
{
	send_status(mock, 0, 0, flags);
}

/* Counts from the flow that is open. */
static void open_as(struct mock *mock, long past)
{
	struct batch batch;

	batch_begin(mock, &batch);
	batch_add_open(&batch, mock->flow + past, RS_SERVICE_MESSAGE);
	batch_send(mock, &batch);
}

/* In a flow of its own. */
static void begin_message(struct mock *mock, u32 claimed, size_t len)
{
	struct batch batch;

	if (open_flow(mock) < sizeof(struct rs_wire_message) + len)
		fail("a new flow has no room for %zu bytes", len);
	batch_begin(mock, &batch);
	batch_add_message(&batch, mock->last_flow, 0, claimed, len);
	batch_send(mock, &batch);
}

static void huge_message(struct mock *mock, long claimed)
{
	begin_message(mock, claimed, 1);
	if (await_frame(mock, mock->last_flow, RS_FRAME_CLOSE)->code !=
	    RS_OUT_RESET)
		fail("the flow was closed, but not reset");
}

/* Memory must follow what was sent, and not what was announced. */
static void hoard(struct mock *mock, long flows)
{
	while (flows--)
		begin_message(mock, RDMASOCK_MESSAGE_MAX, HOARD_BYTES);
}

/* A frame is read the same way on both carriers, so most cases use one. */
const struct bad_case bad_frames[] = {
	{ "frame of type 0", bodiless, 0, COSTS_LINK, ON_RDMA },
	{ "frame of unknown type", bodiless, UNKNOWN, COSTS_LINK, ON_BOTH },
	{ "empty DATA", bodiless, RS_FRAME_DATA, COSTS_LINK, ON_TCP },
	{ "truncated OFFER", bodiless, RS_FRAME_OFFER, COSTS_LINK, ON_RDMA },
	{ "truncated CLOSE", bodiless, RS_FRAME_CLOSE, COSTS_LINK, ON_TCP },
	{ "oversized STATUS", long_body, RS_FRAME_STATUS, COSTS_LINK, ON_RDMA },
	{ "oversized END", long_body, RS_FRAME_END, COSTS_LINK, ON_TCP },
	{ "DATA just inside the window", data_at_edge, 0, COSTS_NOTHING,
	  ON_RDMA },
	{ "DATA just outside the window", data_at_edge, 1, COSTS_LINK,
	  ON_BOTH },
	{ "DATA before the start", data_at, -1, COSTS_LINK, ON_RDMA },
	{ "DATA after END", after_end, 1, COSTS_LINK, ON_TCP },
	{ "DATA for no flow", stray_data, 999, COSTS_NOTHING, ON_TCP },
	{ "END at the wrong offset", end_at, 1, COSTS_LINK, ON_TCP },
	{ "second MARK", twice, RS_FRAME_MARK, COSTS_LINK, ON_TCP },
	{ "ACCEPT of no OPEN", bodiless, RS_FRAME_ACCEPT, COSTS_LINK, ON_TCP },
	{ "OPEN of an open flow", open_as, 0, COSTS_LINK, ON_TCP },
	{ "OPEN with the module's parity", open_as, 1, COSTS_LINK, ON_TCP },
	{ "undersized offer", offer_of, RS_OFFER_MIN - 1, COSTS_LINK, ON_RDMA },
	{ "oversized offer", offer_of, UINT32_MAX, COSTS_LINK, ON_RDMA },
	{ "offer outside the window", offer_at, OUTSIDE_WINDOW, COSTS_LINK,
	  ON_RDMA },
	{ "offer on another lane", offer_on, 1, COSTS_LINK, ON_RDMA },
	{ "offer on stripe 4", offer_striped, 4, COSTS_LINK, ON_RDMA },
	{ "offer on a stripe that was never dialed", offer_striped, 1,
	  COSTS_CARRIER, ON_RDMA },
	{ "offer that cannot be pulled", offer_on, 0, COSTS_LINK, ON_TCP },
	{ "offer with a bad key", offer_on, 0, COSTS_CARRIER, ON_RDMA },
	{ "oversized window", window_of, OUTSIDE_WINDOW + 1, COSTS_LINK,
	  ON_TCP },
	{ "shrinking window", shrink_window, 4096, COSTS_LINK, ON_TCP },
	{ "STATUS of unsent bytes", claim_fetched, 1, COSTS_LINK, ON_RDMA },
	{ "STATUS of an unsent END", flag_status, RS_STATUS_F_ENDED, COSTS_LINK,
	  ON_TCP },
	{ "oversized message", huge_message, RDMASOCK_MESSAGE_MAX + 1,
	  COSTS_FLOW, ON_RDMA },
	{ "many unfinished messages", hoard, HOARD_FLOWS, COSTS_NOTHING,
	  ON_RDMA },
	{}
};
