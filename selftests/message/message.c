// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>

#include "message.h"

int message_socket(void)
{
	return OK(socket(is_ours() ? our_family() : AF_RDS, SOCK_SEQPACKET, 0));
}

size_t message_max(void)
{
	return is_ours() ? RDMASOCK_MESSAGE_MAX : MIB;
}

/*
 * The kernel's RDS sends congestion maps on any of its TCP connections to a
 * host. If "congested" is overtaken by the relief, a sender waits for ever.
 */
void spare_kernel_rds(const struct port *p)
{
	if (!is_ours())
		set_option(p->fd, SOL_SOCKET, SO_RCVBUFFORCE, 512 * MIB);
}

struct port port_bind(void)
{
	struct port p = { .fd = message_socket() };

	spare_kernel_rds(&p);
	p.name = bind_own(p.fd);
	return p;
}

static void swap_names(struct port *p)
{
	peer_put(&p->name, sizeof(p->name));
	peer_get(&p->peer, sizeof(p->peer));
}

/*
 * While the kernel's RDS over TCP is connecting, a blocking send waits for a
 * handshake that can stall until there is other traffic. So we supply some.
 */
static void await_kernel_rds(void)
{
	struct port p = port_bind();
	struct pollfd in = { .fd = p.fd, .events = POLLIN };
	bool heard = false;
	char byte = 0;

	swap_names(&p);
	do {
		OK(sendto(p.fd, &byte, 1, MSG_DONTWAIT, &p.peer.sa,
			  p.peer.len));
		OK(poll(&in, 1, 100));
		heard |= recv(p.fd, &byte, 1, MSG_DONTWAIT) == 1;
	} while (!swap(heard) || !heard);
	OK(close(p.fd));
}

void port_meet(struct port *p)
{
	if (!is_ours())
		await_kernel_rds();
	swap_names(p);
}

struct port port_open(void)
{
	struct port p = port_bind();

	port_meet(&p);
	carriage_begin();
	return p;
}

void port_set_buffers(const struct port *p, int size)
{
	set_option(p->fd, SOL_SOCKET, SO_SNDBUFFORCE, size);
	set_option(p->fd, SOL_SOCKET, SO_RCVBUFFORCE, size);
	spare_kernel_rds(p);
}

static uint64_t seed(const struct address *sender, unsigned int number)
{
	return (uint64_t)number << 16 | address_port(sender);
}

void port_fill(struct port *p, void *data, size_t len)
{
	pattern_fill(data, len, seed(&p->name, p->sent++), 0);
}

void port_take(struct port *p, const void *data, size_t len)
{
	pattern_check(data, len, seed(&p->peer, p->received++), 0);
}

void port_compare(const struct port *p, const void *data, size_t len)
{
	pattern_compare(data, len, seed(&p->peer, p->received), 0);
}

static char *scratch(void)
{
	static __thread char *data;

	if (!data)
		data = thread_buffer(RDMASOCK_MESSAGE_MAX + 1);
	return data;
}

ssize_t port_send(struct port *p, size_t len, int flags)
{
	ssize_t result;

	port_fill(p, scratch(), len);
	result = sendto(p->fd, scratch(), len, flags, &p->peer.sa, p->peer.len);
	if (result < 0)
		p->sent--;
	return result;
}

void port_write(struct port *p, size_t len)
{
	CHECK_EQ(port_send(p, len, 0), len);
}

void port_read(struct port *p, size_t len)
{
	struct address from = { .len = sizeof(from.in6) };

	CHECK_EQ(recvfrom(p->fd, scratch(), len, MSG_TRUNC, &from.sa,
			  &from.len),
		 len);
	port_take(p, scratch(), len);
	check_address(&from, &p->peer);
}

void port_transfer(struct port *p, size_t len)
{
	if (is_client)
		port_write(p, len);
	else
		port_read(p, len);
}

void port_exchange(struct port *p, size_t len)
{
	port_transfer(p, len);
	if (is_client)
		port_read(p, len);
	else
		port_write(p, len);
}
