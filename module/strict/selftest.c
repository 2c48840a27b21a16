// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Shows that the checker can fail. Some of the carrier's calls are dropped or
 * altered once, and the rules are given wrong copies of real requests.
 */

#include "strict/strict.h"

bool rs_strict_selftest;
module_param_named(selftest, rs_strict_selftest, bool, 0444);
MODULE_PARM_DESC(selftest, "Plant bugs, and log broken rules without warning");

bool rs_strict_planted(enum rs_strict_bug bug)
{
	static unsigned long planted;

	return rs_strict_selftest && !test_and_set_bit(bug, &planted);
}

static void rs_present(struct rs_strict_qp *qp, const union rs_strict_wr *wrong,
		       struct rs_strict_map *sink)
{
	struct rs_strict_request request = { .qp = qp };

	rs_strict_check_send(&request, &wrong->wr, sink);
}

static void rs_plant_send(struct rs_strict_qp *qp, union rs_strict_wr wrong)
{
	struct ib_sge sge = *wrong.wr.sg_list;
	struct rs_strict_qp shorter = *qp;

	shorter.cap.max_send_wr = qp->nr_sends;
	rs_present(&shorter, &wrong, NULL);

	wrong.wr.sg_list = &sge;
	wrong.wr.send_flags = IB_SEND_INLINE;
	rs_present(qp, &wrong, NULL);

	sge.addr = (uintptr_t)rs_strict_map_at(sge.addr, sge.length)->cpu;
	sge.length = qp->cap.max_inline_data + 1;
	rs_present(qp, &wrong, NULL);

	wrong.wr.send_flags = 0;
	rs_present(qp, &wrong, NULL);

	wrong.wr.num_sge = qp->cap.max_send_sge + 1;
	rs_present(qp, &wrong, NULL);
}

static void rs_plant_read(struct rs_strict_qp *qp, union rs_strict_wr wrong,
			  struct rs_strict_map *sink)
{
	struct ib_sge sge = *wrong.wr.sg_list;
	struct rs_strict_qp as_iwarp = *qp;

	as_iwarp.iwarp = true;
	sge.lkey = qp->qp->pd->local_dma_lkey;
	wrong.wr.sg_list = &sge;
	wrong.wr.num_sge = 1;
	rs_present(&as_iwarp, &wrong, sink);
}

/* @real has passed the rules, and is about to be posted. */
void rs_strict_plant_before(struct rs_strict_qp *qp,
			    const union rs_strict_wr *real,
			    struct rs_strict_map *sink)
{
	const struct ib_send_wr *wr = &real->wr;

	if (wr->opcode == IB_WR_SEND && !(wr->send_flags & IB_SEND_INLINE) &&
	    rs_strict_planted(RS_BUG_SEND))
		rs_plant_send(qp, *real);
	if (rs_strict_is_read(wr) && rs_strict_planted(RS_BUG_READ))
		rs_plant_read(qp, *real, sink);
	if (wr->opcode == IB_WR_REG_MR && rs_strict_planted(RS_BUG_REGISTER)) {
		union rs_strict_wr wrong = *real;

		wrong.reg.key = rs_strict_mr_of(wrong.reg.mr)->key;
		rs_present(qp, &wrong, sink);
	}
}

/* @real has been posted. */
void rs_strict_plant_after(struct rs_strict_qp *qp,
			   const union rs_strict_wr *real)
{
	struct rs_strict_map *map;

	if (real->wr.opcode != IB_WR_REG_MR)
		return;
	map = rs_strict_mr_of(real->reg.mr)->exposed;
	if (map && rs_strict_planted(RS_BUG_REGISTERED)) {
		rs_present(qp, real, NULL);
		rs_strict_may_unmap(map, map->len, map->dir);
	}
}
