/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Changing carriers: link/recover.c, conn_req.c, dial.c and xmit.c. Batches arrive
 * once and in order; after the last fault both ends settle on one rdma carrier.
 * Each dial takes a new generation, so a bound on those rules out a livelock.
 *
 * Assumed: an end dials one carrier at a time, and attaches as it says yes. In
 * the module the pauses before a dial make both usual, but not certain.
 */
#include "common.inc"

#define BUG_NO_PARITY 1
#define BUG_OLD_GENERATION_ATTACHED 2
#define BUG_OLD_CARRIER_HEARD 3
#define BUG_SENT_MEANS_DELIVERED 4
#define BUG_REPLAY_BEFORE_FIRST_HEADER 5

#define FAULTS 2
#define GENERATIONS 14
#define batches (2 - me)

/* A carrier is named by its generation and the end that dialed it. */
#define generation_of(c) ((c) / 2)
#define among(set, c) ((set) >> (c) & 1)
#define LONE 255

int stopped, on_tcp;
byte faults = FAULTS;
byte carrier[2];
/* By the end that dials: its call, and one that it gave up but may yet arrive. */
mtype = { ASKED, YES, NO };
byte call[2], told[2], stray[2];
mtype reply[2];
/* To each end: carrier, sequence number, and ack. */
chan wire[2] = [12] of { byte, byte, byte };

inline transmit(number)
{
	assert(nfull(wire[peer]));
	wire[peer]!carrier[me], number, next
}

inline stop(which)
{
	stopped = stopped | 1 << which
}

inline retire()
{
	when(carrier[me]) stop(carrier[me]) done;
	carrier[me] = 0; heard = false;
	when(!bug(BUG_SENT_MEANS_DELIVERED)) sent = acked done
}

inline attach(new)
{
	if
	:: generation < generation_of(new) || bug(BUG_OLD_GENERATION_ATTACHED) ->
		retire();
		carrier[me] = new; generation = generation_of(new);
		when(known < generation) known = generation done;
		when(new % 2 == me) transmit(LONE) done
	:: else -> stop(new)
	fi
}

inline dial()
{
	known++;
	when(known % 2 != me && !bug(BUG_NO_PARITY)) known++ done;
	assert(known <= GENERATIONS);
	call[me] = 2 * known + me; reply[me] = ASKED
}

inline hang_up()
{
	call[me] = 0; reply[me] = 0; told[me] = 0
}

inline receive()
{
	assert(ack <= batches);
	when(ack > acked) acked = ack done;
	when(sent < ack) sent = ack done;
	when(seq != LONE) assert(seq == next); next++ done;
	/* Timers are left to the model of credits: answer at once. */
	when(seq != LONE || !heard && carrier[me] % 2 != me) transmit(LONE) done;
	heard = true
}

active [2] proctype End()
{
	byte generation, known, sent, acked, next, c, seq, ack;
	bool heard;

accept:	do
	:: d_step { !call[me] && (!carrier[me] || among(on_tcp, carrier[me])) ->
		dial() }
	:: d_step { !call[me] && !carrier[me] && faults ->
		faults--; dial(); on_tcp = on_tcp | 1 << call[me] }
	:: d_step { reply[peer] == ASKED ->
		told[peer] = generation;
		reply[peer] = (generation < generation_of(call[peer]) -> YES : NO);
		attach(call[peer]) }
	:: d_step { stray[peer] -> attach(stray[peer]); stray[peer] = 0 }
	:: d_step { reply[me] == YES || reply[me] == NO ->
		when(known < told[me]) known = told[me] done;
		when(reply[me] == YES) attach(call[me]) done;
		hang_up() }
	:: d_step { call[me] && !stray[me] && faults ->
		faults--; stop(call[me]);
		when(reply[me] == ASKED) stray[me] = call[me] done;
		hang_up() }
	:: d_step { carrier[me] && faults -> faults--; retire() }
	:: d_step { carrier[me] && among(stopped, carrier[me]) -> retire() }

	:: d_step { carrier[me] && sent < batches &&
		    (heard || bug(BUG_REPLAY_BEFORE_FIRST_HEADER)) ->
		transmit(sent); sent++ }
	:: d_step { wire[me]?c, seq, ack ->
		/* Nobody speaks on a carrier that the other has yet to attach. */
		assert(generation_of(c) <= generation || among(stopped, c));
		when(c == carrier[me] || carrier[me] && bug(BUG_OLD_CARRIER_HEARD))
			receive()
		done;
		c = 0; seq = 0; ack = 0 }
	:: timeout -> break
	od;
	assert(acked == batches && carrier[me] == carrier[peer])
}
