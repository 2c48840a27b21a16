/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The lanes of the default class, on the one link between the two hosts. */
#ifndef SELFTESTS_LANES_H
#define SELFTESTS_LANES_H

#define LANES_MAX 4

/* By number: the first lane, and then the spare ones. */
struct lanes {
	int flows[LANES_MAX];
};

struct lanes lanes_list(void);

/* Waits until a lane has more flows than it had, and gives its number. */
int lane_gained(const struct lanes *before);

/* How many this host may add to the first. */
long spare_lanes(void);

void run_on_cpu(int cpu);

#endif /* SELFTESTS_LANES_H */
