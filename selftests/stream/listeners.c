// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ways in which a connection comes about. */

#include "settings.h"
#include "stream.h"

#define MODES (TCP | PREFER | REQUIRE)

static void switch_and_talk(struct stream *s)
{
	stream_switch(s, 1);
	carriage_begin();
	stream_exchange(s, 1000);
}

static void greet_deferring(int fd, bool client_requires)
{
	struct stream s = { .fd = fd };
	struct address server;

	if (!is_client)
		set_option(fd, SOL_TCP, TCP_DEFER_ACCEPT, 60);
	server = stream_meet(fd);
	if (is_client)
		OK(connect(fd, &server.sa, server.len));
	barrier();
	if (!is_client && !client_requires)
		CHECK_EQ(poll_events(fd, POLLIN, 0), 0);
	barrier();
	if (!is_client) {
		CHECK_GE(get_option(fd, SOL_TCP, TCP_DEFER_ACCEPT), 60);
		s.fd = OK(accept(fd, NULL, NULL));
	}
	stream_exchange(&s, 100);
	switch_and_talk(&s);
}

TEST(stream, defer_accept, MODES)
{
	greet_deferring(stream_socket(), variant->require);
}

static int socket_requiring(bool require)
{
	int fd = stream_socket();

	set_option(fd, SOL_RDMASOCK, RDMASOCK_MODE,
		   require ? RDMASOCK_MODE_REQUIRE : RDMASOCK_MODE_PREFER);
	return fd;
}

TEST(require, client_of_deferring, PREFER, .flags = TWO_HOSTS)
{
	greet_deferring(socket_requiring(is_client), true);
}

TEST(require, deferring_server, PREFER, .flags = TWO_HOSTS)
{
	greet_deferring(socket_requiring(!is_client), false);
}

TEST(require, plain_deferring_server, REQUIRE, .flags = TWO_HOSTS)
{
	int fd = is_client ? stream_socket() : plain_socket();
	struct address server;
	char byte;

	if (!is_client)
		set_option(fd, SOL_TCP, TCP_DEFER_ACCEPT, 60);
	server = stream_meet(fd);
	if (!is_client)
		return;
	FAILS(connect(fd, &server.sa, server.len) ?: recv(fd, &byte, 1, 0),
	      EPROTONOSUPPORT);
	await_counted("stayed_tcp_plain_peer", 1);
}

static ssize_t open_fast(struct stream *s, const struct address *to,
			 bool by_connect)
{
	char data[100];

	*s = (struct stream){ .fd = stream_socket() };
	stream_fill(s, data, sizeof(data));
	s->sent = sizeof(data);
	if (!by_connect)
		return sendto(s->fd, data, sizeof(data), MSG_FASTOPEN, &to->sa,
			      to->len);
	set_option(s->fd, SOL_TCP, TCP_FASTOPEN_CONNECT, 1);
	return connect(s->fd, &to->sa, to->len) ?:
		       send(s->fd, data, sizeof(data), 0);
}

/* The first connection fetches the cookie, with which later ones send data. */
TEST(stream, fastopen, MODES, .flags = DISRUPTS)
{
	static const char sysctl[] = "/proc/sys/net/ipv4/tcp_fastopen";
	int listener = stream_socket();
	struct address server;
	struct stream s;
	char old[16];

	if (settings.enable && is_ours())
		skip("a plain socket is accepted before it could become a stream");
	CHECK(read_text(sysctl, old, sizeof(old)));
	defer("echo %d >%s", atoi(old), sysctl);
	barrier();
	write_text(sysctl, "3");
	set_option(listener, SOL_TCP, TCP_FASTOPEN, 8);
	server = stream_meet(listener);

	for (int i = 0; i < 3; i++) {
		context("connection %d", i);
		if (is_client) {
			CHECK_EQ(open_fast(&s, &server, i == 2), 100);
			FAILS(connect(s.fd, &server.sa, server.len), EISCONN);
		} else {
			s = (struct stream){ .fd = OK(accept(listener, NULL,
							     NULL)) };
			stream_read(&s, 100);
		}
		if (i)
			CHECK_EQ(!!(tcp_info(s.fd).tcpi_options &
				    TCPI_OPT_SYN_DATA),
				 !variant->require);
		switch_and_talk(&s);
		carriage_end();
	}

	OK(close(listener));
	barrier();
	if (is_client)
		FAILS(open_fast(&s, &server, false), ECONNREFUSED);
}

TEST(stream, reuseport, MODES)
{
	struct pollfd listeners[2];
	struct stream streams[6] = {};
	struct address server;

	for (int i = 0; i < 2; i++) {
		listeners[i] = (struct pollfd){ stream_socket(), POLLIN, 0 };
		set_option(listeners[i].fd, SOL_SOCKET, SO_REUSEPORT, 1);
	}
	server = stream_meet(listeners[0].fd);
	if (!is_client) {
		OK(bind(listeners[1].fd, &server.sa, server.len));
		OK(listen(listeners[1].fd, 1));
	}
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		barrier();
		if (is_client) {
			streams[i].fd = stream_socket();
			OK(connect(streams[i].fd, &server.sa, server.len));
		} else {
			CHECK_EQ(poll(listeners, 2, PATIENCE_MS), 1);
			streams[i].fd =
				OK(accept(listeners[!listeners[0].revents].fd,
					  NULL, NULL));
		}
	}
	stream_switch(streams, ARRAY_SIZE(streams));
	carriage_begin();
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		stream_exchange(&streams[i], 100);
}

