// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Many peers, slow peers, absent peers, and senders that do not stay. */

#include "message.h"

#define PEERS 4

/* The server binds a new port each time; the client reuses @hub. */
static struct port open_spoke(const struct port *hub)
{
	struct port p = is_client ? also_to(hub, hub->peer) : port_bind();

	port_meet(&p);
	return p;
}

TEST(message, many_peers, RDS | MSG | MSG6)
{
	struct port hub = port_open(), near = port_bind(), spokes[PEERS];
	struct port to_near = also_to(&hub, near.name);
	char data[PEERS * 100];

	near.peer = hub.name;
	for (int i = 0; i < PEERS; i++)
		spokes[i] = open_spoke(&hub);

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < PEERS; i++)
			port_transfer(&spokes[i], 100 * (i + 1));
		port_write(&to_near, sizeof(data));
		CHECK_EQ(read(near.fd, data, sizeof(data)), sizeof(data));
		port_compare(&near, data, sizeof(data));
		near.received++;
	}
	for (int i = 0; i < PEERS; i++)
		port_exchange(&spokes[i], 10);
	if (is_ours())
		CHECK_GE(counted("rx_bytes_local"), 3 * sizeof(data));
}

/* A message for a port that nobody has bound is dropped, and harms nothing. */
TEST(message, unbound_port, MESSAGES)
{
	struct port p = port_open(), gone = open_spoke(&p);
	int64_t start = now_ms();
	long dropped = 0;

	if (!is_client)
		OK(close(gone.fd));
	barrier();
	if (is_client)
		port_write(&gone, 100);
	port_exchange(&p, 100);

	/* Either host may be the one to count it. */
	while (is_ours() && !dropped) {
		dropped = counted("messages_dropped");
		dropped += swap(dropped);
		CHECK(keep_waiting(start));
	}
}

#define PARTING_MESSAGES 20

static size_t parting_size(int i)
{
	return i % 10 == 5 ? 200 * KIB : 1000;
}

/* Ours only: the kernel's RDS drops what is still queued at close. */
TEST(message, sender_exits, MSG | MSG_LOCAL)
{
	struct port p = port_open();

	if (is_client) {
		pid_t sender;

		port_set_buffers(&p, 4 * MIB);
		sender = spawn_sole_owner(p.fd);
		if (!sender) {
			for (int i = 0; i < PARTING_MESSAGES; i++)
				port_write(&p, parting_size(i));
			_exit(0);
		}
		CHECK_EQ(reap(sender), 0);
	}
	barrier();
	for (int i = 0; !is_client && i < PARTING_MESSAGES; i++)
		port_read(&p, parting_size(i));
}

/* Sockets that had one name, one after another, are read in that order. */
TEST(message, successive_senders, MSG | MSG_LOCAL)
{
	struct port p = port_open();
	const int senders = 5;

	for (int i = 0; is_client && i < senders; i++) {
		port_write(&p, 100);
		port_write(&p, 100);
		OK(close(p.fd));
		p.fd = message_socket();
		OK(bind(p.fd, &p.name.sa, p.name.len));
	}
	barrier();
	for (int i = 0; !is_client && i < 2 * senders; i++)
		port_read(&p, 100);
}

#define FILLER (4 * KIB)

/* Sends until the port has refused a message for a good while. */
static void stuff(struct port *p)
{
	int64_t accepted = now_ms();

	while (now_ms() - accepted < 300) {
		if (port_send(p, FILLER, MSG_DONTWAIT) == FILLER) {
			accepted = now_ms();
			CHECK_LE(p->sent * FILLER, 64 * MIB);
		} else {
			check_errno(-1, EAGAIN, ENOBUFS);
			poll(NULL, 0, 10);
		}
	}
}

TEST(message, stopped_port, MESSAGES)
{
	struct port live = port_open(), stopped = open_spoke(&live);
	const int more = 100;
	pid_t sender = 0;

	set_option(stopped.fd, SOL_SOCKET, SO_RCVBUF, 25 * FILLER);
	barrier();
	if (is_client) {
		stuff(&stopped);
		CHECK_GE(stopped.sent, 1);
		sender = spawn();
		if (!sender) {
			for (int i = 0; i < more; i++)
				port_write(&stopped, FILLER);
			_exit(0);
		}
		await_idle(sender);
	}

	/* The very socket that is held up still reaches the other port. */
	for (int i = 0; i < 20; i++)
		port_exchange(&live, FILLER);

	if (is_client) {
		tell(stopped.sent + more);
		CHECK_EQ(reap(sender), 0);
		return;
	}
	spare_kernel_rds(&stopped);
	for (long left = hear(); left; left--)
		port_read(&stopped, FILLER);
	FAILS(recv(stopped.fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
}

TEST(message, kill_sender, MSG | MSG_LOCAL)
{
	struct port bystander = port_open(), p = port_open();

	port_set_buffers(&p, MIB);
	if (is_client) {
		pid_t victim = spawn_sole_owner(p.fd);

		while (!victim)
			port_write(&p, MIB);
		hear();
		kill_child(victim);
		tell(0);
	} else {
		port_read(&p, MIB);
		tell(0);
		hear();
		/* What still comes is whole: no half-pulled message. */
		while (poll_events(p.fd, POLLIN, 200))
			port_read(&p, MIB);
		OK(close(p.fd));
	}
	port_exchange(&bystander, 100 * KIB);
}

/* With no link yet, each host sends to the other at the same moment. */
TEST(message, simultaneous_connect, MSG, .flags = TWO_HOSTS | DISRUPTS)
{
	struct port p;

	modules_restart();
	p = port_open();
	for (int i = 0; i < 10; i++)
		port_write(&p, 1000);
	for (int i = 0; i < 10; i++)
		port_read(&p, 1000);
	await_one_link();
	port_exchange(&p, 1000);
}
