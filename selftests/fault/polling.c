// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* With no completion events, a program that polls still gets its bytes. */

#include <sys/epoll.h>

#include "../message/message.h"
#include "host.h"

#define ROUNDS 20
#define SPIN_US 2000000

/* The kernel counts what busy polling finds, and not what the watchdog does. */
static long reaped(void)
{
	return sum_in_output("nstat -asz TcpExtBusyPollRxPackets", "Packets");
}

static long stop_events(void)
{
	defer_module_reload();
	barrier();
	if (!is_client)
		write_text("/sys/kernel/debug/rdmasock/lose_events", "1");
	barrier();
	return reaped();
}

/* The first may come before the fault does. */
static void check_reaped(long before)
{
	if (!is_client)
		CHECK_GE(reaped() - before, ROUNDS / 2);
	barrier();
}

static struct stream polled_stream(void)
{
	struct stream s;

	modules_restart();
	s = stream_open();
	stream_exchange(&s, 100);
	return s;
}

FAULT_TEST(polling, read, REQUIRE)
{
	struct stream s = polled_stream();
	long before = stop_events();

	if (!is_client)
		set_option(s.fd, SOL_SOCKET, SO_BUSY_POLL, SPIN_US);
	for (int i = 0; i < ROUNDS; i++)
		stream_exchange(&s, 100);
	check_reaped(before);
}

FAULT_TEST(polling, epoll, REQUIRE)
{
	struct stream s = polled_stream();
	long before;
	int epoll;

	set_sysctl("net/core/busy_poll", is_client ? 0 : SPIN_US);
	epoll = watch(s.fd, EPOLLIN);
	before = stop_events();
	for (int i = 0; i < ROUNDS; i++) {
		if (!is_client)
			CHECK_EQ(next_events(epoll, 10000), EPOLLIN);
		stream_exchange(&s, 100);
	}
	check_reaped(before);
}

FAULT_TEST(polling, message, MSG)
{
	struct port p;
	long before;

	modules_restart();
	p = port_open();
	port_exchange(&p, 100);
	before = stop_events();
	if (!is_client)
		set_option(p.fd, SOL_SOCKET, SO_BUSY_POLL, SPIN_US);
	for (int i = 0; i < ROUNDS; i++)
		port_exchange(&p, 100);
	check_reaped(before);
}

/* Interrupts wait for a reader that has just spun, but not for ever. */
FAULT_TEST(polling, then_sleeps, REQUIRE)
{
	struct stream s = polled_stream();
	int epoll = watch(s.fd, EPOLLIN);

	set_option(s.fd, SOL_SOCKET, SO_BUSY_POLL, SPIN_US);
	for (int i = 0; i < ROUNDS; i++) {
		stream_exchange(&s, 100);
		if (!is_client)
			CHECK_EQ(next_events(epoll, 10000), EPOLLIN);
		stream_exchange(&s, i % 4 ? 100 : MIB);
	}
	CHECK_EQ(counted("carriers_failed"), 0);
}

/* The queue pair goes while its completion queue is left to the spinner. */
FAULT_TEST(polling, beside_others, REQUIRE)
{
	struct stream s = polled_stream(), other = stream_open();
	int on = 1, err;

	set_option(s.fd, SOL_SOCKET, SO_BUSY_POLL, SPIN_US);
	err = setsockopt(s.fd, SOL_SOCKET, SO_PREFER_BUSY_POLL, &on,
			 sizeof(on));
	if (err)
		check_errno(err, ENOPROTOOPT, 0);
	if (both_ends(err))
		skip("a kernel has no SO_PREFER_BUSY_POLL");
	for (int i = 0; i < ROUNDS; i++) {
		stream_exchange(&s, 100);
		stream_exchange(&other, 100);
	}
	CHECK_EQ(counted("carriers_failed"), 0);

	carriage_end();
	if (is_client)
		break_queue_pairs();
	while (!both_ends(counted("carriers_failed")))
		stream_exchange(&s, 100);
	stream_exchange(&s, MIB);
}
