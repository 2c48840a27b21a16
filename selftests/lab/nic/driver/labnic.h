/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The driver of the lab's NIC: an Ethernet interface, and RoCE v2 on its port. */
#ifndef LABNIC_H
#define LABNIC_H

#include <linux/netdevice.h>
#include <linux/pci.h>
#include <rdma/ib_verbs.h>

#include "abi.h"

#define LABNIC_MAX_WRS 16383
#define LABNIC_MAX_CQES 131071

/**
 * struct labnic_profile - what the NIC passes for
 * @name: for the module's parameter
 * @driver: the driver's id
 * @max_inline: bytes of a SEND that a request can hold
 * @max_keys: memory regions
 * @page_sizes: of those
 * @max_sgl_rd: rdma_rw registers a longer sink than this, if it is not 0
 * @map_sleeps: ib_map_mr_sg() may sleep
 * @no_local_inv: there is no IB_WR_LOCAL_INV
 * @no_missed_events: arming does not say that completions wait
 */
struct labnic_profile {
	const char *name;
	enum rdma_driver_id driver;
	u32 max_inline;
	u32 max_keys;
	u64 page_sizes;
	u32 max_sgl_rd;
	bool map_sleeps;
	bool no_local_inv;
	bool no_missed_events;
};

/**
 * struct labnic_ring - a queue that the NIC reaches by DMA
 * @queue: its pages, side by side
 * @shift: as in @queue, which a program may write to
 * @mask: likewise
 * @id: the NIC's name for it
 * @cq: if it holds completions, whose
 * @mmap: lets a program map it
 * @nr_pages: its size
 * @pages: its memory
 * @dma: their addresses
 */
struct labnic_ring {
	struct labnic_queue *queue;
	u32 shift;
	u32 mask;
	u32 id;
	struct ib_cq *cq;
	struct rdma_user_mmap_entry *mmap;
	u32 nr_pages;
	struct page **pages;
	u64 *dma;
};

struct labnic_irq {
	struct labnic *nic;
	struct labnic_events __iomem *events;
	int number;
};

/**
 * struct labnic - a port; the private part of its interface
 * @pdev: its PCI function
 * @netdev: that interface
 * @bar0: the doorbell
 * @regs: BAR 2
 * @command_mutex: one command at a time
 * @irqs: for each vector
 * @nr_irqs: how many are used
 * @rings: by id
 * @next_ring: where the search for an id starts
 * @qps: by number
 * @next_qp: likewise
 * @keys: the indexes in use
 * @next_key: likewise
 * @rdma: the verbs device, if there is one; under RCU
 * @napi: polls both Ethernet rings
 * @pool: the pages of @rx
 * @tx: frames to send
 * @rx: buffers for those that come
 * @tx_slots: what each entry of @tx holds
 * @rx_pages: and of @rx
 * @tx_clean: the oldest entry that we have yet to take back
 * @rx_clean: likewise
 * @tx_head: the next to fill, which the NIC learns at the doorbell
 */
struct labnic {
	struct pci_dev *pdev;
	struct net_device *netdev;
	void __iomem *bar0;
	struct labnic_regs __iomem *regs;
	struct mutex command_mutex; /* see above */
	struct labnic_irq irqs[LABNIC_VECTORS];
	int nr_irqs;
	struct xarray rings;
	u32 next_ring;
	struct xarray qps;
	u32 next_qp;
	struct xarray keys;
	u32 next_key;
	struct labnic_dev __rcu *rdma;

	struct napi_struct napi;
	struct page_pool *pool;
	struct labnic_ring tx, rx;
	struct labnic_tx_slot *tx_slots;
	struct page **rx_pages;
	u32 tx_clean;
	u32 rx_clean;
	u32 tx_head;
};

struct labnic_dev {
	struct ib_device ib;
	struct labnic *nic;
	const struct labnic_profile *profile;
	atomic_t last_pd;
};

struct labnic_ucontext {
	struct ib_ucontext ib;
};

struct labnic_pd {
	struct ib_pd ib;
	u32 number;
};

struct labnic_ah {
	struct ib_ah ib;
	struct rxe_global_route route;
};

struct labnic_cq {
	struct ib_cq ib;
	struct labnic_ring ring;
	u32 vector;
	spinlock_t lock; /* polling and arming */
};

struct labnic_wq {
	struct labnic_ring ring;
	u32 max_sge;
	spinlock_t lock; /* posting */
};

struct labnic_srq {
	struct ib_srq ib;
	struct labnic_wq rq;
};

struct labnic_qp {
	struct ib_qp ib;
	struct labnic_wq sq, rq;
	struct ib_qp_cap cap;
	bool signal_all;
	struct mutex mutex; /* the attributes */
	struct ib_qp_attr attr;
};

struct labnic_mr {
	struct ib_mr ib;
	struct ib_umem *umem;
	u64 *pages;
	dma_addr_t pages_dma;
	u32 nr_pages;
	u32 max_pages;
};

#define to_labnic(type, object) container_of(object, struct labnic_##type, ib)

static inline struct labnic *labnic_of(const struct ib_device *dev)
{
	return to_labnic(dev, dev)->nic;
}

static inline const struct labnic_profile *
labnic_profile(const struct ib_device *dev)
{
	return to_labnic(dev, dev)->profile;
}

static inline void *labnic_ring_at(const struct labnic_ring *ring, u32 index)
{
	return ring->queue->entries + ((size_t)index << ring->shift);
}

static inline u32 labnic_ring_next(const struct labnic_ring *ring, u32 index)
{
	return (index + 1) & ring->mask;
}

static inline void labnic_ring_doorbell(struct labnic *nic)
{
	writel(0, nic->bar0 + LABNIC_DOORBELL);
}

/*
 * Asks for an interrupt, before the caller looks at the ring again. QEMU drops
 * the fences of a guest with one CPU, but reading a register is one.
 */
static inline void labnic_arm(struct labnic *nic, u32 *armed)
{
	WRITE_ONCE(*armed, *armed + 1);
	readl(nic->bar0 + LABNIC_STATUS);
}

/* pci.c */
int labnic_command(struct labnic *nic, const struct labnic_command *command,
		   const u64 *pages, u32 nr_pages);
void labnic_delete(struct labnic *nic, enum labnic_op op, u32 id);

/* profile.c */
const struct labnic_profile *labnic_next_profile(void);

/* ring.c */
int labnic_ring_create(struct labnic *nic, struct labnic_ring *ring,
		       u32 entries, size_t entry_size, u32 vector, u32 pd);
void labnic_ring_destroy(struct labnic *nic, struct labnic_ring *ring);
int labnic_ring_share(struct labnic_ring *ring, struct ib_udata *udata,
		      struct mminfo *info);
int labnic_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void labnic_mmap_free(struct rdma_user_mmap_entry *entry);

/* ethernet.c */
extern const struct net_device_ops labnic_netdev_ops;
void labnic_ethernet_init(struct labnic *nic);

/* sysfs.c */
extern const struct attribute_group labnic_wire_group;
extern const struct ib_device_ops labnic_counter_ops;

/* verbs.c */
extern struct rdma_link_ops labnic_link_ops;
void labnic_dispatch(struct labnic *nic, enum ib_event_type type);

/* cq.c */
extern const struct ib_device_ops labnic_cq_ops;

/* mr.c */
extern const struct ib_device_ops labnic_mr_ops;

/* qp.c */
extern const struct ib_device_ops labnic_qp_ops;

/* post.c */
extern const struct ib_device_ops labnic_post_ops;

#endif /* LABNIC_H */
