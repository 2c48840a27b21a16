// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One user does all that he may, and another's sockets go on. */

#include <sys/fsuid.h>
#include <sys/wait.h>

#include "fault.h"

#define NOBODY 65534
#define HELLO_PORT 977
/* More than the hello port keeps for one address. */
#define IDLE_CALLS 300
/* More than there are workers for hellos. */
#define ABSENT_PEERS 1000

static void become_nobody(void)
{
	OK(setresuid(NOBODY, NOBODY, NOBODY));
}

/* Calls again for each connection that is hung up on. Closes @ready when all are made. */
static __noreturn void crowd_hello_port(int ready)
{
	struct address port = address_parse(settings.ipv4[is_client],
					    HELLO_PORT);
	struct pollfd calls[IDLE_CALLS];

	become_nobody();
	for (int i = 0; i < IDLE_CALLS; i++)
		calls[i] = (struct pollfd){ -1, POLLRDHUP, POLLHUP };
	for (;; ready = -1) {
		for (int i = 0; i < IDLE_CALLS; i++) {
			if (!calls[i].revents)
				continue;
			close(calls[i].fd);
			calls[i].fd = plain_socket();
			/* It may be reset at once. */
			if (connect(calls[i].fd, &port.sa, port.len))
				check_errno(-1, ECONNRESET, 0);
		}
		close(ready);
		poll(NULL, 0, 200);
		OK(poll(calls, IDLE_CALLS, -1));
	}
}

FAULT_TEST(neighbours, crowd_at_hello_port, PREFER)
{
	int ready[2];
	pid_t pid;

	traffic_start();
	OK(pipe(ready));
	pid = spawn();
	if (!pid)
		crowd_hello_port(ready[1]);
	close(ready[1]);
	await_events(ready[0], POLLHUP);
	barrier();
	CHECK_GE(counted("hellos_refused"), 1);
	fault_device(is_client);
	CHECK_EQ(waitpid(pid, NULL, WNOHANG), 0);
	kill_child(pid);
	traffic_stop();
}

/* Packets to a dummy interface are never answered, and never leave the host. */
static int send_to_absent_peers(void)
{
	struct address to = address_parse("198.19.0.1", 0);
	int fd;

	OK(setfsuid(NOBODY));
	fd = message_socket();
	OK(setfsuid(0));
	OK(bind(fd, &to.sa, to.len));
	to.in.sin_port = htons(1);
	for (int i = 0; i < ABSENT_PEERS; i++) {
		to.in.sin_addr.s_addr = htonl(ntohl(to.in.sin_addr.s_addr) + 1);
		CHECK_EQ(sendto(fd, "?", 1, MSG_DONTWAIT, &to.sa, to.len), 1);
	}
	return fd;
}

FAULT_TEST(neighbours, absent_peers, REQUIRE)
{
	struct stream s;
	int fd;

	modules_restart();
	CHECK_EQ(shell("ip link add d0 up type dummy"), 0);
	defer("ip link delete d0");
	CHECK_EQ(shell("ip address add 198.19.0.1/16 dev d0"), 0);
	fd = send_to_absent_peers();
	barrier();

	s = stream_open();
	stream_exchange(&s, KIB);
	carriage_end();
	OK(close(fd));
}
