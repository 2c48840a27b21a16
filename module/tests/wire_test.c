// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tests of link/wire.c and link/wire.h. */

#include <kunit/test.h>

/* Our own copy, so that the module need export nothing. */
#include "link/wire.c"
#include "tests/dice.h"

#define RS_ROUNDS 20000
#define RS_HALF_WRAP 0x80000000ULL

static void rs_wire_hello(struct kunit *test)
{
	struct rs_wire_hello hello = {
		.magic = cpu_to_be32(RS_WIRE_MAGIC),
		.version = RS_WIRE_VERSION,
		.nr_addrs = RS_HELLO_ADDRS,
	};
	u32 type;

	for (type = 0; type <= 0xff; type++) {
		hello.type = type;
		KUNIT_ASSERT_EQ(test, rs_hello_valid(&hello),
				type && type <= RS_HELLO_BUSY);
	}
	hello.type = RS_HELLO_LINK;
	hello.nr_addrs++;
	KUNIT_ASSERT_FALSE(test, rs_hello_valid(&hello));
	hello.nr_addrs = 0;
	hello.version++;
	KUNIT_ASSERT_FALSE(test, rs_hello_valid(&hello));
	hello.version--;
	hello.magic = 0;
	KUNIT_ASSERT_FALSE(test, rs_hello_valid(&hello));
}

static void rs_wire_carry(struct kunit *test)
{
	struct rs_wire_carry carry[2] = {};

	carry->version = RS_WIRE_VERSION;
	KUNIT_ASSERT_FALSE(test, rs_carry_valid(carry, sizeof(*carry)));
	carry->magic = cpu_to_be32(RS_WIRE_MAGIC);
	KUNIT_ASSERT_TRUE(test, rs_carry_valid(carry, sizeof(*carry)));
	KUNIT_ASSERT_TRUE(test, rs_carry_valid(carry, sizeof(carry)));
	KUNIT_ASSERT_FALSE(test, rs_carry_valid(carry, sizeof(*carry) - 1));
	KUNIT_ASSERT_FALSE(test, rs_carry_valid(NULL, sizeof(*carry)));
	carry->version++;
	KUNIT_ASSERT_FALSE(test, rs_carry_valid(carry, sizeof(*carry)));
}

static bool rs_batch_passes(u32 claimed, size_t len)
{
	struct rs_wire_batch hdr = { .len = cpu_to_be32(claimed) };

	return rs_batch_valid(&hdr, len);
}

static void rs_wire_batch(struct kunit *test)
{
	u32 over = RS_BATCH_SIZE + RS_FRAME_ALIGN;

	KUNIT_ASSERT_TRUE(test, rs_batch_passes(16, 16));
	KUNIT_ASSERT_TRUE(test, rs_batch_passes(RS_BATCH_SIZE, RS_BATCH_SIZE));
	KUNIT_ASSERT_FALSE(test, rs_batch_passes(8, 8));
	KUNIT_ASSERT_FALSE(test, rs_batch_passes(36, 36));
	KUNIT_ASSERT_FALSE(test, rs_batch_passes(over, over));
	KUNIT_ASSERT_FALSE(test, rs_batch_passes(32, 40));
	KUNIT_ASSERT_FALSE(test, rs_batch_passes(40, 32));
}

static void rs_wire_offer_bounds(struct kunit *test)
{
	struct {
		struct rs_wire_frame frame;
		struct rs_wire_offer offer;
	} in = {
		.frame.type = RS_FRAME_OFFER,
		.frame.len = cpu_to_be16(sizeof(struct rs_wire_offer)),
	};

	in.offer.len = cpu_to_be32(RS_OFFER_MIN - 1);
	KUNIT_ASSERT_FALSE(test, rs_frame_at(&in, sizeof(in), 0));
	in.offer.len = cpu_to_be32(RS_OFFER_MIN);
	KUNIT_ASSERT_TRUE(test, rs_frame_at(&in, sizeof(in), 0));
	in.offer.len = cpu_to_be32(RS_OFFER_MAX);
	KUNIT_ASSERT_TRUE(test, rs_frame_at(&in, sizeof(in), 0));
	in.offer.len = cpu_to_be32(RS_OFFER_MAX + 1);
	KUNIT_ASSERT_FALSE(test, rs_frame_at(&in, sizeof(in), 0));
}

