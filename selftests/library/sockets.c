// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Addresses, opening sockets, messages, and what carries them. */

#include <fcntl.h>
#include <sys/epoll.h>

#include "cases.h"

#define PAYLOAD 50000

static char payload[PAYLOAD];

CASE(sockets, addresses, 1, TOGETHER)
{
	static const char *const malformed[] = {
		"",
		"192.0.2.1",
		"192.0.2.1:",
		"192.0.2.1:65536",
		"[::1]",
		"::1:80",
		"[::1:80",
		"[]:80",
		"192.0.2.1:-1",
		"192.0.2.1:http",
		"192.0.2.1:8 ",
		NULL,
	};
	struct rdmasock_address at;
	char huge[3000];

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++) {
		context("address %zu", i);
		FAILS(rdmasock_resolve(malformed[i], AF_UNSPEC, &at), EINVAL);
		FAILS(rdmasock_open(malformed[i], 0), EINVAL);
	}
	context("other addresses");
	snprintf(huge, sizeof(huge), "%2900s:1", "");
	FAILS(rdmasock_resolve(huge, AF_UNSPEC, &at), EINVAL);
	FAILS(rdmasock_resolve("192.0.2.1:1", AF_INET6, &at), ENXIO);

	OK(rdmasock_resolve("192.0.2.9:65535", AF_UNSPEC, &at));
	CHECK_EQ(at.len, sizeof(at.in));
	CHECK_EQ(ntohl(at.in.sin_addr.s_addr), 0xc0000209);
	CHECK_EQ(ntohs(at.in.sin_port), 65535);
	OK(rdmasock_resolve("[::1]:80", AF_UNSPEC, &at));
	CHECK(IN6_IS_ADDR_LOOPBACK(&at.in6.sin6_addr));
	CHECK_EQ(ntohs(at.in6.sin6_port), 80);
	OK(rdmasock_resolve(":80", AF_INET, &at));
	CHECK_EQ(at.in.sin_addr.s_addr, INADDR_ANY);
}

CASE(sockets, refusals, 1, TOGETHER)
{
	int plain = OK(socket(AF_INET, SOCK_STREAM, 0));
	int fd = OK(rdmasock_open(address(0, 0), 0));
	struct rdmasock_event event;

	CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
	FAILS(rdmasock_open(address(0, 0), 0), EADDRINUSE);
	FAILS(rdmasock_open(address(0, 1), RDMASOCK_ONCE), EINVAL);
	FAILS(rdmasock_open("127.0.0.1:0", RDMASOCK_REQUIRE), ENOPROTOOPT);
	FAILS(rdmasock_connect(address(0, 1), 0), ECONNREFUSED);
	FAILS(rdmasock_send(fd, NULL, "", 1, 0), ENOTCONN);
	FAILS(rdmasock_send(fd, NULL, "", 1, RDMASOCK_ONCE), EINVAL);
	FAILS(rdmasock_receive(fd, NULL, 0, &event, RDMASOCK_NONBLOCK), EAGAIN);
	FAILS(rdmasock_get_carrier(fd, NULL), ENOTCONN);
	FAILS(rdmasock_get_carrier(plain, NULL), ENOPROTOOPT);
	CHECK(!strcmp(rdmasock_carrier_name(-1), "unknown"));
	CHECK(!strcmp(rdmasock_reason_text(200), "unknown"));
	/* No failure above has kept a descriptor. */
	CHECK_EQ(dup(fd), fd + 1);
}

static void await(int fd, uint32_t events)
{
	struct epoll_event event = { .events = events | EPOLLET };
	int epoll = OK(epoll_create1(0));

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	CHECK_EQ(epoll_wait(epoll, &event, 1, LONG_MS), 1);
	CHECK_EQ(event.events, events);
	close(epoll);
}

static int open_stream(struct rdmasock_group *group, int flags)
{
	int fd = rank ? -1 : OK(rdmasock_listen(address(0, 1), flags));

	OK(rdmasock_barrier(group, NULL));
	if (rank)
		return OK(rdmasock_connect(address(0, 1), flags));
	await(fd, EPOLLIN);
	return OK(accept(fd, NULL, NULL));
}

CASE(sockets, required_stream, 2, SPREAD)
{
	struct rdmasock_group *group = join_all(LONG_MS);
	int fd = open_stream(group, RDMASOCK_REQUIRE | RDMASOCK_NONBLOCK);
	enum rdmasock_reason reason;

	if (rank) {
		CHECK(fcntl(fd, F_GETFL) & O_NONBLOCK);
		await(fd, EPOLLOUT);
		OK(fcntl(fd, F_SETFL, 0));
		pattern_fill(payload, PAYLOAD, 1, 0);
		CHECK_EQ(write(fd, payload, PAYLOAD), PAYLOAD);
	} else {
		CHECK_EQ(recv(fd, payload, PAYLOAD, MSG_WAITALL), PAYLOAD);
		pattern_compare(payload, PAYLOAD, 1, 0);
		check_received(1, PAYLOAD);
	}
	OK(rdmasock_barrier(group, NULL));
	CHECK_EQ(rdmasock_get_carrier(fd, &reason), carrier_between(0, 1));
	CHECK_EQ(reason, RDMASOCK_REASON_NONE);
	OK(rdmasock_barrier(group, NULL));
}

CASE(sockets, brief_stream, 2, SPREAD)
{
	struct rdmasock_group *group = join_all(LONG_MS);
	int fd = open_stream(group, 0);
	enum rdmasock_reason reason;

	CHECK_EQ(rdmasock_get_carrier(fd, &reason), RDMASOCK_CARRIER_ANCHOR);
	CHECK_EQ(reason, RDMASOCK_REASON_BRIEF);
	CHECK(strstr(rdmasock_reason_text(reason), "too little"));
	OK(rdmasock_barrier(group, NULL));
}

CASE(sockets, messages, 2, SPREAD)
{
	int fd = OK(rdmasock_open(address(rank, 1),
				  RDMASOCK_REQUIRE | RDMASOCK_NONBLOCK));
	struct rdmasock_group *group = join_all(LONG_MS);
	static const size_t sizes[] = { PAYLOAD, 0, 100 };
	struct rdmasock_address other;
	struct rdmasock_event event;

	OK(rdmasock_resolve(address(!rank, 1), AF_UNSPEC, &other));
	pattern_fill(payload, PAYLOAD, rank, 0);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		OK(rdmasock_send(fd, &other, payload, sizes[i], 0));

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		/* The last is cut short. */
		size_t room = i ? 10 : PAYLOAD;

		memset(payload, 0, PAYLOAD);
		await(fd, EPOLLIN);
		OK(rdmasock_receive(fd, payload, room, &event, 0));
		CHECK_EQ(event.type, RDMASOCK_EVENT_MESSAGE);
		CHECK_EQ(event.len, sizes[i]);
		CHECK_EQ(event.from.len, other.len);
		CHECK(!memcmp(&event.from.sa, &other.sa, other.len));
		pattern_compare(payload, sizes[i] ? room : 0, !rank, 0);
		CHECK(!i || !payload[room]);
	}
	check_received(!rank, PAYLOAD);
	OK(rdmasock_barrier(group, NULL));
	CHECK_EQ(rdmasock_get_carrier(fd, NULL), carrier_between(0, 1));
}
