/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The mock peer: one link to the tested host, with one lane. Failures exit. */
#ifndef PEER_MOCK_H
#define PEER_MOCK_H

#include "peer.h"

#include <endian.h>

#include "link/credit.h"

#define GENERATION 1
/* No version, type or service has this number. */
#define UNKNOWN 200

struct batch {
	size_t len;
	union {
		struct rs_wire_batch hdr;
		/* With room for one that is too large. */
		u8 data[2 * RS_BATCH_SIZE];
	};
};

struct carrier_ops {
	/* NULL if @request is refused. */
	void *(*dial)(const struct rs_wire_carry *request);
	/* Says nothing of a carrier that has ended: receive() does. */
	void (*send)(void *carrier, const void *data, size_t len);
	/* Whether, within @ms, receive() has something to say. */
	bool (*await)(void *carrier, int ms);
	/* False once the carrier has ended. */
	bool (*receive)(void *carrier, struct batch *batch);
};

extern const struct carrier_ops rdma_carrier, tcp_carrier;

/**
 * struct mock - the mock's end of its link
 * @proof: the PROVE that the module must say yes to
 * @request: the request that got us @carrier
 * @ops: the kind of carrier
 * @carrier: the carrier
 * @credit: its credits
 * @seq: the number of our next batch
 * @ack: that of the module's
 * @in: the batch last received
 * @taken: how much of it has been looked at
 * @last_flow: the flow last opened
 * @flow: the one with the good messages; both by the module's names
 * @offset: the bytes sent in @flow
 * @edge: the end of its first window
 */
struct mock {
	struct rs_wire_hello proof;
	struct rs_wire_carry request;
	const struct carrier_ops *ops;
	void *carrier;
	struct rs_credit credit;
	u32 seq;
	u32 ack;
	struct batch in;
	size_t taken;
	u64 last_flow;
	u64 flow;
	u32 offset;
	u32 edge;
};

static inline struct rs_wire_frame *frame_of(void *body)
{
	return (struct rs_wire_frame *)body - 1;
}

/* hello.c */
struct rs_wire_hello hello_of(enum rs_hello_type type);
int hello_call(void);
bool hello_ask(int fd, struct rs_wire_hello *hello);
void hello_link(struct mock *mock);

/* lane.c */
void batch_begin(struct mock *mock, struct batch *batch);
void *batch_add(struct batch *batch, u64 flow, u8 type, u32 arg, size_t len);
struct rs_wire_open *batch_add_open(struct batch *batch, u64 flow, u8 service);
void batch_add_message(struct batch *batch, u64 flow, u32 offset, u32 claimed,
		       size_t len);
void batch_send(struct mock *mock, struct batch *batch);
const struct rs_wire_frame *await_frame(struct mock *mock, u64 flow, u8 type);
void await_contact(struct mock *mock);
void await_hang_up(struct mock *mock);
const struct rs_wire_frame *propose(struct mock *mock, u8 service,
				    const struct rs_wire_tuple *tuple);
u32 open_flow(struct mock *mock);

#endif /* PEER_MOCK_H */
