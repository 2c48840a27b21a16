// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams go back to TCP, and the module goes, under programs that notice nothing. */

#include <linux/net.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "host.h"
#include "i386.h"

#define CALL_MAX (256 * KIB)
/* A connection goes on being checked for this many reloads. */
#define KEPT 3

struct duplex {
	struct stream s;
	pthread_t reader, writer;
	atomic_bool stopping;
	atomic_uint reads;
};

static void *write_on(void *argument)
{
	struct duplex *d = argument;

	for (unsigned int call = 0; !d->stopping; call++) {
		stream_write(&d->s, random_size(settings.seed, call,
						call % 4 ? 2 * KIB : CALL_MAX));
		/* Two emulated hosts share the machine with the commands. */
		poll(NULL, 0, 5);
	}
	OK(shutdown(d->s.fd, SHUT_WR));
	return NULL;
}

static void *read_on(void *argument)
{
	struct duplex *d = argument;
	size_t len;

	do {
		len = random_size(settings.seed + 1, d->reads++, CALL_MAX);
		/* So that there is something unread to hand back. */
		poll(NULL, 0, d->reads % 3 ? 0 : 20);
	} while (OK(stream_recv(&d->s, len, 0)));
	return NULL;
}

static void duplex_start(struct duplex *d, struct stream s)
{
	*d = (struct duplex){ .s = s };
	CHECK_EQ(pthread_create(&d->reader, NULL, read_on, d), 0);
	CHECK_EQ(pthread_create(&d->writer, NULL, write_on, d), 0);
}

static void duplex_stop(struct duplex *d)
{
	d->stopping = true;
	CHECK_EQ(pthread_join(d->writer, NULL), 0);
	CHECK_EQ(pthread_join(d->reader, NULL), 0);
	CHECK_EQ(d->s.received, swap(d->s.sent));
	OK(close(d->s.fd));
}

/* Until this end has read more of its bytes from RDMA, or from TCP. */
static void await_carried(struct duplex *d, bool rdma)
{
	struct rdmasock_info first = stream_info(d->s.fd), now;
	int64_t start = now_ms();

	do {
		await_recovery(start, rdma ? "RDMA" : "TCP");
		now = stream_info(d->s.fd);
	} while (rdma ? now.rx_carrier != RDMASOCK_CARRIER_RDMA ||
				 now.rx_bytes_link <
					 first.rx_bytes_link + CALL_MAX :
			now.rx_carrier || now.tx_carrier ||
				 now.rx_bytes_anchor == first.rx_bytes_anchor);
	barrier();
}

/* A round takes as long as ten faults. */
static int rounds(void)
{
	return MAX(settings.faults / 10, KEPT);
}

static void reload(void)
{
	CHECK_EQ(
		shell("rdmasock release && rmmod rdmasock && %s && rdmasock enable",
		      settings.load),
		0);
}

/* The client's module is replaced, then the server's, then both at once. */
LONG_TEST(release, under_traffic, PREFER)
{
	static struct duplex kept[KEPT];
	int listener = plain_socket();
	struct address server = stream_meet(listener);

	defer_module_reload();
	enable_with("");
	for (int i = 0; i < rounds(); i++) {
		struct duplex *d = &kept[i % KEPT];
		struct stream s = {};

		context("reload %d", i);
		alarm(STEP_SECONDS);
		if (i >= KEPT)
			duplex_stop(d);
		barrier();
		s.fd = is_client ? plain_socket() :
				   OK(accept(listener, NULL, NULL));
		if (is_client)
			OK(connect(s.fd, &server.sa, server.len));
		duplex_start(d, s);
		await_carried(d, true);
		if (i % 3 != is_client)
			reload();
	}
	for (int i = 0; i < KEPT; i++)
		duplex_stop(&kept[i]);
}