static void rs_wire_outcome(struct kunit *test)
{
	u32 code;

	for (code = 0; code <= 0xff; code++)
		KUNIT_ASSERT_EQ(test, (u32)rs_outcome_from_wire(code),
				code <= RS_OUT_UNSUPPORTED ? code :
							     RS_OUT_RESET);
}

/* The sizes are spelled out, since changing one breaks the protocol. */
static bool rs_body_expected(u32 type, u32 len)
{
	static const u8 sizes[] = {
		[RS_FRAME_OPEN] = 48,	 [RS_FRAME_OFFER] = 24,
		[RS_FRAME_STATUS] = 16,	 [RS_FRAME_CLOSE] = 8,
		[RS_FRAME_RECEIPT] = 32,
	};

	if (!type || type > RS_FRAME_RECEIPT)
		return false;
	return type == RS_FRAME_DATA ? len > 0 : len == sizes[type];
}

/* A frame is taken just when it is known, of its type's size, and all there. */
static void rs_wire_frame_property(struct kunit *test)
{
	void *batch = kunit_kzalloc(test, RS_BATCH_SIZE, GFP_KERNEL);
	u32 round, offset, body, len;
	struct rs_wire_offer *offer;
	struct rs_wire_frame *frame;
	u64 dice = RS_TEST_SEED;
	bool good;

	KUNIT_ASSERT_TRUE(test, batch);
	for (round = 0; round < RS_ROUNDS; round++) {
		offset = 8 * rs_roll_below(&dice, 8);
		len = rs_roll_below(&dice, 160);
		body = rs_roll_below(&dice, 2) ? 8 * rs_roll_below(&dice, 8) :
						 rs_roll_below(&dice, 64);
		frame = batch + offset;
		offer = (void *)(frame + 1);
		frame->type = rs_roll_below(&dice, RS_FRAME_RECEIPT + 3);
		frame->len = cpu_to_be16(body);
		*(struct rs_wire_receipt *)offer = (struct rs_wire_receipt){};
		if (frame->type == RS_FRAME_OFFER)
			offer->len = cpu_to_be32(RS_OFFER_MIN);

		good = rs_body_expected(frame->type, body) &&
		       offset + 16 + (body + 7) / 8 * 8 <= len;
		KUNIT_ASSERT_TRUE(test, rs_frame_at(batch, len, offset) ==
						(good ? frame : NULL));
	}
}

/* Near zero, or near a point at which 32 bits wrap or change their sign. */
static u64 rs_roll_position(u64 *dice, u32 spread)
{
	u64 point = rs_roll_below(dice, 6) * RS_HALF_WRAP;

	return (point ? point - spread : 0) + rs_roll_below(dice, 2 * spread);
}

/* Small spreads hit the boundaries, and large ones the real distances. */
static u32 rs_roll_spread(u64 *dice)
{
	return rs_roll_below(dice, 2) ? 8 : RS_WINDOW_MAX;
}

/* Numbers of 32 bits compare as do the counts that they are the ends of. */
static void rs_wire_seq_property(struct kunit *test)
{
	u64 dice = RS_TEST_SEED, base, first, last, seq;
	u32 round, spread;

	for (round = 0; round < RS_ROUNDS; round++) {
		spread = rs_roll_spread(&dice);
		base = rs_roll_position(&dice, spread);
		first = base + rs_roll_below(&dice, spread);
		last = first + rs_roll_below(&dice, spread);
		seq = base + rs_roll_below(&dice, 2 * spread);

		KUNIT_ASSERT_EQ(test, rs_seq_before(seq, first), seq < first);
		KUNIT_ASSERT_EQ(test, rs_seq_within(seq, first, last),
				first <= seq && seq <= last);
	}
}

/* What a receiver would say that was told the whole offset. */
static enum rs_fit rs_fit_expected(s64 start, s64 end, s64 next, s64 edge)
{
	if (start < 0 || end > edge)
		return RS_FIT_BAD;
	if (start > next)
		return RS_FIT_EARLY;
	return end > next ? RS_FIT_NEW : RS_FIT_OLD;
}

