// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts the basic blocks that a module runs in a row while a task has soft IRQs
 * off. That module is built with -fsanitize-coverage=trace-pc. Unlike a time,
 * the count does not depend on how busy the machine is.
 */

#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/preempt.h>

static DEFINE_PER_CPU(unsigned long, blocks);

static unsigned long longest;
module_param(longest, ulong, 0644);
MODULE_PARM_DESC(longest, "the most blocks in a row; write 0 to start again");

/* The compiler calls this at the start of each block. */
void notrace __sanitizer_cov_trace_pc(void)
{
	if (!in_task())
		return;
	if (!softirq_count())
		this_cpu_write(blocks, 0);
	else if (this_cpu_inc_return(blocks) > READ_ONCE(longest))
		WRITE_ONCE(longest, this_cpu_read(blocks));
}
EXPORT_SYMBOL_GPL(__sanitizer_cov_trace_pc);

MODULE_DESCRIPTION("Counts the work that is done with soft IRQs off");
MODULE_LICENSE("Dual BSD/GPL");
