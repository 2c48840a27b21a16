// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A writer that exits at once, with a fault at a seeded moment. */

#include "host.h"

#define LEN_MAX (2 * MIB)
/* About what an emulated host carries in a millisecond. */
#define BYTES_PER_MS (12 * KIB)

static pid_t write_and_exit(struct stream *s, size_t len)
{
	pid_t pid = spawn_sole_owner(s->fd);

	if (pid)
		return pid;
	while (s->sent < len && stream_send(s, len - s->sent, MSG_NOSIGNAL) > 0)
		;
	_exit(0);
}

static pid_t break_after(int ms, int unwanted_fd)
{
	pid_t pid = spawn();

	if (pid)
		return pid;
	close(unwanted_fd);
	poll(NULL, 0, ms);
	break_queue_pairs();
	_exit(0);
}

/* Returns whether it all came. If not, there was an error. */
static bool read_to_the_end(struct stream *s, size_t len)
{
	int error = stream_drain(s) ? errno : 0;

	if (error)
		CHECK(error == ECONNRESET || error == ETIMEDOUT);
	else
		CHECK_EQ(s->received, len);
	OK(close(s->fd));
	return !error;
}

/* In round 0 the fault comes first. Odd rounds break the writer's end. */
static bool data_arrives(struct stream *s, int round)
{
	size_t len = 1 + random_below(settings.seed, round,
				      LEN_MAX >> round % 3 * 3);
	int ms = random_below(settings.seed + 1, round,
			      10 + len / BYTES_PER_MS);
	pid_t breaker = 0;
	bool whole = false;

	context("round %d: %zu bytes, a fault after %d ms", round, len, ms);
	if (!round)
		break_queue_pairs();
	barrier();
	if (round && is_client == round % 2)
		breaker = break_after(ms, s->fd);
	if (is_client)
		CHECK_EQ(reap(write_and_exit(s, len)), 0);
	else
		whole = read_to_the_end(s, len);
	if (breaker)
		CHECK_EQ(reap(breaker), 0);
	return both_ends(whole);
}

/* A lane leaves RDMA alone if its carriers keep failing before they do much. */
static void prove_carrier(struct stream *s)
{
	for (int i = 0; i < 10; i++)
		stream_exchange(s, 128 * KIB);
}

FAULT_TEST(survive, writer_exits, PREFER)
{
	struct stream bystander = switched_stream();

	for (int round = 0; round < 10; round++) {
		struct stream s = switched_stream();

		prove_carrier(&bystander);
		CHECK(data_arrives(&s, round));
	}
	CHECK_GE(both_ends(counted("carriers_failed")), 1);
}

/* No carrier comes without a hello, but the anchor could still carry a FIN. */
FAULT_TEST(gone, writer_exits, PREFER)
{
	for (int round = 0; round < 4; round++) {
		struct stream s = switched_stream();
		bool whole;

		drop_hellos();
		set_setting("peer_timeout_ms", 500);
		set_setting("close_timeout_ms", 1000);
		barrier();
		whole = data_arrives(&s, round);
		CHECK(round || !whole);
		await_gauge("links", 0);
		restore_settings();
		barrier();
		pass_packets();
		barrier();
	}
}
