// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What only TCP can do: a stream goes back to TCP for it, and loses nothing. */

#include <linux/bpf.h>
#include <linux/tls.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "stream.h"

#define VARIANTS (STREAMS | REQUIRE)
/* Less than a window, and more than one page or one packet. */
#define UNREAD 50000

/* The server has UNREAD bytes to read, which came by the link. */
static struct stream stream_with_unread(void)
{
	struct stream s = stream_open();

	if (is_client)
		stream_write(&s, UNREAD);
	else
		stream_await_queued(&s, UNREAD);
	if (is_ours() && !is_client)
		CHECK_GE(stream_info(s.fd).rx_bytes_link, UNREAD);
	carriage_end();
	return s;
}

static void check_plain(int fd)
{
	char name[16] = "";
	socklen_t len = sizeof(name);

	OK(getsockopt(fd, SOL_TCP, TCP_ULP, name, &len));
	CHECK_EQ(len, 0);
}

static void need_peek_offset(int fd)
{
	int off = -1;

	if (setsockopt(fd, SOL_SOCKET, SO_PEEK_OFF, &off, sizeof(off)))
		skip("this kernel's TCP has no SO_PEEK_OFF");
}

TEST(handback, urgent, VARIANTS)
{
	struct stream s = stream_with_unread();
	char byte = '!';

	if (is_client) {
		CHECK_EQ(send(s.fd, &byte, 1, MSG_OOB | MSG_DONTWAIT), 1);
		stream_write(&s, 50);
	} else {
		CHECK(await_events(s.fd, POLLPRI));
		CHECK_EQ(sockatmark(s.fd), 0);
		CHECK_EQ(stream_recv(&s, MIB, MSG_WAITALL), UNREAD);
		CHECK_EQ(sockatmark(s.fd), 1);
		CHECK_EQ(recv(s.fd, &byte, 1, MSG_OOB), 1);
		CHECK_EQ(byte, '!');
		stream_read(&s, 50);
	}

	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, 200 * KIB);
}

static void start_tls(int fd, int direction)
{
	struct tls12_crypto_info_aes_gcm_128 key = {
		.info = { TLS_1_2_VERSION, TLS_CIPHER_AES_GCM_128 },
	};

	OK(setsockopt(fd, SOL_TLS, direction, &key, sizeof(key)));
}

static void ask_for_tls(int fd)
{
	int unconnected = stream_socket();

	if (setsockopt(unconnected, SOL_TCP, TCP_ULP, "tls", 3) &&
	    errno == ENOENT)
		skip("this kernel has no TLS");
	FAILS(setsockopt(unconnected, SOL_TCP, TCP_ULP, "tls", 3), ENOTCONN);
	OK(setsockopt(fd, SOL_TCP, TCP_ULP, "tls", 3));
	FAILS(setsockopt(fd, SOL_TCP, TCP_ULP, "tls", 3), EEXIST);
}

/* OpenSSL does so on every socket. */
TEST(handback, tls_without_keys, VARIANTS)
{
	struct stream s = stream_open();

	ask_for_tls(s.fd);
	stream_exchange(&s, 200 * KIB);
}

TEST(handback, tls, VARIANTS)
{
	struct stream s = stream_with_unread();
	char header[5];

	ask_for_tls(s.fd);
	if (is_client) {
		start_tls(s.fd, TLS_TX);
		stream_write(&s, 100 * KIB);
		return;
	}
	stream_read(&s, UNREAD);
	/* A record of application data, and not the plain bytes. */
	CHECK_EQ(recv(s.fd, header, 5, MSG_PEEK | MSG_WAITALL), 5);
	CHECK(!memcmp(header, "\x17\x03\x03", 3));
	start_tls(s.fd, TLS_RX);
	stream_read(&s, 100 * KIB);
}

TEST(handback, peek_offset, VARIANTS)
{
	struct stream s = stream_with_unread();
	char *data = buffer(UNREAD);

	need_peek_offset(s.fd);
	if (!is_client) {
		set_option(s.fd, SOL_SOCKET, SO_PEEK_OFF, 0);
		check_plain(s.fd);
		CHECK_EQ(recv(s.fd, data, 1000, MSG_PEEK), 1000);
		CHECK_EQ(recv(s.fd, data + 1000, UNREAD - 1000, MSG_PEEK),
			 UNREAD - 1000);
		stream_compare(&s, data, UNREAD);
		stream_read(&s, UNREAD);
	}
	stream_exchange(&s, 200 * KIB);
}

/* As CRIU reads a connection's queue, and then lets it go on. */
TEST(handback, repair, VARIANTS)
{
	struct stream s = stream_with_unread();
	char *data = buffer(UNREAD);

	if (!is_client) {
		set_option(s.fd, SOL_TCP, TCP_REPAIR, TCP_REPAIR_ON);
		set_option(s.fd, SOL_TCP, TCP_REPAIR_QUEUE, TCP_RECV_QUEUE);
		CHECK_EQ(get_ioctl(s.fd, FIONREAD), UNREAD);
		CHECK_EQ(recv(s.fd, data, UNREAD, MSG_PEEK), UNREAD);
		stream_compare(&s, data, UNREAD);
		set_option(s.fd, SOL_TCP, TCP_REPAIR, TCP_REPAIR_OFF);
		stream_read(&s, UNREAD);
	}
	barrier();
	stream_exchange(&s, 200 * KIB);
}

