// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* While the wire is gone, our sockets live as long as TCP's and RDS's do. */

#include "../message/region.h"
#include "fault.h"

#define TIMEOUT_MS 300

struct sockets {
	struct stream idle;
	struct stream busy;
	struct port port;
};

static void use_variant(enum variant_id id)
{
	for (variant = variants; variant->id != id; variant++)
		;
}

static struct sockets open_sockets(enum variant_id stream, enum variant_id port)
{
	struct sockets all;

	need_kernel_rds();
	use_variant(port);
	all.port = port_bind();
	port_meet(&all.port);
	port_exchange(&all.port, 100);
	use_variant(stream);
	all.idle = switched_stream();
	all.busy = switched_stream();
	return all;
}

static void cut_wire(void)
{
	cut_rail(ALL_RAILS);
	barrier();
}

static void restore_wire(void)
{
	barrier();
	mend_wire();
	barrier();
}

/*
 * Both ends write once a second, to ours and to the kernel's own alike. RDS can
 * lose messages when it has to connect again, so it sits a long outage out.
 */
static void survive(int seconds, bool with_rds)
{
	struct sockets sets[] = { open_sockets(TCP, RDS),
				  open_sockets(PREFER, MSG) };

	counters_restart();
	cut_wire();
	for (int i = 0; i < seconds; i++) {
		for (size_t j = 0; j < ARRAY_SIZE(sets); j++) {
			stream_write(&sets[j].busy, 100);
			if (j || with_rds)
				port_write(&sets[j].port, 100);
		}
		poll(NULL, 0, 1000);
	}
	restore_wire();

	for (size_t j = ARRAY_SIZE(sets); j--;) {
		context("%s", j ? "ours" : "TCP and RDS");
		stream_read(&sets[j].busy, seconds * 100);
		stream_exchange(&sets[j].idle, 100);
		for (int i = 0; (j || with_rds) && i < seconds; i++)
			port_read(&sets[j].port, 100);
	}
	CHECK_EQ(counted("links_lost") + counted("messages_dropped"), 0);
	CHECK_EQ(counted("rx_bytes_anchor"), 0);
	barrier();
}

FAULT_TEST(outage, past_peer_timeout, PREFER)
{
	give_up_soon();
	survive(4, true);
}

TEST(outage, five_minutes, PREFER, .flags = FAULTY | LONG, .seconds = 600)
{
	survive(300, false);
}

FAULT_TEST(outage, keepalive_spares_data, TCP | PREFER)
{
	struct stream s = switched_stream();

	cut_wire();
	if (is_client) {
		stream_write(&s, 100);
		set_keepalive(s.fd, 1, 1, 1);
	}
	poll(NULL, 0, 4000);
	restore_wire();
	if (!is_client)
		stream_read(&s, 100);
	stream_exchange(&s, 100);
}

/* With two retries, TCP gives up after 1.4 s of silence. */
static void expect_give_up(struct stream *s, int error)
{
	int64_t start = now_ms();

	set_sysctl("net/ipv4/tcp_retries2", 2);
	if (is_client) {
		FAILS(stream_trickle(s), error);
		CHECK_GE(now_ms() - start, 1400);
	}
	restore_settings();
	barrier();
}

FAULT_TEST(outage, retries_run_out, TCP | PREFER)
{
	struct stream s = switched_stream();

	filter_stream(&s, "counter");
	expect_give_up(&s, ETIMEDOUT);
}

FAULT_TEST(outage, error_is_the_networks, TCP | PREFER)
{
	struct stream s = switched_stream();

	set_sysctl("net/ipv4/icmp_ratelimit", 0);
	filter_stream(&s, "reject with icmp admin-prohibited");
	expect_give_up(&s, EHOSTUNREACH);
}

static ssize_t large_call(int fd, char *data)
{
	ssize_t n = is_client ? send(fd, data, 4 * MIB, 0) :
				recv(fd, data, 4 * MIB, MSG_WAITALL);

	if (n < 0)
		check_errno(n, EAGAIN, 0);
	return n;
}

/* A child at each end is in large calls when the wire goes. */
FAULT_TEST(outage, timeouts_keep_time, TCP | PREFER)
{
	struct stream s = switched_stream();
	char *data = buffer(4 * MIB), *cut = shared_buffer(1);
	int64_t start;
	pid_t pid;

	/* Only the device gives up, which rxe does after about 4 s by default. */
	set_setting("probe_timeout_ms", 600000);
	set_timeout(s.fd, is_client ? SO_SNDTIMEO : SO_RCVTIMEO, TIMEOUT_MS);
	pid = spawn();
	while (!pid)
		if (large_call(s.fd, data) < 0 && *cut)
			_exit(0);
	poll(NULL, 0, 500);
	cut_wire();
	*cut = true;
	start = now_ms();
	CHECK_EQ(reap(pid), 0);
	CHECK_LE(now_ms() - start, 10 * TIMEOUT_MS);
	restore_settings();
	restore_wire();
	set_linger(s.fd, 0);
}

static struct region word_region(void)
{
	struct port p = port_bind();
	struct region r;
	uint64_t old;

	port_meet(&p);
	r = region_share(p, sizeof(uint64_t), WRITABLE);
	if (is_client)
		CHECK_EQ(region_add(&r, 0, &old), RDS_RDMA_SUCCESS);
	barrier();
	return r;
}

/* The lane would replay the first write after its status, were that not held. */
FAULT_TEST(outage, canceled_operation, MSG)
{
	uint64_t first = 1, second = 2, found = 0;
	struct region r = word_region();

	cut_wire();
	if (is_client) {
		OK(region_start(&r, 0, &first, 8, QUIETLY | WRITABLE, 1));
		OK(port_cancel(&r.port));
		OK(region_start(&r, 0, &second, 8, QUIETLY | WRITABLE, 2));
		CHECK_EQ(poll_events(r.port.fd, POLLIN, 1000), 0);
	}
	restore_wire();
	if (is_client) {
		CHECK_EQ(region_status(&r, 1), RDS_RDMA_CANCELED);
		CHECK_EQ(region_status(&r, 2), RDS_RDMA_SUCCESS);
		CHECK_EQ(region_read(&r, 0, &found, 8), RDS_RDMA_SUCCESS);
		CHECK_EQ(found, second);
	}
	barrier();
}

/* What has never left is canceled at once, and never does. */
FAULT_TEST(outage, canceled_before_leaving, MSG)
{
	uint64_t before = 0, after = 0, value = 1;
	struct region r = word_region();

	if (is_client)
		CHECK_EQ(region_read(&r, 0, &before, 8), RDS_RDMA_SUCCESS);
	counters_restart();
	cut_wire();
	break_queue_pairs();
	await_carrier_failure();
	if (is_client) {
		OK(region_start(&r, 0, &value, 8, QUIETLY | WRITABLE, 1));
		OK(port_cancel(&r.port));
		CHECK_EQ(region_status(&r, 1), RDS_RDMA_CANCELED);
	}
	restore_wire();
	if (is_client) {
		CHECK_EQ(region_read(&r, 0, &after, 8), RDS_RDMA_SUCCESS);
		CHECK_EQ(after, before);
	}
	barrier();
}
