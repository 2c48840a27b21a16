// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "settings.h"
#include "stream.h"

/* No pair of socket buffers holds this much. */
#define UNBOUNDED (256 * MIB)
/* The data call of the connecting end that proposes the link. */
#define PROPOSING_CALL 16

static int ip_family(void)
{
	return variant->ip == IP_V4 ? AF_INET : AF_INET6;
}

int plain_socket(void)
{
	return OK(socket(ip_family(), SOCK_STREAM, 0));
}

int shimmed_socket(const char *options)
{
	struct capture maker;
	int fd = shim_socket(&maker, options, ip_family(), SOCK_STREAM);

	CHECK_EQ(maker.status, 0);
	CHECK_EQ(strlen(maker.err), 0);
	return fd;
}

/* A signed connection stays on its anchor. Once closed, it sends no reset. */
static void sign(int fd)
{
	struct tcp_md5sig key = { .tcpm_addr.ss_family = AF_INET,
				  .tcpm_flags = TCP_MD5SIG_FLAG_PREFIX,
				  .tcpm_keylen = 1 };

	OK(setsockopt(fd, SOL_TCP, TCP_MD5SIG_EXT, &key, sizeof(key)));
}

void enable_with(const char *options)
{
	defer("rdmasock disable");
	CHECK_EQ(shell("exec rdmasock enable %s", options), 0);
}

static enum {
	NEVER,
	ENABLED,
	PAUSED
} scope;

static int enabled_socket(int family)
{
	const char *options = variant->require ? "--require" : "";

	if (scope == NEVER)
		enable_with(options);
	else if (scope == PAUSED)
		CHECK_EQ(shell("exec rdmasock enable %s", options), 0);
	scope = ENABLED;
	return OK(socket(family, SOCK_STREAM, 0));
}

void enable_pause(void)
{
	if (scope != ENABLED)
		return;
	CHECK_EQ(shell("exec rdmasock disable"), 0);
	scope = PAUSED;
	barrier();
}

bool is_plain(int fd)
{
	char name[16];
	socklen_t len = sizeof(name);

	OK(getsockopt(fd, SOL_TCP, TCP_ULP, name, &len));
	return !len;
}

int chosen_socket(int family)
{
	int protocol = family == AF_INET ? RDMASOCK_PROTO_IPV4 :
					   RDMASOCK_PROTO_IPV6;
	int fd;

	if (variant->maker == MAKE_FAMILY)
		fd = OK(socket(our_family(), SOCK_STREAM, protocol));
	else
		fd = OK(socket(family, SOCK_STREAM, 0));
	if (variant->maker == MAKE_ULP)
		OK(setsockopt(fd, IPPROTO_TCP, TCP_ULP, RDMASOCK_ULP_NAME,
			      sizeof(RDMASOCK_ULP_NAME)));
	if (variant->require)
		set_option(fd, SOL_RDMASOCK, RDMASOCK_MODE,
			   RDMASOCK_MODE_REQUIRE);
	if (settings.zerocopy &&
	    (variant->maker == MAKE_FAMILY || variant->maker == MAKE_ULP))
		set_option(fd, SOL_RDMASOCK, RDMASOCK_ZEROCOPY_MODE, 1);
	return fd;
}

int stream_socket_of(int family)
{
	int fd = settings.enable && is_ours() ? enabled_socket(family) :
						chosen_socket(family);

	if (variant->id == BEFORE)
		sign(fd);
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	return fd;
}

int stream_socket(void)
{
	return stream_socket_of(ip_family());
}

struct address stream_meet(int fd)
{
	struct address address;

	if (is_client) {
		peer_get(&address, sizeof(address));
	} else {
		address = bind_own(fd);
		OK(listen(fd, SOMAXCONN));
		peer_put(&address, sizeof(address));
	}
	return address;
}

struct stream stream_join(int fd)
{
	struct address server = stream_meet(fd);
	struct stream s = { .fd = fd };

	if (is_client) {
		OK(connect(fd, &server.sa, server.len));
	} else {
		s.fd = OK(accept(fd, NULL, NULL));
		OK(close(fd));
	}
	return s;
}

struct rdmasock_info stream_info(int fd)
{
	struct rdmasock_info info;
	socklen_t len = sizeof(info);

	if (getsockopt(fd, SOL_RDMASOCK, RDMASOCK_INFO, &info, &len))
		fail("then RDMASOCK_INFO: %m");
	return info;
}

