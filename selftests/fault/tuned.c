// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hosts that were booted as those of a cluster often are. */

#include <sched.h>

#include "../message/message.h"
#include "host.h"
#include "lanes.h"

#define FAIR_SERVER "/sys/kernel/debug/sched/fair_server/cpu1/runtime"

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

/* From now on, no other task runs on CPU 1 unless this one sleeps. */
static void own_isolated_cpu(void)
{
	struct sched_param priority = { .sched_priority = 1 };

	set_sysctl("kernel/sched_rt_runtime_us", -1);
	if (!access(FAIR_SERVER, F_OK)) {
		defer("echo %lld >" FAIR_SERVER, read_number(FAIR_SERVER));
		write_text(FAIR_SERVER, "0");
	}
	run_on_cpu(1);
	OK(sched_setscheduler(0, SCHED_FIFO, &priority));
}

/* Its first message needs a worker, to open a flow. */
FAULT_TEST(tuned, real_time_spinner, MSG)
{
	struct port warm = port_open(), p = port_open();
	int64_t start;

	if (shell("grep -qx 1 /sys/devices/system/cpu/isolated"))
		skip("needs a lab with --cpus 2 --boot isolcpus=1");
	port_exchange(&warm, 100);
	if (!is_client)
		return port_exchange(&p, 100);

	own_isolated_cpu();
	port_write(&p, 100);
	for (start = now_ms(); !poll_events(p.fd, POLLIN, 0);)
		CHECK_LE(now_ms() - start, PATIENCE_MS);
	port_read(&p, 100);
}
