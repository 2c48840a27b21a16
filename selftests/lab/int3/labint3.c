// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The kernel patches its own code by way of a breakpoint. If one CPU translates
 * that while another replaces it, QEMU 7.2 can keep the translation, and the kernel
 * dies of a breakpoint that is not there. So we have QEMU drop it, and try again.
 */

#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/text-patching.h>

static unsigned int retries;
module_param(retries, uint, 0444);
MODULE_PARM_DESC(retries, "How many stale breakpoints there have been");

/* Any write drops a translation. This one cannot undo another CPU's. */
static void touch_text(u8 *text)
{
	unsigned long cr0 = read_cr0();

	/* write_cr0() would put the protection straight back. */
	asm volatile("mov %0, %%cr0" : : "r"(cr0 & ~X86_CR0_WP) : "memory");
	asm volatile("lock orb $0, %0" : "+m"(*text) : : "memory", "cc");
	asm volatile("mov %0, %%cr0" : : "r"(cr0) : "memory");
}

static int on_trap(struct notifier_block *block, unsigned long trap, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *text;

	if (trap != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	text = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*text) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;
	touch_text(text);
	regs->ip = (unsigned long)text;
	retries++;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap };

static int __init labint3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(labint3_init);

MODULE_DESCRIPTION("Outlives QEMU's stale translations of patched code");
MODULE_LICENSE("Dual BSD/GPL");
