/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One direction of a flow, while carriers change under it: link/offer.c, pull.c,
 * pack.c, receive.c and recover.c. Every byte arrives, no READ names a dead key,
 * and none yields bytes from pages that the sender has been given back.
 *
 * The lane is what the model of replay shows it to be: it keeps frames in order
 * across carriers. READs are late, as on siw: their bytes are taken from the
 * pages when they complete, even if the sender has left the carrier.
 */
#include "common.inc"

#define BUG_VOID_OFFER_TAKEN 1
#define BUG_NO_REWIND 2
#define BUG_BYTES_AFTER_AN_OFFER_FREED 3
#define BUG_UNPINNED_BEFORE_REVOKED 4
#define BUG_NO_LINGERING 5
#define BUG_OLD_OFFER_UNANSWERED 6
#define BUG_CLOSE_WITH_PULLS_OPEN 7

#define BYTES 3
#define CHANGES 2
#define SENDER 0
#define RECEIVER 1

/* Sets of bytes are masks. */
#define range(from, to) ((1 << (to)) - (1 << (from)))
#define has(set, i) ((set) >> (i) & 1)
#define each(i) for (i : 0 .. BYTES - 1)

mtype = { DATA, OFFER, END, STATUS, CLOSE };
/* Type, start, end, and the generation of an offer's key. */
chan forth = [12] of { mtype, byte, byte, byte };
/* Type and rx.fetched. */
chan back = [12] of { mtype, byte };

/* An end that has retired a carrier has the next generation, and is not up. */
byte generation[2];
bool up[2] = true;
#define joined (up[SENDER] && up[RECEIVER] && generation[0] == generation[1])
#define may_retire (up[me] && generation[me] < CHANGES && \
		    generation[me] <= generation[peer])
#define may_attach (!up[me] && generation[me] <= generation[peer])

/* The sender's. @offer and @revoking give an offer's end by its start. */
byte base, keyed, pinned, lingering;
byte offer[BYTES], revoking[BYTES];
/* A lender may take back, for a copy, any pages that no offer holds. */
#define lent(i) has(pinned | lingering, i)

inline settle(below)
{
	each(i) {
		when(offer[i] && offer[i] <= below)
			revoking[i] = offer[i]; offer[i] = 0;
			when(bug(BUG_UNPINNED_BEFORE_REVOKED))
				pinned = pinned & ~range(i, revoking[i])
			done
		done
	}
}

inline release_sent()
{
	to = sent;
	each(i) {
		when(offer[i] && i < to && !bug(BUG_BYTES_AFTER_AN_OFFER_FREED))
			to = i
		done
	}
	when(to > base) base = to done;
	each(i) { assert(!has(keyed, i) || lent(i)) }
	i = 0; to = 0
}

inline pack(what, length)
{
	assert(sent >= base && nfull(forth));
	forth!what, sent, sent + length, (what == OFFER -> generation[me] : 0);
	when(what == OFFER)
		offer[sent] = sent + length;
		keyed = keyed | range(sent, sent + length);
		pinned = pinned | range(sent, sent + length)
	done;
	sent = sent + length;
	release_sent()
}

inline revoked(start)
{
	keyed = keyed & ~range(start, revoking[start]);
	pinned = pinned & ~range(start, revoking[start]);
	revoking[start] = 0
}

inline rewind()
{
	each(i) {
		when(offer[i] && !bug(BUG_NO_REWIND))
			sent = (base > fetched -> base : fetched)
		done;
		offer[i] = 0; revoking[i] = 0
	}
	when(!bug(BUG_NO_LINGERING)) lingering = lingering | pinned done;
	i = 0; keyed = 0; pinned = 0
}

