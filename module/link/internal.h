/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the files of link/ share, and no other layer may see: the inside of flows
 * and lanes, and the functions that work on it.
 */
#ifndef _RS_LINK_INTERNAL_H
#define _RS_LINK_INTERNAL_H

#include "base/settings.h"
#include "base/work.h"
#include "link/flow_priv.h"
#include "link/lane_priv.h"
#include "link/service.h"

/* lane.c */
void rs_batch_free(struct rs_batch *batch);
struct rs_lane *rs_lane_alloc(struct rs_link *link, u16 id);
void rs_lane_set_state(struct rs_lane *lane, enum rs_lane_state state,
		       struct rs_carrier *carrier);
void rs_lane_shut(struct rs_lane *lane);
void rs_lane_free(struct rs_lane *lane);
void rs_lane_event(struct rs_lane *lane, struct rs_flow *flow,
		   unsigned int events);
struct rs_flow *rs_lane_find(struct rs_lane *lane, u64 id);
int rs_lane_add(struct rs_lane *lane, struct rs_flow *flow, u64 id);
void rs_lane_remove(struct rs_lane *lane, struct rs_flow *flow);
void rs_lane_protocol_error(struct rs_lane *lane);
void rs_lane_unwant(struct rs_lane *lane, struct rs_flow *flow);
void rs_lane_walk(struct rs_lane *lane,
		  void (*visit)(struct rs_lane *lane, struct rs_flow *flow));

/* xmit.c */
void rs_lane_xmit(struct rs_lane *lane);
bool rs_lane_acked(struct rs_lane *lane, u32 ack);

/* pack.c */
void rs_lane_schedule(struct rs_lane *lane, struct rs_flow *flow);
bool rs_lane_pack(struct rs_lane *lane, struct rs_batch *batch);

/* offer.c */
struct rs_offer *rs_offer_make(struct rs_lane *lane, struct rs_flow *flow,
			       struct rs_seg *seg, u32 len);
void rs_offers_settle(struct rs_lane *lane, struct rs_flow *flow, u64 fetched);
bool rs_offers_overdue(struct list_head *offers);
void rs_offers_release(struct rs_lane *lane, struct list_head *offers);
void rs_flow_free_sent(struct rs_flow *flow);
void rs_flow_release_sent(struct rs_lane *lane, struct rs_flow *flow);

/* timer.c */
void rs_lane_heard(struct rs_lane *lane);
bool rs_lane_expects(struct rs_lane *lane, struct rs_carrier *carrier);
void rs_lane_timer_soon(struct rs_lane *lane);
unsigned long rs_lane_give_up_time(struct rs_lane *lane);
void rs_lane_timer(struct work_struct *work);
void rs_lane_audit_now(struct rs_lane *lane);
void rs_lane_audit(struct work_struct *work);

/* shrink.c */
void rs_lane_check_idle(struct rs_lane *lane, struct rs_carrier *carrier);
void rs_lane_shrink(struct rs_lane *lane);

/* info.c */
void rs_carrier_info(struct rs_carrier *carrier, struct rs_info *info);
void rs_lane_info(struct rs_lane *lane, struct rs_info *info);

/* watchdog.c */
enum rdmasock_fault rs_watchdog_diagnose(const struct rs_carrier *carrier,
					 const struct rs_info *info);
void rs_watchdog_check(struct rs_lane *lane, struct rs_carrier *carrier,
		       unsigned long period);
void rs_watchdog_snapshot(struct rs_lane *lane, enum rs_cause cause);

/* recover.c */
void rs_lane_retire(struct rs_lane *lane, enum rs_cause cause);
void rs_lane_recover(struct work_struct *work);

/* dial.c */
void rs_dialer_init(struct rs_lane *lane);
void rs_dial_in(struct rs_lane *lane, unsigned long delay);
void rs_dial_again(struct rs_lane *lane, enum rs_cause cause, bool idle);

/* service.c */
struct rs_flow *rs_service_accept(struct rs_lane *lane,
				  const struct rs_wire_frame *frame,
				  enum rs_outcome *refusal);

