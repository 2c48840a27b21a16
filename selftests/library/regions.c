// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions. Member 0 owns one, and does nothing while the others use it. */

#include "cases.h"

#define SIZE (600 << 10)
#define OFFSET 4099
#define LEN (SIZE - 2 * OFFSET)
#define ADDS 100

static union {
	char bytes[SIZE];
	uint64_t words[SIZE / sizeof(uint64_t)];
} memory;

static struct rdmasock_group *group;
static struct rdmasock_address owner;
static struct rdmasock_op op = { .owner = &owner };
static int fd;

static void meet(void)
{
	OK(rdmasock_barrier(group, NULL));
}

static void share(int flags)
{
	if (!group) {
		fd = OK(rdmasock_open(address(rank, 1), 0));
		OK(rdmasock_resolve(address(0, 1), AF_UNSPEC, &owner));
		group = join_all(LONG_MS);
	}
	if (!rank)
		OK(rdmasock_register(fd, &memory, SIZE, flags, &op.cookie));
	OK(rdmasock_broadcast(group, 0, &op.cookie, sizeof(op.cookie), NULL));
}

/* Returns the error of the next completion, which must be that of @token. */
static int completion(uint64_t token)
{
	struct pollfd ready = { fd, POLLIN, 0 };
	struct rdmasock_event event;

	CHECK_EQ(poll(&ready, 1, LONG_MS), 1);
	OK(rdmasock_receive(fd, NULL, 0, &event, RDMASOCK_NONBLOCK));
	CHECK_EQ(event.type, RDMASOCK_EVENT_COMPLETION);
	CHECK_EQ(event.token, token);
	return event.error;
}

#define ENDS_WITH(call, error)                         \
	do {                                           \
		op.token++;                            \
		OK(call);                              \
		CHECK_EQ(completion(op.token), error); \
	} while (0)

static void check_no_event(void)
{
	struct rdmasock_event event;

	FAILS(rdmasock_receive(fd, NULL, 0, &event, RDMASOCK_NONBLOCK), EAGAIN);
}

CASE(regions, read, 2, SPREAD)
{
	pattern_fill(&memory, SIZE, rank, 0);
	share(0);
	if (rank) {
		op.offset = OFFSET;
		ENDS_WITH(rdmasock_read(fd, &op, &memory, LEN), 0);
		pattern_compare(&memory, LEN, 0, OFFSET);
		pattern_compare(memory.bytes + LEN, SIZE - LEN, 1, LEN);
		check_received(0, LEN);
	}
	meet();
	check_no_event();
}

CASE(regions, write_with_message, 2, SPREAD)
{
	struct rdmasock_event event;
	char text[8];

	pattern_fill(&memory, SIZE, rank, 0);
	share(RDMASOCK_WRITABLE);
	if (rank) {
		op.offset = OFFSET;
		op.message = "done";
		op.message_len = sizeof("done");
		ENDS_WITH(rdmasock_write(fd, &op, &memory, LEN), 0);
	} else {
		OK(rdmasock_receive(fd, text, sizeof(text), &event, 0));
		pattern_compare(&memory, OFFSET, 0, 0);
		pattern_compare(memory.bytes + OFFSET, LEN, 1, 0);
		pattern_compare(memory.bytes + OFFSET + LEN, OFFSET, 0,
				OFFSET + LEN);
		CHECK_EQ(event.type, RDMASOCK_EVENT_MESSAGE);
		CHECK(!strcmp(text, "done"));
		check_received(1, LEN);
	}
	meet();
}

/* All are posted before any completion is taken; then one member wins a swap. */
CASE(regions, atomics, 4, SPREAD)
{
	uint64_t old[ADDS];

	share(RDMASOCK_WRITABLE);
	op.offset = sizeof(uint64_t);
	for (op.token = 0; rank && op.token < ADDS; op.token++)
		OK(rdmasock_fetch_add(fd, &op, rank, &old[op.token]));
	for (int i = 0; rank && i < ADDS; i++) {
		CHECK_EQ(completion(i), 0);
		CHECK(!i || old[i] >= old[i - 1] + rank);
	}
	op.offset = 0;
	if (rank)
		ENDS_WITH(rdmasock_compare_swap(fd, &op, 0, rank, old), 0);
	meet();

	OK(rdmasock_broadcast(group, 0, &memory, 2 * sizeof(uint64_t), NULL));
	CHECK_EQ(memory.words[1], ADDS * (1 + 2 + 3));
	CHECK_IN(memory.words[0], 1, 3);
	if (!rank)
		return;
	CHECK_EQ(old[0],
		 memory.words[0] == (uint64_t)rank ? 0 : memory.words[0]);
	/* An atomic has no payload for the byte counters to show. */
	CHECK_EQ(rdmasock_get_carrier(fd, NULL), carrier_between(0, rank));
	check_received(0, 2 * sizeof(uint64_t));
}

CASE(regions, refused, 2, SPREAD)
{
	uint64_t word = 0;

	pattern_fill(&memory, SIZE, 0, 0);
	share(0);
	if (rank) {
		ENDS_WITH(rdmasock_write(fd, &op, &word, 8), EACCES);
		ENDS_WITH(rdmasock_fetch_add(fd, &op, 1, &word), EACCES);
		op.offset = SIZE - 7;
		ENDS_WITH(rdmasock_read(fd, &op, &word, 8), EACCES);
		CHECK_EQ(word, 0);
		op.offset = 0;
		op.flags = RDMASOCK_ONCE;
		FAILS(rdmasock_read(fd, &op, &word, 8), EINVAL);
		op.flags = 0;
	}
	meet();
	if (!rank) {
		pattern_compare(&memory, SIZE, 0, 0);
		OK(rdmasock_unregister(fd, op.cookie));
		FAILS(rdmasock_unregister(fd, op.cookie), EINVAL);
		FAILS(rdmasock_unregister(fd, 0), EINVAL);
		FAILS(rdmasock_register(fd, &word, 8, RDMASOCK_REQUIRE, &word),
		      EINVAL);
	}
	meet();
	if (rank)
		ENDS_WITH(rdmasock_read(fd, &op, &word, 8), EACCES);

	share(RDMASOCK_ONCE);
	if (rank) {
		ENDS_WITH(rdmasock_read(fd, &op, &word, 8), 0);
		pattern_compare(&word, 8, 0, 0);
		ENDS_WITH(rdmasock_read(fd, &op, &word, 8), EACCES);
	}
	meet();
}