active proctype Sender()
{
	byte sent, fetched, i, to;
	bool heard = true, end_sent, finished;
	mtype type;

#define may_pack(n) (up[me] && heard && !finished && sent + (n) <= BYTES)
accept:	do
	:: d_step { may_pack(1) -> pack(DATA, 1) }
	:: d_step { may_pack(1) -> pack(OFFER, 1) }
	:: d_step { may_pack(2) -> pack(OFFER, 2) }
	:: d_step { may_pack(0) && base == BYTES && !end_sent ->
		end_sent = true; forth!END, 0, 0, 0 }
	:: d_step { joined && !heard -> heard = true; lingering = 0 }
	:: d_step { joined && heard && len(back) ->
		back?type, to;
		if
		:: type == STATUS ->
			assert(to >= fetched); fetched = to;
			when(sent < fetched) sent = fetched done
		:: type == CLOSE -> finished = true; sent = BYTES; to = BYTES
		fi;
		settle(to); release_sent(); type = 0 }
	:: d_step { revoking[0] -> revoked(0) }
	:: d_step { revoking[1] -> revoked(1) }
	:: d_step { revoking[2] -> revoked(2) }
	:: d_step { may_retire ->
		up[me] = false; heard = false; generation[me]++; rewind() }
	:: d_step { may_attach -> up[me] = true }
	:: timeout -> break
	od;
	assert((end_sent || finished) && !pinned && !lingering)
}

inline forget_pending()
{
	holes = 0; here = 0; next = got
}

inline advance()
{
	do
	:: got < next && has(here, got) ->
		owe_status = owe_status || has(pulled, got);
		here = here & ~(1 << got); pulled = pulled & ~(1 << got); got++
	:: else -> break
	od
}

inline take_bytes()
{
	assert(!ended);
	if
	:: from > next
	:: to <= next ->
		when(type == OFFER && !bug(BUG_OLD_OFFER_UNANSWERED))
			owe_status = true
		done
	:: else ->
		if
		:: type == DATA -> here = here | range(next, to); next = to
		:: type == OFFER && (key == generation[me] || bug(BUG_VOID_OFFER_TAKEN)) ->
			holes = holes | range(next, to); next = to;
			when(key != generation[me]) dead_key = true done
		:: else
		fi
	fi;
	advance()
}

/* READs are asked for, served and completed in order. */
inline move_first(source, target)
{
	target = target | source & -source;
	source = source & source - 1
}

active proctype Receiver()
{
	byte got, next, holes, asked, served, here, pulled, from, to, key;
	bool owe_status, ended, closing, close_sent, dead_key;
	mtype type;

accept:	do
	:: d_step { joined && len(forth) ->
		forth?type, from, to, key;
		if
		:: closing
		:: !closing && type == END -> assert(got == BYTES); ended = true
		:: else -> take_bytes()
		fi;
		type = 0; from = 0; to = 0; key = 0 }
	:: d_step { holes -> move_first(holes, asked) }
	:: d_step { asked && joined ->
		assert(!dead_key && (keyed & asked & -asked));
		move_first(asked, served) }
	:: d_step { served ->
		do
		:: has(served, from) -> break
		:: else -> from++
		od;
		when(!closing)
			assert(lent(from));
			here = here | 1 << from; pulled = pulled | 1 << from
		done;
		served = served & ~(1 << from); from = 0;
		advance(); skip }
	:: d_step { owe_status && up[me] && !close_sent ->
		assert(nfull(back)); back!STATUS, got; owe_status = false }
	:: d_step { may_retire ->
		up[me] = false; generation[me]++;
		asked = 0; served = 0; pulled = 0; forget_pending() }
	:: d_step { may_attach -> up[me] = true }
	/* The owner closes, when that matters most. */
	:: d_step { !closing && !ended && (holes || asked || served) ->
		closing = true; pulled = 0; forget_pending() }
	:: d_step { closing && !close_sent && up[me] &&
		    (!asked && !served || bug(BUG_CLOSE_WITH_PULLS_OPEN)) ->
		close_sent = true; back!CLOSE, 0 }
	:: timeout -> break
	od;
	assert(ended || close_sent)
}
