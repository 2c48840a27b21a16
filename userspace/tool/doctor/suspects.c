// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Telling what is stuck from what is busy. One look cannot, so whatever has work
 * is a suspect until it moves. Looks are counted rather than seconds, so that a
 * pause of this host is no evidence.
 */

#include "clock.h"
#include "doctor.h"

/* Beyond its patience, for a link that is still finding its carrier. */
#define EXTRA_LOOKS 125

unsigned int suspect_for(struct doctor *doctor, const char *name, uint64_t mark,
			 bool always)
{
	value_t *suspect = member(doctor->suspects, name);
	unsigned int looks = number_of(suspect, "looks");

	if (!looks || number_of(suspect, "mark") != mark ||
	    number_of(suspect, "seen") + 1 != doctor->look) {
		if (!doctor->open && !always)
			return 0;
		suspect = set_member(doctor->suspects, name, new_object());
		set_number(suspect, "mark", mark);
		looks = 0;
	}
	looks += !looks || !doctor->blind;
	set_number(suspect, "looks", looks);
	set_number(suspect, "seen", doctor->look);
	return looks;
}

bool convicted(struct doctor *doctor, unsigned int looks)
{
	doctor->undecided |= looks && looks < doctor->patience;
	return looks >= doctor->patience;
}

static void truncate_list(value_t *list, size_t len)
{
	if (length(list) > len)
		json_object_array_del_idx(list, len, length(list) - len);
}

void observe(struct doctor *doctor, int pinger)
{
	size_t problems = length(doctor->problems);
	size_t notes = length(doctor->notes);
	bool waiting = pinger >= 0, found;

	doctor->suspects = new_object();
	doctor->unanswered = new_object();
	/* The ping makes the link, and gives an idle lane something to fail at. */
	waiting = waiting && !pinger_answered(pinger, now() + LOOK_EVERY);
	for (doctor->open = true;; doctor->look++) {
		doctor->last = doctor->look >= doctor->patience + EXTRA_LOOKS;
		doctor->undecided = false;
		doctor->blind = false;
		doctor->stuck = false;
		look_at_lanes(doctor);
		look_at_readers(doctor);

		found = length(doctor->problems) > problems;
		if (doctor->last ||
		    (waiting ? doctor->stuck : !doctor->undecided))
			break;
		/* Only the last look's findings stand. */
		truncate_list(doctor->problems, problems);
		truncate_list(doctor->notes, notes);
		doctor->open = waiting;
		sleep_until(now() + LOOK_EVERY);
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
	json_object_put(doctor->unanswered);
	json_object_put(doctor->suspects);
}
