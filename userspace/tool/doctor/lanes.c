// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sampling the lanes, and querying peers for their ends where that helps. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "doctor.h"
#include "state.h"

/* A peer that does not answer takes seconds each time. */
#define MAX_QUERY_FAILURES 3
#define MAX_QUERIED_PEERS 16

/* Each failure moves on to another of the peer's addresses. */
static const char *address_to_query(const struct doctor *doctor, value_t *link,
				    size_t failures)
{
	value_t *paths = member(link, "paths");

	if (doctor->host)
		return doctor->host->text;
	return json_object_get_string(item(paths, failures % length(paths)));
}

static value_t *query_peer(struct doctor *doctor, const struct lane *lane)
{
	const char *id = text_of(lane->link, "id");
	size_t failures = number_of(doctor->query_failures, id);
	value_t *report = NULL;
	int ret;

	if (!*id) {
		note(doctor, "Only root can ask a peer for its side.");
		return NULL;
	}
	if (!member(doctor->query_failures, id) &&
	    json_object_object_length(doctor->query_failures) >=
		    MAX_QUERIED_PEERS) {
		note(doctor, "Only %d peers were asked; name another as HOST.",
		     MAX_QUERIED_PEERS);
		return NULL;
	}
	if (failures < MAX_QUERY_FAILURES) {
		ret = state_ask_peer(lane->link,
				     address_to_query(doctor, lane->link,
						      failures),
				     &report);
		failures = ret == -EOPNOTSUPP ? MAX_QUERY_FAILURES :
						failures + !!ret;
		set_number(doctor->query_failures, id, failures);
		doctor->sample_invalid |= !!ret;
		doctor->undecided |= ret && failures < MAX_QUERY_FAILURES;
	}
	if (!report)
		note(doctor, "%s has not told its side.", lane->peer);
	return report;
}

static bool needs_peer_report(const struct doctor *doctor,
			      const struct lane *lane)
{
	if (number_of(lane->link, "local"))
		return false;
	/* A lane that is only busy is no longer watched by the third sample. */
	return doctor->host || !text_is(lane->here, "carrier", "rdma") ||
	       lane_stalled_recently(member(lane->link, "past")) ||
	       number_of(member(doctor->watched, lane->name), "samples") > 1;
}

/* One report covers all of a link's lanes. @reports caches them, by link. */
static value_t *report_for(struct doctor *doctor, const struct lane *lane,
			   value_t *reports)
{
	const char *id = text_of(lane->link, "id");

	if (!json_object_object_get_ex(reports, id, NULL))
		json_object_object_add(reports, id, query_peer(doctor, lane));
	return member(reports, id);
}

static void check_lane(struct doctor *doctor, struct lane *lane,
		       value_t *reports)
{
	value_t *end;

	if (needs_peer_report(doctor, lane))
		lane->report = report_for(doctor, lane, reports);
	for (size_t i = 0; (end = item(member(lane->report, "lanes"), i)); i++)
		if (number_of(end, "id") == number_of(lane->here, "id"))
			lane->there = end;

	if (!number_of(lane->link, "local"))
		check_carrier(doctor, lane);
	check_stall(doctor, lane);
	check_past(doctor, lane);
}

static bool is_wanted(const struct doctor *doctor, value_t *link)
{
	if (!doctor->host)
		return true;
	return doctor->local ? number_of(link, "local") :
			       link_leads_to(link, doctor->host->text);
}

void check_lanes(struct doctor *doctor)
{
	value_t *links = state_links(), *link;
	value_t *reports = new_object();

	for (size_t i = 0; (link = item(links, i)); i++) {
		struct lane lane = {
			.link = link,
			.peer = doctor->host ? doctor->host->text :
					       link_peer(link),
			.here = member(link, "lane"),
		};

		if (!lane.here || !is_wanted(doctor, link))
			continue;
		lane.name = format("lane %s %s %s", link_peer(link),
				   text_of(link, "id"),
				   text_of(lane.here, "id"));
		check_lane(doctor, &lane, reports);
		free(lane.name);
	}
	json_object_put(reports);
	json_object_put(links);
}