static void rs_wire_span_property(struct kunit *test)
{
	s64 next, edge, start, end;
	u64 dice = RS_TEST_SEED;
	struct rs_span span;
	u32 round, spread;
	enum rs_fit fit;

	for (round = 0; round < RS_ROUNDS; round++) {
		spread = rs_roll_spread(&dice);
		next = rs_roll_position(&dice, spread);
		edge = next + rs_roll_below(&dice, spread);
		start = next - spread + rs_roll_below(&dice, 2 * spread);
		end = start + 1 + rs_roll_below(&dice, spread);

		fit = rs_span_fit(start, end - start, next, edge, &span);
		KUNIT_ASSERT_EQ(test, fit,
				rs_fit_expected(start, end, next, edge));
		if (fit != RS_FIT_NEW)
			continue;
		KUNIT_ASSERT_EQ(test, start + span.skip, next);
		KUNIT_ASSERT_EQ(test, next + span.len, end);
	}
}

static bool rs_receipt_passes(u64 settled, u64 lost, u64 from, u64 to)
{
	struct {
		struct rs_wire_frame frame;
		struct rs_wire_receipt receipt;
	} in = {
		.frame.type = RS_FRAME_RECEIPT,
		.frame.len = cpu_to_be16(sizeof(struct rs_wire_receipt)),
		.receipt.settled = cpu_to_be64(settled),
		.receipt.lost = cpu_to_be64(lost),
		.receipt.lost_from = cpu_to_be64(from),
		.receipt.lost_to = cpu_to_be64(to),
	};

	return rs_frame_at(&in, sizeof(in), 0);
}

static void rs_wire_receipt_bounds(struct kunit *test)
{
	KUNIT_ASSERT_TRUE(test, rs_receipt_passes(9, 4, 5, 9));
	KUNIT_ASSERT_TRUE(test, rs_receipt_passes(9, 9, 5, 9));
	KUNIT_ASSERT_FALSE(test, rs_receipt_passes(8, 4, 5, 9));
	KUNIT_ASSERT_FALSE(test, rs_receipt_passes(9, 3, 5, 9));
	KUNIT_ASSERT_FALSE(test, rs_receipt_passes(20, 10, 5, 9));
	KUNIT_ASSERT_FALSE(test, rs_receipt_passes(9, 4, 9, 5));
}

#define RS_FATES 40

/*
 * Messages of one byte are queued or dropped, and only some receipts are seen.
 * No fate is ever wrong, and each is known unless a whole run of drops was missed.
 */
static void rs_wire_fate_property(struct kunit *test)
{
	u64 dice = RS_TEST_SEED, end, seen, lost, i;
	struct rs_wire_receipt last, now;
	bool dropped[RS_FATES + 1] = {};
	enum rs_fate fate;
	u32 round, runs;

	for (round = 0; round < RS_ROUNDS / RS_FATES; round++) {
		now = (struct rs_wire_receipt){};
		last = now;
		for (end = 1, seen = 0, lost = 0, runs = 0; end <= RS_FATES;
		     end++) {
			dropped[end] = rs_roll_below(&dice, 2);
			now.settled = cpu_to_be64(end);
			if (dropped[end] && !dropped[end - 1])
				now.lost_from = cpu_to_be64(end - 1);
			if (dropped[end]) {
				runs += !dropped[end - 1] || end == seen + 1;
				now.lost = cpu_to_be64(++lost);
				now.lost_to = now.settled;
			}
			if (rs_roll_below(&dice, 4))
				continue;

			for (i = seen + 1; i <= end; i++) {
				fate = rs_receipt_fate(&last, &now, i);
				if (fate == RS_FATE_UNKNOWN)
					KUNIT_ASSERT_TRUE(test, runs > 1);
				else
					KUNIT_ASSERT_EQ(
						test, fate,
						dropped[i] ? RS_FATE_DROPPED :
							     RS_FATE_QUEUED);
			}
			KUNIT_ASSERT_EQ(test, rs_receipt_fate(&last, &now, i),
					RS_FATE_PENDING);
			last = now;
			seen = end;
			runs = 0;
		}
	}
}

static bool rs_request_passes(u8 type, u64 offset, u32 len, u64 size)
{
	struct rs_wire_request request = {
		.type = type,
		.len = cpu_to_be32(len),
		.offset = cpu_to_be64(offset),
	};

	return rs_request_valid(&request) && rs_request_fits(&request, size);
}