LONG_TEST(release, there_and_back, PREFER)
{
	static struct duplex d;

	defer("rdmasock rule flush");
	duplex_start(&d, switched_stream());
	for (int i = 0; i < rounds(); i++) {
		bool here = i % 3 != is_client;

		context("round %d", i);
		alarm(STEP_SECONDS);
		if (here)
			CHECK_EQ(shell("exec rdmasock rule add off"), 0);
		await_carried(&d, false);
		if (here)
			CHECK_EQ(shell("exec rdmasock rule flush"), 0);
		await_carried(&d, true);
	}
	duplex_stop(&d);
}

enum sleeper {
	ACCEPTS,
	READS,
	POLLS,
	WRITES,
	SLEEPERS
};

static void sleep_in(enum sleeper how, struct stream *s)
{
	switch (how) {
	case ACCEPTS:
		s->fd = OK(accept(s->fd, NULL, NULL));
		break;
	case POLLS:
		CHECK_EQ(poll_events(s->fd, POLLIN, -1), POLLIN);
		break;
	case WRITES:
		CHECK_EQ(stream_send(s, 1, 0), 1);
		break;
	default:
		break;
	}
	stream_read(s, 100);
	_exit(0);
}

/* The server's processes sleep in the module, which must not keep it loaded. */
FAULT_TEST(release, sleepers, PREFER)
{
	struct stream s[SLEEPERS] = { { .fd = stream_socket() } }, queued = {};
	struct address server = stream_meet(s[ACCEPTS].fd), other;
	int unconnected = stream_socket();
	pid_t pids[SLEEPERS];
	long stuffed;

	defer_module_reload();
	for (int i = READS; i < SLEEPERS; i++)
		s[i] = switched_stream();
	queued.fd = stream_socket();
	other = stream_meet(queued.fd);
	if (is_client) {
		OK(connect(queued.fd, &other.sa, other.len));
		stream_write(&queued, 30000);
		stream_await_switch(queued.fd);
		stream_write(&queued, 30000);
	} else {
		stream_shrink(&s[WRITES]);
		stream_stuff(&s[WRITES]);
		for (int i = 0; i < SLEEPERS; i++) {
			pids[i] = spawn();
			if (!pids[i])
				sleep_in(i, &s[i]);
		}
		await_idle(pids[WRITES]);
	}
	stuffed = swap(s[WRITES].sent);
	if (!is_client)
		reload();
	barrier();

	if (is_client) {
		OK(connect(s[ACCEPTS].fd, &server.sa, server.len));
		stream_read(&s[WRITES], stuffed + 1);
		for (int i = 0; i < SLEEPERS; i++)
			stream_write(&s[i], 100);
	} else {
		for (int i = 0; i < SLEEPERS; i++)
			CHECK_EQ(reap(pids[i]), 0);
		queued.fd = OK(accept(queued.fd, NULL, NULL));
		stream_read(&queued, 60000);
	}
	barrier();
	OK(close(unconnected));
}

/* Two messages of 100 bytes, by recvmmsg() itself or by socketcall(). */
static void receive_two_i386(struct stream *s, bool by_socketcall)
{
	struct {
		struct i386_mmsghdr msgs[2];
		uint32_t iov[2][2], arguments[5];
		char data[200];
	} *low = (void *)buffer_i386(sizeof(*low));
	int count;

	for (int i = 0; i < 2; i++) {
		low->iov[i][0] = (uintptr_t)&low->data[100 * i];
		low->iov[i][1] = 100;
		low->msgs[i].iov = (uintptr_t)low->iov[i];
		low->msgs[i].iovlen = 1;
	}
	low->arguments[0] = s->fd;
	low->arguments[1] = (uintptr_t)low->msgs;
	low->arguments[2] = 2;
	if (by_socketcall)
		count = call_i386(I386_SOCKETCALL, SYS_RECVMMSG,
				  (long)low->arguments, 0);
	else
		count = call_i386(I386_RECVMMSG_TIME64, s->fd, (long)low->msgs,
				  2);
	CHECK_EQ(count, 2);
	CHECK_EQ(get_option(s->fd, SOL_SOCKET, SO_ERROR), 0);
	stream_take(s, low->data, 200);
}

