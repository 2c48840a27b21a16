/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Monotonic time, in seconds. */
#ifndef RS_CLOCK_H
#define RS_CLOCK_H

#include <time.h>

static inline double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* For poll(): rounded up, and never negative. */
static inline int milliseconds_until(double when)
{
	double left = when - now();

	return left > 0 ? left * 1000 + 1 : 0;
}

static inline void sleep_until(double when)
{
	struct timespec time = { when, (when - (time_t)when) * 1e9 };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

#endif /* RS_CLOCK_H */
