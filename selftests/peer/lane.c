// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mock's batches and frames, by the rules. The cases then spoil them. */

#include "mock.h"

#define PROOF_PAUSE_US 10000
#define PROBE_MS 500

/* Receives one batch. False if the carrier has ended. */
static bool take_batch(struct mock *mock)
{
	struct batch *in = &mock->in;

	if (!mock->ops->receive(mock->carrier, in))
		return false;
	if (!rs_batch_valid(in->data, in->len) ||
	    !rs_credit_receive(&mock->credit, be16toh(in->hdr.credits)))
		fail("the module sent a bad header");
	mock->taken = sizeof(in->hdr);
	if (in->len > mock->taken && be32toh(in->hdr.seq) != mock->ack++)
		fail("the module sent a batch out of turn");
	return true;
}

static void need_batch(struct mock *mock)
{
	if (!take_batch(mock))
		fail("the module hung up");
}

/* Spends a credit. Frames that arrive while it waits for one are dropped. */
void batch_begin(struct mock *mock, struct batch *batch)
{
	while (!rs_credit_may_send(&mock->credit))
		need_batch(mock);

	memset(batch, 0, sizeof(*batch));
	batch->len = sizeof(batch->hdr);
	batch->hdr = (struct rs_wire_batch){
		.seq = htobe32(mock->seq),
		.ack = htobe32(mock->ack),
		.len = htobe32(batch->len),
		.credits = htobe16(rs_credit_spend(&mock->credit)),
	};
}

/* Adds a frame, and returns its body, which is zero. */
void *batch_add(struct batch *batch, u64 flow, u8 type, u32 arg, size_t len)
{
	struct rs_wire_frame *frame = (void *)batch->data + batch->len;

	*frame = (struct rs_wire_frame){
		.type = type,
		.len = htobe16(len),
		.arg = htobe32(arg),
		.flow = htobe64(flow),
	};
	batch->len += rs_frame_size(len);
	batch->hdr.len = htobe32(batch->len);
	return frame + 1;
}

/* From a port of the flow's own to the judge's inbox. */
struct rs_wire_open *batch_add_open(struct batch *batch, u64 flow, u8 service)
{
	struct rs_wire_open *open = batch_add(batch, flow, RS_FRAME_OPEN, 0,
					      sizeof(*open));

	frame_of(open)->code = service;
	open->tuple = (struct rs_wire_tuple){
		.saddr = lab_mapped(HOST_MOCK),
		.daddr = lab_mapped(HOST_TESTED),
		.sport = htons(PORT_INBOX + flow),
		.dport = htons(PORT_INBOX),
	};
	return open;
}

/* The first @len bytes of a message that is said to have @claimed. */
void batch_add_message(struct batch *batch, u64 flow, u32 offset, u32 claimed,
		       size_t len)
{
	struct rs_wire_message *hdr = batch_add(batch, flow, RS_FRAME_DATA,
						offset, sizeof(*hdr) + len);

	hdr->len = htobe32(claimed);
	strncpy((char *)(hdr + 1), GOOD_MESSAGE, len);
}

void batch_send(struct mock *mock, struct batch *batch)
{
	mock->seq += batch->len > sizeof(batch->hdr);
	mock->ops->send(mock->carrier, batch->data, batch->len);
}

static const struct rs_wire_frame *next_frame(struct mock *mock)
{
	const struct rs_wire_frame *frame;
	struct batch update;

	while (mock->taken == mock->in.len) {
		if (((mock->in.hdr.flags & RS_BATCH_F_ANSWER) ||
		     rs_credit_update_due(&mock->credit)) &&
		    rs_credit_may_send(&mock->credit)) {
			batch_begin(mock, &update);
			batch_send(mock, &update);
		}
		need_batch(mock);
	}
	frame = rs_frame_at(mock->in.data, mock->in.len, mock->taken);
	if (!frame)
		fail("the module sent a bad frame");
	mock->taken += rs_frame_size(be16toh(frame->len));
	return frame;
}

/* The next frame of @flow, which must be of @type unless that is 0. */
const struct rs_wire_frame *await_frame(struct mock *mock, u64 flow, u8 type)
{
	const struct rs_wire_frame *frame;

	do
		frame = next_frame(mock);
	while (be64toh(frame->flow) != (flow ^ 1));
	if (type && frame->type != type)
		fail("got frame %d with code %d, not frame %d", frame->type,
		     frame->code, type);
	return frame;
}

/*
 * Probes a new carrier until it answers, as the module does. siw can overlook a
 * SEND that closely follows its handshake, until another comes.
 */
void await_contact(struct mock *mock)
{
	struct batch probe;

	do {
		batch_begin(mock, &probe);
		probe.hdr.flags = RS_BATCH_F_ANSWER;
		batch_send(mock, &probe);
	} while (!mock->ops->await(mock->carrier, PROBE_MS));
	need_batch(mock);
}

void await_hang_up(struct mock *mock)
{
	while (take_batch(mock))
		;
}

/* The module's answer to a new flow, once it has checked the addresses. */
const struct rs_wire_frame *propose(struct mock *mock, u8 service,
				    const struct rs_wire_tuple *tuple)
{
	int64_t deadline = now_ms() + PATIENCE_MS;
	const struct rs_wire_frame *answer;
	struct rs_wire_open *open;
	struct batch batch;

	for (; now_ms() < deadline; usleep(PROOF_PAUSE_US)) {
		mock->last_flow += 2;
		batch_begin(mock, &batch);
		open = batch_add_open(&batch, mock->last_flow, service);
		if (tuple)
			open->tuple = *tuple;
		batch_send(mock, &batch);
		answer = await_frame(mock, mock->last_flow, 0);
		if (answer->type != RS_FRAME_REFUSE ||
		    answer->code != RS_OUT_NOT_YET)
			return answer;
	}
	fail("the module keeps saying \"not yet\"");
}

/* Opens the next message flow, and returns its window. */
u32 open_flow(struct mock *mock)
{
	const struct rs_wire_frame *answer = propose(mock, RS_SERVICE_MESSAGE,
						     NULL);
	const struct rs_wire_status *status;

	if (answer->type != RS_FRAME_ACCEPT)
		fail("a good flow was refused with code %d", answer->code);
	status = rs_frame_body(
		await_frame(mock, mock->last_flow, RS_FRAME_STATUS));
	return be64toh(status->edge);
}
