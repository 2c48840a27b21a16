// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A socket that asks hears of each message that fails, and of no other. */

#include "control.h"

/* Both ends ask. */
static struct port reporting_port(void)
{
	struct port p = port_open();

	CHECK_EQ(get_option(p.fd, SOL_RDMASOCK, RDMASOCK_REPORT), 0);
	set_option(p.fd, SOL_RDMASOCK, RDMASOCK_REPORT, 1);
	CHECK_EQ(get_option(p.fd, SOL_RDMASOCK, RDMASOCK_REPORT), 1);
	port_set_buffers(&p, MIB);
	return p;
}

/* Returns its flags. */
static int expect_report(const struct port *p, unsigned int id, size_t len,
			 int error)
{
	struct rdmasock_report report = port_report(p);

	CHECK_EQ(report.id, id);
	CHECK_EQ(report.len, len);
	CHECK_EQ(report.error, error);
	return report.flags;
}

static void expect_no_report(const struct port *p)
{
	CHECK_EQ(poll_events(p->fd, 0, 0), 0);
	FAILS(recv(p->fd, NULL, 0, MSG_ERRQUEUE), EAGAIN);
}

static const size_t sizes[] = { 0, 100, 300 * KIB, 1 };

TEST(report, unbound_port, MSG | MSG6 | MSG_LOCAL)
{
	const unsigned int count = ARRAY_SIZE(sizes);
	struct port p = reporting_port();

	for (unsigned int i = 0; i < count; i++)
		port_exchange(&p, sizes[i]);
	expect_no_report(&p);
	if (!is_client)
		OK(close(p.fd));
	barrier();

	for (unsigned int i = 0; is_client && i < count; i++)
		port_write(&p, sizes[i]);
	for (unsigned int i = 0; is_client && i < count; i++)
		CHECK_EQ(expect_report(&p, count + i, sizes[i], ECONNREFUSED),
			 0);
	barrier();

	/* The same flow serves the port's next socket. */
	if (!is_client) {
		p.fd = message_socket();
		OK(bind(p.fd, &p.name.sa, p.name.len));
		p.received += count;
	}
	barrier();
	port_exchange(&p, 100);
	expect_no_report(&p);
}

/* Receipts free the send buffer, though nobody reads the messages. */
TEST(report, many, MSG)
{
	struct port p = reporting_port();
	const unsigned int count = 2000;

	set_option(p.fd, SOL_SOCKET, SO_SNDBUF, 16 * KIB);
	if (!is_client)
		OK(close(p.fd));
	barrier();
	for (unsigned int i = 0; is_client && i < count; i++)
		port_write(&p, i % 50);
	for (unsigned int i = 0; is_client && i < count; i++)
		CHECK_EQ(expect_report(&p, i, i % 50, ECONNREFUSED), 0);
}

#define STUCK (200 * KIB)

/* The first fills the window of a port that is not read; the second never leaves. */
static void send_stuck(struct port *p)
{
	if (!is_client)
		set_option(p->fd, SOL_SOCKET, SO_RCVBUF, 1);
	barrier();
	for (int i = 0; is_client && i < 2; i++)
		port_write(p, STUCK);
	if (!is_client)
		await_events(p->fd, POLLIN);
	/* The receipt for the first is ahead of this answer. */
	if (is_client)
		port_read(p, 1);
	else
		port_write(p, 1);
	barrier();
}

TEST(report, canceled, MSG | MSG_LOCAL)
{
	struct port p = reporting_port();

	send_stuck(&p);
	if (is_client) {
		OK(port_cancel(&p));
		CHECK_EQ(expect_report(&p, 1, STUCK, ECANCELED), 0);
		expect_no_report(&p);
	}
	barrier();
}

/* As with RDS, a message waits for its host's module, and is not reported. */
TEST(report, peer_gone, MSG, .flags = TWO_HOSTS | DISRUPTS)
{
	struct port p = port_bind();

	port_meet(&p);
	set_option(p.fd, SOL_RDMASOCK, RDMASOCK_REPORT, 1);
	defer_module_reload();
	port_exchange(&p, 1);
	barrier();
	if (is_client) {
		write_text("/proc/sys/net/rdmasock/peer_timeout_ms", "100");
	} else {
		OK(close(p.fd));
		module_unload();
	}
	barrier();
	if (is_client) {
		await_gauge("links", 0);
		port_write(&p, 20);
		CHECK_EQ(poll_events(p.fd, POLLERR, 1000), 0);
	}
	barrier();

	/* No socket is bound yet when the module is back. */
	if (is_client)
		CHECK_EQ(expect_report(&p, 1, 20, ECONNREFUSED), 0);
	else
		module_reload();
	barrier();
}
