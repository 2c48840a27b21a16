// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tests of link/credit.h. */

#include <kunit/test.h>

#include "link/credit.h"
#include "tests/dice.h"

#define RS_EXCHANGES 300
#define RS_EXCHANGE_BATCHES 200
/* Far more than the batches and the updates that they earn. */
#define RS_EXCHANGE_SENDS (8 * RS_EXCHANGE_BATCHES)

/**
 * struct rs_end - one end of a carrier
 * @credit: what is being tested
 * @posted: its receive buffers, counted apart from @credit
 * @wire: the credits in each SEND that is on its way here
 * @head: the oldest of those
 * @tail: one past the newest
 * @batches: what it has yet to send
 * @probes: lone updates that it may yet send unprompted
 * @eagerness: how likely it is to send rather than receive, in eighths
 */
struct rs_end {
	struct rs_credit credit;
	u32 posted;
	u16 wire[RS_RING_MAX];
	u32 head;
	u32 tail;
	u32 batches;
	u32 probes;
	u32 eagerness;
};

static void rs_end_init(struct rs_end *end, bool dialed, u64 *dice)
{
	*end = (struct rs_end){ .posted = RS_RING_MIN };
	rs_credit_init(&end->credit, dialed);
	/* Some exchanges go one way only. */
	if (rs_roll_below(dice, 4))
		end->batches = rs_roll_below(dice, RS_EXCHANGE_BATCHES);
	end->probes = rs_roll_below(dice, 8);
	end->eagerness = 1 + rs_roll_below(dice, 7);
}

static bool rs_end_would_send(const struct rs_end *end)
{
	return rs_credit_may_send(&end->credit) &&
	       (end->batches || rs_credit_update_due(&end->credit));
}

static bool rs_end_idle(const struct rs_end *end)
{
	return end->head == end->tail && !rs_end_would_send(end);
}

static void rs_end_send(struct kunit *test, struct rs_end *end,
			struct rs_end *peer)
{
	KUNIT_ASSERT_LE(test, peer->tail - peer->head + 1, peer->posted);
	peer->wire[peer->tail++ % RS_RING_MAX] = rs_credit_spend(&end->credit);
}

static void rs_end_step(struct kunit *test, struct rs_end *end,
			struct rs_end *peer, u64 *dice)
{
	u16 returned;

	if (end->posted < RS_RING_MAX && !rs_roll_below(dice, 32)) {
		end->posted++;
		rs_credit_grow(&end->credit);
	} else if (end->probes && rs_credit_may_send(&end->credit) &&
		   !rs_roll_below(dice, 32)) {
		end->probes--;
		rs_end_send(test, end, peer);
	} else if (rs_roll_below(dice, 8) < end->eagerness) {
		if (!rs_end_would_send(end))
			return;
		end->batches -= !!end->batches;
		rs_end_send(test, end, peer);
	} else if (end->head != end->tail) {
		returned = end->wire[end->head++ % RS_RING_MAX];
		KUNIT_ASSERT_TRUE(test,
				  rs_credit_receive(&end->credit, returned));
	}
}

/* No ring is overrun, every batch goes, and then both ends fall silent. */
static void rs_credit_exchange_property(struct kunit *test)
{
	u64 dice = RS_TEST_SEED;
	struct rs_end ends[2];
	u32 round, i;

	for (round = 0; round < RS_EXCHANGES; round++) {
		rs_end_init(&ends[0], true, &dice);
		rs_end_init(&ends[1], false, &dice);
		while (!rs_end_idle(&ends[0]) || !rs_end_idle(&ends[1])) {
			i = rs_roll_below(&dice, 2);
			rs_end_step(test, &ends[i], &ends[!i], &dice);
			KUNIT_ASSERT_LE(test, ends[i].tail, RS_EXCHANGE_SENDS);
		}
		for (i = 0; i < 2; i++) {
			KUNIT_ASSERT_EQ(test, ends[i].batches, 0);
			KUNIT_ASSERT_EQ(test,
					(u32)ends[i].credit.held +
						ends[!i].credit.owed,
					ends[!i].posted);
		}
	}
}

static void rs_credit_dialer_sends_first(struct kunit *test)
{
	struct rs_credit dialer, answerer;

	rs_credit_init(&dialer, true);
	rs_credit_init(&answerer, false);
	KUNIT_ASSERT_FALSE(test, rs_credit_may_send(&answerer));
	KUNIT_ASSERT_TRUE(test, rs_credit_may_send(&dialer));
	KUNIT_ASSERT_TRUE(test, rs_credit_receive(&answerer,
						  rs_credit_spend(&dialer)));
	KUNIT_ASSERT_EQ(test, answerer.held, RS_RING_MIN);
}

static void rs_credit_refuses_too_many(struct kunit *test)
{
	struct rs_credit credit = { .held = 1, .ring = RS_RING_MIN };

	KUNIT_ASSERT_FALSE(test, rs_credit_receive(&credit, 0xffff));
	KUNIT_ASSERT_FALSE(test, rs_credit_receive(&credit, RS_RING_MAX));
	KUNIT_ASSERT_TRUE(test, rs_credit_receive(&credit, RS_RING_MAX - 1));
	KUNIT_ASSERT_EQ(test, credit.held, RS_RING_MAX);
}

static void rs_credit_refuses_overrun(struct kunit *test)
{
	struct rs_credit credit;
	u32 i;

	rs_credit_init(&credit, false);
	for (i = 0; i < RS_RING_MIN; i++)
		KUNIT_ASSERT_TRUE(test, rs_credit_receive(&credit, 0));
	KUNIT_ASSERT_FALSE(test, rs_credit_receive(&credit, 0));
}

static struct kunit_case rs_credit_cases[] = {
	KUNIT_CASE(rs_credit_dialer_sends_first),
	KUNIT_CASE(rs_credit_refuses_too_many),
	KUNIT_CASE(rs_credit_refuses_overrun),
	KUNIT_CASE(rs_credit_exchange_property),
	{}
};

static struct kunit_suite rs_credit_suite = {
	.name = "rdmasock_credit",
	.test_cases = rs_credit_cases,
};

kunit_test_suite(rs_credit_suite);
