// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An MPI program that times MPI's barrier and broadcast, and ours, in turn. Its
 * arguments are the group's addresses, in the order of the ranks.
 */

#include <err.h>
#include <librdmasock.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define REPEATS 5
#define TIMEOUT_MS 120000
#define LARGEST (1 << 20)

enum stack {
	OURS,
	MPI,
	STACKS
};

static const struct measure {
	const char *name;
	int len; /* 0 for a barrier */
	int calls;
} measures[] = {
	{ "barrier", 0, 100 },
	{ "broadcast, 64 B", 64, 100 },
	{ "broadcast, 1 MiB", LARGEST, 8 },
};

static struct rdmasock_group *group;
static char buffer[LARGEST];
static int rank, size;

static void call(enum stack stack, int len, int root)
{
	int culprit;

	if (stack == MPI && len)
		MPI_Bcast(buffer, len, MPI_BYTE, root, MPI_COMM_WORLD);
	else if (stack == MPI)
		MPI_Barrier(MPI_COMM_WORLD);
	else if (len ? rdmasock_broadcast(group, root, buffer, len, &culprit) :
		       rdmasock_barrier(group, &culprit))
		err(1, "rank %d: failed because of %d", rank, culprit);
}

/* Milliseconds a call. Roots rotate, so each waits for the call before. */
static double trial(enum stack stack, const struct measure *measure)
{
	int len = measure->len;
	double start;

	call(stack, 0, 0);
	start = MPI_Wtime();
	for (int i = 0; i < measure->calls; i++) {
		if (len) {
			buffer[0] = i % size == rank ? i : -1;
			buffer[len - 1] = buffer[0];
		}
		call(stack, len, i % size);
		if (len && (buffer[0] != i || buffer[len - 1] != i))
			errx(1, "rank %d: a broadcast's payload is wrong",
			     rank);
	}
	call(stack, 0, 0);
	return (MPI_Wtime() - start) * 1000 / measure->calls;
}

static int ascending(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static void compare(const struct measure *measure)
{
	double ms[STACKS][REPEATS];

	/* An extra first trial opens the connections. */
	for (int i = -1; i < REPEATS; i++)
		for (enum stack stack = 0; stack < STACKS; stack++)
			ms[stack][i < 0 ? 0 : i] = trial(stack, measure);
	if (rank)
		return;

	printf("%-18s", measure->name);
	for (enum stack stack = 0; stack < STACKS; stack++) {
		qsort(ms[stack], REPEATS, sizeof(double), ascending);
		printf(" %8.1f (%6.1f to %6.1f)", ms[stack][REPEATS / 2],
		       ms[stack][0], ms[stack][REPEATS - 1]);
	}
	printf(" %6.2f\n", ms[MPI][REPEATS / 2] / ms[OURS][REPEATS / 2]);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	int culprit;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size != argc - 1)
		errx(2, "give one HOST:PORT for each of the %d ranks", size);
	group = rdmasock_join((const char *const *)argv + 1, size, rank,
			      TIMEOUT_MS, &culprit);
	if (!group)
		err(1, "rank %d: joining failed because of %d", rank, culprit);

	if (!rank)
		printf("%d hosts; ms a call, median (range) of %d\n%-18s %27s %27s %6s\n",
		       size, REPEATS, "", "librdmasock", "Open MPI", "ratio");
	for (size_t i = 0; i < sizeof(measures) / sizeof(*measures); i++)
		compare(&measures[i]);
	rdmasock_leave(group);
	MPI_Finalize();
	return 0;
}
