/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A stream's switch and close: stream/switch.c, end.c and recv.c, over the flow of
 * link/pack.c and receive.c. Bytes arrive in order; an end of file comes only
 * after all that was written; every close completes; and nothing is reset that
 * TCP would not reset, unless the link dies or an end requires it.
 *
 * End 0 has connected. Bytes are counted, and a window is unbounded.
 */
#include "common.inc"

#define BUG_FIN_BEFORE_END_IS_ANSWERED 1
#define BUG_FAILED_FLOW_CLOSES_THE_ANCHOR 2
#define BUG_WINDOW_BEFORE_THE_SWITCH_POINT 3
#define BUG_END_BEFORE_THE_WINDOW 4
#define BUG_ACCEPTOR_SWITCHES_FIRST 5

#define WRITES 2

mtype = { OPEN, ACCEPT, REFUSE, MARK, DATA, STATUS, END, CLOSE };
mtype = { OPENING, OPENED, FINISHED };
mtype = { SWITCH, STAY };
mtype = { DONE, RESET, WITHDRAWN, LOST };

/* To each end: a frame's type, code and argument. */
chan lane[2] = [8] of { mtype, mtype, byte };
bool deaf[2], link_dead, begun, excused;

/* By end: what its application has done, and what its anchor has sent. */
byte written[2], taken[2], tcp_sent[2];
bool shut[2], closed[2], fin_sent[2], rst_sent[2];

#define switching (rx_mark == SWITCH && !dropped)
#define rude(end) (closed[end] && taken[end] < written[1 - (end)])
#define peer_closed (outcome == DONE)
#define flow_written (written[me] - tcp_sent[me])
#define flow_taken (taken[me] > tcp_got -> taken[me] - tcp_got : 0)
#define verdict (resetting || !opened && !peer_closed || outcome == RESET || \
		 rx_mark == SWITCH && !rx_ended || \
		 tx_link && !tx_ended && !(peer_closed && peer_took >= flow_written))

#define put(what, how, argument) \
	assert(nfull(lane[peer])); \
	when(!link_dead && !deaf[peer]) lane[peer]!what, how, argument done

#define has_work (!released && !dropped && (state || tx_link))
#define kick() kicked = has_work

/* What can no longer matter would only multiply the states. */
inline forget()
{
	kicked = 0; tx_link = 0; rx_link = 0; resetting = 0; dropped = 0;
	opened = 0; window = 0; mark_sent = 0; ending = 0; end_sent = 0;
	tx_ended = 0; rx_ended = 0; close_sent = 0; close_code = 0; outcome = 0;
	flow_got = 0; flow_sent = 0; rx_point = 0; peer_took = 0;
	tx_mark = 0; rx_mark = 0
}

/* Sends the frames that are due. */
inline pack()
{
	when(state == OPENING || state == OPENED || state == FINISHED && opened)
		when(tx_mark && !mark_sent && state != FINISHED)
			mark_sent = true; put(MARK, tx_mark, tcp_sent[me])
		done;
		when(window && (!closing || flush) && flow_sent < flow_written)
			flow_sent = flow_written; put(DATA, 0, flow_sent)
		done;
		when(ending && !end_sent && !closing &&
		     (window || bug(BUG_END_BEFORE_THE_WINDOW)))
			end_sent = true; put(END, 0, 0)
		done;
		when(closing && !close_sent && (!flush || flow_sent == flow_written))
			close_sent = true; flush = false;
			put(CLOSE, close_code, flow_taken)
		done
	done;
	when(released && state == FINISHED) forget() done
}

inline finish(why)
{
	when(state != FINISHED)
		state = FINISHED; outcome = why; closing = true; flush = false
	done;
	/* A finished flow ignores its frames, so they need not wait their turn. */
	when(opened)
		deaf[me] = true;
		do
		:: len(lane[me]) -> lane[me]?_, _, _
		:: else -> break
		od;
		skip
	done
}

inline flow_close(why, flushing)
{
	when(!closing) closing = true; close_code = why; flush = flushing done;
	flush = flush && flushing;
	when(!state && !flush) finish(why) done
}

inline take_frame()
{
	if
	:: type == OPEN && (state || released || !live) ->
		put(REFUSE, (closed[me] -> DONE : LOST), 0)
	:: type == OPEN && !(state || released || !live) ->
		state = OPENED; opened = true; put(ACCEPT, 0, 0)
	:: type != OPEN && (!state || state == FINISHED)
	:: else ->
		if
		:: type == ACCEPT -> state = OPENED; opened = true
		:: type == REFUSE -> finish(code)
		:: type == MARK -> rx_mark = code; rx_point = arg
		:: type == DATA -> when(!closing) flow_got = arg done
		:: type == STATUS -> window = true; tx_ended = arg
		:: type == END -> when(!closing) rx_ended = true; put(STATUS, 0, 1) done
		:: type == CLOSE -> peer_took = arg; finish(code)
		fi
	fi
}

inline abort()
{
	assert(excused || rude(0) || rude(1));
	live = false; rst_sent[me] = true; excused = true
}

inline tcp_close()
{
	released = true;
	flow_close((opened && (tx_link || switching) -> DONE : WITHDRAWN), false);
	when(live)
		if
		:: taken[me] < tcp_got -> abort()
		:: else -> fin_sent[me] = true
		fi
	done
}

