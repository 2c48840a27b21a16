// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs the cases on every host at once. The first gathers the verdicts by TCP. */

#include <fnmatch.h>
#include <sys/wait.h>

#include "cases.h"
#include "counters.h"
#include "end.h"

#define CASES_MAX 64
#define HOSTS_MAX 9
#define CASE_SECONDS 240

/* Below the ephemeral ports. Each case has SLOTS for each of its members. */
#define CONTROL_PORT 19780
#define FIRST_PORT 20000
#define SLOTS 4
#define MEMBERS_MAX 32

/* The checks use this only under the main suite's runner. */
struct end_state *end_state;

int rank, members;

static struct library_case cases[CASES_MAX], *current;
static int nr_cases;
static char *hosts[HOSTS_MAX];
static int nr_hosts, this_host;
static int control[HOSTS_MAX];
static struct rs_counters before;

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

static long long growth(const char *name)
{
	static struct rs_counters now;

	CHECK_EQ(rs_counters_read(&now), 0);
	CHECK(rs_counters_find(&now, name));
	return rs_counters_find(&now, name)->value -
	       rs_counters_find(&before, name)->value;
}

void check_received(int from, long long bytes)
{
	bool rdma = carrier_between(from, rank) == RDMASOCK_CARRIER_RDMA;
	long long received = growth(rdma ? "rx_bytes_rdma" : "rx_bytes_local");
	long long by_tcp = growth("rx_bytes_tcp") + growth("rx_bytes_anchor");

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
		CHECK_EQ(write(control[0], &verdict, 1), 1);
		CHECK_EQ(read(control[0], &verdict, 1), 1);
		return verdict;
	}
	for (int i = 1; i < nr_hosts; i++) {
		CHECK_EQ(read(control[i], &theirs, 1), 1);
		verdict &= theirs;
	}
	for (int i = 1; i < nr_hosts; i++)
		CHECK_EQ(write(control[i], &verdict, 1), 1);
	return verdict;
}

static bool run_members(void)
{
	bool passed = true;
	int status;

	members = current->members;
	CHECK_EQ(rs_counters_read(&before), 0);
	on_all_hosts(true);
	for (rank = 0; rank < members; rank++) {
		if (host_of(rank) != this_host || OK(fork()))
			continue;
		alarm(CASE_SECONDS);
		context("member %d", rank);
		current->body();
		_exit(KSFT_PASS);
	}
	while (wait(&status) > 0) {
		if (WIFSIGNALED(status))
			ksft_print_msg("a member got signal %d\n",
				       WTERMSIG(status));
		passed &= !status;
	}
	return on_all_hosts(passed);
}

static bool is_chosen(const struct library_case *entry, char **patterns)
{
	if (!*patterns)
		return true;
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, entry->name, 0))
			return true;
	return false;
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
		planned += is_chosen(&cases[i], argv + 3);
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

		if (!is_chosen(current, argv + 3))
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
