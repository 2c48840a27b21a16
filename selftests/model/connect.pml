/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Both ends want a link at once: link/resolve.c and hello_reply.c. Each ends up with a
 * name for a link that both hold, and there is only one. One end may begin with
 * a stale link, which the other has forgotten; only then may there be two.
 *
 * Assumed: the pause before a new try outlasts the peer's current try.
 */
#include "common.inc"

#define BUG_NO_WINNER 1
#define BUG_BOTH_WIN 2
#define BUG_PENDING_LINK_DISOWNED 3
#define BUG_NOT_CHECKED_UNDER_THE_LOCK 4
#define BUG_NEVER_FRESH 5

#define TRIES 4

mtype = { HELLO, UP };
mtype = { LINK, PROVE, YES, NO, BUSY };
mtype = { IDLE, LOOKING, ADDING, ASKING, PAUSED, NAMED };

/* The links that there can be, and what each end holds of them. */
#define DIALED_BY(end) (1 + (end))
#define STALE 3
#define at(end, link) links[4 * (end) + (link)]
mtype links[8];
bool stale, stale_dialed;

/* By the end that calls. A request has a type, a link, and FRESH. */
mtype resolve[2] = IDLE;
chan request[2] = [1] of { mtype, byte, bool };
chan reply[2] = [1] of { mtype };

#define any_link (at(me, STALE) -> STALE : \
		  (at(me, DIALED_BY(peer)) -> DIALED_BY(peer) : 0))
/* End 0 has the lower node id. */
#define ours_wins (!bug(BUG_NO_WINNER) && (me == 0 || bug(BUG_BOTH_WIN)) && \
		   (at(me, DIALED_BY(me)) || at(me, STALE) && stale_dialed))
#define shared(link) (at(0, link) == UP && at(1, link) == UP)

inline ask(what)
{
	resolve[me] = ASKING;
	request[me]!what, link, fresh && !bug(BUG_NEVER_FRESH)
}

inline greet()
{
	if
	:: type == LINK && !forced && ours_wins -> type = BUSY
	:: type == LINK && (forced || !ours_wins) -> at(me, asked) = UP; type = YES
	:: type == PROVE && at(me, asked) == UP -> type = YES
	:: type == PROVE && at(me, asked) == HELLO &&
	   !bug(BUG_PENDING_LINK_DISOWNED) -> type = BUSY
	:: else -> type = NO
	fi;
	reply[peer]!type
}

active [2] proctype End()
{
	byte tries, link, asked;
	bool fresh, forced;
	mtype type;

accept:	do
	:: atomic { !stale && resolve[0] == IDLE && resolve[1] == IDLE && !tries ->
		stale = true; at(me, STALE) = UP;
		if :: stale_dialed = true :: skip fi }
	:: d_step { resolve[me] == IDLE ->
		/* The last try may find the peer's link pending, and a new try follow. */
		tries++; assert(tries < TRIES || stale && tries <= TRIES + 1);
		fresh = tries >= TRIES; resolve[me] = LOOKING }
	:: d_step { resolve[me] == LOOKING ->
		if
		:: any_link -> link = any_link; ask(PROVE)
		:: else -> resolve[me] = ADDING
		fi }
	:: d_step { resolve[me] == ADDING ->
		if
		:: fresh || !any_link || bug(BUG_NOT_CHECKED_UNDER_THE_LOCK) ->
			link = DIALED_BY(me); at(me, link) = HELLO; ask(LINK)
		:: else -> resolve[me] = PAUSED
		fi }
	:: d_step { reply[me]?type ->
		when(link == DIALED_BY(me)) at(me, link) = (type == YES -> UP : 0) done;
		if
		:: type == YES -> resolve[me] = NAMED
		:: type == BUSY -> resolve[me] = PAUSED
		:: type == NO -> fresh = true; resolve[me] = ADDING
		fi }
	:: d_step { resolve[me] == PAUSED && resolve[peer] != LOOKING &&
		    resolve[peer] != ADDING && resolve[peer] != ASKING -> resolve[me] = IDLE }
	:: d_step { request[peer]?type, asked, forced -> greet() }
	:: timeout -> break
	od;
	assert(resolve[me] == NAMED && shared(link));
	assert(stale || !at(me, DIALED_BY(0)) || !at(me, DIALED_BY(1)))
}
