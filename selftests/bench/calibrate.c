// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How fast this CPU is, so that a guest's can be compared with its host's. */

#include <math.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

#define BATCHES 20

static void call_kernel(void)
{
	syscall(SYS_getppid);
}

static void copy(void)
{
	static char from[64 * KIB], to[sizeof(from)];
	/* Or the compiler would drop it. */
	void *(*volatile call)(void *, const void *, size_t) = memcpy;

	call(to, from, sizeof(to));
}

/* The best batch is the one that was disturbed least. */
static double least_ns(void (*work)(void), int times)
{
	double least = INFINITY;

	for (int batch = 0; batch < BATCHES; batch++) {
		double start = now();

		for (int i = 0; i < times; i++)
			work();
		least = fmin(least, now() - start);
	}
	return least / times * 1e9;
}

void calibrate(void)
{
	printf("syscall_ns %.1f\n", least_ns(call_kernel, 2000));
	printf("memcpy_ns %.1f\n", least_ns(copy, 50));
}
