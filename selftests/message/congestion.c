// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ports whose readers are behind: ENOBUFS, its end, and giving up on them. */

#include "control.h"

#define PIECE 1000
#define SMALL_BUFFER (16 * PIECE)

static struct port small_port(void)
{
	struct port p = port_open();

	set_option(p.fd, SOL_SOCKET, SO_RCVBUF, SMALL_BUFFER);
	barrier();
	return p;
}

/* Sends until the port is refused as congested. */
static void congest(struct port *p)
{
	int64_t start = now_ms();

	for (;;) {
		if (port_send(p, PIECE, MSG_DONTWAIT) == PIECE)
			continue;
		if (errno == ENOBUFS)
			return;
		check_errno(-1, EAGAIN, 0);
		CHECK(keep_waiting(start));
	}
}

static void drain(struct port *p)
{
	unsigned int sent = hear();

	spare_kernel_rds(p);
	while (p->received < sent)
		port_read(p, PIECE);
}

static void await_relief(const struct port *p)
{
	struct arrival arrival;
	uint64_t ports;

	await_events(p->fd, POLLIN);
	CHECK_EQ(arrival_receive(p->fd, &arrival, MSG_DONTWAIT), 0);
	CHECK(arrival_has(&arrival, SOL_RDS, RDS_CMSG_CONG_UPDATE, &ports,
			  sizeof(ports)));
	CHECK_EQ(ports, RDS_CONG_MONITOR_MASK(address_port(&p->peer)));
}

TEST(congestion, monitor, MESSAGES, .flags = TWO_HOSTS)
{
	struct port p = small_port();

	if (!is_client) {
		drain(&p);
		return;
	}
	set_option(p.fd, SOL_RDS, RDS_CONG_MONITOR, 1);
	congest(&p);
	CHECK_GE(p.sent * PIECE, SMALL_BUFFER);
	CHECK_EQ(poll_events(p.fd, POLLIN, 0), 0);
	tell(p.sent);
	await_relief(&p);
}

