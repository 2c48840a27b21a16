// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fails, in turn, each allocation that setting up a link and its sockets makes.
 * The debug kernel does the failing, and reports leaks and warnings.
 */

#include "host.h"
#include "traffic.h"

#define DEBUGFS "/sys/kernel/debug/"
#define MODULE "/sys/module/rdmasock/"
/* Frames from the allocator up to the module, and one of the kernel's between. */
#define STACK_DEPTH 5
#define DEFERRALS 10

/* The one failure may be any call's. */
static bool was_refused(long result)
{
	return result < 0 && (errno == ENOMEM || errno == ENOBUFS);
}

#define PERSIST(call)                           \
	({                                      \
		long result_;                   \
		do {                            \
			result_ = (call);       \
		} while (was_refused(result_)); \
		OK(result_);                    \
	})

struct allocator {
	const char *name;
	/* The kernel's count of matching calls, which cannot be read or reset. */
	long count;
};

static void set_knob(const struct allocator *allocator, const char *knob,
		     unsigned long value)
{
	char path[96];

	snprintf(path, sizeof(path), DEBUGFS "%s/%s", allocator->name, knob);
	write_text(path, "%lu", value);
}

static void arm(struct allocator *allocator, int nth)
{
	unsigned long text = read_number(MODULE "sections/.text");
	long interval = allocator->count + nth;

	set_knob(allocator, "require-start", text);
	set_knob(allocator, "require-end",
		 text + read_number(MODULE "coresize"));
	set_knob(allocator, "interval", interval);
	set_knob(allocator, "times", 1);
	set_knob(allocator, "probability", 100);
	/* With an interval of 1, the kernel does not count. */
	allocator->count = interval > 1 ? interval : 0;
}

/* Both ends call this; @allocator is NULL on the one that is not armed. */
static bool has_failed(const struct allocator *allocator)
{
	return both_ends(allocator &&
			 !read_number(DEBUGFS "%s/times", allocator->name));
}

static void pass_message(void)
{
	struct port p = { .fd = PERSIST(
				  socket(our_family(), SOCK_SEQPACKET, 0)) };
	struct address own = own_address();

	PERSIST(bind(p.fd, &own.sa, own.len));
	p.name = socket_name(p.fd);
	port_meet(&p);
	if (!is_client)
		port_read(&p, 100);
	PERSIST(port_send(&p, 100, 0));
	if (is_client)
		port_read(&p, 100);
	OK(close(p.fd));
}

/* After a failure it may stay on TCP, but it must work. */
static void switch_stream(const struct allocator *allocator)
{
	struct stream s = stream_join(PERSIST(
		socket(our_family(), SOCK_STREAM, RDMASOCK_PROTO_IPV4)));
	int64_t start = now_ms();

	do {
		await_recovery(start, "the switch");
		if (!is_client)
			stream_read(&s, KIB);
		CHECK_EQ(PERSIST(stream_send(&s, KIB, 0)), KIB);
		if (is_client)
			stream_read(&s, KIB);
	} while (!has_failed(allocator) &&
		 both_ends(stream_is_switched(s.fd)) < 2);
	OK(close(s.fd));
}

/* Returns false once the set-up makes fewer than @nth. */
static bool fail_one(struct allocator *allocator, int nth)
{
	struct stream s;
	bool failed;

	alarm(STEP_SECONDS);
	modules_restart();
	if (allocator)
		arm(allocator, nth);
	barrier();
	pass_message();
	switch_stream(allocator);
	if (allocator)
		set_knob(allocator, "probability", 0);
	failed = has_failed(allocator);

	s = stream_open();
	stream_exchange(&s, 100);
	carriage_check();
	OK(close(s.fd));
	return failed;
}

static void fail_each(struct allocator *allocator, int at_least)
{
	set_knob(allocator, "verbose", 0);
	set_knob(allocator, "ignore-gfp-wait", 0);
	set_knob(allocator, "stacktrace-depth", STACK_DEPTH);
	defer("echo 0 >" DEBUGFS "%s/probability", allocator->name);

	for (int host = 1; host <= 2; host++) {
		int nth = 0;

		do {
			context("%s %d on host %d", allocator->name, ++nth,
				host);
		} while (fail_one(host == settings.host ? allocator : NULL,
				  nth));
		CHECK_GE(nth - 1, at_least);
		if (is_client)
			dprintf(STDOUT_FILENO, "%s: %d failed on host %d\n",
				allocator->name, nth - 1, host);
	}
}

static void need_fault_injection(void)
{
	if (access(DEBUGFS "failslab/require-start", F_OK))
		skip("needs the debug kernel's fault injection");
}

static void fail_atomic_slabs(const struct allocator *slab)
{
	defer("echo 0 >" DEBUGFS "failslab/probability");
	set_knob(slab, "verbose", 0);
	set_knob(slab, "ignore-gfp-wait", 1);
	set_knob(slab, "stacktrace-depth", STACK_DEPTH);
}

/* A batch that finds no memory waits for some, and its queue pair stays. */
FAULT_TEST(allocation, under_traffic, PREFER)
{
	struct allocator slab = { .name = "failslab" };
	struct stream s;
	int64_t start;

	need_fault_injection();
	set_setting("probe_timeout_ms", 30000);
	s = stream_open();
	fail_atomic_slabs(&slab);
	if (!is_client) {
		arm(&slab, 1);
		set_knob(&slab, "times", 1000);
		set_knob(&slab, "probability", 70);
	}
	start = now_ms();
	while (both_ends(counted("rx_deferrals")) < DEFERRALS) {
		await_recovery(start, "batches to be put off");
		stream_transfer(&s, 12 * KIB);
	}
	set_knob(&slab, "probability", 0);
	CHECK_EQ(counted("carriers_failed"), 0);
}

/* TCP has made the child, so it lives although its stream finds no memory. */
static void check_child_survives(bool by_enable)
{
	struct allocator slab = { .name = "failslab" };
	struct stream s;
	int fd;

	need_fault_injection();
	modules_restart();
	fail_atomic_slabs(&slab);
	/* The reserve's own frames lie between. */
	set_knob(&slab, "stacktrace-depth", STACK_DEPTH + 2);
	if (by_enable)
		enable_with("");
	fd = is_client || by_enable ? plain_socket() : stream_socket();
	if (!is_client) {
		arm(&slab, 1);
		set_knob(&slab, "times", 1000);
	}
	s = stream_join(fd);
	set_knob(&slab, "probability", 0);
	if (!is_client) {
		/* The cache has failed, and again for the reserve. */
		CHECK_LE(read_number(DEBUGFS "failslab/times"), 1000 - 2);
		CHECK(!is_plain(s.fd));
		CHECK_EQ(counted("stayed_tcp_resources"), 0);
	}
	stream_exchange(&s, 100);
}

FAULT_TEST(allocation, under_enable, PREFER)
{
	check_child_survives(true);
}

FAULT_TEST(allocation, for_a_listener, PREFER)
{
	check_child_survives(false);
}

LONG_TEST(soak, failed_allocations, REQUIRE)
{
	struct allocator slab = { .name = "failslab" };
	struct allocator pages = { .name = "fail_page_alloc" };

	need_fault_injection();
	fail_each(&slab, 20);
	set_knob(&pages, "min-order", 0);
	fail_each(&pages, 10);
}