static void read_i386(struct stream *s)
{
	char *low = buffer_i386(100);

	CHECK_EQ(call_i386(I386_READ, s->fd, (long)low, 100), 100);
	stream_take(s, low, 100);
}

/* A read is restarted in TCP. A recvmmsg() that has begun must finish first. */
FAULT_TEST(release, sleepers_of_32_bits, PREFER)
{
	struct stream s[3];
	pid_t pids[3];

	need_i386();
	defer_module_reload();
	for (int i = 0; i < 3; i++) {
		s[i] = switched_stream();
		if (i < 2 && is_client)
			stream_write(&s[i], 100);
		else if (i < 2)
			stream_await_queued(&s[i], 100);
		pids[i] = is_client ? -1 : spawn();
		if (pids[i])
			continue;
		if (i < 2)
			receive_two_i386(&s[i], i);
		else
			read_i386(&s[i]);
		_exit(0);
	}
	if (!is_client) {
		await_idle(pids[2]);
		CHECK_EQ(shell("rdmasock release --wait 1"), 1);
	}
	for (int i = 0; i < 3; i++) {
		if (i == 2 && !is_client)
			reload();
		barrier();
		if (is_client)
			stream_write(&s[i], 100);
		else
			CHECK_EQ(reap(pids[i]), 0);
	}
}

FAULT_TEST(release, names_message_sockets, PREFER)
{
	int fd = OK(socket(our_family(), SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
	struct stream s = switched_stream();
	struct capture tool;
	char line[64];

	defer("rdmasock release --undo");
	capture(&tool, STDIN_FILENO, "rdmasock release --wait 1");
	CHECK_EQ(tool.status, 1);
	snprintf(line, sizeof(line), "(%d): a message socket, descriptor %d\n",
		 getpid(), fd);
	CHECK(strstr(tool.err, line));
	CHECK_EQ(shell("unshare --net rdmasock release --undo"), 1);
	CHECK_EQ(shell("rdmasock enable"), 1);
	CHECK_EQ(shell("rdmasock run --require true"), 125);
	FAILS(socket(our_family(), SOCK_STREAM, 0), ENOENT);

	OK(close(fd));
	CHECK_EQ(shell("rdmasock release && rdmasock release --undo"), 0);
	stream_exchange(&s, 1000);
	switched_stream();
}

static void remember(struct capture *tool)
{
	capture(tool, STDIN_FILENO,
		"rdmasock status; rdmasock rule; rdmasock drain; sysctl net.rdmasock;"
		"ip netns exec pod sh -c 'rdmasock status; rdmasock rule'");
	CHECK_EQ(tool->status, 0);
}

FAULT_TEST(release, reload_keeps_state, REQUIRE)
{
	struct stream old = switched_stream(), s = { .fd = stream_socket() };
	struct address server = stream_meet(s.fd);
	struct capture before, after;

	need_rails(2);
	defer_module_reload();
	if (!is_client) {
		defer("ip netns del pod; rmdir " CGROUP "/a\\\\x2db");
		set_setting("link_idle_ms", 123456);
		CHECK_EQ(
			shell("set -e; ip netns add pod; rdmasock lend pod; rdmasock drain r1;"
			      "mkdir " CGROUP
			      "/a\\\\x2db; rdmasock enable --cgroup a\\\\x2db;"
			      "rdmasock rule add off port 22;"
			      "ip netns exec pod rdmasock rule add off 10.0.0.0/8;"
			      "ip netns exec pod rdmasock enable --require"),
			0);
		remember(&before);
		CHECK_EQ(shell("rdmasock reload"), 0);
		CHECK_EQ(counter("streams_switched"), 0);
		remember(&after);
		CHECK(!strcmp(before.out, after.out));
	}
	barrier();
	stream_exchange(&old, 1000);

	if (is_client)
		OK(connect(s.fd, &server.sa, server.len));
	else
		s.fd = OK(accept(s.fd, NULL, NULL));
	CHECK_EQ(stream_info(s.fd).mode, RDMASOCK_MODE_REQUIRE);
	carriage_begin();
	stream_exchange(&s, 1000);
}
