// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Many faults under one run of traffic. The soak script runs these. */

#include "fault.h"

#define PAUSE_MAX_MS 200
/* A carrier that fails sooner than this is dialed again only after a pause. */
#define SETTLE_MS 600
#define FAULTS_PER_RELOAD 10
/* A shorter run has no time for a long outage. */
#define FAULTS_PER_OUTAGE 100

enum notice {
	REPORTED,
	SILENT,
	NO_OTHER_PATH
};

static const struct kind {
	const char *name;
	long (*fault)(bool here);
	/* How often it is drawn; the quick ones most, and the first most of all. */
	int weight;
	int rails;
	enum notice notice;
} kinds[] = {
	{ "queue pair error", fault_queue_pair, 160, 1, REPORTED },
	{ "device deleted", fault_device, 6, 1, REPORTED },
	{ "device reset", fault_reset, 6, 1, REPORTED },
	{ "rail down", fault_rail_down, 1, 2, REPORTED },
	{ "RDMA dropped", fault_rdma_dropped, 2, 1, SILENT },
	{ "RDMA dropped one way", fault_rdma_dropped_one_way, 2, 1, SILENT },
	{ "rail cut", fault_rail_cut, 2, 2, SILENT },
	{ "loss", fault_loss, 2, 1, NO_OTHER_PATH },
	{ "wire cut", fault_wire_cut, 1, 1, NO_OTHER_PATH },
	{ "long outage", fault_long_outage, 1, 1, NO_OTHER_PATH },
};

/* Both ends draw the same numbers. */
static int draw(int bound)
{
	static unsigned int calls;

	return random_below(settings.seed, calls++, bound);
}

/* rxe warns when the answers to a READ and to its retry get mixed. */
static bool is_possible(const struct kind *kind)
{
	if (kind->fault == fault_loss && !strcmp(settings.device, "rxe"))
		return false;
	if (kind->fault == fault_reset && !rdma_is_offloaded())
		return false;
	if (kind->fault == fault_long_outage &&
	    settings.faults < FAULTS_PER_OUTAGE)
		return false;
	return kind->rails <= settings.rails;
}

/* Each kind comes once before any is drawn, so that a short run has them all. */
static const struct kind *draw_kind(void)
{
	static size_t next;

	while (next < ARRAY_SIZE(kinds))
		if (is_possible(&kinds[next++]))
			return &kinds[next - 1];
	for (;;) {
		const struct kind *kind = &kinds[draw(ARRAY_SIZE(kinds))];

		if (draw(kinds[0].weight) < kind->weight && is_possible(kind))
			return kind;
	}
}

static long strike(const struct kind *kind, int number)
{
	context("fault %d of seed %d: %s", number, settings.seed, kind->name);
	alarm(STEP_SECONDS);
	poll(NULL, 0, draw(PAUSE_MAX_MS));
	return kind->fault(draw(2) == is_client);
}

LONG_TEST(soak, random_faults, PREFER)
{
	int counts[ARRAY_SIZE(kinds)] = {};
	long ms[ARRAY_SIZE(kinds)] = {};

	traffic_start();
	for (int i = 1; i <= settings.faults; i++) {
		const struct kind *kind = draw_kind();
		int64_t start = now_ms();

		strike(kind, i);
		counts[kind - kinds]++;
		ms[kind - kinds] += now_ms() - start;
	}
	traffic_stop();
	for (size_t i = 0; is_client && i < ARRAY_SIZE(kinds); i++)
		dprintf(STDOUT_FILENO, "%5d in %4ld s: %s\n", counts[i],
			ms[i] / 1000, kinds[i].name);
}

/* The lab looks for leaks afterwards. */
LONG_TEST(soak, reloads, PREFER)
{
	int rounds = 0;

	while (rounds * FAULTS_PER_RELOAD < settings.faults) {
		context("round %d", ++rounds);
		alarm(STEP_SECONDS);
		modules_restart();
		traffic_start();
		traffic_stop();
	}
	if (is_client)
		dprintf(STDOUT_FILENO, "%d rounds\n", rounds);
}

static int compare_times(const void *a, const void *b)
{
	return *(const long *)a - *(const long *)b;
}

static void measure(const struct kind *kind)
{
	int count = settings.faults;
	long *stalls = (long *)buffer(count * sizeof(*stalls));

	for (int i = 0; i < count; i++) {
		poll(NULL, 0, SETTLE_MS);
		stalls[i] = strike(kind, i + 1);
	}
	qsort(stalls, count, sizeof(*stalls), compare_times);
	if (is_client)
		dprintf(STDOUT_FILENO,
			"%-8s %-20s median %5ld ms, longest %5ld ms, of %d\n",
			kind->notice == SILENT ? "silent" : "reported",
			kind->name,
			(stalls[(count - 1) / 2] + stalls[count / 2]) / 2,
			stalls[count - 1], count);
}

/* Prints how long traffic stood still. It asserts nothing about that. */
LONG_TEST(measure, recovery_times, PREFER)
{
	traffic_start();
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].notice != NO_OTHER_PATH && is_possible(&kinds[i]))
			measure(&kinds[i]);
	traffic_stop();
}
