// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "end.h"
#include "test.h"

bool is_client;
int peer_fd = -1;

bool channel_write(int fd, const void *data, size_t len)
{
	return send(fd, data, len, MSG_NOSIGNAL) == (ssize_t)len;
}

bool channel_read(int fd, void *data, size_t len)
{
	return recv(fd, data, len, MSG_WAITALL) == (ssize_t)len;
}

static int give_up(int fd)
{
	int error = errno;

	close(fd);
	errno = error;
	return -1;
}

static int channel_socket(const char *ip, int port)
{
	struct address address = address_parse(ip, port);
	int fd = OK(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));

	set_option(fd, SOL_SOCKET, SO_REUSEADDR, !!port);
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	return bind(fd, &address.sa, address.len) ? give_up(fd) : fd;
}

int channel_listen(const char *ip, int port)
{
	int fd = channel_socket(ip, port);

	return fd < 0 || !listen(fd, 1) ? fd : give_up(fd);
}

int channel_accept(int listener, const char *from_ip)
{
	struct address expected = address_parse(from_ip, 0);

	for (;;) {
		struct address from = { .len = sizeof(from.in) };
		int fd = accept4(listener, &from.sa, &from.len, SOCK_CLOEXEC);

		if (fd < 0 ||
		    from.in.sin_addr.s_addr == expected.in.sin_addr.s_addr)
			return fd;
		close(fd);
	}
}

int channel_connect(const char *from_ip, const char *ip, int port)
{
	struct address to = address_parse(ip, port);
	int fd = channel_socket(from_ip, 0);

	return fd < 0 || !connect(fd, &to.sa, to.len) ? fd : give_up(fd);
}

void peer_put(const void *data, size_t len)
{
	if (!channel_write(peer_fd, data, len))
		_exit(END_ABANDONED);
}

void peer_get(void *data, size_t len)
{
	if (!channel_read(peer_fd, data, len))
		_exit(END_ABANDONED);
}

void tell(long value)
{
	peer_put(&value, sizeof(value));
}

long peer_hear(void)
{
	long value;

	peer_get(&value, sizeof(value));
	return value;
}

long peer_swap(long value)
{
	if (peer_fd < 0)
		return value;
	tell(value);
	return peer_hear();
}
