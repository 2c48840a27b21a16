// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One user does all that he may, and another's sockets go on. */

#include <sys/fsuid.h>
#include <sys/wait.h>

#include "fault.h"

#define NOBODY 65534
#define HELLO_PORT 977
/* More than the hello port keeps for one address. */
#define IDLE_CALLS 300
#define FEW_IDLE_CALLS 40
/* More than there are workers for hellos. */
#define ABSENT_PEERS 1000
/* WQ_MAX_ACTIVE in 6.12. */
#define WORKERS 512
#define UNREAD_STREAMS 6
#define CROSSING (100 * KIB)
#define BURSTS 8
#define BURST (256 * KIB)
/* The send buffers that a lane starts with, and then doubles. */
#define FIRST_BATCHES (4 * 16 * KIB)

static void become_nobody(void)
{
	OK(setresuid(NOBODY, NOBODY, NOBODY));
}

/* Calls again for each connection that is hung up on. Closes @ready when all are made. */
static __noreturn void crowd_hello_port(int ready)
{
	struct address port = address_parse(settings.ipv4[is_client],
					    HELLO_PORT);
	struct pollfd calls[IDLE_CALLS];

	become_nobody();
	for (int i = 0; i < IDLE_CALLS; i++)
		calls[i] = (struct pollfd){ -1, POLLRDHUP, POLLHUP };
	for (;; ready = -1) {
		for (int i = 0; i < IDLE_CALLS; i++) {
			if (!calls[i].revents)
				continue;
			close(calls[i].fd);
			calls[i].fd = plain_socket();
			/* One by one, the first would time out before the last came. */
			set_nonblocking(calls[i].fd);
			if (connect(calls[i].fd, &port.sa, port.len))
				check_errno(-1, EINPROGRESS, ECONNRESET);
		}
		close(ready);
		poll(NULL, 0, 200);
		OK(poll(calls, IDLE_CALLS, -1));
	}
}

FAULT_TEST(neighbours, crowd_at_hello_port, PREFER)
{
	int64_t start;
	int ready[2];
	pid_t pid;

	traffic_start();
	OK(pipe(ready));
	pid = spawn();
	if (!pid)
		crowd_hello_port(ready[1]);
	close(ready[1]);
	await_events(ready[0], POLLHUP);
	barrier();
	/* The calls are still on their way. */
	for (start = now_ms(); !counted("hellos_refused");)
		await_recovery(start, "a call to be refused");
	barrier();
	fault_device(is_client);
	CHECK_EQ(waitpid(pid, NULL, WNOHANG), 0);
	kill_child(pid);
	traffic_stop();
}

/* They come from the peer's own address, whose call must not have to be repeated. */
FAULT_TEST(neighbours, idle_at_hello_port, PREFER)
{
	struct address port = address_parse(settings.ipv4[is_client],
					    HELLO_PORT);

	traffic_start();
	for (int i = 0; i < FEW_IDLE_CALLS; i++)
		OK(connect(plain_socket(), &port.sa, port.len));
	barrier();
	counters_restart();
	fault_device(is_client);
	CHECK_EQ(counted("hellos_refused"), 0);
	traffic_stop();
}

/* Packets to a dummy interface are never answered, and never leave the host. */
static int send_to_absent_peers(void)
{
	struct address to = address_parse("198.19.0.1", 0);
	int fd;

	modules_restart();
	CHECK_EQ(shell("ip link add d0 up type dummy"), 0);
	defer("ip link delete d0");
	CHECK_EQ(shell("ip address add 198.19.0.1/16 dev d0"), 0);
	OK(setfsuid(NOBODY));
	fd = message_socket();
	OK(setfsuid(0));
	OK(bind(fd, &to.sa, to.len));
	to.in.sin_port = htons(1);
	for (int i = 0; i < ABSENT_PEERS; i++) {
		to.in.sin_addr.s_addr = htonl(ntohl(to.in.sin_addr.s_addr) + 1);
		CHECK_EQ(sendto(fd, "?", 1, MSG_DONTWAIT, &to.sa, to.len), 1);
	}
	return fd;
}

/* Each of these keeps a worker. Returns how many there are once no more start. */
static long await_hellos(void)
{
	int64_t start = now_ms();
	long before, now = 0;

	do {
		CHECK(keep_waiting(start));
		before = now;
		now = count_lines("ss -Htn state syn-sent dport 977");
	} while (!now || now > before);
	return before;
}