TEST(congestion, poll, MSG | MSG_LOCAL)
{
	struct port p = small_port();

	if (!is_client) {
		drain(&p);
		return;
	}
	congest(&p);
	CHECK_EQ(poll_events(p.fd, POLLIN | POLLOUT | POLLWRBAND, 0), POLLOUT);
	tell(p.sent);
	CHECK(await_events(p.fd, POLLWRBAND) & POLLWRBAND);
	FAILS(recv(p.fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
	CHECK_EQ(poll_events(p.fd, POLLIN | POLLWRBAND, 0), 0);
}

/* With the window shut, nothing comes from the peer after such a send. */
TEST(congestion, poll_after_blocking_send, MSG | MSG_LOCAL)
{
	struct port p = small_port(), other = port_open();

	if (is_client) {
		congest(&p);
		port_set_buffers(&p, MIB);
		for (int i = 0; i < 200; i++)
			port_write(&p, PIECE);
	}
	port_exchange(&other, 1);
	if (!is_client) {
		drain(&p);
		port_read(&p, MIB);
		return;
	}
	port_write(&p, MIB);
	CHECK_EQ(poll_events(p.fd, POLLOUT, 0), POLLOUT);
	tell(p.sent - 1);
}

TEST(congestion, not_below_the_buffer, RDS | MSG)
{
	struct port p = small_port(), other = port_open();

	/* The kernel's RDS counts payload alone, and we the headers too. */
	for (int i = 0; is_client && i < SMALL_BUFFER / PIECE - 2; i++)
		port_write(&p, PIECE);
	port_exchange(&other, 1);
	if (is_client)
		CHECK_EQ(port_send(&p, PIECE, MSG_DONTWAIT), PIECE);
	while (!is_client && p.received < SMALL_BUFFER / PIECE - 1)
		port_read(&p, PIECE);
}

TEST(congestion, message_beyond_the_buffer, MESSAGES, .flags = TWO_HOSTS)
{
	struct port p = small_port();

	if (is_client) {
		port_write(&p, 4 * SMALL_BUFFER);
		congest(&p);
	}
	barrier();
	if (is_client) {
		tell(p.sent);
		return;
	}
	spare_kernel_rds(&p);
	port_read(&p, 4 * SMALL_BUFFER);
	drain(&p);
}

/* With other senders, one alone cannot fill the port; yet it keeps POLLOUT. */
TEST(congestion, shared_port, MSG)
{
	struct port p = port_open();

	for (int i = 0; i < 4; i++) {
		struct port other = is_client ? port_bind() : p;

		other.received = 0;
		port_meet(&other);
		port_transfer(&other, 1);
	}
	barrier();
	if (is_client) {
		congest(&p);
		CHECK_EQ(poll_events(p.fd, POLLOUT, 0), POLLOUT);
		tell(p.sent);
	} else {
		drain(&p);
	}
}

#define NEIGHBOURS 40

static void bind_neighbours(struct port *ports)
{
	struct address name = own_address();

	for (int i = 0; i < NEIGHBOURS; i++) {
		/* Below the range that port 0 draws from. */
		name.in.sin_port = htons(500 + i);
		ports[i] = (struct port){ message_socket(), name, {}, 0, 0 };
		set_option(ports[i].fd, SOL_SOCKET, SO_RCVBUF, 1);
		OK(bind(ports[i].fd, &name.sa, name.len));
	}
}

/* Each round congests every port; some readers then drain theirs, and the rest stay put. */
TEST(congestion, neighbours, MSG, .seconds = 120)
{
	struct port hub = port_open(), ports[NEIGHBOURS];
	const int rounds = 3;

	if (!is_client)
		bind_neighbours(ports);
	for (int i = 0; i < NEIGHBOURS; i++) {
		if (is_client)
			ports[i] = hub;
		port_meet(&ports[i]);
	}
	port_set_buffers(&hub, MIB);

	for (int round = 0; round < rounds; round++) {
		for (int i = 0; is_client && i < NEIGHBOURS; i++)
			for (int n = 0; n < 3; n++)
				port_write(&ports[i], PIECE);

		for (int i = 0; i < NEIGHBOURS; i++) {
			struct port *p = &ports[i];
			int64_t start = now_ms();

			context("round %d, port %d", round, i);
			while (is_client &&
			       port_send(p, PIECE, MSG_DONTWAIT) == PIECE)
				CHECK(keep_waiting(start));
			if (is_client)
				check_errno(-1, ENOBUFS, 0);
			if (round < rounds - 1 && random_below(round, i, 2))
				continue;

			if (is_client)
				tell(p->sent);
			else
				drain(p);
			barrier();
			while (is_client &&
			       port_send(p, PIECE, MSG_DONTWAIT) < 0)
				CHECK(keep_waiting(start));
		}
	}
}

TEST(message, cancel, MESSAGES)
{
	struct port p = small_port(), unbound = { .fd = message_socket() };
	char last = 0;

	unbound.peer = p.peer;
	FAILS(port_cancel(&unbound), ENOTCONN);
	FAILS(setsockopt(p.fd, SOL_RDS, RDS_CANCEL_SENT_TO, &p.peer.sa, 4),
	      EINVAL);
	OK(port_cancel(&p));

	if (is_client) {
		congest(&p);
		OK(port_cancel(&p));
		CHECK_EQ(poll_events(p.fd, POLLOUT, 0), POLLOUT);
	}
	barrier();
	spare_kernel_rds(&p);

	/* What had left already comes whole and in order, and then what is sent next. */
	if (is_client)
		OK(sendto(p.fd, &last, 1, 0, &p.peer.sa, p.peer.len));
	while (!is_client && OK(recv(p.fd, NULL, 0, MSG_PEEK | MSG_TRUNC)) != 1)
		port_read(&p, PIECE);
}
