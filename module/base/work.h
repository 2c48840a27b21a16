/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's workqueues. */
#ifndef _RS_WORK_H
#define _RS_WORK_H

#include <linux/workqueue.h>

/* For work that sleeps only on locks and memory. */
extern struct workqueue_struct *rs_wq;
/* For work that waits for a peer or a device. */
extern struct workqueue_struct *rs_slow_wq;
/* For dials, of which each unreachable peer keeps two waiting. */
extern struct workqueue_struct *rs_dial_wq;
/* For resolving addresses, of which any user can keep many waiting. */
extern struct workqueue_struct *rs_resolve_wq;
/* For namespaces, which stop by waiting for work on all the others. */
extern struct workqueue_struct *rs_net_wq;

/*
 * Runs @work at once, or, unless it is pending, after @delay: so a handler
 * that arms itself cannot put off a run that somebody else has asked for.
 * Returns true if this adds a run, which then owns a reference of the caller.
 */
static inline bool rs_work_arm(struct workqueue_struct *wq,
			       struct delayed_work *work, unsigned long delay)
{
	if (delay)
		return queue_delayed_work(wq, work, delay);
	return !mod_delayed_work(wq, work, 0);
}

/* The delay until @when; never 0, which would mean "at once" above. */
static inline unsigned long rs_until(unsigned long when)
{
	return max_t(long, when - jiffies, 1);
}

int rs_work_max_active(void);
int rs_work_init(void);
void rs_work_exit(void);

#endif /* _RS_WORK_H */
