/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* System calls that the kernel takes for a 32-bit program's. */
#ifndef SELFTESTS_I386_H
#define SELFTESTS_I386_H

#include <sys/mman.h>
#include <sys/wait.h>

#include "test.h"

enum i386_call {
	I386_READ = 3,
	I386_WRITE = 4,
	I386_GETPID = 20,
	I386_SOCKETCALL = 102,
	I386_SOCKET = 359,
	I386_CONNECT = 362,
	I386_RECVMMSG_TIME64 = 417,
};

struct i386_mmsghdr {
	uint32_t name, namelen, iov, iovlen, control, controllen, flags, len;
};

#ifdef __x86_64__
/* The fourth and fifth arguments are 0. */
static inline int call_i386(enum i386_call number, long first, long second,
			    long third)
{
	int result;

	asm volatile("int $0x80"
		     : "=a"(result)
		     : "a"(number), "b"(first), "c"(second), "d"(third), "S"(0),
		       "D"(0)
		     : "memory", "r8", "r9", "r10", "r11");
	return result;
}

static inline void need_i386(void)
{
	pid_t pid = OK(fork());
	int status;

	if (!pid)
		_exit(call_i386(I386_GETPID, 0, 0, 0) != getpid());
	OK(waitpid(pid, &status, 0));
	if (status)
		skip("this kernel runs no 32-bit programs");
}

/* Zeroed, and within reach of such a call. */
static inline char *buffer_i386(size_t len)
{
	void *data = mmap(NULL, len, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	CHECK(data != MAP_FAILED);
	return data;
}

#else
/* The tests are still listed, as hosts of two architectures must agree on that. */
#define need_i386() skip("only x86 makes 32-bit calls from a 64-bit program")
#define buffer_i386(len) buffer(len)

static inline int call_i386(enum i386_call number, long first, long second,
			    long third)
{
	return -1;
}
#endif

#endif /* SELFTESTS_I386_H */
