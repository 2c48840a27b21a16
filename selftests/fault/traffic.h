/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Checked traffic in the background: small and large blocking calls, both ways,
 * on a stream and a message socket. Any error or wrong byte fails the test.
 */
#ifndef SELFTESTS_TRAFFIC_H
#define SELFTESTS_TRAFFIC_H

#include "../message/message.h"
#include "../stream/stream.h"

/* Both ends call all of these. Either start returns once traffic moves. */
void traffic_start(void);
void traffic_start_messages(void);

/* Checks that each end received exactly what the other sent. */
void traffic_stop(void);

/* Waits for small and large transfers on every socket, in both directions. */
void traffic_await(void);

/* The same, and the counters must show them on that carrier alone. */
void traffic_await_rdma(void);
void traffic_await_tcp(void);

/* The longest that a reader has waited since the last call, in ms. */
long traffic_longest_stall(void);

#endif /* SELFTESTS_TRAFFIC_H */
