// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Run on hosts 1 and 2 at once, whose sockets then meet. No result is wrong:
 * the kernel's log and the module's gauges are the check.
 */

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "random.h"

#define THREADS 5
/*
 * Any call may block for ever, so threads are interrupted: the first this
 * often, and each other half as often as the last, so that pulls can finish.
 */
#define INTERRUPT_US 4000

static const struct {
	call_fn *call;
	unsigned int weight;
} calls[] = {
	{ call_socket, 1 },	 { call_stream, 3 },	 { call_port, 2 },
	{ call_bind, 2 },	 { call_connect, 3 },	 { call_listen, 1 },
	{ call_accept, 6 },	 { call_shutdown, 1 },	 { call_name, 2 },
	{ call_close, 1 },	 { call_send, 30 },	 { call_recv, 30 },
	{ call_sendmsg, 20 },	 { call_recvmsg, 20 },	 { call_splice, 10 },
	{ call_poll, 5 },	 { call_epoll, 5 },	 { call_memory, 2 },
	{ call_setsockopt, 15 }, { call_getsockopt, 5 }, { call_ioctl, 5 },
	{ call_fcntl, 5 },
};

int family, listener;
enum lab_host here, there;

static atomic_long left, made, succeeded;
static atomic_int running = THREADS;

static call_fn *random_call(struct caller *c)
{
	unsigned int total = 0, roll;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(calls); i++)
		total += calls[i].weight;
	roll = below(c, total);
	for (i = 0; roll >= calls[i].weight; i++)
		roll -= calls[i].weight;
	return calls[i].call;
}

static void *make_calls(void *caller)
{
	struct caller *c = caller;

	while (left-- > 0) {
		call_fn *call = random_call(c);

		succeeded += call(c, FIRST_SLOT + below(c, SLOTS)) >= 0;
		made++;
	}
	running--;
	return NULL;
}

static void caller_init(struct caller *c, u64 seed)
{
	c->dice = seed;
	c->buffer = inaccessible_buffer(BUFFER_SIZE + getpagesize());
	OK(mprotect(c->buffer, BUFFER_SIZE, PROT_READ | PROT_WRITE));
	OK(pipe2(c->pipe, O_NONBLOCK));
	c->file = OK(memfd_create("data", 0));
	OK(ftruncate(c->file, BUFFER_SIZE));
	c->epoll = OK(epoll_create1(0));
}

static void interrupted(int signal)
{
	(void)signal;
}

static void set_up(void)
{
	const struct sigaction interrupt = { .sa_handler = interrupted };

	here = lab_host();
	there = here == HOST_TESTED ? HOST_BYSTANDER : HOST_TESTED;
	if (!geteuid())
		fail("run this as an unprivileged user");
	family = our_family();
	listener = lab_listen(lab_socket(family, SOCK_STREAM | SOCK_NONBLOCK),
			      PORT_LISTENER);
	for (int i = 0; i < SLOTS; i++)
		OK(call_close(NULL, FIRST_SLOT + i));

	OK(sigaction(SIGUSR1, &interrupt, NULL));
	signal(SIGPIPE, SIG_IGN);
	signal(SIGIO, SIG_IGN);
}

int main(int argc, char **argv)
{
	static struct caller callers[THREADS];
	pthread_t threads[THREADS];
	int64_t began, deadline;
	u64 seed;

	if (argc != 4 || atol(argv[2]) <= 0 || atol(argv[3]) <= 0)
		fail("usage: %s SEED CALLS SECONDS", argv[0]);
	set_up();
	seed = strtoull(argv[1], NULL, 0);
	left = atol(argv[2]);
	began = now_ms();
	deadline = began + 1000 * atol(argv[3]);

	for (int i = 0; i < THREADS; i++) {
		caller_init(&callers[i],
			    (seed * HOST_MOCK + here) * THREADS + i);
		CHECK_EQ(pthread_create(&threads[i], NULL, make_calls,
					&callers[i]),
			 0);
	}
	for (unsigned int tick = 0; running; tick++) {
		usleep(INTERRUPT_US);
		if (now_ms() > deadline)
			left = 0;
		if (now_ms() > deadline + PATIENCE_MS)
			fail("a call ignores signals");
		for (int i = 0; i < THREADS && !(tick % (1 << i)); i++)
			pthread_kill(threads[i], SIGUSR1);
	}
	ksft_print_msg(
		"seed %llu: %ld calls in %ld ms, of which %ld succeeded\n",
		seed, (long)made, now_ms() - began, (long)succeeded);
	return 0;
}
