// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Spreading flows over lanes, and so over locks, queue pairs and completion
 * vectors. A lane serves the CPU whose socket found it vacant, or caused it to
 * be made. One CPU's flows stay together, since they can share batches.
 *
 * Nothing here takes a lane's lock. A stale value only makes a worse choice.
 */

#include "link/internal.h"

/* Once every lane has this many flows, a spare lane is added. */
#define RS_LANE_CROWD 8
/* With more links for each CPU, the links are spread enough. */
#define RS_LINKS_PER_CPU 2
/* How long a stream stays on TCP for the sake of a new lane. */
#define RS_LANE_WAIT HZ

/**
 * struct rs_lane_survey - a link's lanes of the default class, as one CPU sees them
 * @own: the ready one that serves that CPU
 * @vacant: a ready one on which no flow has been opened from here
 * @least: the ready one with the fewest flows
 * @coming: one that is being dialed, for that CPU or for any
 * @next_id: that of a spare lane that could be added, or 0
 */
struct rs_lane_survey {
	struct rs_lane *own;
	struct rs_lane *vacant;
	struct rs_lane *least;
	struct rs_lane *coming;
	u16 next_id;
};

static bool rs_lane_is_ready(const struct rs_lane *lane)
{
	return rs_lane_up(lane) && READ_ONCE(lane->had_rdma) &&
	       READ_ONCE(lane->role) != RS_ROLE_FALLBACK;
}

static bool rs_lane_is_coming(const struct rs_lane *lane)
{
	return !READ_ONCE(lane->had_rdma) &&
	       !READ_ONCE(lane->dialer.rdma_failed);
}

static void rs_survey_lane(struct rs_lane_survey *survey, struct rs_lane *lane,
			   int cpu)
{
	int serves = READ_ONCE(lane->cpu);

	if (!rs_lane_is_ready(lane)) {
		if (rs_lane_is_coming(lane) && (serves == cpu || serves < 0))
			survey->coming = lane;
		return;
	}
	if (serves == cpu && !survey->own)
		survey->own = lane;
	if (!READ_ONCE(lane->nr_flows[0]) && !survey->vacant)
		survey->vacant = lane;
	if (!survey->least || rs_lane_load(lane) < rs_lane_load(survey->least))
		survey->least = lane;
}

static struct rs_lane_survey rs_survey_lanes(struct rs_lane *first, int cpu)
{
	unsigned int i, spare = min_t(unsigned int, num_online_cpus() - 1,
				      RS_SPARE_LANES);
	struct rs_lane_survey survey = {};
	struct rs_lane *lane;

	rs_survey_lane(&survey, first, cpu);
	for (i = 0; i < spare; i++) {
		lane = rs_link_find_lane(first->link, RS_LANE_SPARE + i);
		if (lane)
			rs_survey_lane(&survey, lane, cpu);
		else if (!survey.next_id)
			survey.next_id = RS_LANE_SPARE + i;
	}
	return survey;
}

static bool rs_survey_wants_lane(const struct rs_lane_survey *survey)
{
	unsigned int links = READ_ONCE(survey->least->rn->nr_links);

	if (survey->coming || !survey->next_id)
		return false;
	return rs_lane_load(survey->least) >= RS_LANE_CROWD ||
	       (!survey->own && links <= RS_LINKS_PER_CPU * num_online_cpus());
}

/* Only a stream that has TCP meanwhile loses nothing by waiting. */
static bool rs_opener_waits_for(struct rs_opener *opener, struct rs_lane *lane)
{
	unsigned long until = lane->made + RS_LANE_WAIT;

	if (opener->how.eager || time_after_eq(jiffies, until))
		return false;
	rs_flow_arm(opener->waiter.flow, rs_until(until));
	return true;
}

static struct rs_lane *rs_lane_for_cpu(struct rs_lane *first,
				       struct rs_opener *opener)
{
	struct rs_lane_survey survey;
	int cpu = opener->how.cpu;
	struct rs_lane *lane;

	if (!rs_lane_is_ready(first) && !rs_lane_dispensable(first))
		return first;

	survey = rs_survey_lanes(first, cpu);
	if (!survey.least)
		return first;
	if (survey.own && rs_lane_load(survey.own) < RS_LANE_CROWD)
		return survey.own;
	if (!survey.own && survey.vacant) {
		WRITE_ONCE(survey.vacant->cpu, cpu);
		return survey.vacant;
	}

	if (rs_survey_wants_lane(&survey)) {
		lane = rs_link_lane(first->link, survey.next_id, true,
				    survey.own ? -1 : cpu);
		survey.coming = IS_ERR(lane) ? NULL : lane;
	}
	if (survey.coming && rs_opener_waits_for(opener, survey.coming))
		return survey.coming;
	/* One thread may be opening flows for many. */
	if (survey.own &&
	    rs_lane_load(survey.own) < 2 * rs_lane_load(survey.least))
		return survey.own;
	return survey.least;
}

/*
 * The peer keeps the order of a port's flows only if they come by one lane, and
 * so do we when a link dies. So the first flow from a port chooses for all that
 * follow, unless its lane comes to have neither a carrier nor flows.
 */
static struct rs_lane *rs_lane_for_port(struct rs_lane *first,
					struct rs_opener *opener)
{
	struct rs_link *link = first->link;
	u16 port = ntohs(opener->how.body.tuple.sport);
	struct rs_lane **slot = &link->port_lanes[port % RS_PORT_LANES];
	/* Pairs with the cmpxchg() below. */
	struct rs_lane *old = smp_load_acquire(slot), *lane, *found;

	if (old && (rs_lane_up(old) || !rs_lane_dispensable(old)))
		return old;
	lane = rs_lane_for_cpu(first, opener);
	found = cmpxchg(slot, old, lane);
	return found == old ? lane : found;
}

/* The lane for a flow of the default class, whose own is @first. */
struct rs_lane *rs_select_lane(struct rs_lane *first, struct rs_opener *opener)
{
	return opener->how.ordered ? rs_lane_for_port(first, opener) :
				     rs_lane_for_cpu(first, opener);
}

/* The CPU on which the lane's completions are wanted, or -1 for any. */
int rs_lane_cpu(const struct rs_lane *lane)
{
	return READ_ONCE(lane->cpu);
}

/*
 * Whether @lane has no flows while another has a carrier. Then its lack of one
 * says nothing of the peer: a new rule or filter may only refuse new carriers.
 */
bool rs_lane_dispensable(struct rs_lane *lane)
{
	struct rs_link *link = lane->link;
	bool others = false;
	unsigned int i;

	if (rs_lane_load(lane))
		return false;
	spin_lock_bh(&link->rn->lock);
	for (i = 0; i < RS_LINK_LANES && link->lanes[i]; i++)
		others |= link->lanes[i] != lane && rs_lane_up(link->lanes[i]);
	spin_unlock_bh(&link->rn->lock);
	return others;
}