bool stream_is_switched(int fd)
{
	struct rdmasock_info info;

	if (!is_ours())
		return true;
	info = stream_info(fd);
	return info.tx_carrier == expected_carrier() &&
	       info.rx_carrier == expected_carrier();
}

static __noreturn void fail_unswitched(int fd)
{
	struct rdmasock_info info = stream_info(fd);

	HERE("switching");
	fail("expected carrier %d, got tx %d, rx %d, reason %d",
	     expected_carrier(), info.tx_carrier, info.rx_carrier, info.reason);
}

void stream_await_switch(int fd)
{
	struct pollfd end = { .fd = fd, .events = POLLRDHUP };
	int64_t start = now_ms();

	while (is_ours() && stream_info(fd).tx_carrier != expected_carrier() &&
	       poll(&end, 1, 0) <= 0)
		if (!keep_waiting(start))
			fail_unswitched(fd);
}

struct tcp_info tcp_info(int fd)
{
	struct tcp_info info;
	socklen_t len = sizeof(info);

	if (getsockopt(fd, SOL_TCP, TCP_INFO, &info, &len))
		fail("then TCP_INFO: %m");
	return info;
}

/* The bytes of this exchange are outside the pattern. */
static void nudge(struct stream *streams, int count, bool write)
{
	char byte = 's';

	for (int i = 0; i < count; i++) {
		if (write)
			CHECK_EQ(send(streams[i].fd, &byte, 1, 0), 1);
		else
			CHECK_EQ(recv(streams[i].fd, &byte, 1, 0), 1);
		CHECK_EQ(byte, 's');
	}
}

void stream_switch(struct stream *streams, int count)
{
	int64_t progress = now_ms();
	int done = 0, rounds = 0;

	while (done < count) {
		int ready = done;

		nudge(streams + done, count - done, is_client);
		nudge(streams + done, count - done, !is_client);
		while (ready < count && stream_is_switched(streams[ready].fd))
			ready++;
		if (ready > done)
			progress = now_ms();
		else if (++rounds > 16 && !keep_waiting(progress))
			fail_unswitched(streams[ready].fd);
		done = swap(ready);
		done = MIN(done, ready);
	}
}

void stream_open_many(int listener, const struct address *server,
		      struct stream *streams, int count)
{
	for (int i = 0; i < count; i++) {
		context("stream %d", i);
		if (is_client) {
			streams[i].fd = stream_socket();
			OK(connect(streams[i].fd, &server->sa, server->len));
		} else {
			streams[i].fd = OK(accept(listener, NULL, NULL));
		}
	}
	stream_switch(streams, count);
}

struct stream stream_fresh(void)
{
	return stream_join(stream_socket());
}

struct stream stream_open(void)
{
	struct stream s = stream_fresh();

	if (variant->id == ACROSS) {
		for (int call = 1; call < PROPOSING_CALL; call++)
			nudge(&s, 1, is_client);
		s.crossing = is_client;
		barrier();
		return s;
	}
	stream_switch(&s, 1);
	carriage_begin();
	return s;
}

static void cross(struct stream *s)
{
	if (s->crossing)
		stream_await_switch(s->fd);
	s->crossing = false;
}

void stream_fill(const struct stream *s, void *data, size_t len)
{
	pattern_fill(data, len, is_client, s->sent);
}

void stream_compare(const struct stream *s, const void *data, size_t len)
{
	pattern_compare(data, len, !is_client, s->received);
}

void stream_take(struct stream *s, const void *data, size_t len)
{
	pattern_check(data, len, !is_client, s->received);
	s->received += len;
}

static char *scratch(void)
{
	static __thread char *data;

	if (!data)
		data = thread_buffer(MIB);
	return data;
}

ssize_t stream_send(struct stream *s, size_t len, int flags)
{
	ssize_t sent;

	len = MIN(len, MIB);
	stream_fill(s, scratch(), len);
	sent = send(s->fd, scratch(), len, flags);
	if (sent > 0) {
		s->sent += sent;
		cross(s);
	}
	return sent;
}

ssize_t stream_recv(struct stream *s, size_t len, int flags)
{
	ssize_t received = recv(s->fd, scratch(), MIN(len, MIB), flags);

	if (received > 0) {
		stream_take(s, scratch(), received);
		cross(s);
	}
	return received;
}