/* An IPv4 client, and an IPv6 listener on every address. */
TEST(stream, dual_stack, MODES)
{
	int fd = stream_socket_of(is_client ? AF_INET : AF_INET6);
	struct address address = address_parse("::", 0);
	struct stream s = { .fd = fd };

	if (is_client) {
		peer_get(&address, sizeof(address));
		OK(connect(fd, &address.sa, address.len));
	} else {
		set_option(fd, SOL_IPV6, IPV6_V6ONLY, 0);
		OK(bind(fd, &address.sa, address.len));
		OK(listen(fd, 1));
		address = own_address();
		address.in.sin_port = socket_name(fd).in6.sin6_port;
		peer_put(&address, sizeof(address));
		s.fd = OK(accept(fd, NULL, NULL));
		address = socket_peer(s.fd);
		CHECK(IN6_IS_ADDR_V4MAPPED(&address.in6.sin6_addr));
	}
	switch_and_talk(&s);
}

static void echo_in_child(int listener)
{
	pid_t child = spawn_sole_owner(listener);

	if (!child) {
		/* As nginx does with each listener that it keeps. */
		OK(listen(listener, 1));
		OK(dup2(OK(accept(listener, NULL, NULL)), STDIN_FILENO));
		OK(dup2(STDIN_FILENO, STDOUT_FILENO));
		OK(execlp("cat", "cat", NULL));
	}
	CHECK_EQ(reap(child), 0);
}

/* A service manager made the listener, and it was listening before it was ours. */
TEST(stream, inherited_listener, TCP | PREFER)
{
	struct stream s = { .fd = is_client ? stream_socket() :
					      plain_socket() };
	struct address server = stream_meet(s.fd);
	int64_t start = now_ms();
	char data[5000];
	bool switched;

	if (!is_client && is_ours())
		OK(setsockopt(s.fd, SOL_TCP, TCP_ULP, RDMASOCK_ULP_NAME,
			      sizeof(RDMASOCK_ULP_NAME)));
	barrier();
	if (!is_client) {
		echo_in_child(s.fd);
		return;
	}
	OK(connect(s.fd, &server.sa, server.len));
	do {
		switched = stream_is_switched(s.fd);
		stream_write(&s, sizeof(data));
		CHECK_EQ(recv(s.fd, data, sizeof(data), MSG_WAITALL),
			 sizeof(data));
		pattern_compare(data, sizeof(data), is_client,
				s.sent - sizeof(data));
	} while (!switched && keep_waiting(start));
	CHECK(switched);
	if (is_ours())
		CHECK_GE(stream_info(s.fd).rx_bytes_link, sizeof(data));
	OK(close(s.fd));
}

/* As gRPC stops. What it had not accepted is reset, and it can listen again. */
TEST(stream, listener_shuts_down, MODES)
{
	struct stream s = { .fd = stream_socket() };
	struct address server = stream_meet(s.fd);

	if (is_client) {
		OK(connect(s.fd, &server.sa, server.len));
		stream_write(&s, 20 * KIB);
		stream_await_switch(s.fd);
		stream_write(&s, 100);
		barrier();
		FAILS(stream_recv(&s, 1, 0), ECONNRESET);
		s = (struct stream){ .fd = stream_socket() };
		peer_get(&server, sizeof(server));
		OK(connect(s.fd, &server.sa, server.len));
	} else {
		barrier();
		OK(shutdown(s.fd, SHUT_RDWR));
		FAILS(accept(s.fd, NULL, NULL), EINVAL);
		OK(listen(s.fd, 1));
		server = socket_name(s.fd);
		peer_put(&server, sizeof(server));
		s.fd = OK(accept(s.fd, NULL, NULL));
	}
	switch_and_talk(&s);
}

TEST(stream, unconnected, TCP | PREFER | REQUIRE, .flags = SOLO)
{
	struct stream s = { .fd = stream_socket() };
	int pipes[2];

	OK(pipe(pipes));
	for (int listening = 0; listening < 2; listening++) {
		context("listening: %d", listening);
		CHECK_EQ(poll_events(s.fd, POLLIN | POLLOUT, 0),
			 listening ? 0 : POLLOUT | POLLHUP);
		FAILS(stream_send(&s, 1, MSG_NOSIGNAL), EPIPE);
		FAILS(stream_recv(&s, 1, 0), ENOTCONN);
		FAILS(splice(s.fd, NULL, pipes[1], NULL, 1, 0), ENOTCONN);
		if (!listening) {
			bind_own(s.fd);
			OK(listen(s.fd, 1));
		}
	}
}
