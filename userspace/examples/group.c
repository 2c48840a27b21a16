// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each member of a group greets the others in turn. Start one on each host, in
 * any order, with its own rank and the same list:
 *
 *   cc group.c $(pkg-config --cflags --libs rdmasock) -o group
 *   host1$ ./group 0 host1:7002 host2:7002 host3:7002 host4:7002
 */

#include <err.h>
#include <librdmasock.h>
#include <stdio.h>
#include <stdlib.h>

#define TIMEOUT_MS 30000

static void give_up(const char *what, const char *const *members, int culprit)
{
	if (culprit >= 0)
		err(1, "%s failed because of %s", what, members[culprit]);
	err(1, "%s failed", what);
}

int main(int argc, char **argv)
{
	const char *const *members = (const char *const *)argv + 2;
	struct rdmasock_group *group;
	int rank, culprit, count = argc - 2;

	if (count < 1)
		errx(2, "usage: %s RANK HOST:PORT...", argv[0]);
	rank = atoi(argv[1]);
	group = rdmasock_join(members, count, rank, TIMEOUT_MS, &culprit);
	if (!group)
		give_up("joining", members, culprit);

	for (int root = 0; root < count; root++) {
		char text[64] = "";

		if (rank == root)
			snprintf(text, sizeof(text), "hello from %d", rank);
		if (rdmasock_broadcast(group, root, text, sizeof(text),
				       &culprit))
			give_up("a broadcast", members, culprit);
		printf("%.*s\n", (int)sizeof(text), text);
	}
	if (rdmasock_barrier(group, &culprit))
		give_up("the barrier", members, culprit);
	puts("all have heard");
	rdmasock_leave(group);
	return 0;
}
