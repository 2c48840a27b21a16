/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What some kernels lack of bits, CPUs, workqueues, trees, pages and iterators. */
#ifndef _RS_COMPAT_LIB_H
#define _RS_COMPAT_LIB_H

#include <linux/bitops.h>
#include <linux/highmem.h>
#include <linux/rbtree.h>
#include <linux/sched/isolation.h>
#include <linux/uio.h>
#include <linux/workqueue.h>

#include "compat/probed.h"

/* Spares a large local variable the zeroing that hardened kernels give it. */
#ifndef __uninitialized
#define __uninitialized
#endif

#ifndef RS_HAVE_TEST_BIT_ACQUIRE
static inline bool test_bit_acquire(unsigned long nr, const unsigned long *map)
{
	/* Pairs with the caller's release of that bit. */
	return smp_load_acquire(&map[BIT_WORD(nr)]) & BIT_MASK(nr);
}
#endif

/* Before it had a name, it was the default. */
#ifndef RS_HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

/* Before a queue had a least share for each NUMA node, each had its whole limit. */
#ifndef RS_HAVE_WQ_MIN_ACTIVE
#define WQ_DFL_MIN_ACTIVE WQ_MAX_ACTIVE
#endif

/* Under RCU. Whether unbound work may run there: isolcpus= and nohz_full= forbid it. */
static inline bool rs_cpu_takes_work(int cpu)
{
#ifdef RS_HAVE_HK_TYPE
	return housekeeping_cpu(cpu, HK_TYPE_DOMAIN) &&
	       housekeeping_cpu(cpu, HK_TYPE_WQ);
#else
	return housekeeping_cpu(cpu, HK_FLAG_DOMAIN | HK_FLAG_WQ);
#endif
}

#ifndef RS_HAVE_RB_FIND
static inline struct rb_node *
rb_find(const void *key, const struct rb_root *tree,
	int (*compare)(const void *key, const struct rb_node *node))
{
	struct rb_node *at = tree->rb_node;
	int order;

	while (at && (order = compare(key, at)))
		at = order < 0 ? at->rb_left : at->rb_right;
	return at;
}

static inline void rb_add(struct rb_node *node, struct rb_root *tree,
			  bool (*less)(struct rb_node *a,
				       const struct rb_node *b))
{
	struct rb_node **slot = &tree->rb_node, *above = NULL;

	for (; *slot;
	     slot = less(node, above) ? &above->rb_left : &above->rb_right)
		above = *slot;
	rb_link_node(node, above, slot);
	rb_insert_color(node, tree);
}

static inline struct rb_node *
rb_find_add(struct rb_node *node, struct rb_root *tree,
	    int (*compare)(struct rb_node *a, const struct rb_node *b))
{
	struct rb_node **slot = &tree->rb_node, *above = NULL;
	int order;

	for (; *slot; slot = order < 0 ? &above->rb_left : &above->rb_right) {
		above = *slot;
		order = compare(node, above);
		if (!order)
			return above;
	}
	rb_link_node(node, above, slot);
	rb_insert_color(node, tree);
	return NULL;
}
#endif

#ifndef RS_HAVE_KMAP_LOCAL_PAGE
#ifdef CONFIG_HIGHMEM
#error "with CONFIG_HIGHMEM, rdmasock needs kmap_local_page(), as in Linux 5.11"
#endif
#define kmap_local_page(page) page_address(page)
#define kunmap_local(address) ((void)(address))
#endif

#ifndef RS_HAVE_MEMCPY_PAGE
static inline void memcpy_page(struct page *to, size_t to_offset,
			       struct page *from, size_t from_offset,
			       size_t len)
{
	char *data = kmap_local_page(from);

	memcpy_to_page(to, to_offset, data + from_offset, len);
	kunmap_local(data);
}
#endif

/* Where it is gone, the pages of a bvec are contiguous in the memory map. */
#ifndef nth_page
#define nth_page(page, n) ((page) + (n))
#endif

#ifndef ITER_SOURCE
#define ITER_SOURCE WRITE
#define ITER_DEST READ
#endif

#ifndef RS_HAVE_ITER_IOV
#define iter_iov(iter) ((iter)->iov)
#endif

#ifdef RS_HAVE_ITER_UBUF
#define rs_iter_ubuf(iter) ((iter)->ubuf)
#else
#define rs_iter_ubuf(iter) ((void)(iter), NULL)
#define iter_is_ubuf(iter) ((void)(iter), false)
#define user_backed_iter(iter) iter_is_iovec(iter)
#endif

/* Lets what has been copied to @iter be copied from it. */
static inline void rs_iter_make_source(struct iov_iter *iter)
{
#ifdef RS_HAVE_ITER_DATA_SOURCE
	iter->data_source = ITER_SOURCE;
#else
	iter->type |= ITER_SOURCE;
#endif
}

#endif /* _RS_COMPAT_LIB_H */
