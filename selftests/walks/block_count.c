// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts the basic blocks that a module runs in a row while a task has soft IRQs
 * off. That module is built with -fsanitize-coverage=trace-pc. Unlike a time,
 * the count does not depend on how busy the machine is.
 */

#include <linux/kprobes.h>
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
	if (in_task() && softirq_count() &&
	    this_cpu_inc_return(blocks) > READ_ONCE(longest))
		WRITE_ONCE(longest, this_cpu_read(blocks));
}
EXPORT_SYMBOL_GPL(__sanitizer_cov_trace_pc);

/* Soft IRQs can come on and go off again within one block. */
static int note_enable(struct kprobe *probe, struct pt_regs *regs)
{
	if (softirq_count() == SOFTIRQ_DISABLE_OFFSET)
		this_cpu_write(blocks, 0);
	return 0;
}

static struct kprobe enable_probe = {
	.symbol_name = "__local_bh_enable_ip",
	.pre_handler = note_enable,
};

static int __init block_count_init(void)
{
	return register_kprobe(&enable_probe);
}
module_init(block_count_init);

static void __exit block_count_exit(void)
{
	unregister_kprobe(&enable_probe);
}
module_exit(block_count_exit);

MODULE_DESCRIPTION("Counts the work that is done with soft IRQs off");
MODULE_LICENSE("Dual BSD/GPL");
