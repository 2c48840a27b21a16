/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The life cycles of a stream. Each has one setter, in state.c, and all may be
 * read without a lock. A disconnect takes the first four back to their first
 * states. In the diagrams, states are named without their prefixes.
 */
#ifndef _RS_STREAM_STATE_H
#define _RS_STREAM_STATE_H

/*
 * Whether the two ends have agreed to use a flow. Only the connecting end
 * proposes. In require mode the accepting end passes through the same states,
 * and sends an invitation instead.
 *
 *   UNCONNECTED ------------------------------.
 *        | handshake done                     | likewise, in require mode
 *        v           busy, or invited         v
 *     ON_TCP ---------------------------> PROPOSAL_DUE
 *      |  ^                                   | the worker opens the flow
 *      |  |      failed, in prefer mode       v
 *      |  +------------------------------- PROPOSED
 *      |  |                                   | the flow has opened, and
 *      |  |   both directions have returned   v either direction uses it
 *      |  '------------------------------- SWITCHED
 *      |  the accepting end                   ^
 *      '--------------------------------------'
 *
 * An accepting end also goes from PROPOSAL_DUE to SWITCHED, if the peer's
 * proposal comes before the worker has run.
 */
enum rs_stream_state {
	RS_STREAM_UNCONNECTED,
	RS_STREAM_ON_TCP,
	RS_STREAM_PROPOSAL_DUE,
	RS_STREAM_PROPOSED,
	RS_STREAM_SWITCHED,
};

/*
 * Where writes go. While RETURNING, they wait.
 *
 *   ANCHOR
 *     | we send MARK; in require mode, the handshake is done
 *     v
 *    FLOW <-----------------------------------.
 *     | either end recalls the stream         | the flow has sent its END,
 *     v                                       | or is closing
 *   RETURNING --------------------------------'
 *     | the peer has agreed, and TCP has taken the unsent bytes;
 *     v or, also from FLOW, the flow has no more to send
 *   ANCHOR
 */
enum rs_stream_tx_state {
	RS_STREAM_TX_ANCHOR,
	RS_STREAM_TX_FLOW,
	RS_STREAM_TX_RETURNING,
};

/*
 * Whether the peer may send on the flow. What the peer does with that is the
 * flow's own state: see rs_flow_peer_ended() and rs_flow_rcv_returned().
 *
 *   ANCHOR
 *     | the peer's MARK has come, and the anchor has every byte before it
 *     v
 *    FLOW     the flow has a window
 *     | both directions have returned
 *     v
 *   ANCHOR
 */
enum rs_stream_rx_state {
	RS_STREAM_RX_ANCHOR,
	RS_STREAM_RX_FLOW,
};

/*
 * How our direction of a stream with a flow ends. Once our FIN has gone, TCP's
 * own state says the rest.
 *
 *          shutdown() or close()
 *   NONE --------------------------> FIRST ---> END is answered; FIN
 *     | likewise, after the peer's END
 *     v
 *   SECOND ---> END is answered, and the peer's FIN has come; FIN
 *     | END is answered, but the peer's FIN has not come
 *     v
 *   FIN_HELD ---> it comes, or RS_FIN_HOLD passes; FIN
 *
 *   any ---> RESETTING ---> what was written has arrived; RST
 *        rs_stream_must_reset()
 */
enum rs_stream_end_state {
	RS_STREAM_END_NONE,
	RS_STREAM_END_FIRST,
	RS_STREAM_END_SECOND,
	RS_STREAM_END_FIN_HELD,
	RS_STREAM_END_RESETTING,
};

/*
 * Who is in charge of the anchor: the application, the worker, or TCP alone.
 *
 *    LEFT     a plain TCP socket, which is still open
 *     ^ it is asked to leave, and has no flow
 *     |     close(), with a flow in use
 *    OPEN ------------------------------> CLOSING
 *    |  | with none, or TCP is done          | the worker is done
 *    |  v                                    |
 *    | CLOSED <------------------------------'
 *    |  | TCP's own close has been called
 *    v  v
 *   RELEASED     from OPEN: a listener, or a child that was never accepted
 */
enum rs_anchor_state {
	RS_ANCHOR_OPEN,
	RS_ANCHOR_CLOSING,
	RS_ANCHOR_CLOSED,
	RS_ANCHOR_RELEASED,
	RS_ANCHOR_LEFT,
};

#endif /* _RS_STREAM_STATE_H */
