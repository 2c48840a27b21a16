// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Groups that fail, and whom they blame. */

#include "cases.h"

#define SHORT_MS 1500

#define BLAMES(call, error, member)          \
	do {                                 \
		FAILS(call, error);          \
		CHECK_EQ(culprit, (member)); \
	} while (0)

static int culprit;

static int try_join(const char **list, int count, int member, int timeout_ms)
{
	return rdmasock_join(list, count, member, timeout_ms, &culprit) ? 0 :
									  -1;
}

/* A second group, which has a short timeout, once all members have started. */
static struct rdmasock_group *join_impatient(struct rdmasock_group **patient)
{
	struct rdmasock_group *group;

	*patient = join_all(LONG_MS);
	group = rdmasock_join(addresses(members, 1), members, rank, SHORT_MS,
			      NULL);
	CHECK(group);
	return group;
}

/* Member 0 never waits for member 1 itself. */
CASE(culprits, dead, 4, SPREAD)
{
	struct rdmasock_group *patient, *group = join_impatient(&patient);

	if (rank == 1)
		_exit(KSFT_PASS);
	BLAMES(rdmasock_barrier(group, &culprit), ETIMEDOUT, 1);
	culprit = -1;
	BLAMES(rdmasock_broadcast(group, rank, NULL, 0, &culprit), ETIMEDOUT,
	       1);
}

/* Those that wait for the late member come later, so the others trace it. */
CASE(culprits, late, 9, TOGETHER)
{
	struct rdmasock_group *patient, *group = join_impatient(&patient);

	if (rank > 5)
		usleep(SHORT_MS * 1000 / 4);
	if (rank != 5)
		BLAMES(rdmasock_barrier(group, &culprit), ETIMEDOUT, 5);
	OK(rdmasock_barrier(patient, NULL));
	if (rank == 5)
		BLAMES(rdmasock_barrier(group, &culprit), ETIMEDOUT, 5);
}

/* Nobody waits to hear from a leaf: its parent waits for room to send. */
CASE(culprits, leaf_stops_reading, 4, TOGETHER)
{
	struct rdmasock_group *patient, *group = join_impatient(&patient);
	static char buffer[4 << 20];

	if (rank != 3)
		BLAMES(rdmasock_broadcast(group, 0, buffer, sizeof(buffer),
					  &culprit),
		       ETIMEDOUT, 3);
	OK(rdmasock_barrier(patient, NULL));
}

CASE(culprits, never_joins, 6, TOGETHER)
{
	join_all(LONG_MS);
	if (rank != 2)
		BLAMES(try_join(addresses(members, 1), members, rank, SHORT_MS),
		       ETIMEDOUT, 2);
}

CASE(culprits, lengths_differ, 2, TOGETHER)
{
	struct rdmasock_group *group = join_all(LONG_MS);
	char text[] = "0123456789";

	if (rank) {
		memset(text, 0, sizeof(text));
		BLAMES(rdmasock_broadcast(group, 0, text, 4, &culprit), EPROTO,
		       0);
		CHECK_EQ(text[4], 0);
	} else {
		OK(rdmasock_broadcast(group, 0, text, sizeof(text), NULL));
		BLAMES(rdmasock_barrier(group, &culprit), EPROTO, 0);
	}
}

CASE(culprits, each_waits_for_the_other, 2, TOGETHER)
{
	struct rdmasock_group *patient, *group = join_impatient(&patient);

	FAILS(rdmasock_broadcast(group, !rank, NULL, 0, &culprit), ETIMEDOUT);
	CHECK_IN(culprit, 0, 1);
}

CASE(culprits, lists_differ, 2, TOGETHER)
{
	FAILS(try_join(addresses(3, 0), 2 + rank, rank, LONG_MS), EPROTO);
	CHECK_IN(culprit, 0, 1);
}

CASE(culprits, bad_arguments, 1, TOGETHER)
{
	struct rdmasock_group *group = join_all(LONG_MS);
	const char **list = addresses(2, 1);

	BLAMES(rdmasock_broadcast(group, 1, NULL, 0, &culprit), EINVAL, -1);
	BLAMES(rdmasock_broadcast(group, 0, NULL, 1, &culprit), EINVAL, -1);
	OK(rdmasock_barrier(group, NULL));

	BLAMES(try_join(addresses(1, 0), 1, 0, LONG_MS), EADDRINUSE, -1);
	BLAMES(try_join(list, 2, 2, LONG_MS), EINVAL, -1);
	BLAMES(try_join(list, 0, 0, LONG_MS), EINVAL, -1);
	BLAMES(try_join(list, 2, 0, 0), EINVAL, -1);
	BLAMES(try_join(list, RDMASOCK_GROUP_MAX + 1, 0, LONG_MS), EINVAL, -1);
	list[1] = list[0];
	BLAMES(try_join(list, 2, 0, LONG_MS), EINVAL, 1);
	list[1] = "no port";
	BLAMES(try_join(list, 2, 0, LONG_MS), EINVAL, 1);
	list[1] = ":7000";
	BLAMES(try_join(list, 2, 0, LONG_MS), EINVAL, 1);
}
