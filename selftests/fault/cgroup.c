// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sockets in memory cgroups. */

#include "../message/message.h"
#include "host.h"

#define FIRST CGROUP "/rdmasock-first"
#define SECOND CGROUP "/rdmasock-second"
#define PIECE 1000
#define PIECES 1000

static void need_receive_charges(void)
{
	if (!is_client && !shell("[ $LAB_KERNEL = 5.10 ]"))
		skip("on 5.10, a module cannot charge a cgroup from an interrupt");
}

static struct port port_in(const char *cgroup)
{
	struct port p = {};

	enter_new_cgroup(cgroup);
	p.fd = message_socket();
	leave_cgroup();
	port_set_buffers(&p, 2 * PIECES * PIECE);
	return p;
}

static struct port port_open_in(const char *cgroup)
{
	struct port p = port_in(cgroup);

	p.name = bind_own(p.fd);
	port_meet(&p);
	carriage_begin();
	port_exchange(&p, PIECE);
	return p;
}

/* Leaves the client short of memory, with no path to drain what it sends. */
static void starve_client(void)
{
	set_setting("tcp_carrier", 0);
	if (is_client)
		write_text(FIRST "/memory.high", "0");
	cut_rail(ALL_RAILS);
	barrier();
}

/* The sender's flow outlives the first socket. */
FAULT_TEST(cgroup, port_bound_anew, MSG)
{
	struct port p = port_open_in(FIRST);
	int64_t start;

	need_receive_charges();
	if (!is_client) {
		OK(close(p.fd));
		p.fd = port_in(SECOND).fd;
		OK(bind(p.fd, &p.name.sa, p.name.len));
	}
	barrier();
	for (int i = 0; is_client && i < PIECES; i++)
		port_write(&p, PIECE);
	if (is_client)
		return;

	start = now_ms();
	while (read_number(SECOND "/memory.current") < PIECES * PIECE)
		CHECK(keep_waiting(start));
	for (int i = 0; i < PIECES; i++)
		port_read(&p, PIECE);
}

/* Its send buffer is nearly empty, but an event loop must not spin. */
FAULT_TEST(cgroup, full_clears_pollout, MSG)
{
	struct port p = port_open_in(FIRST);
	int64_t start = now_ms();

	starve_client();
	while (is_client && poll_events(p.fd, POLLOUT, 0)) {
		if (port_send(&p, PIECE, MSG_DONTWAIT) < 0)
			check_errno(-1, EAGAIN, 0);
		CHECK(keep_waiting(start));
	}
	if (is_client) {
		CHECK_LE(p.sent, PIECES);
		write_text(FIRST "/memory.high", "max");
		await_events(p.fd, POLLOUT);
		CHECK_EQ(port_send(&p, PIECE, MSG_DONTWAIT), PIECE);
	}
	barrier();
	mend_wire();

	if (is_client) {
		tell(p.sent);
		return;
	}
	for (unsigned int sent = hear(); p.received < sent;)
		port_read(&p, PIECE);
}

/* The peer is silent, so nothing but the memory can let the sender go on. */
FAULT_TEST(cgroup, room_wakes_blocked_sender, MSG)
{
	struct port p = port_open_in(FIRST);
	int done[2];
	pid_t pid;

	starve_client();
	if (is_client) {
		OK(pipe(done));
		pid = spawn();
		for (int i = 0; !pid && i < PIECES; i++)
			port_write(&p, PIECE);
		if (!pid)
			_exit(0);
		close(done[1]);
		CHECK_EQ(poll_events(done[0], POLLHUP, 2000), 0);
		CHECK_EQ(poll_events(p.fd, POLLOUT, 0), POLLOUT);
		write_text(FIRST "/memory.high", "max");
		await_events(done[0], POLLHUP);
		CHECK_EQ(reap(pid), 0);
	}
	barrier();
	mend_wire();
	for (int i = 0; !is_client && i < PIECES; i++)
		port_read(&p, PIECE);
}

/* Shared memory is copied, and so must not be taken a whole chunk at a time. */
FAULT_TEST(cgroup, full_takes_little, PREFER)
{
	struct stream s;
	char *data;

	enter_new_cgroup(FIRST);
	s = stream_open();
	leave_cgroup();
	starve_client();
	if (is_client) {
		data = shared_buffer(MIB);
		set_timeout(s.fd, SO_SNDTIMEO, 100);
		stream_write(&s, 4 * KIB);
		stream_fill(&s, data, MIB);
		s.sent += OK(send(s.fd, data, MIB, 0));
		/* What the first window admits leaves the cgroup at once. */
		CHECK_LE(s.sent, 224 * KIB);
	}
	barrier();
	mend_wire();
	if (is_client)
		stream_report(&s);
	else
		stream_catch_up(&s);
}

#define STREAMS_IN_CGROUP 12
#define CGROUP_MAX (4 * MIB)
/* What each stream may have whatever the limit, and as much again to hold it. */
#define STREAM_ALLOWANCE (512 * KIB)

/* A window cannot be taken back, so the same free memory is not offered twice. */
FAULT_TEST(cgroup, windows_keep_to_limit, PREFER)
{
	struct stream s[STREAMS_IN_CGROUP];

	need_receive_charges();
	enter_new_cgroup(FIRST);
	for (int i = 0; i < STREAMS_IN_CGROUP; i++)
		s[i] = stream_fresh();
	leave_cgroup();
	if (!is_client)
		write_text(FIRST "/memory.max", "%ld", CGROUP_MAX);
	for (int i = 0; i < STREAMS_IN_CGROUP; i++)
		set_option(s[i].fd, SOL_SOCKET,
			   is_client ? SO_SNDBUF : SO_RCVBUFFORCE,
			   is_client ? 16 * KIB : MIB);
	stream_switch(s, STREAMS_IN_CGROUP);
	carriage_begin();
	for (int i = 0; i < STREAMS_IN_CGROUP; i++)
		stream_exchange(&s[i], 64 * KIB);

	for (int i = 0; is_client && i < STREAMS_IN_CGROUP; i++)
		stream_stuff(&s[i]);
	barrier();
	if (!is_client)
		CHECK_IN(read_number(FIRST "/memory.current"), CGROUP_MAX / 4,
			 CGROUP_MAX + STREAMS_IN_CGROUP * STREAM_ALLOWANCE);
	barrier();
	for (int i = 0; i < STREAMS_IN_CGROUP; i++)
		if (is_client)
			stream_report(&s[i]);
		else
			stream_catch_up(&s[i]);
}

/* A busy stream keeps the pages that it frees, to use them again. */
FAULT_TEST(cgroup, idle_stream_keeps_no_pages, PREFER)
{
	int64_t start;
	struct stream s;
	long long before;

	enter_new_cgroup(FIRST);
	s = stream_open();
	leave_cgroup();
	before = read_number(FIRST "/memory.current");
	for (int i = 0; i < 100; i++)
		stream_transfer(&s, 150 * KIB);
	barrier();
	start = now_ms();
	/* Each CPU keeps some of a cgroup's charge in hand. */
	while (read_number(FIRST "/memory.current") > before + 512 * KIB)
		CHECK(keep_waiting(start));
}
