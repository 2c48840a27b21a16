// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: rdmasock-long-counter HOST HOSTS
 * Host 1 owns a counter. Each other host adds 1 to it 10,000 times, and keeps
 * breaking its queue pairs meanwhile. Every value must be found exactly once.
 */

#include "long.h"

#define PORT 4000
#define ADDS 10000
#define IN_FLIGHT 64
#define ADDS_A_BREAK 500

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(struct rds_atomic_args))];
};

static uint64_t found[ADDS];

static void own(int fd, int hosts)
{
	const uint64_t total = (hosts - 1) * ADDS;
	bool *seen = calloc(total, sizeof(*seen));
	static uint64_t counter;
	uint64_t cookie;
	struct rds_get_mr_args args = {
		.vec = { (uintptr_t)&counter, sizeof(counter) },
		.cookie_addr = (uintptr_t)&cookie,
		.flags = RDS_RDMA_READWRITE,
	};

	CHECK(seen &&
	      !setsockopt(fd, SOL_RDS, RDS_GET_MR, &args, sizeof(args)));
	for (int host = 2; host <= hosts; host++)
		send_to(fd, lab_ipv4(host, PORT), &cookie, sizeof(cookie));

	for (int host = 2; host <= hosts; host++) {
		CHECK(recv(fd, found, sizeof(found), 0) == sizeof(found));
		for (int i = 0; i < ADDS; i++) {
			CHECK(found[i] < total && !seen[found[i]]);
			seen[found[i]] = true;
		}
	}
	ksft_print_msg("the counter is at %ju\n", (uintmax_t)counter);
	CHECK(counter == total);
	free(seen);
}

static void start_add(int fd, uint64_t cookie, int number)
{
	struct sockaddr_in owner = lab_ipv4(1, PORT);
	struct rds_atomic_args args = {
		.cookie = cookie,
		.local_addr = (uintptr_t)&found[number],
		.fadd.add = 1,
		.flags = RDS_RDMA_NOTIFY_ME | RDS_RDMA_SILENT,
		.user_token = number,
	};
	union control control = { .header = {
					  .cmsg_len = CMSG_LEN(sizeof(args)),
					  .cmsg_level = SOL_RDS,
					  .cmsg_type = RDS_CMSG_ATOMIC_FADD,
				  } };
	struct msghdr msg = { .msg_name = &owner,
			      .msg_namelen = sizeof(owner),
			      .msg_control = &control,
			      .msg_controllen = sizeof(control) };

	memcpy(control.room + CMSG_LEN(0), &args, sizeof(args));
	CHECK(!sendmsg(fd, &msg, 0));
}

static void finish_add(int fd, uint64_t number)
{
	struct rds_rdma_notify notify;
	union control control;
	struct msghdr msg = { .msg_control = &control,
			      .msg_controllen = CMSG_SPACE(sizeof(notify)) };

	CHECK(!recvmsg(fd, &msg, 0) && msg.msg_controllen);
	CHECK(control.header.cmsg_type == RDS_CMSG_RDMA_STATUS);
	memcpy(&notify, control.room + CMSG_LEN(0), sizeof(notify));
	CHECK(notify.user_token == number && notify.status == RDS_RDMA_SUCCESS);
}

static void kill_carriers(void)
{
	write_text("/sys/kernel/debug/rdmasock/break_queue_pairs", "1");
}

static void add(int fd)
{
	uint64_t cookie;

	CHECK(recv(fd, &cookie, sizeof(cookie), 0) == sizeof(cookie));
	for (int i = 0; i < ADDS + IN_FLIGHT; i++) {
		if (i >= IN_FLIGHT)
			finish_add(fd, i - IN_FLIGHT);
		if (i < ADDS)
			start_add(fd, cookie, i);
		if (i % ADDS_A_BREAK == ADDS_A_BREAK / 2)
			kill_carriers();
	}
	send_to(fd, lab_ipv4(1, PORT), found, sizeof(found));
}

int main(int argc, char **argv)
{
	int fd, host;

	if (argc != 3)
		fail("usage: %s HOST HOSTS", argv[0]);
	setlinebuf(stdout);
	host = atoi(argv[1]);
	fd = bound_socket(host, PORT);
	lab_sync();
	if (host == 1)
		own(fd, atoi(argv[2]));
	else
		add(fd);
	lab_sync();
	return 0;
}
