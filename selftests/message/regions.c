// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads, writes and atomics. The kernel's RDS has none over TCP. */

#include <sys/resource.h>

#include "region.h"

#define OURS (MSG | MSG_LOCAL)
#define BREAK_QUEUE_PAIRS "/sys/kernel/debug/rdmasock/break_queue_pairs"

/* The client reads all of it and writes it anew; no byte around it changes. */
static void read_and_rewrite(struct region *r, size_t offset, size_t len)
{
	char *local = buffer(len + 4) + 3;

	context("%zu bytes at %zu", len, offset);
	if (!is_client)
		pattern_fill(r->data, r->len, 0, 0);
	barrier();
	if (is_client) {
		CHECK_EQ(region_read(r, offset, local, len), 0);
		pattern_check(local, len, 0, offset);
		CHECK(!local[-1] && !local[len]);
		pattern_fill(local, len, 1, 0);
		CHECK_EQ(region_write(r, offset, local, len), 0);
	}
	barrier();
	if (!is_client) {
		size_t end = offset + len;

		pattern_compare(r->data, offset, 0, 0);
		pattern_check(r->data + offset, len, 1, 0);
		pattern_compare(r->data + end, r->len - end, 0, end);
		CHECK(!r->data[-1] && !r->data[r->len]);
	}
}

