/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Credits: one is a receive buffer that the peer has posted. Every SEND spends
 * one and returns all that we owe.
 */
#ifndef _RS_CREDIT_H
#define _RS_CREDIT_H

#include "link/wire.h"

/**
 * struct rs_credit - one end's view
 * @held: SENDs that the peer has room for
 * @owed: buffers that we have posted and not yet told the peer of
 * @ring: receive buffers that we have
 */
struct rs_credit {
	u16 held;
	u16 owed;
	u16 ring;
};

/*
 * iWARP wants the dialing end to send first. So only that end starts with
 * credits, and its first SEND hands over its own ring.
 */
static inline void rs_credit_init(struct rs_credit *credit, bool dialed)
{
	credit->held = dialed ? RS_RING_MIN : 0;
	credit->owed = dialed ? RS_RING_MIN : 0;
	credit->ring = RS_RING_MIN;
}

/* The last credit goes only with one for the peer, lest both ends run dry. */
static inline bool rs_credit_may_send(const struct rs_credit *credit)
{
	return credit->held > 1 || (credit->held && credit->owed);
}

/* At least 2, or lone updates would answer each other for ever. */
static inline bool rs_credit_update_due(const struct rs_credit *credit)
{
	return credit->owed >= credit->ring / 2;
}

/* Returns the credits that the SEND carries. */
static inline u16 rs_credit_spend(struct rs_credit *credit)
{
	u16 returned = credit->owed;

	credit->held--;
	credit->owed = 0;
	return returned;
}

/* A SEND came with @returned credits. False if the peer broke the rules. */
static inline bool rs_credit_receive(struct rs_credit *credit, u16 returned)
{
	if (returned > RS_RING_MAX - credit->held ||
	    credit->owed >= credit->ring)
		return false;
	credit->held += returned;
	credit->owed++;
	return true;
}

static inline void rs_credit_grow(struct rs_credit *credit)
{
	credit->ring++;
	credit->owed++;
}

/* A buffer that a SEND has just used is not posted again. */
static inline void rs_credit_shrink(struct rs_credit *credit)
{
	credit->ring--;
	credit->owed--;
}

#endif /* _RS_CREDIT_H */