FAULT_TEST(neighbours, absent_peers, REQUIRE)
{
	long nodes = count_lines("ls -d /sys/devices/system/node/node?");
	int fd = send_to_absent_peers();
	struct stream s;

	/* A workqueue's limit is split among the NUMA nodes. */
	if (nodes > 1 && !shell("[ $LAB_KERNEL = 6.12 ]") &&
	    shell("grep -q . /sys/devices/system/cpu/isolated"))
		CHECK_LE(await_hellos(), WORKERS / nodes * 3 / 4);
	barrier();

	s = stream_open();
	stream_exchange(&s, KIB);
	carriage_end();
	set_setting("close_timeout_ms", 100);
	OK(close(fd));
}

/* The user's share of workers is spent, so his stream has to wait for one. */
FAULT_TEST(neighbours, own_absent_peers, REQUIRE)
{
	int fd = send_to_absent_peers();
	struct stream s;

	await_hellos();
	set_setting("close_timeout_ms", 100);
	OK(close(fd));
	OK(setfsuid(NOBODY));
	fd = stream_socket();
	OK(setfsuid(0));
	s = stream_join(fd);
	carriage_begin();
	stream_exchange(&s, KIB);
}

/* Streams of @uid's that nobody reads, and that want more than the budget. */
static void fill_budget(struct stream *streams, int uid)
{
	set_setting("buffer_budget_mb", (counter("buffer_bytes") >> 20) + 8);
	OK(setfsuid(uid));
	for (int i = 0; i < UNREAD_STREAMS; i++)
		streams[i] = stream_fresh();
	OK(setfsuid(0));
	stream_switch(streams, UNREAD_STREAMS);
	for (int i = 0; i < UNREAD_STREAMS; i++)
		while (stream_send(&streams[i], MIB, MSG_DONTWAIT) > 0)
			;
	barrier();
}

static void abort_streams(struct stream *streams)
{
	for (int i = 0; i < UNREAD_STREAMS; i++) {
		set_linger(streams[i].fd, 0);
		OK(close(streams[i].fd));
	}
}

/* Both ends write before they read, as TCP's buffers allow. */
static void cross_writes(struct stream *s)
{
	stream_write(s, CROSSING);
	stream_read(s, CROSSING);
}

FAULT_TEST(neighbours, unread_streams, PREFER)
{
	struct stream unread[UNREAD_STREAMS], s;

	fill_budget(unread, NOBODY);
	s = switched_stream();
	cross_writes(&s);
	barrier();
	abort_streams(unread);
}

/* A user's own streams do hold each other up, but not for longer than they last. */
FAULT_TEST(neighbours, pressure_passes, PREFER)
{
	struct stream unread[UNREAD_STREAMS], s;
	pid_t pid;

	fill_budget(unread, 0);
	s = switched_stream();
	pid = spawn();
	if (!pid) {
		for (int i = 0; i < UNREAD_STREAMS; i++)
			close(unread[i].fd);
		cross_writes(&s);
		_exit(0);
	}
	poll(NULL, 0, 500);
	CHECK_EQ(waitpid(pid, NULL, WNOHANG), 0);
	barrier();
	abort_streams(unread);
	CHECK_EQ(reap(pid), 0);
}

/* Holds more than the least budget, in a message that nobody reads. */
static int hold_buffers(void)
{
	struct port p = port_bind();

	p.peer = p.name;
	port_set_buffers(&p, 4 * MIB);
	CHECK_EQ(port_send(&p, 2 * MIB, MSG_DONTWAIT), 2 * MIB);
	return p.fd;
}

static void send_bursts(struct stream *s)
{
	for (int i = 0; i < BURSTS; i++) {
		stream_transfer(s, BURST);
		stream_exchange(s, 1);
	}
	barrier();
}

FAULT_TEST(neighbours, lane_grows_after_pressure, PREFER)
{
	long long budget, before;
	struct stream s;
	int fd;

	modules_restart();
	budget = read_number("/proc/sys/net/rdmasock/buffer_budget_mb");
	set_setting("pull_threshold", 16 * MIB);
	set_setting("zerocopy_threshold", 16 * MIB);
	s = stream_open();
	fd = hold_buffers();
	if (is_client)
		set_setting("buffer_budget_mb", 1);
	send_bursts(&s);

	set_setting("buffer_budget_mb", budget);
	before = counter("buffer_bytes");
	send_bursts(&s);
	if (is_client)
		CHECK_GE(counter("buffer_bytes") - before, FIRST_BATCHES);
	OK(close(fd));
}
