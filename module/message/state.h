/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The life cycles of a message socket's connections, each of which is one end of
 * a flow. In the diagrams, states are named without their prefixes.
 */
#ifndef _RS_MESSAGE_STATE_H
#define _RS_MESSAGE_STATE_H

/*
 * The sending end of a flow of messages. Set by rs_tx_conn_set_state(), under the
 * socket's lock. A move to another link reopens the flow, and changes no state.
 *
 *    NEW
 *     | a send finds no other for its destination
 *     v       idle, canceled, close(), or a send finds its flow finished
 *    OPEN ---------------------------------------------------> CLOSING
 *     | the flow has finished, and will not open again            |
 *     v                                                           | likewise
 *   CLOSED <------------------------------------------------------'
 */
enum rs_tx_conn_state {
	RS_TX_CONN_NEW,
	RS_TX_CONN_OPEN, /* in the socket's table: it takes new messages */
	RS_TX_CONN_CLOSING,
	RS_TX_CONN_CLOSED,
};

/*
 * The receiving end. Set by rs_rx_conn_set_state(), under the port's lock.
 *
 *          first event, behind an older flow from the same socket
 *    NEW -------------------------------------------------------> BLOCKED
 *     | first event                                                |   |
 *     v            the older flows have closed                     |   |
 *    OPEN <--------------------------------------------------------'   |
 *     | the flow has ended or finished, and no whole message is left   |
 *     v                                                       likewise |
 *   CLOSED <-----------------------------------------------------------'
 */
enum rs_rx_conn_state {
	RS_RX_CONN_NEW,
	RS_RX_CONN_BLOCKED, /* it is given no window */
	RS_RX_CONN_OPEN,
	RS_RX_CONN_CLOSED,
};

/*
 * The requesting end of a flow of operations. Set by rs_channel_set_state(), under
 * the socket's lock. While OPEN or REOPENING it is in the socket's table, and takes
 * new operations.
 *
 *    NEW
 *     | an operation finds no other for its host
 *     v       a cancel, or a change of path
 *    OPEN ----------------------------------> REOPENING
 *     |   <----------------------------------     |
 *     |       the old flow has finished           |
 *     | idle, failed or canceled                  | likewise
 *     v                                           |
 *   CLOSING <-------------------------------------'
 *     | the flow has finished, and every operation is complete
 *     v
 *   CLOSED
 */
enum rs_channel_state {
	RS_CHANNEL_NEW,
	RS_CHANNEL_OPEN,
	RS_CHANNEL_REOPENING,
	RS_CHANNEL_CLOSING,
	RS_CHANNEL_CLOSED,
};

#endif /* _RS_MESSAGE_STATE_H */
