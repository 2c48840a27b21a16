// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Diagnosing a lane that has work and makes no progress, now or recently. */

#include <stdlib.h>

#include "doctor.h"

/* A past fault is reported for this long. */
#define RECENT_MS 600000

#define REPORT_BUG \
	"Report it, with this output and the adapter's driver and firmware."

/* Root causes first: either of the first two starves the other end of credits. */
static const struct stall {
	const char *fault;
	const char *cause;
	const char *what;
} stalls[] = {
	{ "lost_event", "lost_completion",
	  "has completions that no event announced" },
	{ "unsignalled", "unsignalled_queue",
	  "has a send queue full of unsignalled requests" },
	{ "no_credits", "no_credits",
	  "is out of credits, which the other end does not return" },
	{},
};

static bool lane_has_work(value_t *end)
{
	return number_of(end, "waiting") || number_of(end, "pulls") ||
	       number_of(end, "tx_next") != number_of(end, "tx_acked");
}

static const struct stall *stall_of(value_t *end)
{
	for (const struct stall *stall = stalls; stall->fault; stall++)
		if (text_is(end, "fault", stall->fault))
			return stall;
	return NULL;
}

bool lane_stalled_recently(value_t *past)
{
	return stall_of(past) && number_of(past, "age_ms") < RECENT_MS;
}

/* If @other has received everything, the credits are not just in flight. */
static bool lacks_credits(value_t *end, value_t *other)
{
	return other && number_of(end, "credits") <= 1 &&
	       number_of(end, "tx_sent") == number_of(other, "rx_next") &&
	       number_of(other, "credits") > 1 &&
	       number_of(other, "credits_owed") < number_of(other, "ring") / 2;
}

static value_t *report_stall(struct doctor *doctor, const struct lane *lane)
{
	const struct stall *ours = stall_of(lane->here);
	const struct stall *theirs = stall_of(lane->there);
	const struct stall *credits = &stalls[2];

	if (!ours && !theirs && lacks_credits(lane->here, lane->there))
		ours = credits;
	if (!ours && !theirs && lacks_credits(lane->there, lane->here))
		theirs = credits;
	if (ours && theirs && theirs < ours)
		ours = NULL;

	if (!ours && !theirs)
		return problem(
			doctor, "stalled",
			"Look for dropped RDMA packets; the carrier is replaced after net.rdmasock.probe_timeout_ms.",
			"Lane %s to %s has work, and makes no progress.",
			text_of(lane->here, "id"), lane->peer);
	return problem(
		doctor, (ours ?: theirs)->cause,
		"Drain the device and undo that, for a new queue pair. " REPORT_BUG,
		"Lane %s to %s is stalled: %s %s.", text_of(lane->here, "id"),
		lane->peer, ours ? "this host" : lane->peer,
		(ours ?: theirs)->what);
}

void check_stall(struct doctor *doctor, const struct lane *lane)
{
	uint64_t progress = number_of(lane->here, "generation") << 32 |
			    (uint32_t)(number_of(lane->here, "progress") +
				       number_of(lane->here, "rx_next"));

	if (text_is(lane->here, "carrier", "none") ||
	    (!lane_has_work(lane->here) && !lane_has_work(lane->there)))
		return;
	if (!stuck_long_enough(doctor, samples_unchanged(doctor, lane->name,
							 progress, false)))
		return;
	doctor->stuck = true;
	add_ends(report_stall(doctor, lane), lane->peer, lane->here,
		 lane->there);
}

static void report_past_stall(struct doctor *doctor, const struct lane *lane,
			      value_t *past, value_t *other, bool ours)
{
	const struct stall *stall = stall_of(past);
	value_t *finding;

	finding = problem(
		doctor, stall->cause, "No byte was lost. " REPORT_BUG,
		"Lane %s to %s stalled %u s ago, and the watchdog replaced its queue pair: %s %s.",
		text_of(past, "id"), lane->peer,
		(unsigned int)number_of(past, "age_ms") / 1000,
		ours ? "this host" : lane->peer, stall->what);
	if (number_of(past, "generation") != number_of(other, "generation"))
		other = NULL;
	add_ends(finding, lane->peer, ours ? past : other, ours ? other : past);
}

void check_past(struct doctor *doctor, const struct lane *lane)
{
	value_t *here = member(lane->link, "past"), *there, *finding;

	for (size_t i = 0; (there = item(member(lane->report, "pasts"), i));
	     i++)
		if (number_of(there, "id") == number_of(lane->here, "id"))
			break;

	if (lane_stalled_recently(here))
		report_past_stall(doctor, lane, here, there, true);
	if (lane_stalled_recently(there))
		report_past_stall(doctor, lane, there, here, false);
	if (!here || stall_of(here) || lane_stalled_recently(there) ||
	    number_of(here, "age_ms") >= RECENT_MS)
		return;

	finding = note(doctor, "Lane %s to %s lost a queue pair %u s ago (%s).",
		       text_of(here, "id"), lane->peer,
		       (unsigned int)number_of(here, "age_ms") / 1000,
		       text_of(here, "fault"));
	if (number_of(here, "generation") != number_of(there, "generation"))
		there = NULL;
	if (text_is(here, "fault", "silent") ||
	    text_is(here, "fault", "stripe"))
		add_ends(finding, lane->peer, here, there);
}
