/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Seeded random numbers, the same in the kernel and in user space. */
#ifndef _RS_DICE_H
#define _RS_DICE_H

#include <linux/types.h>

#ifndef RS_TEST_SEED
#define RS_TEST_SEED 1
#endif

/* A linear congruential generator, of which only the high half is any good. */
static inline u32 rs_roll(u64 *dice)
{
	*dice = *dice * 6364136223846793005ULL + 1442695040888963407ULL;
	return *dice >> 32;
}

static inline u32 rs_roll_below(u64 *dice, u32 limit)
{
	return (u64)rs_roll(dice) * limit >> 32;
}

#endif /* _RS_DICE_H */