static void rs_wire_request_bounds(struct kunit *test)
{
	const u32 most = RS_MESSAGE_MAX;

	KUNIT_ASSERT_TRUE(test, rs_request_passes(RS_OP_READ, 0, most, most));
	KUNIT_ASSERT_TRUE(test, rs_request_passes(RS_OP_WRITE, 9, 1, 10));
	KUNIT_ASSERT_TRUE(test, rs_request_passes(RS_OP_SWAP, 8, 8, 16));
	KUNIT_ASSERT_FALSE(test, rs_request_passes(RS_OP_WRITE, 9, 2, 10));
	KUNIT_ASSERT_FALSE(test, rs_request_passes(RS_OP_WRITE, 11, 1, 10));
	KUNIT_ASSERT_FALSE(test, rs_request_passes(RS_OP_WRITE, -1, 2, 10));
	KUNIT_ASSERT_FALSE(test, rs_request_passes(RS_OP_READ, 0, 0, 10));
	KUNIT_ASSERT_FALSE(test,
			   rs_request_passes(RS_OP_READ, 0, most + 1, -1));
	KUNIT_ASSERT_FALSE(test, rs_request_passes(RS_OP_ADD, 0, 4, 16));
	KUNIT_ASSERT_FALSE(test, rs_request_passes(0, 0, 8, 16));
	KUNIT_ASSERT_FALSE(test, rs_request_passes(RS_OP_SWAP + 1, 0, 8, 16));
}

static u64 rs_roll_word(u64 *dice)
{
	u64 word = 0;
	int i;

	for (i = 0; i < 4; i++)
		word = word << 16 | rs_roll_below(dice, 0x10000);
	return word;
}

/* Bit by bit, as the adder would be built. */
static u64 rs_add_expected(u64 a, u64 b, u64 boundaries)
{
	u64 sum = 0, column, carry = 0;
	int bit;

	for (bit = 0; bit < 64; bit++) {
		column = (a >> bit & 1) + (b >> bit & 1) + carry;
		sum |= (column & 1) << bit;
		carry = boundaries >> bit & 1 ? 0 : column >> 1;
	}
	return sum;
}

static void rs_wire_atomic_property(struct kunit *test)
{
	u64 dice = RS_TEST_SEED, old, value, mask, bit;
	struct rs_wire_request request;
	u32 round;

	for (round = 0; round < RS_ROUNDS / 10; round++) {
		old = rs_roll_word(&dice);
		value = rs_roll_word(&dice);
		mask = round % 4 ? rs_roll_word(&dice) : 0;
		bit = 1ULL << rs_roll_below(&dice, 64);
		request = (struct rs_wire_request){
			.type = RS_OP_ADD,
			.value = cpu_to_be64(value),
			.mask = cpu_to_be64(mask),
			.compare = cpu_to_be64(old ^ bit),
			.compare_mask = cpu_to_be64(~bit),
		};
		KUNIT_ASSERT_EQ(test, rs_atomic_apply(&request, old),
				rs_add_expected(old, value, mask));
		request.type = RS_OP_SWAP;
		KUNIT_ASSERT_EQ(test, rs_atomic_apply(&request, old) ^ old,
				(old ^ value) & mask);
		request.compare_mask = cpu_to_be64(bit);
		KUNIT_ASSERT_EQ(test, rs_atomic_apply(&request, old), old);
	}
}

static struct kunit_case rs_wire_cases[] = { KUNIT_CASE(rs_wire_hello),
					     KUNIT_CASE(rs_wire_receipt_bounds),
					     KUNIT_CASE(rs_wire_fate_property),
					     KUNIT_CASE(rs_wire_request_bounds),
					     KUNIT_CASE(
						     rs_wire_atomic_property),
					     KUNIT_CASE(rs_wire_carry),
					     KUNIT_CASE(rs_wire_batch),
					     KUNIT_CASE(rs_wire_offer_bounds),
					     KUNIT_CASE(rs_wire_outcome),
					     KUNIT_CASE(rs_wire_frame_property),
					     KUNIT_CASE(rs_wire_seq_property),
					     KUNIT_CASE(rs_wire_span_property),
					     {} };

static struct kunit_suite rs_wire_suite = {
	.name = "rdmasock_wire",
	.test_cases = rs_wire_cases,
};

kunit_test_suite(rs_wire_suite);

MODULE_DESCRIPTION("Unit tests of rdmasock");
MODULE_LICENSE("Dual BSD/GPL");
