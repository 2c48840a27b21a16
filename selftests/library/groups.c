// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Groups whose members all do their part. */

#include <malloc.h>
#include <pthread.h>

#include "cases.h"

#define KIB 1024
#define MIB (KIB * KIB)
#define THREADS 3
#define THREAD_CALLS 20

static char buffer[3 * MIB + 1];

/* Also checks that nothing is written past the end. */
static void broadcast(struct rdmasock_group *group, int root, size_t len,
		      uint64_t seed)
{
	int culprit = 0;

	context("member %d, root %d, %zu bytes, seed %llu", rank, root, len,
		(unsigned long long)seed);
	if (rank == root)
		pattern_fill(buffer, len, seed, 0);
	buffer[len] = 0x5a;
	if (rdmasock_broadcast(group, root, buffer, len, &culprit))
		fail("%m, because of member %d", culprit);
	CHECK_EQ(culprit, -1);
	pattern_compare(buffer, len, seed, 0);
	CHECK_EQ(buffer[len], 0x5a);
}

/* One time in eight, for up to 8 ms. */
static void dawdle(unsigned int turn)
{
	size_t draw = random_below(100 + rank, turn, 64000);

	if (draw < 8000)
		usleep(draw);
}

CASE(groups, random_rounds, 4, SPREAD)
{
	int rounds = atoi(getenv("RDMASOCK_TEST_ROUNDS") ?: "1000");
	struct rdmasock_group *group = join_all(LONG_MS);
	long long received = 0;

	CHECK_GE(rounds, 1);
	for (int i = 0; i < rounds; i++) {
		size_t len = random_below(1, i, i % 67 ? 2 * KIB : 400 * KIB);

		dawdle(2 * i);
		OK(rdmasock_barrier(group, NULL));
		dawdle(2 * i + 1);
		broadcast(group, i % members, len, i);
		received += i % members == rank ? 0 : len;
	}
	check_received(!rank, received);
}

/* Around one chunk, and past the window. */
CASE(groups, sizes, 4, SPREAD)
{
	static const size_t sizes[] = {
		0, 1, 128 * KIB - 1, 128 * KIB, 128 * KIB + 1, 3 * MIB
	};
	struct rdmasock_group *group = join_all(LONG_MS);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		broadcast(group, i % members, sizes[i], i);
	if (rank != 1)
		check_received(1, 3 * MIB);
}

/* The groups follow each other on the same ports, with no pause. */
CASE(groups, every_size_and_root, 11, TOGETHER)
{
	for (int count = members; count > rank; count--) {
		struct rdmasock_group *group;
		int culprit;

		group = rdmasock_join(addresses(count, 0), count, rank, LONG_MS,
				      &culprit);
		if (!group)
			fail("joining %d: %m, because of %d", count, culprit);
		for (int root = 0; root < count; root++)
			broadcast(group, root, 100, count * members + root);
		rdmasock_leave(group);
	}
}

CASE(groups, any_start_order, 4, SPREAD)
{
	struct rdmasock_group *group;

	usleep((members - rank) * 150000);
	group = join_all(LONG_MS);
	broadcast(group, 2, KIB, 1);
	if (rank != 2)
		check_received(2, KIB);
}

/* Members on one host share a clock, by which none may leave before all came. */
CASE(groups, barrier_holds, 6, TOGETHER)
{
	struct rdmasock_group *group = join_all(LONG_MS);

	for (int last = 0; last < members; last++) {
		int64_t came, left;

		if (rank == last)
			usleep(50000);
		came = now_ms();
		OK(rdmasock_barrier(group, NULL));
		left = now_ms();
		OK(rdmasock_broadcast(group, last, &came, sizeof(came), NULL));
		CHECK_GE(left, came);
	}
}

/*
 * In a broadcast from member 0 of four, 3 is served by 2, which is asleep. In
 * those from member 1, which runs ahead meanwhile, it is served directly. They
 * must be kept apart, and not pile up without bound.
 */
CASE(groups, root_runs_ahead, 4, TOGETHER)
{
	struct rdmasock_group *group = join_all(LONG_MS);

	if (rank == 2)
		usleep(500000);
	broadcast(group, 0, 100, 0);
	for (int i = 1; i <= 60; i++) {
		CHECK_LE(mallinfo2().uordblks, 3 * MIB / 2);
		broadcast(group, 1, 60 * KIB, i);
	}
}

static void *call_barriers(void *group)
{
	for (int i = 0; i < THREAD_CALLS; i++)
		OK(rdmasock_barrier(group, NULL));
	return NULL;
}

/* The last broadcast is right only if every call counted once. */
CASE(groups, threads, 3, TOGETHER)
{
	struct rdmasock_group *group = join_all(LONG_MS);
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, call_barriers,
					group),
			 0);
	for (int i = 0; i < THREADS; i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
	broadcast(group, 0, KIB, 1);
}

CASE(groups, strangers_are_ignored, 2, TOGETHER)
{
	int fd = OK(rdmasock_open(address(rank, 1), 0));
	struct rdmasock_group *group = join_all(LONG_MS);
	struct rdmasock_address other;

	OK(rdmasock_resolve(address(!rank, 0), AF_UNSPEC, &other));
	/* To a group, this would read as the failure of member 0. */
	memcpy(buffer, "\1\7", 2);
	for (size_t len = 0; len < 64; len += 8)
		OK(rdmasock_send(fd, &other, buffer, len, 0));
	for (int i = 0; i < 10; i++)
		broadcast(group, i % members, KIB, i);
}
