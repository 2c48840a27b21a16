// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Everything that the carrier has allocated, to find leaks on any kernel. */

#include "strict/strict.h"

struct rs_object {
	struct list_head list;
	const void *ptr;
	const char *kind;
};

static LIST_HEAD(rs_objects);

/* Returns @ptr, which may be NULL or an error. */
void *rs_strict_track(void *ptr, const char *kind)
{
	struct rs_object *object;

	if (IS_ERR_OR_NULL(ptr))
		return ptr;
	/* Without memory for the record, this one goes unwatched. */
	object = kmalloc(sizeof(*object), GFP_ATOMIC | __GFP_NOWARN);
	if (!object)
		return ptr;

	object->ptr = ptr;
	object->kind = kind;
	spin_lock_bh(&rs_strict_lock);
	list_add(&object->list, &rs_objects);
	spin_unlock_bh(&rs_strict_lock);
	return ptr;
}

/* Returns @ptr, which need not be known: rdma_cm makes the passive ids. */
void *rs_strict_untrack(const void *ptr)
{
	struct rs_object *object;

	spin_lock_bh(&rs_strict_lock);
	list_for_each_entry(object, &rs_objects, list) {
		if (object->ptr != ptr)
			continue;
		if (rs_strict_planted(RS_BUG_NO_FREE)) {
			object->ptr = object;
		} else {
			list_del(&object->list);
			kfree(object);
		}
		break;
	}
	spin_unlock_bh(&rs_strict_lock);
	return (void *)ptr;
}

void rs_strict_objects_exit(void)
{
	struct rs_object *object, *next;

	list_for_each_entry_safe(object, next, &rs_objects, list) {
		rs_strict_report("leaked the result of ", object->kind);
		kfree(object);
	}
}
