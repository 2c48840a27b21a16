/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the three hosts agree on: the cases, and the steps of one. */
#ifndef PEER_PEER_H
#define PEER_PEER_H

#include "hosts.h"

#include "link/wire.h"

#define PORT_CONTROL 7000
#define PORT_ECHO 7001
/* On the tested host, the ends of the bystander's and the mock's traffic. */
#define PORT_TRAFFIC 7002
#define PORT_INBOX 7003

#define GOOD_MESSAGE "a good message"
/* Flows that one case may open, and how much it leaves in each. */
#define HOARD_FLOWS 128
#define HOARD_BYTES 4096

enum carrier {
	ON_RDMA = 1,
	ON_TCP = 2,
	ON_BOTH = ON_RDMA | ON_TCP,
};

/* What bad input must cost its sender. */
enum cost {
	COSTS_LINK,
	COSTS_CARRIER,
	COSTS_FLOW,
	/* A hello or a request for a carrier is refused, and counted. */
	COSTS_HELLO,
	/* It is declined or ignored. */
	COSTS_NOTHING,
};

struct mock;

struct bad_case {
	const char *name;
	/* Exits if the module's answer is not the right one. */
	void (*act)(struct mock *mock, long arg);
	long arg;
	enum cost cost;
	enum carrier carriers;
};

/* A case begins with this, on a connection of its own to PORT_CONTROL. */
struct order {
	uint32_t index;
	uint32_t carrier;
};

/* Then the judge sends this for each further step. The mock does when done. */
#define STEP '\0'

static inline bool keeps_carrier(const struct bad_case *bad)
{
	return bad->cost != COSTS_LINK && bad->cost != COSTS_CARRIER;
}

/* Each list ends with an entry that has no name. */
extern const struct bad_case bad_batches[], bad_frames[], bad_claims[];

/* NULL past the last. */
const struct bad_case *bad_case(unsigned int index);

int run_judge(void);
int run_echo(void);
int run_mock(void);

/* traffic.c: one round is in flight from begin to end. These exit on failure. */
void traffic_open(void);
size_t traffic_begin(void);
void traffic_end(void);

#endif /* PEER_PEER_H */
