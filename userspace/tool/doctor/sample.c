// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Telling what is stuck from what is busy. One sample cannot, so whatever has work
 * is watched until it makes progress. Samples are counted rather than seconds, so
 * that a pause of this host does not look like a stall.
 */

#include "clock.h"
#include "doctor.h"

/* Allowed beyond stuck_samples, for a link that is still connecting. */
#define EXTRA_SAMPLES 125

unsigned int samples_unchanged(struct doctor *doctor, const char *name,
			       uint64_t progress, bool may_restart)
{
	value_t *entry = member(doctor->watched, name);
	unsigned int samples = number_of(entry, "samples");

	if (!samples || number_of(entry, "progress") != progress ||
	    number_of(entry, "seen") + 1 != doctor->sample) {
		if (!doctor->may_watch && !may_restart)
			return 0;
		entry = set_member(doctor->watched, name, new_object());
		set_number(entry, "progress", progress);
		samples = 0;
	}
	samples += !samples || !doctor->sample_invalid;
	set_number(entry, "samples", samples);
	set_number(entry, "seen", doctor->sample);
	return samples;
}

bool stuck_long_enough(struct doctor *doctor, unsigned int samples)
{
	doctor->undecided |= samples && samples < doctor->stuck_samples;
	return samples >= doctor->stuck_samples;
}

static void truncate_list(value_t *list, size_t len)
{
	if (length(list) > len)
		json_object_array_del_idx(list, len, length(list) - len);
}

void sample_until_decided(struct doctor *doctor, int pinger)
{
	size_t problems = length(doctor->problems);
	size_t notes = length(doctor->notes);
	bool waiting = pinger >= 0, found;

	doctor->watched = new_object();
	doctor->query_failures = new_object();
	/* The ping makes the link, and gives an idle lane something to fail at. */
	waiting = waiting && !pinger_answered(pinger, now() + SAMPLE_INTERVAL);
	for (doctor->may_watch = true;; doctor->sample++) {
		doctor->last_sample = doctor->sample >=
				      doctor->stuck_samples + EXTRA_SAMPLES;
		doctor->undecided = false;
		doctor->sample_invalid = false;
		doctor->stuck = false;
		check_lanes(doctor);
		check_readers(doctor);

		found = length(doctor->problems) > problems;
		if (doctor->last_sample ||
		    (waiting ? doctor->stuck : !doctor->undecided))
			break;
		/* Keep only the last sample's findings. */
		truncate_list(doctor->problems, problems);
		truncate_list(doctor->notes, notes);
		doctor->may_watch = waiting;
		sleep_until(now() + SAMPLE_INTERVAL);
		waiting = waiting && !pinger_answered(pinger, 0);
	}

	if (waiting) {
		pinger_cancel(pinger, doctor->host);
		if (!found)
			problem(doctor, "no_answer",
				"Check that it can reach TCP port 977 of this host, and its hellos_refused in 'rdmasock stats'.",
				"%s has the module, but does not answer a ping.",
				doctor->host->text);
	}
	json_object_put(doctor->query_failures);
	json_object_put(doctor->watched);
}
