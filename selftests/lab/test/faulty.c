// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Stands in for the module, with a fault that the lab has to notice. */

#include <linux/module.h>
#include <linux/slab.h>

#define OBJECT_SIZE 64
/* Several, as a stale pointer on some stack may hide one. */
#define LEAKS 32

static char *fault = "";
module_param(fault, charp, 0);

static char *allocate(void)
{
	char *object = kzalloc(OBJECT_SIZE, GFP_KERNEL);

	OPTIMIZER_HIDE_VAR(object);
	return object;
}

static int __init faulty_init(void)
{
	char *object;
	int i;

	if (!strcmp(fault, "warning")) {
		WARN_ON_ONCE(true);
	} else if (!strcmp(fault, "reference")) {
		__module_get(THIS_MODULE);
	} else if (!strcmp(fault, "deaf")) {
		local_irq_disable();
		for (;;)
			halt();
	} else if (!strcmp(fault, "leak")) {
		for (i = 0; i < LEAKS; i++)
			allocate();
	} else if (!strcmp(fault, "overrun")) {
		object = allocate();
		if (!object)
			return -ENOMEM;
		pr_info("read %d\n", READ_ONCE(object[OBJECT_SIZE]));
		kfree(object);
	} else {
		return -EINVAL;
	}
	return 0;
}

static void __exit faulty_exit(void)
{
}

module_init(faulty_init);
module_exit(faulty_exit);

MODULE_DESCRIPTION("Faults for testing the lab");
MODULE_LICENSE("Dual BSD/GPL");
