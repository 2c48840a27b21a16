// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs the cases on every host at once. The first gathers the verdicts by TCP. */

#include "carriage.h"
#include "cases.h"
#include "choice.h"
#include "peer.h"

#define CASES_MAX 64
#define HOSTS_MAX 9
#define CASE_SECONDS 240

/* Below the ephemeral ports. Each case has SLOTS for each of its members. */
#define CONTROL_PORT 19780
#define FIRST_PORT 20000
#define SLOTS 4
#define MEMBERS_MAX 32

int rank, members;

static struct library_case cases[CASES_MAX], *current;
static int nr_cases;
static char *hosts[HOSTS_MAX];
static int nr_hosts, this_host;
static int control[HOSTS_MAX];

void case_add(struct library_case entry)
{
	CHECK(nr_cases < CASES_MAX && entry.members <= MEMBERS_MAX);
	cases[nr_cases++] = entry;
}

static int host_of(int member)
{
	return current->layout == TOGETHER ? 0 : member % nr_hosts;
}

const char *address(int member, int slot)
{
	int port = FIRST_PORT +
		   ((current - cases) * SLOTS + slot) * MEMBERS_MAX + member;
	const char *host = hosts[host_of(member)];
	char *text;

	OK(asprintf(&text, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host,
		    port));
	return text;
}

const char **addresses(int count, int slot)
{
	const char **list = calloc(count, sizeof(*list));

	CHECK(list);
	for (int i = 0; i < count; i++)
		list[i] = address(i, slot);
	return list;
}

struct rdmasock_group *join_all(int timeout_ms)
{
	struct rdmasock_group *group;
	int culprit;

	HERE("joining");
	group = rdmasock_join(addresses(members, 0), members, rank, timeout_ms,
			      &culprit);
	if (!group)
		fail("%m, because of member %d", culprit);
	return group;
}

enum rdmasock_carrier carrier_between(int a, int b)
{
	return host_of(a) == host_of(b) ? RDMASOCK_CARRIER_LOCAL :
					  RDMASOCK_CARRIER_RDMA;
}

void check_received(int from, long long bytes)
{
	bool rdma = carrier_between(from, rank) == RDMASOCK_CARRIER_RDMA;
	long long received = counted(rdma ? "rx_bytes_rdma" : "rx_bytes_local");
	long long by_tcp = counted("rx_bytes_tcp") + counted("rx_bytes_anchor");

	CHECK_GE(received, bytes);
	CHECK_EQ(by_tcp, 0);
}

static void connect_hosts(void)
{
	struct rdmasock_address first;
	int64_t start = now_ms();
	int fd, on = 1;
	char text[80];

	snprintf(text, sizeof(text), "[%s]:%d", hosts[0], CONTROL_PORT);
	OK(rdmasock_resolve(text, AF_UNSPEC, &first));
	fd = OK(socket(first.sa.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
	if (this_host) {
		while (connect(fd, &first.sa, first.len))
			CHECK(keep_waiting(start));
		control[0] = fd;
		return;
	}
	OK(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	OK(bind(fd, &first.sa, first.len));
	OK(listen(fd, HOSTS_MAX));
	for (int i = 1; i < nr_hosts; i++)
		control[i] = OK(accept4(fd, NULL, NULL, SOCK_CLOEXEC));
	close(fd);
}

/* Waits for every host; returns whether it is true on all. */
static bool on_all_hosts(bool verdict)
{
	bool theirs;

	if (this_host) {
		CHECK(channel_write(control[0], &verdict, 1));
		CHECK(channel_read(control[0], &verdict, 1));
		return verdict;
	}
	for (int i = 1; i < nr_hosts; i++) {
		CHECK(channel_read(control[i], &theirs, 1));
		verdict &= theirs;
	}
	for (int i = 1; i < nr_hosts; i++)
		CHECK(channel_write(control[i], &verdict, 1));
	return verdict;
}

static pid_t start_member(void)
{
	pid_t pid = spawn();

	if (pid)
		return pid;
	alarm(CASE_SECONDS);
	context("member %d", rank);
	current->body();
	_exit(KSFT_PASS);
}

static bool run_members(void)
{
	pid_t pids[MEMBERS_MAX];
	bool passed = true;
	int count = 0;

	members = current->members;
	counters_restart();
	on_all_hosts(true);
	for (rank = 0; rank < members; rank++)
		if (host_of(rank) == this_host)
			pids[count++] = start_member();
	while (count--) {
		int status = reap(pids[count]);

		if (status)
			passed = complain("a member ended with status %d",
					  status);
	}
	return on_all_hosts(passed);
}

int main(int argc, char **argv)
{
	int planned = 0;

	while (argc > 2 && argv[2] && nr_hosts < HOSTS_MAX)
		hosts[nr_hosts++] = strsep(&argv[2], ",");
	this_host = nr_hosts ? atoi(argv[1]) - 1 : -1;
	if (this_host < 0 || this_host >= nr_hosts || argv[2])
		fail("usage: %s HOST_NUMBER ADDRESS,... [PATTERN...]", argv[0]);

	setlinebuf(stdout);
	for (int i = 0; i < nr_cases; i++)
		planned += is_chosen(cases[i].name, NULL, argv + 3);
	if (!planned)
		fail("no case matches");
	connect_hosts();
	if (!this_host) {
		ksft_print_header();
		ksft_set_plan(planned);
	}

	for (current = cases; current < cases + nr_cases; current++) {
		int64_t start = now_ms();
		bool passed;

		if (!is_chosen(current->name, NULL, argv + 3))
			continue;
		passed = run_members();
		if (!this_host)
			ksft_test_result(passed, "%s # %lld ms\n",
					 current->name,
					 (long long)(now_ms() - start));
	}
	if (!this_host)
		ksft_finished();
	return 0;
}
