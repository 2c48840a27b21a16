// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The doctor's checks of this host: the module, devices, ports and addresses. */

#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "family.h"
#include "process.h"
#include "state.h"

#define DEVICES "/sys/class/infiniband/"

struct port_count {
	size_t active;
	size_t usable;
	size_t efa;
	size_t refused;
};

bool check_module(struct doctor *doctor)
{
	value_t *drains, *drain;

	if (rs_family() == -ENOENT) {
		problem(doctor, "module_absent",
			"As root, run 'modprobe rdmasock'; if that is refused, 'dmesg' says why.",
			"The module is not loaded on this host.");
		return false;
	}
	drains = state_drains();
	for (size_t i = 0; (drain = item(drains, i)); i++)
		note(doctor, "%s is drained.", text_of(drain, "device"));
	json_object_put(drains);
	return true;
}

static bool is_host_address(const struct sockaddr *address)
{
	const struct sockaddr_in6 *in6 = (const void *)address;

	if (address && address->sa_family == AF_INET6)
		return !IN6_IS_ADDR_LINKLOCAL(&in6->sin6_addr);
	return address && address->sa_family == AF_INET;
}

/* On @interface itself, or on a VLAN or bond above it. */
static bool has_address(const char *interface)
{
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all))
		return true;
	for (struct ifaddrs *one = all; one && !found; one = one->ifa_next) {
		char *name, *upper;

		if (!is_host_address(one->ifa_addr))
			continue;
		/* An alias is named eth0:1. */
		name = format("%.*s", (int)strcspn(one->ifa_name, ":"),
			      one->ifa_name);
		upper = format("/sys/class/net/%s/upper_%s", interface, name);
		found = !strcmp(name, interface) || !access(upper, F_OK);
		free(upper);
		free(name);
	}
	freeifaddrs(all);
	return found;
}

/* Whether it is under a bond or VLAN, which may in turn be under another. */
static bool is_stacked(const char *interface)
{
	char *pattern = format("/sys/class/net/%s/upper_*/upper_*", interface);
	glob_t found = {};
	bool stacked = !glob(pattern, 0, NULL, &found);

	globfree(&found);
	free(pattern);
	return stacked;
}

static bool is_efa(const char *port)
{
	char *driver = format("%s/../../device/driver/module/drivers/pci:efa",
			      port);
	bool efa = !access(driver, F_OK);

	free(driver);
	return efa;
}

/* The module does not use siw unless it is loaded with allow_siw=1. */
static bool is_refused_siw(const char *port)
{
	char *allowed = read_file("/sys/module/rdmasock/parameters/allow_siw");
	char *about = read_file("%s/../../node_desc", port);
	bool refused = allowed && allowed[0] == 'N' && about &&
		       strstr(about, "Software iWARP");

	free(about);
	free(allowed);
	return refused;
}

/* A spare port may be down; one whose interface has an address is meant for use. */
static void check_port(struct doctor *doctor, const char *path,
		       struct port_count *count)
{
	char *interface = read_file("%s/gid_attrs/ndevs/0", path);
	char *state = read_file("%s/state", path);
	const char *device = path + strlen(DEVICES);
	bool active = state && strstr(state, "ACTIVE");
	bool addressed = interface &&
			 (has_address(interface) || is_stacked(interface));

	count->active += active;
	/* InfiniBand's ports do not name their IPoIB interfaces. */
	count->usable += active && (addressed || !interface);
	if (!active && addressed) {
		char *name = printable(device, strcspn(device, "/"));
		char *shown = printable(interface, strlen(interface));

		problem(doctor, "port_down",
			"Bring the interface up, and check its cable and switch port.",
			"Port %s of %s, on %s, is down.",
			strrchr(path, '/') + 1, name, shown);
		free(shown);
		free(name);
	}
	free(state);
	free(interface);
}

void check_devices(struct doctor *doctor)
{
	struct port_count count = {};
	glob_t ports = {};

	if (glob(DEVICES "*/ports/*", 0, NULL, &ports)) {
		problem(doctor, "no_device",
			"Load the adapter's RDMA driver; 'rdma link' should then list it.",
			"This host has no RDMA device.");
		return;
	}
	for (size_t i = 0; i < ports.gl_pathc; i++) {
		if (is_efa(ports.gl_pathv[i]))
			count.efa++;
		else if (is_refused_siw(ports.gl_pathv[i]))
			count.refused++;
		else
			check_port(doctor, ports.gl_pathv[i], &count);
	}
	globfree(&ports);

	if (has_problem(doctor, "port_down"))
		return;
	if (!count.usable && count.refused)
		problem(doctor, "siw_refused",
			"Use rxe instead; or, if this kernel's siw listener has been fixed, load rdmasock with allow_siw=1.",
			"The module does not use siw, on which a port scan can crash the kernel.");
	else if (!count.active && count.efa)
		problem(doctor, "no_device",
			"Use hosts with InfiniBand, RoCE or iWARP; here, sockets stay on TCP.",
			"This host's only RDMA devices are EFA, which has no reliable connections.");
	else if (!count.active)
		problem(doctor, "port_down",
			"Bring the interface up and check its cable; InfiniBand also needs a subnet manager.",
			"No RDMA port of this host is active.");
	else if (!count.usable)
		problem(doctor, "no_address",
			"Give an address to an interface that 'rdma link' names.",
			"No active RDMA port of this host has an IP address.");
}
