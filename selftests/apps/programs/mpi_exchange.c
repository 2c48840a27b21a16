// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Rounds of point-to-point and collective calls, with every word checked, until
 * STOP_FILE exists; or just a few long messages round the ring; or times
 * messages between the first two ranks.
 *
 * usage: mpi-exchange STOP_FILE | --bulk | --time
 */

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* 1 MiB, which is far past the size that is sent eagerly. */
#define WORDS (1 << 18)
#define BULK_WORDS (4 * WORDS)
#define BULK_TURNS 8

static unsigned int out[BULK_WORDS], in[BULK_WORDS];
static int rank, ranks, turn;

static unsigned int word(int from, int index)
{
	return (index + 1U) * 2654435761U * (from + 1) + turn;
}

static void expect(const char *call, int index, unsigned int value)
{
	if (in[index] == value)
		return;
	printf("rank %d: word %d of %s is wrong\n", rank, index, call);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void fill(int count)
{
	for (int i = 0; i < count; i++)
		out[i] = word(rank, i);
}

static void ring(int count)
{
	int left = (rank + ranks - 1) % ranks;

	MPI_Sendrecv(out, count, MPI_UNSIGNED, (rank + 1) % ranks, 0, in, count,
		     MPI_UNSIGNED, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < count; i++)
		expect("Sendrecv", i, word(left, i));
}

/* One rank at a time sends to the next. */
static void relay(int count)
{
	int from = turn % ranks, to = (from + 1) % ranks;

	if (rank == from) {
		fill(count);
		MPI_Send(out, count, MPI_UNSIGNED, to, 0, MPI_COMM_WORLD);
	} else if (rank == to) {
		MPI_Recv(in, count, MPI_UNSIGNED, from, 0, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		for (int i = 0; i < count; i++)
			expect("Recv", i, word(from, i));
	}
}

static void broadcast(int count)
{
	int root = turn % ranks;

	MPI_Bcast(rank == root ? out : in, count, MPI_UNSIGNED, root,
		  MPI_COMM_WORLD);
	for (int i = 0; rank != root && i < count; i++)
		expect("Bcast", i, word(root, i));
}

static void sum(int count)
{
	MPI_Allreduce(out, in, count, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++) {
		unsigned int total = 0;

		for (int from = 0; from < ranks; from++)
			total += word(from, i);
		expect("Allreduce", i, total);
	}
}

static void all_to_all(int each)
{
	MPI_Alltoall(out, each, MPI_UNSIGNED, in, each, MPI_UNSIGNED,
		     MPI_COMM_WORLD);
	for (int i = 0; i < each * ranks; i++)
		expect("Alltoall", i, word(i / each, rank * each + i % each));
}

/* Round trips a second. */
static double ping_pong(int count, int times)
{
	double start = MPI_Wtime();

	for (int i = 0; rank < 2 && i < 2 * times; i++) {
		if (i % 2 == rank)
			MPI_Send(out, count, MPI_UNSIGNED, !rank, 0,
				 MPI_COMM_WORLD);
		else
			MPI_Recv(in, count, MPI_UNSIGNED, !rank, 0,
				 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	return times / (MPI_Wtime() - start);
}

static void race(const char *size, int count, int times)
{
	double rate;

	ping_pong(count, times / 4);
	rate = ping_pong(count, times);
	if (!rank)
		printf("round trips of %s: %.1f\n", size, rate);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	if (argc > 1 && !strcmp(argv[1], "--time")) {
		race("64 B", 16, 2000);
		race("1 MiB", WORDS, 100);
		return MPI_Finalize();
	}
	if (argc > 1 && !strcmp(argv[1], "--bulk")) {
		for (; turn < BULK_TURNS; turn++)
			relay(BULK_WORDS);
		return MPI_Finalize();
	}

	for (int stop = 0; !stop; turn++) {
		fill(WORDS);
		ring(1);
		ring(WORDS);
		broadcast(WORDS / 4);
		sum(WORDS / 4);
		all_to_all(WORDS / 4 / ranks);
		MPI_Barrier(MPI_COMM_WORLD);

		if (!rank) {
			printf("round %d\n", turn);
			fflush(stdout);
			stop = argc < 2 || !access(argv[1], F_OK);
		}
		MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
