/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef BENCH_SMC_H
#define BENCH_SMC_H

#include <sys/socket.h>

/* Not in the kernel's exported headers. */
#define SMCPROTO_SMC 0
#define SMCPROTO_SMC6 1

static inline int smc_protocol(int family)
{
	return family == AF_INET ? SMCPROTO_SMC : SMCPROTO_SMC6;
}

#endif /* BENCH_SMC_H */