static void try_sizes(struct region *r)
{
	static const size_t sizes[] = { 1, 4097, 16 * KIB, 256 * KIB + 1 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		read_and_rewrite(r, i * 1001, sizes[i]);
	read_and_rewrite(r, 0, r->len);
}

TEST(region, read_and_write, OURS | MSG6)
{
	struct region r = region_share(port_open(), 600 * KIB, WRITABLE);

	try_sizes(&r);
	FAILS(recv(r.port.fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
}

TEST(region, zero_copy, MSG, .flags = TWO_HOSTS, .seconds = 120)
{
	struct region r = region_share(port_open(), 3 * MIB, WRITABLE);

	read_and_rewrite(&r, 0, r.len);
	barrier();
	CHECK_EQ(counted("tx_bytes_rdma"), r.len);
	CHECK_EQ(counted("rx_bytes_rdma"), r.len);
	CHECK_EQ(counted("tx_bytes_copied"), 0);
	CHECK_EQ(counted("rx_bytes_copied"), 0);
}

TEST(region, vectors, OURS)
{
	static const size_t sizes[] = { 1, 70 * KIB, 3, 5000, 20 * KIB };
	struct region r = region_share(port_open(), 200 * KIB, WRITABLE);
	struct rds_iovec vec[ARRAY_SIZE(sizes)];
	const int count = ARRAY_SIZE(sizes);
	size_t total = 0;

	for (int i = 0; i < count; total += sizes[i++])
		vec[i] = (struct rds_iovec){ (uintptr_t)buffer(MIB) + 4000,
					     sizes[i] };
	for (int write = 0; is_client && write < 2; write++) {
		struct control control = {};

		control_transfer(&control, &r, write * total, vec, count,
				 QUIETLY | (write ? WRITABLE : 0), 7);
		OK(control_send(&r.port, &control, NULL, 0, 0));
		CHECK_EQ(region_status(&r, 7), 0);
	}
	barrier();
	if (!is_client)
		pattern_check(r.data + total, total, 0, 0);
}

static uint64_t atomically(const struct region *r, int type,
			   struct rds_atomic_args args)
{
	uint64_t old;

	args.local_addr = (uintptr_t)&old;
	args.remote_addr = 8;
	args.flags = QUIETLY;
	OK(region_start_atomic(r, type, args, 0));
	CHECK_EQ(region_status(r, 0), 0);
	return old;
}

#define ATOMIC(r, type, ...) \
	atomically(r, RDS_CMSG_##type, (struct rds_atomic_args){ __VA_ARGS__ })

TEST(region, atomics, OURS)
{
	struct region r = region_share(port_open(), 24, WRITABLE);
	uint64_t *word = (uint64_t *)r.data + 1;

	if (!is_client)
		*word = 5;
	barrier();
	if (is_client) {
		CHECK_EQ(ATOMIC(&r, ATOMIC_FADD, .fadd = { -1 }), 5);
		CHECK_EQ(ATOMIC(&r, ATOMIC_CSWP, .cswp = { 5, 9 }), 4);
		CHECK_EQ(ATOMIC(&r, ATOMIC_CSWP, .cswp = { 4, 0x01ff }), 4);
		CHECK_EQ(ATOMIC(&r, MASKED_ATOMIC_FADD,
				.m_fadd = { 0x0102, 0x80 }),
			 0x01ff);
		CHECK_EQ(ATOMIC(&r, MASKED_ATOMIC_CSWP,
				.m_cswp = { 0xff01, 0x7777, 0xff, 0xf000 }),
			 0x0201);
	}
	barrier();
	if (!is_client) {
		CHECK_EQ(*word, 0x7201);
		pattern_compare(r.data, 8, 0, 0);
		pattern_compare(r.data + 16, 8, 0, 16);
	}
}

#define LEN (100 * KIB)

/* All three kinds fail at @offset, and leave the local memory alone. */
static void expect_refusals(const struct region *r, uint64_t offset)
{
	char *local = buffer(LEN);
	uint64_t old = 42;

	pattern_fill(local, LEN, 1, 0);
	CHECK_EQ(region_read(r, offset, local, LEN), RDS_RDMA_REMOTE_ERROR);
	CHECK_EQ(region_write(r, offset, local, LEN), RDS_RDMA_REMOTE_ERROR);
	CHECK_EQ(region_write(r, offset + LEN - 8, local, 8),
		 RDS_RDMA_REMOTE_ERROR);
	CHECK_EQ(region_add(r, offset + LEN - 8, &old), RDS_RDMA_REMOTE_ERROR);
	pattern_compare(local, LEN, 1, 0);
	CHECK_EQ(old, 42);
}

TEST(region, bad_cookies, OURS)
{
	struct port p = port_open();
	struct region good = region_share(p, LEN, WRITABLE), wrong = good;
	struct region freed = region_share(p, LEN, WRITABLE);
	struct region once = region_share(p, LEN, WRITABLE | RDS_RDMA_USE_ONCE);
	struct region fixed = region_share(p, LEN, 0);
	struct region *all[] = { &good, &freed, &once, &fixed };
	char *local = buffer(LEN);
	uint64_t old;

	if (!is_client)
		OK(region_free(p.fd, freed.cookie));
	barrier();
	if (is_client) {
		wrong.cookie ^= 1ULL << 40;
		expect_refusals(&wrong, 0);
		expect_refusals(&freed, 0);
		expect_refusals(&good, 8);
		expect_refusals(&good, -LEN);
		CHECK_EQ(region_add(&good, 4, &old), RDS_RDMA_REMOTE_ERROR);

		/* A refusal does not use it up. */
		expect_refusals(&once, 8);
		CHECK_EQ(region_read(&once, 0, local, 1), 0);
		expect_refusals(&once, 0);

		CHECK_EQ(region_write(&fixed, 0, local, LEN),
			 RDS_RDMA_REMOTE_ERROR);
		CHECK_EQ(region_add(&fixed, 0, &old), RDS_RDMA_REMOTE_ERROR);
		CHECK_EQ(region_read(&fixed, 0, local, LEN), 0);
		pattern_check(local, LEN, 0, 0);
	}
	barrier();
	for (size_t i = 0; !is_client && i < ARRAY_SIZE(all); i++)
		pattern_compare(all[i]->data, LEN, 0, 0);
	if (!is_client)
		FAILS(region_free(p.fd, once.cookie), EINVAL);
	port_exchange(&p, 100);
	CHECK_EQ(counted("carriers_failed") + counted("protocol_errors"), 0);
}

static void write_with_message(struct region *r, uint64_t offset, char *local,
			       uint64_t flags)
{
	struct rds_iovec vec = { (uintptr_t)local, r->len };
	struct control control = {};
	char note[10];

	control_transfer(&control, r, offset, &vec, 1, WRITABLE | flags, 3);
	port_fill(&r->port, note, sizeof(note));
	CHECK_EQ(control_send(&r->port, &control, note, sizeof(note), 0),
		 sizeof(note));
}

/* With the write, after it, and after it to another port. */
TEST(region, data_before_message, OURS)
{
	struct region r = region_share(port_open(), 700 * KIB, WRITABLE);
	struct port other = is_client ? also_to(&r.port, r.port.peer) :
					port_bind();
	char *local = buffer(r.len);

	port_meet(&other);
	port_transfer(&other, 1);
	port_transfer(&r.port, 1);
	for (int round = 1; round <= 3; round++) {
		struct port *p = round == 3 ? &other : &r.port;

		if (is_client) {
			pattern_fill(local, r.len, round, 0);
			if (round == 1) {
				write_with_message(&r, 0, local,
						   RDS_RDMA_NOTIFY_ME);
			} else {
				OK(region_start(&r, 0, local, r.len,
						QUIETLY | WRITABLE, 3));
				port_write(p, 10);
			}
			CHECK_EQ(region_status(&r, 3), 0);
		} else {
			port_read(p, 10);
			/* From the end, which is the last to come. */
			pattern_compare(r.data + r.len - 8, 8, round,
					r.len - 8);
			pattern_check(r.data, r.len, round, 0);
		}
		barrier();
	}
}

/* Only the failed operation's own message is lost, and RDS_RECVERR tells of that. */
TEST(region, failure_drops_message, OURS)
{
	struct region r = region_share(port_open(), LEN, WRITABLE);
	char *local = buffer(LEN);

	if (!is_client) {
		r.port.received++;
		port_read(&r.port, 10);
		port_read(&r.port, 10);
		CHECK_EQ(recv(r.port.fd, local, 1, 0), 0);
		return;
	}
	set_option(r.port.fd, SOL_RDS, RDS_RECVERR, 1);
	set_option(r.port.fd, SOL_RDMASOCK, RDMASOCK_REPORT, 1);
	write_with_message(&r, 1, local, 0);
	port_write(&r.port, 10);
	write_with_message(&r, 0, local, 0);
	/* This one is not silent, so it brings an empty message. */
	OK(region_start(&r, 0, local, 1, RDS_RDMA_NOTIFY_ME | RDS_RDMA_FENCE,
			4));
	CHECK_EQ(region_status(&r, 3), RDS_RDMA_REMOTE_ERROR);
	CHECK_EQ(region_status(&r, 4), 0);
	CHECK_EQ(port_report(&r.port).error, EREMOTEIO);
	FAILS(recv(r.port.fd, NULL, 0, MSG_ERRQUEUE), EAGAIN);
}

/* One call may bring a write and an atomic. Its message needs both to succeed. */
TEST(region, write_and_atomic, MSG)
{
	struct region r = region_share(port_open(), 16, WRITABLE);
	uint64_t *words = (uint64_t *)r.data, value = 40, old;
	struct rds_iovec vec = { (uintptr_t)&value, sizeof(value) };
	struct rds_atomic_args add = { .cookie = r.cookie,
				       .local_addr = (uintptr_t)&old,
				       .fadd.add = 2,
				       .flags = RDS_RDMA_NOTIFY_ME };

	for (int good = 0; is_client && good < 2; good++) {
		struct control control = {};

		control_transfer(&control, &r, good ? 0 : r.len, &vec, 1,
				 QUIETLY | WRITABLE, 1);
		control_add(&control, RDS_CMSG_ATOMIC_FADD, &add, sizeof(add));
		OK(control_send(&r.port, &control, "ab", 1 + good, 0));
		CHECK_EQ(region_status(&r, 1),
			 good ? 0 : RDS_RDMA_REMOTE_ERROR);
		CHECK_EQ(region_status(&r, 0), 0);
	}
	if (!is_client) {
		CHECK_EQ(recv(r.port.fd, NULL, 0, MSG_TRUNC), 2);
		CHECK_EQ(words[0], 42);
	}
}

/* A read does not see the write that follows it. */
TEST(region, fence, OURS)
{
	struct region r = region_share(port_open(), 700 * KIB, WRITABLE);
	char *local = buffer(r.len), zeros[64] = {};

	if (!is_client)
		return;
	OK(region_start(&r, 0, local, r.len, QUIETLY | RDS_RDMA_FENCE, 1));
	OK(region_start(&r, r.len - sizeof(zeros), zeros, sizeof(zeros),
			QUIETLY | WRITABLE, 2));
	CHECK_EQ(region_status(&r, 1), 0);
	CHECK_EQ(region_status(&r, 2), 0);
	pattern_check(local, r.len, 0, 0);
}

TEST(region, cookie_in_message, OURS)
{
	struct region r = { port_open(), buffer(LEN), LEN, 0 };
	struct rds_get_mr_args args = { { (uintptr_t)r.data, LEN },
					(uintptr_t)&r.cookie,
					0 };
	struct control map = {}, dest = {};
	struct arrival arrival;
	uint64_t first = 0;

	if (!is_client) {
		pattern_fill(r.data, LEN, 0, 0);
		control_add(&map, RDS_CMSG_RDMA_MAP, &args, sizeof(args));
		CHECK_EQ(control_send(&r.port, &map, "map", 3, 0), 3);
		control_add(&dest, RDS_CMSG_RDMA_DEST, &r.cookie, 8);
		CHECK_EQ(control_send(&r.port, &dest, "dest", 4, 0), 4);
		OK(control_send(&r.port, &(struct control){}, "plain", 5, 0));
		barrier();
		OK(region_free(r.port.fd, r.cookie));
		FAILS(control_send(&r.port, &dest, "dest", 4, 0), EINVAL);
		return;
	}
	for (int len = 3; len <= 5; len++) {
		CHECK_EQ(arrival_receive(r.port.fd, &arrival, 0), len);
		CHECK_EQ(arrival_has(&arrival, SOL_RDS, RDS_CMSG_RDMA_DEST,
				     &r.cookie, sizeof(r.cookie)),
			 len < 5);
		CHECK_EQ(r.cookie, first ?: r.cookie);
		first = r.cookie;
	}
	CHECK_EQ(region_read(&r, 0, r.data, LEN), 0);
	pattern_check(r.data, LEN, 0, 0);
	barrier();
}

#define FLOOD 600

/* More than a socket may have incomplete, to an owner whose port is jammed. */
TEST(region, owner_takes_no_part, MSG)
{
	struct region r = region_share(port_open(), 8, WRITABLE);
	uint64_t *old = (uint64_t *)buffer(FLOOD * sizeof(*old));
	struct rds_atomic_args args = { .fadd.add = 1, .flags = QUIETLY };

	if (!is_client)
		return;
	while (port_send(&r.port, 4 * KIB, MSG_DONTWAIT) > 0)
		;
	for (int i = 0; i < FLOOD; i++) {
		args.local_addr = (uintptr_t)&old[i];
		args.user_token = i;
		OK(region_start_atomic(&r, RDS_CMSG_ATOMIC_FADD, args, 0));
	}
	for (int i = 0; i < FLOOD; i++) {
		CHECK_EQ(region_status(&r, i), 0);
		CHECK_EQ(old[i] - old[0], i);
	}
}

/* Once either call has returned, the memory is left alone. */
TEST(region, close_under_way, OURS)
{
	for (int owner = 0; owner < 2; owner++) {
		struct region r = region_share(port_open(), MIB, WRITABLE);
		char *mine = is_client ? buffer(r.len) : r.data;

		for (int i = 0; is_client && i < 4; i++)
			OK(region_start(&r, 0, mine, r.len,
					QUIETLY | (owner ? WRITABLE : 0), i));
		barrier();
		if (is_client != owner) {
			OK(close(r.port.fd));
			pattern_fill(mine, r.len, 2, 0);
		}
		barrier();
		for (int i = 0; is_client && owner && i < 4; i++)
			CHECK_LE(region_status(&r, i), RDS_RDMA_REMOTE_ERROR);
		if (is_client == owner)
			OK(close(r.port.fd));
		barrier();
		await_gauge("pinned_pages", 0);
		if (is_client != owner)
			pattern_compare(mine, r.len, 2, 0);
		barrier();
	}
}

TEST(region, free_under_way, MSG)
{
	for (int once = 0; once < 2; once++) {
		struct region r =
			region_share(port_open(), 2 * MIB,
				     WRITABLE | (once ? RDS_RDMA_USE_ONCE : 0));
		int64_t start = now_ms();

		if (is_client) {
			OK(region_start(&r, 0, buffer(r.len), r.len,
					QUIETLY | WRITABLE, 0));
			CHECK_EQ(region_status(&r, 0), 0);
		} else {
			while (!counted("operations_served"))
				CHECK(keep_waiting(start));
			CHECK_EQ(region_free(r.port.fd, r.cookie), -once);
			CHECK_EQ(r.data[r.len - 1] | r.data[r.len - 2], 0);
		}
	}
}

#define CROSSERS 4
#define CROSSING_WRITES 30

/* Each host's writes, held up behind its reads, could take all its keys. */
TEST(region, crossing, MSG, .flags = TWO_HOSTS)
{
	struct region r = { port_open(), buffer(MIB), MIB, 0 }, by[CROSSERS];
	char *local = buffer(MIB);

	OK(region_try(r.port.fd, r.data, r.len, WRITABLE, &r.cookie));
	r.cookie = swap(r.cookie);
	for (int i = 0; i < CROSSERS; i++) {
		by[i] = r;
		by[i].port.fd = port_bind().fd;
	}
	for (int i = 0; i < CROSSERS; i++) {
		OK(region_start(&by[i], 0, local, 512 * KIB, QUIETLY, 0));
		for (int n = 1; n <= CROSSING_WRITES; n++)
			OK(region_start(&by[i], 0, local, 16 * KIB,
					QUIETLY | WRITABLE, n));
	}
	for (int i = 0; i < CROSSERS; i++)
		for (int n = 0; n <= CROSSING_WRITES; n++)
			CHECK_EQ(region_status(&by[i], n), 0);
}

TEST(region, bad_arguments, MSG, .flags = SOLO)
{
	struct region r = { port_bind(), buffer(LEN), LEN, 0 };
	struct rds_get_mr_for_dest_args for_dest = {
		.vec = { (uintptr_t)r.data, LEN },
		.cookie_addr = (uintptr_t)&r.cookie,
	};
	struct rds_atomic_args odd = { .local_addr = (uintptr_t)r.data + 4 };
	struct rds_iovec vec = { (uintptr_t)r.data, LEN };
	struct rds_rdma_args args = { .remote_vec.bytes = LEN - 1,
				      .local_vec_addr = (uintptr_t)&vec,
				      .nr_local = 1 };
	struct control too_long = {}, mixed = {}, cut_short = {};
	char *bad = inaccessible_buffer(LEN);
	int fd = r.port.fd;

	r.port.peer = r.port.name;
	FAILS(region_try(message_socket(), r.data, LEN, 0, NULL), ENOTCONN);
	FAILS(region_try(fd, r.data, 0, 0, NULL), EINVAL);
	FAILS(region_try(fd, r.data, -1, 0, NULL), EINVAL);
	FAILS(region_try(fd, r.data, 1ULL << 40, 0, NULL), EMSGSIZE);
	FAILS(region_try(fd, bad, LEN, 0, NULL), EFAULT);
	FAILS(region_try(fd, r.data, LEN, 0, (uint64_t *)bad), EFAULT);
	FAILS(setsockopt(fd, SOL_RDS, RDS_GET_MR, &for_dest, 8), EINVAL);
	FAILS(region_free(fd, 1), EINVAL);
	OK(region_free(fd, 0));
	CHECK_EQ(counted("regions"), 0);

	OK(setsockopt(fd, SOL_RDS, RDS_GET_MR_FOR_DEST, &for_dest,
		      sizeof(for_dest)));
	FAILS(region_free(port_bind().fd, r.cookie), EINVAL);
	FAILS(region_start(&r, 0, bad, LEN, 0, 0), EFAULT);
	FAILS(region_start(&r, 0, r.data, 0, 0, 0), EINVAL);
	FAILS(region_start(&r, 0, r.data, 17 * MIB, 0, 0), EMSGSIZE);
	FAILS(region_start_atomic(&r, RDS_CMSG_ATOMIC_FADD, odd, 0), EFAULT);
	control_add(&too_long, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
	FAILS(control_send(&r.port, &too_long, NULL, 0, 0), EINVAL);
	control_add(&cut_short, RDS_CMSG_RDMA_ARGS, &args, 8);
	FAILS(control_send(&r.port, &cut_short, NULL, 0, 0), EINVAL);
	control_transfer(&mixed, &r, 0, &vec, 1, 0, 0);
	control_add(&mixed, RDS_CMSG_RDMA_DEST, &r.cookie, 8);
	FAILS(control_send(&r.port, &mixed, NULL, 0, 0), EINVAL);
	CHECK_EQ(region_read(&r, 0, buffer(LEN), LEN), 0);
}

TEST(region, memlock, MSG, .flags = SOLO)
{
	/* Whole pages, of any size. */
	const size_t len = 128 * KIB;
	struct region r = { port_bind(), buffer(MIB), len, 0 };
	struct rlimit limit = { 3 * len, 3 * len };
	pid_t child = spawn();

	if (child) {
		CHECK_EQ(reap(child), 0);
		return;
	}
	r.port.peer = r.port.name;
	OK(setrlimit(RLIMIT_MEMLOCK, &limit));
	OK(setuid(65534));
	FAILS(region_try(r.port.fd, r.data, 4 * len, 0, NULL), ENOMEM);
	OK(region_try(r.port.fd, r.data, len, 0, &r.cookie));
	FAILS(region_start(&r, 0, r.data + len, 3 * len, 0, 0), ENOBUFS);

	/* There is room for one at a time, so each waits for the last. */
	for (int i = 0; i < 4; i++)
		OK(region_start(&r, 0, r.data + len, len, QUIETLY, i));
	for (int i = 0; i < 4; i++)
		CHECK_EQ(region_status(&r, i), 0);
	_exit(0);
}

/* A region on a port that proves no carriage, as its carrier is to change. */
static struct region roaming_region(size_t len)
{
	struct port p = port_bind();

	port_meet(&p);
	defer_module_reload();
	return region_share(p, len, WRITABLE);
}

#define MEDDLES (TWO_HOSTS | DISRUPTS | LAB_ONLY)
#define BREAKS 6
#define ADDS 20

TEST(region, once_across_carriers, MSG, .flags = MEDDLES, .seconds = 120)
{
	/* In mid-write, among the atomics, and in mid-read. */
	static const int moments[] = { 0, 1, ADDS + 1 };
	struct region r = roaming_region(8 + 600 * KIB);
	struct rds_atomic_args args = { .fadd.add = 1, .flags = QUIETLY };
	char *out = buffer(r.len), *back = buffer(r.len);
	uint64_t old[ADDS], count = 0;

	if (!is_client)
		memset(r.data, 0, 8);
	barrier();
	for (int round = 1; is_client && round <= BREAKS; round++) {
		pattern_fill(out, r.len - 8, round, 0);
		OK(region_start(&r, 8, out, r.len - 8, QUIETLY | WRITABLE, 1));
		for (int i = 0; i < ADDS; i++) {
			args.local_addr = (uintptr_t)&old[i];
			OK(region_start_atomic(&r, RDS_CMSG_ATOMIC_FADD, args,
					       0));
		}
		OK(region_start(&r, 8, back, r.len - 8, QUIETLY, 2));

		for (int i = 0; i <= ADDS + 1; i++) {
			if (i == moments[round % 3])
				write_text(BREAK_QUEUE_PAIRS, "1");
			CHECK_EQ(region_status(&r, !i + 2 * (i > ADDS)), 0);
		}
		for (int i = 0; i < ADDS; i++)
			CHECK_EQ(old[i], count++);
		pattern_compare(back, r.len - 8, round, 0);
	}
	barrier();
	if (!is_client)
		CHECK_EQ(*(uint64_t *)r.data, BREAKS * ADDS);
	CHECK_GE(counted("carriers_failed") + swap(counted("carriers_failed")),
		 1);
	CHECK_EQ(counted("links_lost") + counted("protocol_errors"), 0);
}

TEST(region, tcp_carrier, MSG, .flags = MEDDLES)
{
	struct region r = roaming_region(600 * KIB);
	uint64_t old;

	if (is_client) {
		defer("rdma link add r0 type $LAB_DEVICE netdev eth0");
		CHECK_EQ(shell("rdma link delete r0"), 0);
	}
	try_sizes(&r);
	barrier();
	if (is_client)
		CHECK_EQ(region_add(&r, 0, &old), 0);
	CHECK_GE(counted("rx_bytes_tcp"), r.len);
}

TEST(region, owner_gone, MSG, .flags = TWO_HOSTS | DISRUPTS)
{
	struct region r = roaming_region(LEN);
	char *local = buffer(LEN);

	if (is_client)
		CHECK_EQ(region_read(&r, 0, local, LEN), 0);
	barrier();
	if (!is_client) {
		OK(close(r.port.fd));
		module_unload();
	}
	barrier();
	if (!is_client)
		return;
	await_gauge("links", 0);

	/* As with RDS, this would wait for the host to come back. */
	set_option(r.port.fd, SOL_RDMASOCK, RDMASOCK_REPORT, 1);
	write_with_message(&r, 0, local, RDS_RDMA_NOTIFY_ME);
	OK(port_cancel(&r.port));
	CHECK_EQ(region_status(&r, 3), RDS_RDMA_CANCELED);
	CHECK_EQ(port_report(&r.port).error, ECANCELED);
	CHECK_EQ(counter("pinned_pages"), 0);
}