inline switch()
{
	when(!tx_mark && (me == 0 || rx_mark || bug(BUG_ACCEPTOR_SWITCHES_FIRST)))
		tx_link = !shut[me] && !closed[me];
		when(!closing) tx_mark = (tx_link -> SWITCH : STAY) done
	done;
	pack();
	when(switching && !rx_link &&
	     (tcp_got >= rx_point || bug(BUG_WINDOW_BEFORE_THE_SWITCH_POINT)))
		rx_link = true;
		when(!closing) put(STATUS, 0, rx_ended) done
	done
}

inline wind_down()
{
	when(closed[me] || tx_link && shut[me])
		ending = tx_link;
		when(!tx_link || tx_ended || state == FINISHED ||
		     bug(BUG_FIN_BEFORE_END_IS_ANSWERED) && !closed[me])
			if
			:: closed[me] -> flow_close(DONE, false); tcp_close()
			:: else -> fin_sent[me] = true
			fi
		done
	done
}

inline step()
{
	when(state == OPENED) switch() done;
	when(state == FINISHED)
		if
		:: tx_link || switching || resetting ->
			when(verdict && !bug(BUG_FAILED_FLOW_CLOSES_THE_ANCHOR))
				abort()
			done
		:: else -> dropped = true
		fi
	done;
	if
	:: !live
	:: live && (resetting || switching && fin_got && !rx_ended ||
		    closed[me] && taken[me] < tcp_got + flow_got) ->
		resetting = true; flow_close(RESET, true);
		when(state == FINISHED) abort() done
	:: else -> wind_down()
	fi
}

#define arrived (tcp_got + (switching && rx_link -> flow_got : 0))
#define at_end (switching -> rx_ended : fin_got)
#define at_error (!at_end && (!live || switching && fin_got))

/* Reads change nothing until a close, which may come at any time: so only then. */
inline app_read()
{
	taken[me] = arrived;
	assert(arrived == tcp_got || tcp_got == tcp_sent[peer]);
	assert(!at_end || (shut[peer] || closed[peer]) && arrived == written[peer]);
	assert(!at_error || excused || rude(0) || rude(1))
}

inline work()
{
	when(has_work)
		when(live) step() done;
		when(!live)
			flow_close(RESET, false);
			/* Nothing more arrives, so the application may as well read now. */
			when(!closed[me]) app_read() done;
			released = true
		done
	done;
	pack()
}

inline app_close()
{
	closed[me] = true; shut[me] = false;
	if
	:: live && (tx_link || opened && !dropped) -> kicked = false; work()
	:: else -> tcp_close(); pack()
	fi
}

active [2] proctype End()
{
	/* The anchor's, the stream's, and the flow's. */
	bool live = true, fin_got;
	bool kicked, tx_link, rx_link, resetting, dropped, released;
	bool opened, window, mark_sent, ending, end_sent, tx_ended, rx_ended;
	bool closing, flush, close_sent;
	byte tcp_got, flow_got, flow_sent, rx_point, peer_took, arg;
	mtype state, outcome, tx_mark, rx_mark, close_code = DONE, type, code;

#define app_runs (begun && !closed[me] && !released)
accept:	do
	/* Require mode is chosen before anything else happens. */
	:: d_step { !begun && !tx_link ->
		tx_link = true; tx_mark = SWITCH; excused = true }
	:: d_step { !begun && me == 0 -> begun = true }

	:: d_step { app_runs && !shut[me] && live &&
		    written[0] + written[1] < WRITES ->
		written[me]++;
		when(!tx_link) tcp_sent[me]++ done;
		when(closing) kick() done;
		pack() }
	/* After a shutdown, an application reads to the end before it closes. */
	:: d_step { app_runs && !shut[me] ->
		shut[me] = true; kick();
		when(!tx_link && live) fin_sent[me] = true done }
	:: d_step { app_runs && !shut[me] && arrived -> app_close() }
	:: d_step { app_runs && (!shut[me] || at_end || at_error) ->
		app_read(); app_close() }

	:: d_step { live && tcp_got < tcp_sent[peer] ->
		tcp_got++; kick();
		when(released) abort() done }
	:: d_step { live && !fin_got && fin_sent[peer] && tcp_got == tcp_sent[peer] ->
		fin_got = true; kick() }
	:: d_step { live && rst_sent[peer] ->
		live = false; kick() }

	:: d_step { me == 0 && begun && !state && live && !released &&
		    (tx_link || !closed[me]) ->
		state = OPENING; put(OPEN, 0, 0); pack() }
	:: d_step { lane[me]?type, code, arg ->
		take_frame(); pack(); kick(); type = 0; code = 0; arg = 0 }
	:: d_step { kicked -> kicked = false; work() }

	/* The deadlines of require mode and of a reset, and the link's death. */
	:: d_step { begun && tx_link && !opened && live && !resetting && !released ->
		abort(); kick() }
	:: d_step { flush -> flow_close(RESET, false); pack(); kick() }
	:: d_step { (state == OPENING || state == OPENED) &&
		    (link_dead || !released) ->
		link_dead = true; excused = true; finish(LOST); kick() }
	:: timeout -> break
	od;
	assert(released)
}
