// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hosts that were booted as those of a cluster often are. */

#include "../message/message.h"
#include "host.h"
#include "lanes.h"

#define TRACING "/sys/kernel/tracing/"
#define WORK_EVENT TRACING "events/workqueue/workqueue_execute_start/enable"

FAULT_TEST(tuned, without_ipv6, MSG)
{
	static const char *const ips[] = { "::1", "fd00::1", "2001:db8::1" };
	struct address any = address_parse("::", 0), other;
	int fd = message_socket();
	struct port p = port_open();

	if (!access("/proc/sys/net/ipv6", F_OK))
		skip("needs a lab with --boot ipv6.disable=1");
	FAILS(socket(our_family(), SOCK_STREAM, RDMASOCK_PROTO_IPV6),
	      EAFNOSUPPORT);
	for (size_t i = 0; i < ARRAY_SIZE(ips); i++) {
		other = address_parse(ips[i], 7000);
		FAILS(bind(fd, &other.sa, other.len), EADDRNOTAVAIL);
	}
	OK(bind(fd, &any.sa, any.len));
	for (size_t i = 0; i < ARRAY_SIZE(ips); i++) {
		other = address_parse(ips[i], 7000);
		FAILS(sendto(fd, "", 1, 0, &other.sa, other.len), ENETUNREACH);
		CHECK_EQ(shell("rdmasock doctor %s", ips[i]), 1);
	}
	port_exchange(&p, 100 * KIB);
}

static bool has_run_work(int cpu)
{
	return !shell("grep -q 'function rs_' " TRACING "per_cpu/cpu%d/trace",
		      cpu);
}

/* A real-time thread could spin there. A first message needs work, to open its flow. */
FAULT_TEST(tuned, isolated_cpu_gets_no_work, MSG)
{
	struct port p = port_open();

	if (shell("grep -qx 1 /sys/devices/system/cpu/isolated"))
		skip("needs a lab with --cpus 2 --boot isolcpus=1");
	defer("echo 0 >" WORK_EVENT "; echo >" TRACING "trace");
	write_text(WORK_EVENT, "1");
	run_on_cpu(1);
	barrier();
	port_exchange(&p, 100);
	run_on_cpu(0);
	CHECK(has_run_work(0));
	CHECK(!has_run_work(1));
}
