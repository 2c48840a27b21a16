// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sleeping on a flow. A large transfer has many events, and its caller needs few
 * of them. So the waker tests the condition, which costs far less than a wake-up.
 */

#include <linux/sched/signal.h>

#include "link/internal.h"

struct rs_flow_sleeper {
	struct wait_queue_entry entry;
	bool (*ready)(void *arg);
	void *arg;
};

static int rs_flow_wake(struct wait_queue_entry *entry, unsigned int mode,
			int sync, void *key)
{
	struct rs_flow_sleeper *sleeper =
		container_of(entry, struct rs_flow_sleeper, entry);

	return sleeper->ready(sleeper->arg) &&
	       default_wake_function(entry, mode, sync, key);
}

/**
 * rs_flow_sleep() - wait for a condition that a flow's event makes true
 * @flow: the flow
 * @ready: the condition. It may be called with interrupts off, and takes no lock.
 * @arg: for that
 * @state: TASK_INTERRUPTIBLE or TASK_KILLABLE
 * @timeo: counted down
 *
 * Return: 0 once @ready, -EAGAIN if time ran out, or -ERESTARTSYS.
 */
int rs_flow_sleep(struct rs_flow *flow, bool (*ready)(void *arg), void *arg,
		  unsigned int state, long *timeo)
{
	struct rs_flow_sleeper sleeper = { .ready = ready, .arg = arg };
	int err = 0;

	init_waitqueue_func_entry(&sleeper.entry, rs_flow_wake);
	sleeper.entry.private = current;
	add_wait_queue(&flow->wait, &sleeper.entry);
	while (!err) {
		/* Pairs with wq_has_sleeper(). */
		set_current_state(state);
		if (ready(arg))
			break;
		if (signal_pending_state(state, current))
			err = -ERESTARTSYS;
		else if (!*timeo)
			err = -EAGAIN;
		else
			*timeo = schedule_timeout(*timeo);
	}
	__set_current_state(TASK_RUNNING);
	remove_wait_queue(&flow->wait, &sleeper.entry);
	return err;
}
