/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The library's tests. A case's body runs in several processes, its members. */
#ifndef SELFTESTS_LIBRARY_CASES_H
#define SELFTESTS_LIBRARY_CASES_H

#include <errno.h>
#include <librdmasock.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "pattern.h"
#include "process.h"

/* For groups that are not meant to time out. */
#define LONG_MS 60000

enum layout {
	SPREAD, /* members are dealt out to the hosts in turn */
	TOGETHER, /* all are on the first host */
};

struct library_case {
	const char *name;
	void (*body)(void);
	int members;
	enum layout layout;
};

#define CASE(area, what, count, where)                                   \
	static void area##_##what(void);                                 \
	static void __attribute__((constructor)) add_##what(void)        \
	{                                                                \
		case_add((struct library_case){                          \
			#area "." #what, area##_##what, count, where }); \
	}                                                                \
	static void area##_##what(void)

void case_add(struct library_case entry);

/* This member, and how many there are. */
extern int rank, members;

/* HOST:PORT for a member. Each @slot of each case has ports of its own. */
const char *address(int member, int slot);

/* The addresses in @slot of the first @count members. */
const char **addresses(int count, int slot);

/* A group of all members, on slot 0, which tests also use to keep in step. */
struct rdmasock_group *join_all(int timeout_ms);

/* The carrier between two members. */
enum rdmasock_carrier carrier_between(int a, int b);

/* Since the case began, this host has received @bytes from that member's. */
void check_received(int from, long long bytes);

#endif /* SELFTESTS_LIBRARY_CASES_H */
