/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Host 1's part: gives each test to two agents, and prints the TAP. */
#ifndef SELFTESTS_RUNNER_H
#define SELFTESTS_RUNNER_H

#include "plan.h"

__noreturn void runner_run(const struct test_case **cases, unsigned int count);

#endif /* SELFTESTS_RUNNER_H */
