// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: rdmasock-long-crowd HOST PEERS
 * On host 2, each of the namespaces peer0, peer1, ... sends a large message to
 * one port of host 1, which is not read until all have. Meanwhile that host's
 * memory must stay within its bound, and its other port must be served.
 */

#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "long.h"

#define STOPPED_PORT 4000
#define LIVE_PORT 4001
#define FIRST_PEER 10
#define PEERS_MAX 240
#define MIB (1 << 20)
#define LEN (2 * MIB)

static uint32_t message[LEN / sizeof(uint32_t)];

static uint32_t word(int peer, size_t index)
{
	return (peer + 1) * 0x9e3779b1U + index;
}

static void enter(int peer)
{
	struct sockaddr_in address = lab_ipv4(FIRST_PEER + peer, 0);
	struct ifreq request = {};
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/run/netns/peer%d", peer);
	CHECK(!setns(open(path, O_RDONLY), CLONE_NEWNET));
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	snprintf(request.ifr_name, IFNAMSIZ, "v%d", peer);
	memcpy(&request.ifr_addr, &address, sizeof(address));
	CHECK(!ioctl(fd, SIOCSIFADDR, &request));
	request.ifr_flags = IFF_UP;
	CHECK(!ioctl(fd, SIOCSIFFLAGS, &request));
}

static void call_in(int fd)
{
	send_to(fd, lab_ipv4(1, LIVE_PORT), NULL, 0);
	CHECK(!recv(fd, NULL, 0, 0));
}

static void be_peer(int peer)
{
	int fd, size = LEN;

	enter(peer);
	fd = bound_socket(FIRST_PEER + peer, LIVE_PORT);
	CHECK(!setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)));
	call_in(fd);
	for (size_t i = 0; i < LEN / sizeof(*message); i++)
		message[i] = word(peer, i);
	send_to(fd, lab_ipv4(1, STOPPED_PORT), message, LEN);
	call_in(fd);
	call_in(fd);
}

static void await_calls(int fd, int peers)
{
	while (peers--)
		CHECK(!recv(fd, NULL, 0, 0));
}

static void answer_calls(int fd, int peers)
{
	for (int peer = 0; peer < peers; peer++)
		send_to(fd, lab_ipv4(FIRST_PEER + peer, LIVE_PORT), NULL, 0);
}

/*
 * As Documentation/messages.md has it: the windows, whose first term is under a
 * mebibyte here, and five whole messages. Each of those may also make its lane's
 * ring grow, and each sender has two more flows.
 */
static long bound(int peers)
{
	return MIB + peers * (8 + 2) * 1024L + 5 * (LEN + MIB);
}

static void read_all(int fd, int peers)
{
	char heard[PEERS_MAX] = {};

	for (int left = peers; left; left--) {
		struct sockaddr_in from;
		socklen_t len = sizeof(from);
		int peer;

		CHECK(recvfrom(fd, message, LEN, MSG_TRUNC,
			       (struct sockaddr *)&from, &len) == LEN);
		peer = (ntohl(from.sin_addr.s_addr) & 0xff) - FIRST_PEER;
		CHECK(peer >= 0 && peer < peers && !heard[peer]++);
		for (size_t i = 0; i < LEN / sizeof(*message); i++)
			CHECK(message[i] == word(peer, i));
	}
	CHECK(recv(fd, NULL, 0, MSG_DONTWAIT) < 0);
}

static void receive(int peers)
{
	struct pollfd stopped = { bound_socket(1, STOPPED_PORT), POLLIN, 0 };
	int live = bound_socket(1, LIVE_PORT);
	long before, grown;

	lab_sync();
	await_calls(live, peers);
	before = counter("buffer_bytes");
	answer_calls(live, peers);

	await_calls(live, peers);
	CHECK(poll(&stopped, 1, -1) == 1);
	answer_calls(live, peers);
	await_calls(live, peers);
	grown = counter("buffer_bytes") - before;
	ksft_print_msg(
		"%d MiB are on offer; memory has grown by %ld KiB, of %ld allowed\n",
		peers * (LEN / MIB), grown >> 10, bound(peers) >> 10);
	CHECK(grown <= bound(peers));

	read_all(stopped.fd, peers);
	answer_calls(live, peers);
}

static void send_all(int peers)
{
	int status;

	lab_sync();
	for (int peer = 0; peer < peers; peer++) {
		if (!spawn()) {
			be_peer(peer);
			_exit(KSFT_PASS);
		}
	}
	/* In any order, as the others wait for one that has failed. */
	while (peers--)
		CHECK(wait(&status) > 0 && !status);
}

int main(int argc, char **argv)
{
	int peers = argc == 3 ? atoi(argv[2]) : 0;

	if (peers < 1 || peers > PEERS_MAX)
		fail("usage: %s HOST PEERS, with at most %d", argv[0],
		     PEERS_MAX);
	setlinebuf(stdout);
	if (atoi(argv[1]) == 1)
		receive(peers);
	else
		send_all(peers);
	lab_sync();
	return 0;
}
