/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the parts of `rdmasock doctor` share. */
#ifndef RS_DOCTOR_H
#define RS_DOCTOR_H

#include "pinger.h"
#include "value.h"

/* Seconds between two samples of the lanes and sockets. */
#define SAMPLE_INTERVAL 0.2

struct doctor {
	/* From the command line; NULL and 0 to check everything. */
	const struct host *host;
	int pid;
	/* The module's route decision for a stream to @host. */
	value_t *route;
	/* @host is this host. */
	bool local;
	/* After this many samples with no progress, something is stuck. */
	unsigned int stuck_samples;
	double start;

	value_t *problems;
	value_t *notes;

	/* The number of the current sample, from 0. */
	unsigned int sample;
	/* This sample may add entries to @watched. */
	bool may_watch;
	/* No further sample will be taken. */
	bool last_sample;
	/* This sample found something that needs more samples. */
	bool undecided;
	/* A peer was slow to answer, so this sample is not counted. */
	bool sample_invalid;
	/* This sample found a stuck lane. */
	bool stuck;
	/* By name, the lanes and sockets that may be stuck. */
	value_t *watched;
	/* By link, how often its peer has failed to answer. */
	value_t *query_failures;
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

/* sample.c */

/*
 * Returns for how many samples in a row @name has had this value of @progress.
 * Once the value changes, @name is no longer watched and this returns 0, unless
 * @may_restart or doctor->may_watch is set.
 */
unsigned int samples_unchanged(struct doctor *doctor, const char *name,
			       uint64_t progress, bool may_restart);
/* Whether so many samples are enough. If not, asks for another. */
bool stuck_long_enough(struct doctor *doctor, unsigned int samples);
/* @pinger, unless negative, is a socket with a ping in flight. */
void sample_until_decided(struct doctor *doctor, int pinger);

/* host.c */
bool check_module(struct doctor *doctor);
void check_devices(struct doctor *doctor);

/* process.c */
void check_memlock(struct doctor *doctor);
void check_process(struct doctor *doctor);

/* peer.c: returns a socket with a ping in flight, or -1. */
int check_peer(struct doctor *doctor);

/* lanes.c and readers.c: each takes one sample. */
void check_lanes(struct doctor *doctor);
void check_readers(struct doctor *doctor);

/* One sample of a lane. What is not known is NULL. */
struct lane {
	value_t *link;
	/* Its key in doctor->watched. */
	char *name;
	const char *peer;
	/* This host's end, and the peer's. */
	value_t *here;
	value_t *there;
	/* The reply to peer-get. */
	value_t *report;
};

/* carrier.c */
void check_carrier(struct doctor *doctor, const struct lane *lane);

/* stall.c */
bool lane_stalled_recently(value_t *past);
void check_stall(struct doctor *doctor, const struct lane *lane);
void check_past(struct doctor *doctor, const struct lane *lane);

#endif /* RS_DOCTOR_H */
