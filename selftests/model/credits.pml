/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Credits and lone updates: link/credit.h, xmit.c and timer.c. No ring is
 * overrun, every batch is sent and acknowledged, and then both ends are silent.
 */
#include "common.inc"

#define BUG_UPDATE_EARNS_NO_CREDIT 1
#define BUG_UPDATE_FOR_EVERY_SEND 2
#define BUG_UPDATE_ARMS_THE_TIMER 3
#define BUG_UPDATE_TAKES_NO_CREDIT 4

#define RING_MIN 4
#define RING_MAX 5
/* End 0 has more than a ring of them. */
#define batches (me == 0 -> 5 : 1)

/* To each end: credits, whether it has frames, its ack, and ANSWER. */
chan wire[2] = [RING_MAX + 1] of { byte, bool, byte, bool };
byte ring[2] = RING_MIN;

#define may_send (held > 1 || held && owed)
#define threshold (bug(BUG_UPDATE_FOR_EVERY_SEND) -> 1 : ring[me] / 2)

inline transmit(batch)
{
	assert(len(wire[peer]) < ring[peer]);
	wire[peer]!owed, batch, received, ask;
	when(batch || !bug(BUG_UPDATE_TAKES_NO_CREDIT)) held-- done;
	owed = 0; ask = false; answer = false; ack_owed = false
}

active [2] proctype End()
{
	/* End 0 has dialed. */
	byte held = RING_MIN * peer, owed = RING_MIN * peer;
	bool ask = peer, heard, answer, ack_owed, probed;
	byte sent, acked, received, credits;
	bool frames, asked;

accept:	do
	:: d_step { may_send && heard && sent < batches -> sent++; transmit(true) }
	:: d_step { may_send && (ask || answer || owed >= threshold) ->
		transmit(false) }
	:: d_step { wire[me]?credits, frames, acked, asked ->
		assert(owed < ring[me]);
		held = held + credits; heard = true;
		when(frames || !bug(BUG_UPDATE_EARNS_NO_CREDIT)) owed++ done;
		answer = answer || asked;
		received = received + frames;
		ack_owed = ack_owed || frames || bug(BUG_UPDATE_ARMS_THE_TIMER);
		credits = 0; frames = false; asked = false }
	:: d_step { ack_owed && !answer -> answer = true }
	:: d_step { !probed && me == 1 -> probed = true; ask = true }
	:: d_step { ring[me] < RING_MAX && me == 1 -> ring[me]++; owed++ }
	:: timeout -> break
	od;
	assert(acked == batches && !ask && !answer)
}
