/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An agent runs one end of each test for the runner, in a process group that it
 * can kill. It answers ORDER_RUN with a port at once, and later with a verdict
 * and the end's output. It answers ORDER_CLEAN_UP with a verdict and output too.
 */
#ifndef SELFTESTS_AGENT_H
#define SELFTESTS_AGENT_H

#include <stdint.h>

#define OUTPUT_MAX 32768

enum order_kind {
	ORDER_RUN,
	/* Ignored if the end has finished meanwhile. */
	ORDER_STOP,
	ORDER_CLEAN_UP,
	ORDER_QUIT,
};

struct order {
	int32_t kind;
	int32_t is_client;
	int32_t port;
	char name[96];
};

struct verdict {
	/* KSFT_PASS, KSFT_FAIL, KSFT_SKIP or END_ABANDONED */
	int32_t result;
	uint32_t output_len;
};

/* Returns an exit status: 0 if the runner said goodbye. */
int agent_serve(int runner);

#endif /* SELFTESTS_AGENT_H */
