// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A process changes its address space while one of its threads lends pages. */

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "../message/message.h"
#include "host.h"

#define FORKS 5

static struct stream s;
static char *pages;
static pthread_t lender;
static atomic_bool stopping;
static bool will_unmap;

/* The same mebibyte again and again, so that only the kernel touches it. */
static ssize_t send_pages(void)
{
	size_t at = s.sent % MIB;
	ssize_t sent = send(s.fd, pages + at, MIB - at, 0);

	if (sent > 0)
		s.sent += sent;
	return sent;
}

static void check_sent_pages(void)
{
	char *data = buffer(MIB);
	size_t at = 0, len;

	while ((len = OK(recv(s.fd, data, MIB - at, 0)))) {
		pattern_check(data, len, true, at);
		at = (at + len) % MIB;
	}
}

static ssize_t receive_pages(void)
{
	ssize_t received = recv(s.fd, pages, MIB, MSG_WAITALL);

	if (received > 0 && !will_unmap)
		stream_take(&s, pages, received);
	return received;
}

static void *lend(void *sends)
{
	while (!stopping) {
		ssize_t result = *(bool *)sends ? send_pages() :
						  receive_pages();

		if (result < 0 && errno == EFAULT && will_unmap)
			break;
		if (result <= 0)
			fail("the lender got %zd: %m", result);
	}
	return NULL;
}

static void await_loan(void)
{
	int64_t start = now_ms();

	while (!counter("pinned_pages"))
		CHECK(keep_waiting(start));
}

static void do_exec(void)
{
	OK(execl("/bin/true", "true", NULL));
}

static void do_munmap(void)
{
	OK(munmap(pages, MIB));
}

/* What a child writes to its copy must not reach the transfer. */
static void do_fork(void)
{
	for (int i = 0; i < FORKS; i++) {
		pid_t child;

		await_loan();
		child = spawn();
		if (!child) {
			memset(pages, 0, MIB);
			_exit(0);
		}
		CHECK_EQ(reap(child), 0);
	}
	stopping = true;
}

static __noreturn void lend_and(void (*change)(void), bool sends)
{
	will_unmap = change == do_munmap;
	pages = buffer(MIB);
	stream_fill(&s, pages, MIB);
	CHECK_EQ(pthread_create(&lender, NULL, lend, &sends), 0);
	await_loan();
	change();
	CHECK_EQ(pthread_join(lender, NULL), 0);
	_exit(0);
}

static void disturb(void (*change)(void), bool sends)
{
	context("while %s", sends ? "sending" : "receiving");
	s = stream_open();
	if (is_client) {
		pid_t pid = spawn_sole_owner(s.fd);

		if (!pid)
			lend_and(change, sends);
		CHECK_EQ(reap(pid), 0);
	} else {
		if (sends)
			check_sent_pages();
		else
			FAILS_EITHER(stream_flood(&s, MSG_NOSIGNAL), ECONNRESET,
				     EPIPE);
		OK(close(s.fd));
	}
	await_gauge("pinned_pages", 0);
	CHECK_EQ(counted("carriers_failed"), 0);
}

static void disturb_both_ways(void (*change)(void))
{
	struct stream bystander = stream_open();

	disturb(change, true);
	disturb(change, false);
	stream_exchange(&bystander, 200 * KIB);
}

FAULT_TEST(pages, exec, PREFER)
{
	disturb_both_ways(do_exec);
}

FAULT_TEST(pages, munmap, PREFER)
{
	disturb_both_ways(do_munmap);
}

FAULT_TEST(pages, fork, PREFER)
{
	disturb_both_ways(do_fork);
}

/* Whoever reaps a sender may reuse the memory that they shared. */
FAULT_TEST(pages, shared_with_killed_sender, MSG)
{
	struct {
		char data[MIB];
		atomic_bool sent;
	} *shared = (void *)shared_buffer(sizeof(*shared));
	struct port p = port_open();
	int64_t start;
	pid_t pid;

	port_set_buffers(&p, MIB);
	port_exchange(&p, MIB);
	await_gauge("pinned_pages", 0);
	set_setting("tcp_carrier", 0);
	cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		port_fill(&p, shared->data, MIB);
		pid = spawn();
		if (!pid) {
			OK(sendto(p.fd, shared->data, MIB, 0, &p.peer.sa,
				  p.peer.len));
			shared->sent = true;
			pause();
		}
		start = now_ms();
		while (!shared->sent && !counter("pinned_pages"))
			CHECK(keep_waiting(start));
		kill_child(pid);
		memset(shared->data, 0, MIB);
	}
	barrier();
	mend_wire();
	if (!is_client)
		port_read(&p, MIB);
}