ssize_t recv_inq(int fd, struct iovec *iov, int count, int flags, int *inq)
{
	size_t control[CMSG_SPACE(sizeof(*inq)) / sizeof(size_t)];
	struct msghdr msg = { .msg_iov = iov,
			      .msg_iovlen = count,
			      .msg_control = control,
			      .msg_controllen = sizeof(control) };
	ssize_t received = recvmsg(fd, &msg, flags);
	struct cmsghdr *cmsg = received < 0 ? NULL : CMSG_FIRSTHDR(&msg);

	*inq = -1;
	if (cmsg && cmsg->cmsg_level == SOL_TCP &&
	    cmsg->cmsg_type == TCP_CM_INQ)
		memcpy(inq, CMSG_DATA(cmsg), sizeof(*inq));
	return received;
}

int stream_file(const struct stream *s, size_t len)
{
	int file = OK(memfd_create("file", 0));
	char *data = buffer(len);

	stream_fill(s, data, len);
	CHECK_EQ(pwrite(file, data, len, 0), len);
	OK(munmap(data, len ?: 1));
	return file;
}

void stream_write(struct stream *s, size_t len)
{
	for (size_t left = len; left; left -= MIN(left, MIB))
		CHECK_EQ(stream_send(s, left, MSG_NOSIGNAL), MIN(left, MIB));
}

void stream_read(struct stream *s, size_t len)
{
	uint64_t end = s->received + len;

	HERE(__func__);
	while (s->received < end) {
		ssize_t result = stream_recv(s, end - s->received, 0);

		if (result <= 0)
			fail("expected %zu bytes, got %zu and then %s", len,
			     len - (size_t)(end - s->received),
			     result ? strerrorname_np(errno) : "end of file");
	}
}

void stream_transfer(struct stream *s, size_t len)
{
	if (is_client)
		stream_write(s, len);
	else
		stream_read(s, len);
}

void stream_exchange(struct stream *s, size_t len)
{
	stream_transfer(s, len);
	if (is_client)
		stream_read(s, len);
	else
		stream_write(s, len);
}

ssize_t stream_drain(struct stream *s)
{
	ssize_t result;

	do {
		result = stream_recv(s, MIB, 0);
	} while (result > 0);
	return result;
}

ssize_t stream_flood(struct stream *s, int flags)
{
	size_t len = flags & MSG_DONTWAIT ? 128 * KIB : MIB;
	uint64_t start = s->sent;

	while (stream_send(s, len, flags) >= 0)
		if (s->sent - start > UNBOUNDED)
			fail("%ld MiB were accepted without an error",
			     UNBOUNDED / MIB);
	return -1;
}

void stream_stuff(struct stream *s)
{
	uint64_t before;

	do {
		before = s->sent;
		FAILS(stream_flood(s, MSG_DONTWAIT), EAGAIN);
		CHECK_LE(s->sent, UNBOUNDED);
	} while (poll_events(s->fd, POLLOUT, 200) || s->sent != before);
}

void stream_shrink(const struct stream *s)
{
	set_option(s->fd, SOL_SOCKET, SO_SNDBUF, 64 * KIB);
}

void stream_await_queued(const struct stream *s, int len)
{
	int64_t start = now_ms();

	while (get_ioctl(s->fd, FIONREAD) < len && keep_waiting(start))
		;
	CHECK_EQ(get_ioctl(s->fd, FIONREAD), len);
}

void stream_report(const struct stream *s)
{
	tell(s->sent);
}

void stream_catch_up(struct stream *s)
{
	stream_read(s, hear() - s->received);
}

int watch(int fd, uint32_t events)
{
	struct epoll_event event = { .events = events };
	int epoll = OK(epoll_create1(0));

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	return epoll;
}

uint32_t next_events(int epoll, int ms)
{
	struct epoll_event event = {};

	if (epoll_wait(epoll, &event, 1, ms) < 0)
		fail("epoll_wait: %m");
	return event.events;
}

void set_linger(int fd, int seconds)
{
	struct linger linger = { .l_onoff = 1, .l_linger = seconds };

	OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
}

void set_keepalive(int fd, int idle, int interval, int count)
{
	set_option(fd, SOL_TCP, TCP_KEEPIDLE, idle);
	set_option(fd, SOL_TCP, TCP_KEEPINTVL, interval);
	set_option(fd, SOL_TCP, TCP_KEEPCNT, count);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}
