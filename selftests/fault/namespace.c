// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Network namespaces on one host. Those joined by veth use the tcp carrier. */

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "host.h"
#include "traffic.h"

static void enter_new_namespace(void)
{
	pid_t other;

	OK(unshare(CLONE_NEWNET));
	other = swap(getpid());
	if (is_client)
		CHECK_EQ(shell("ip link add v0 type veth peer v0 netns %d",
			       other),
			 0);
	barrier();
	settings.ipv4[0] = is_client ? "192.0.2.101" : "192.0.2.102";
	CHECK_EQ(shell("ip address add %s/24 dev v0 && ip link set v0 up",
		       settings.ipv4[0]),
		 0);
	barrier();
}

static pid_t start_exchanging(void)
{
	struct port p = port_bind();
	int64_t start = now_ms();
	pid_t pid;

	port_meet(&p);
	pid = spawn_sole_owner(p.fd);
	while (!pid)
		port_exchange(&p, 100 * KIB);
	while (counter("rx_bytes_tcp") < MIB)
		await_recovery(start, "traffic");
	barrier();
	return pid;
}

/* A link to a peer that is gone would outlast the test. */
static void hasten_timeouts(int home)
{
	int own = OK(open("/proc/self/ns/net", O_RDONLY));

	/* Only the initial namespace shows the settings. */
	OK(setns(home, CLONE_NEWNET));
	give_up_soon();
	set_setting("close_timeout_ms", 500);
	OK(setns(own, CLONE_NEWNET));
}

/* A namespace takes both ends of its veth with it, unless something holds it. */
FAULT_TEST(namespace, deleted_under_traffic, MSG_LOCAL)
{
	int home = OK(open("/proc/self/ns/net", O_RDONLY));
	int64_t start;
	pid_t pid;

	enter_new_namespace();
	pid = start_exchanging();
	start = now_ms();
	while (!is_client && if_nametoindex("v0"))
		await_recovery(start, "the other namespace to go");
	if (!is_client)
		hasten_timeouts(home);
	kill_child(pid);
	if (!is_client)
		await_gauge("links", 0);
	OK(setns(home, CLONE_NEWNET));
}

/* More than a workqueue runs at once. */
#define NAMESPACES 700
/* For how long a namespace runs after its last socket. */
#define LINGER_MS 2000

static void link_in_new_namespace(void)
{
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	struct port p;

	OK(unshare(CLONE_NEWNET));
	p = (struct port){ .fd = message_socket() };
	OK(ioctl(p.fd, SIOCSIFFLAGS, &up));
	p.name = bind_own(p.fd);
	p.peer = p.name;
	port_write(&p, 1);
	port_read(&p, 1);
}

FAULT_TEST(namespace, many_end_at_once, MSG_LOOPBACK)
{
	if (is_client) {
		pid_t pid;

		/* Each namespace would get megabytes of sysfs for them. */
		delete_devices();
		pid = spawn();
		for (int i = 0; !pid && i < NAMESPACES; i++)
			link_in_new_namespace();
		if (!pid)
			_exit(0);
		CHECK_EQ(reap(pid), 0);
		/* Unloading any sooner would stop them one by one. */
		poll(NULL, 0, 2 * LINGER_MS);
		defer_module_reload();
		module_reload();
	}
	barrier();
	counters_restart();
}
