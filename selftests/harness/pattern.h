/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Seeded data: each seed names an endless sequence of random bytes. */
#ifndef SELFTESTS_PATTERN_H
#define SELFTESTS_PATTERN_H

#include <stddef.h>
#include <stdint.h>

/* The transfers of the random-size tests. */
#define RANDOM_CALLS 40
#define RANDOM_SLACK 4096

void pattern_fill(void *data, size_t len, uint64_t seed, uint64_t offset);
void pattern_compare(const void *data, size_t len, uint64_t seed,
		     uint64_t offset);

/* Also adds to the bytes that the counters must account for. */
void pattern_check(const void *data, size_t len, uint64_t seed,
		   uint64_t offset);

/* The @call-th number of a sequence; it is below @bound. */
size_t random_below(uint64_t seed, unsigned int call, size_t bound);

/* From 1 to @max, a power of two: both bounds, and every magnitude between. */
size_t random_size(uint64_t seed, unsigned int call, size_t max);

/* Odd, and below RANDOM_SLACK. */
size_t random_misalignment(uint64_t seed, unsigned int call);

#endif /* SELFTESTS_PATTERN_H */
