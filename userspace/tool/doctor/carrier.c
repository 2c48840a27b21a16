// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Diagnosing why a lane is not on RDMA, or does not stay there. */

#include <stdlib.h>

#include "clock.h"
#include "doctor.h"

/* Room for RDMA's largest packet, of 4096 bytes, with its headers. */
#define MTU_FULL_SIZE 4200
/* After so many early failures in a row, the module holds a lane on TCP. */
#define HOLDDOWN_STRIKES 3
#define STRIKES_STALE_MS 60000

static bool check_mtu(struct doctor *doctor, const struct lane *lane)
{
	value_t *here = member(lane->report, "here");
	value_t *there = member(lane->report, "there");
	unsigned int ours = number_of(here, "mtu");
	unsigned int theirs = number_of(there, "mtu");

	/* On InfiniBand the subnet manager chooses, whatever IPoIB's is. */
	if (!ours || !theirs || ours == theirs ||
	    (ours >= MTU_FULL_SIZE && theirs >= MTU_FULL_SIZE) ||
	    text_is(here, "transport", "infiniband"))
		return false;
	problem(doctor, "mtu_mismatch",
		"Give both interfaces, and the switches between them, the same MTU.",
		"The MTU is %u here and %u on %s, so large packets can be lost.",
		ours, theirs, lane->peer);
	return true;
}

/* Whether one end of the path is at fault. */
static bool check_end(struct doctor *doctor, const struct lane *lane, bool ours)
{
	value_t *end = member(lane->report, ours ? "here" : "there");
	const char *host = ours ? "this host" : lane->peer;

	if (text_is(end, "transport", "none")) {
		if (!ours || !(has_problem(doctor, "no_device") ||
			       has_problem(doctor, "siw_refused")))
			problem(doctor, "no_device",
				"Connect to the address of an interface that 'rdma link' names, or load that adapter's RDMA driver. A siw device serves none unless rdmasock has allow_siw=1.",
				"The link to %s is on TCP: no RDMA device serves the address of %s.",
				lane->peer, host);
	} else if (number_of(end, "drained")) {
		problem(doctor, "drained",
			"When its maintenance is over, run 'rdmasock drain --undo DEVICE' on that host.",
			"The link to %s is on TCP: the device of %s is drained.",
			lane->peer, host);
	} else if (!number_of(end, "active")) {
		problem(doctor, "port_down",
			"Run 'rdma link' on that host, and check the port.",
			"The link to %s is on TCP: the RDMA port of %s is down.",
			lane->peer, host);
	} else {
		return false;
	}
	return true;
}

static bool keeps_failing(const struct lane *lane)
{
	value_t *past = member(lane->link, "past");

	return past && number_of(past, "age_ms") < STRIKES_STALE_MS &&
	       (number_of(lane->here, "strikes") >= HOLDDOWN_STRIKES ||
		number_of(lane->there, "strikes") >= HOLDDOWN_STRIKES);
}

/* An earlier failure may have had a cause that has since been fixed. */
static bool connect_has_failed(const struct doctor *doctor, value_t *end)
{
	uint64_t age = number_of(end, "dial_failed_ms");

	return age && age < (now() - doctor->start) * 1000;
}

static void explain(struct doctor *doctor, const struct lane *lane,
		    unsigned int samples)
{
	bool on_tcp = text_is(lane->here, "carrier", "tcp");
	bool found = false;

	if (lane->report) {
		found |= check_end(doctor, lane, true);
		found |= check_end(doctor, lane, false);
	}
	if (found) {
		doctor->stuck |= !on_tcp;
	} else if (keeps_failing(lane)) {
		problem(doctor, "rdma_unreliable",
			"Look for a small MTU or dropped packets on the way, as with 'ping -M do -s SIZE'.",
			"Queue pairs to %s connect, but keep failing under load.",
			lane->peer);
	} else if ((on_tcp || lane->report) &&
		   connect_has_failed(doctor, lane->here)) {
		doctor->stuck |= !on_tcp;
		problem(doctor, "rdma_filtered",
			"Let UDP port 4791 (RoCE) or TCP port 978 (iWARP) through, both ways, on the hosts and the switches.",
			"%s answers on TCP and both hosts have a device, but no queue pair connects: RDMA's packets do not get through.",
			lane->peer);
	} else if (!doctor->last_sample &&
		   (lane->report || samples < 3 * doctor->stuck_samples)) {
		/* Wait for the result of the next connection attempt. */
		doctor->undecided = true;
	} else if (on_tcp) {
		problem(doctor, "not_on_rdma",
			"Run 'rdmasock doctor' as root, on both hosts.",
			"The link to %s is on TCP.", lane->peer);
	} else {
		doctor->stuck = true;
		problem(doctor, "peer_unreachable",
			"Check that the host is up, and the network; its sockets wait meanwhile, as they would on TCP.",
			"Nothing carries the link to %s.", lane->peer);
	}
}

/* Whether one end, as @end describes it, keeps streams on TCP for protection. */
static bool check_protected(struct doctor *doctor, const struct lane *lane,
			    value_t *end, const char *host)
{
	if (!text_is(end, "bypass", "protected"))
		return false;
	if (!has_problem(doctor, "protected"))
		problem(doctor, "protected",
			"For RDMA, connect to an address that is reached by a plain interface, with no IPsec policy and no policy route.",
			"Traffic with %s stays on TCP: on %s it is encrypted, tunnelled or steered, which RDMA would go around.",
			lane->peer, host);
	return true;
}

/* The link is on RDMA, but the address asked about may still have no device. */
static void check_route_device(struct doctor *doctor, const struct lane *lane,
			       value_t *end, const char *host)
{
	if (doctor->host && !has_problem(doctor, "no_device") &&
	    (text_is(end, "bypass", "no_device") ||
	     text_is(end, "transport", "none")))
		problem(doctor, "no_device",
			"Connect to the address of an interface that 'rdma link' names.",
			"Streams to %s stay on TCP: on %s, their interface has no RDMA device.",
			lane->peer, host);
}

void check_carrier(struct doctor *doctor, const struct lane *lane)
{
	value_t *here = doctor->route ?: member(lane->report, "here");
	value_t *there = member(lane->report, "there");
	unsigned int samples;
	char *name;

	/* With no HOST argument, assume that a TCP-only link is intended. */
	if (!doctor->host && number_of(lane->link, "tcp_only")) {
		note(doctor,
		     "The link to %s keeps to TCP, as its path is protected or steered.",
		     lane->peer);
		return;
	}
	if (doctor->host && (check_protected(doctor, lane, here, "this host") ||
			     check_protected(doctor, lane, there, lane->peer)))
		return;
	if (number_of(lane->link, "tcp_only") || check_mtu(doctor, lane))
		return;
	if (text_is(lane->here, "carrier", "rdma")) {
		check_route_device(doctor, lane, here, "this host");
		check_route_device(doctor, lane, there, lane->peer);
		return;
	}
	name = format("carrier of %s", lane->name);
	samples = samples_unchanged(doctor, name, 0, true);
	free(name);
	/* A flapping lane returns to RDMA too often to count as stuck. */
	if (keeps_failing(lane) || stuck_long_enough(doctor, samples))
		explain(doctor, lane, samples);
}
