/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the parts of `rdmasock doctor` share. */
#ifndef RS_DOCTOR_H
#define RS_DOCTOR_H

#include "pinger.h"
#include "value.h"

/* Seconds between two looks at what seems stuck. */
#define LOOK_EVERY 0.2

struct doctor {
	/* What was asked about; NULL and 0 for everything. */
	const struct host *host;
	int pid;
	/* What this host decides for a stream to it. */
	value_t *route;
	/* The host is this one. */
	bool local;
	/* How many looks something has to stay stuck for. */
	unsigned int patience;
	double start;

	value_t *problems;
	value_t *notes;

	/* The number of this look, from 0. */
	unsigned int look;
	/* It may take on new suspects. */
	bool open;
	/* It must come to a verdict. */
	bool last;
	/* It has left a suspect undecided. */
	bool undecided;
	/* A peer was slow to answer, so this look is no evidence. */
	bool blind;
	/* It has found a lane that is stuck. */
	bool stuck;
	value_t *suspects;
	/* By link, how often its peer has failed to answer. */
	value_t *unanswered;
};

/* findings.c */

/* Returns the finding, to which the two ends of a lane can be added. */
__printf(4, 5) value_t *problem(struct doctor *doctor, const char *cause,
				const char *remedy, const char *text, ...);
__printf(2, 3) value_t *note(struct doctor *doctor, const char *text, ...);
bool has_problem(const struct doctor *doctor, const char *cause);
/* Either end may be NULL. */
void add_ends(value_t *finding, const char *peer, value_t *here,
	      value_t *there);
void print_findings(const struct doctor *doctor, bool json);

/* suspects.c */

/*
 * For how many looks the thing called @name has been suspect with one @mark, a
 * measure of its progress. Once that changes it is cleared for good, unless it is
 * @always open to suspicion.
 */
unsigned int suspect_for(struct doctor *doctor, const char *name, uint64_t mark,
			 bool always);
/* Whether that is enough. If not, the doctor will look again. */
bool convicted(struct doctor *doctor, unsigned int looks);
/* Looks until all is decided. @pinger, unless negative, has a ping under way. */
void observe(struct doctor *doctor, int pinger);

/* host.c */
bool check_module(struct doctor *doctor);
void check_devices(struct doctor *doctor);

/* process.c */
void check_memlock(struct doctor *doctor);
void check_process(struct doctor *doctor);

/* peer.c: returns a pinger with a ping under way, or -1. */
int check_peer(struct doctor *doctor);

/* One look each: lanes.c and readers.c */
void look_at_lanes(struct doctor *doctor);
void look_at_readers(struct doctor *doctor);

/* A lane under a look. What is not known is NULL. */
struct lane {
	value_t *link;
	/* Names it among the suspects. */
	char *name;
	const char *peer;
	value_t *here;
	value_t *there;
	value_t *report;
};

/* carrier.c */
void check_carrier(struct doctor *doctor, const struct lane *lane);

/* stall.c */
bool lane_stalled_lately(value_t *past);
void check_stall(struct doctor *doctor, const struct lane *lane);
void check_past(struct doctor *doctor, const struct lane *lane);

#endif /* RS_DOCTOR_H */