/* select_lane.c */
struct rs_lane *rs_select_lane(struct rs_lane *first, struct rs_opener *opener);
bool rs_lane_dispensable(struct rs_lane *lane);

/* add_stripes.c */
void rs_add_stripes_if_due(struct rs_lane *lane);
void rs_add_stripes_work(struct work_struct *work);
void rs_stripes_hold_down(struct rs_lane *lane);

/* flow.c */
void rs_flow_set_state(struct rs_flow *flow, enum rs_flow_state state,
		       enum rs_outcome outcome);
void rs_flow_set_tx_state(struct rs_flow *flow, enum rs_flow_tx_state state);
void rs_flow_set_rx_state(struct rs_flow *flow, enum rs_flow_rx_state state);
void rs_flow_set_close_state(struct rs_flow *flow,
			     enum rs_flow_close_state state);
void rs_flow_start_at(struct rs_flow *flow, u64 first);
void rs_flow_arm(struct rs_flow *flow, unsigned long delay);
void rs_flow_disarm(struct rs_flow *flow);
void rs_flow_deliver(struct rs_flow *flow, unsigned int events);
struct rs_lane *rs_flow_hold_lane(struct rs_flow *flow);
void rs_flow_note_acks(struct rs_flow *flow);

/* sleep.c */
int rs_flow_sleep(struct rs_flow *flow, bool (*ready)(void *arg), void *arg,
		  unsigned int state, long *timeo);

/* write.c */
void rs_flow_appended(struct rs_flow *flow, size_t len);

/* gather.c */
bool rs_tail_can_wait(const struct rs_flow *flow, const struct rs_seg *seg);

/* spare.c */
struct rs_seg *rs_flow_alloc(struct rs_flow *flow, enum rs_seg_kind kind,
			     size_t len, gfp_t gfp);
void rs_flow_recycle(struct rs_flow *flow, struct rs_seg *seg);
void rs_flow_drop_spare(struct rs_flow *flow);
void rs_flow_end_spare_pages(struct rs_flow *flow);

/* charge.c */
void rs_payer_init(struct rs_flow *flow);
void rs_payer_release(struct rs_flow *flow);
size_t rs_flow_afford(struct rs_flow *flow, size_t window);
struct rs_seg *rs_flow_alloc_new(struct rs_flow *flow, enum rs_seg_kind kind,
				 size_t len, gfp_t gfp);

/* flow_path.c */
void rs_flow_check_sender(struct rs_lane *lane, struct rs_flow *flow);
void rs_flow_check_path(struct rs_lane *lane, struct rs_flow *flow);

/* reroute.c */
bool rs_lane_abandon(struct rs_lane *lane, struct rs_flow *flow);

/* flow_open.c */
void rs_opener_run(struct rs_flow *flow);
void rs_opener_failed(struct rs_lane *lane, struct rs_flow *flow,
		      enum rs_outcome outcome);

/* read.c */
void rs_flow_owe_status(struct rs_flow *flow);
void rs_flow_count_read(struct rs_flow *flow, size_t len, bool copied);
void rs_flow_advance(struct rs_flow *flow);
void rs_flow_forget_pending(struct rs_flow *flow);

/* pull.c */
struct rs_seg *rs_flow_first_hole(struct rs_flow *flow);
bool rs_pull_queue(struct rs_lane *lane, struct rs_flow *flow,
		   struct rs_seg *sink, u32 epoch);
void rs_lane_run_pulls(struct rs_lane *lane);
void rs_lane_fail_pulls(struct rs_lane *lane);
void rs_flow_fetch_holes(struct rs_flow *flow);
unsigned long rs_zc_wait_time(struct ewma_rs_delay *time);
void rs_flow_end_zc_wait(struct rs_flow *flow);

/* direct.c */
ssize_t rs_flow_pull_direct(struct rs_flow *flow, struct iov_iter *iter,
			    size_t len);

#endif /* _RS_LINK_INTERNAL_H */