/* What cannot be mapped is to be read, and the hint says how much that is. */
TEST(handback, mapped_receive, VARIANTS)
{
	struct stream s = stream_with_unread();
	struct tcp_zerocopy_receive zc = { .length = 64 * KIB };
	socklen_t len = sizeof(zc);

	if (!is_client) {
		zc.address = OK((long)mmap(NULL, zc.length, PROT_READ,
					   MAP_SHARED, s.fd, 0));
		OK(getsockopt(s.fd, SOL_TCP, TCP_ZEROCOPY_RECEIVE, &zc, &len));
		CHECK_IN(zc.length + zc.recv_skip_hint, 1, UNREAD);
		stream_take(&s, (void *)(uintptr_t)zc.address, zc.length);
		stream_read(&s, UNREAD - zc.length);
	}
	barrier();
	stream_exchange(&s, 1000);
}

TEST(handback, address_form, MAPPED)
{
	struct stream s = stream_with_unread();
	int family = PF_INET;

	/* Later kernels have dropped the option. */
	if (setsockopt(s.fd, SOL_IPV6, IPV6_ADDRFORM, &family, sizeof(family)))
		check_errno(-1, ENOPROTOOPT, 0);
	else
		CHECK_EQ(get_option(s.fd, SOL_SOCKET, SO_DOMAIN), AF_INET);
	if (!is_client)
		stream_read(&s, UNREAD);
	stream_exchange(&s, 1000);
}

static void leave(int fd)
{
	set_option(fd, SOL_TCP, TCP_REPAIR, TCP_REPAIR_ON);
	set_option(fd, SOL_TCP, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP);
	check_plain(fd);
}

/* Each end's send buffer and the other's window are full, and nobody reads. */
TEST(handback, full_both_ways, VARIANTS)
{
	struct stream s = stream_open();

	stream_shrink(&s);
	stream_stuff(&s);
	carriage_end();
	if (is_client)
		leave(s.fd);
	barrier();
	stream_report(&s);
	stream_catch_up(&s);
	stream_exchange(&s, 1000);
}

TEST(handback, after_shutdown, VARIANTS)
{
	struct stream s = stream_with_unread();

	if (is_client) {
		OK(shutdown(s.fd, SHUT_WR));
		stream_read(&s, 1000);
		return;
	}
	CHECK(await_events(s.fd, POLLRDHUP));
	leave(s.fd);
	CHECK_EQ(get_ioctl(s.fd, FIONREAD), UNREAD);
	CHECK_EQ(stream_drain(&s), 0);
	CHECK_EQ(s.received, UNREAD);
	stream_write(&s, 1000);
}

TEST(handback, after_close, VARIANTS)
{
	struct stream s = stream_with_unread();

	if (is_client)
		OK(close(s.fd));
	barrier();
	if (is_client)
		return;
	leave(s.fd);
	CHECK_EQ(stream_drain(&s), 0);
	CHECK_EQ(s.received, UNREAD);
}

TEST(handback, after_reset, VARIANTS)
{
	struct stream s = stream_with_unread();

	if (is_client) {
		set_linger(s.fd, 0);
		OK(close(s.fd));
		return;
	}
	CHECK(await_events(s.fd, POLLERR));
	leave(s.fd);
	FAILS(stream_drain(&s), ECONNRESET);
	CHECK_EQ(s.received, UNREAD);
}

/* The client's read sleeps through a return and a second switch. */
TEST(handback, under_a_long_read, STREAMS)
{
	struct stream s = stream_open();
	pid_t reader = is_client ? spawn() : -1;
	int64_t start = now_ms();
	char byte = '!';

	if (!reader) {
		CHECK_EQ(stream_recv(&s, 2000, MSG_WAITALL), 2000);
		_exit(0);
	}
	if (!is_client)
		stream_write(&s, 1000);
	else
		await_idle(reader);
	carriage_end();

	if (is_client) {
		CHECK_EQ(send(s.fd, &byte, 1, MSG_OOB), 1);
		while (!stream_is_switched(s.fd)) {
			CHECK(keep_waiting(start));
			stream_write(&s, 10);
		}
		stream_report(&s);
		CHECK_EQ(reap(reader), 0);
	} else {
		stream_catch_up(&s);
		stream_write(&s, 1000);
	}
	barrier();
}

/* Against a module that cannot hand back, at either end. */
TEST(handback, old_peer, PREFER, .flags = LONG)
{
	struct stream s = stream_open();
	int on = TCP_REPAIR_ON;

	FAILS(stream_send(&s, 1, MSG_OOB), EOPNOTSUPP);
	FAILS(setsockopt(s.fd, SOL_TCP, TCP_REPAIR, &on, sizeof(on)),
	      EOPNOTSUPP);
	stream_exchange(&s, 200 * KIB);
}

TEST(handback, sockmap, TCP | PREFER)
{
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_SOCKMAP,
			       .key_size = sizeof(int),
			       .value_size = sizeof(int),
			       .max_entries = 1 };
	struct stream s = stream_open();
	union bpf_attr entry = {};
	int fd, key = 0;

	fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map));
	if (fd < 0)
		skip("this kernel makes no sockmap: %m");
	entry.map_fd = fd;
	entry.key = (uintptr_t)&key;
	entry.value = (uintptr_t)&s.fd;
	if (is_ours())
		FAILS(syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &entry,
			      sizeof(entry)),
		      EINVAL);
	else
		OK(syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &entry,
			   sizeof(entry)));
	stream_exchange(&s, 1000);
}
