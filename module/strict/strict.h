/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The checker's record of what a real NIC would know. rs_strict_lock guards all
 * of it, and is held for the functions here unless they say otherwise.
 */
#ifndef _RS_STRICT_H
#define _RS_STRICT_H

#include <linux/moduleparam.h>

#include "strict/calls.h"

#define RS_STRICT_SGES 32

extern spinlock_t rs_strict_lock;
extern bool rs_strict_small;
extern bool rs_strict_selftest;

/**
 * struct rs_strict_nic - how a NIC differs from the plain one
 * @name: its driver's
 * @driver: that driver's id
 * @page_sizes: if not 0, the only ones that a region can have
 * @max_sgl_rd: if not 0, rdma_rw gives a longer sink a key
 * @max_inline: if not 0, asking for more logs an error
 * @virt_dma: its DMA addresses are kernel pointers
 * @map_sleeps: mapping a region may sleep
 * @no_local_inv: it refuses a LOCAL_INV
 * @no_missed_events: arming a completion queue never says that it is not empty
 */
struct rs_strict_nic {
	const char *name;
	enum rdma_driver_id driver;
	u64 page_sizes;
	u32 max_sgl_rd;
	u32 max_inline;
	bool virt_dma;
	bool map_sleeps;
	bool no_local_inv;
	bool no_missed_events;
};

extern const struct rs_strict_nic *rs_strict_nic;

/**
 * struct rs_strict_map - a DMA mapping, of one buffer or of a scatterlist
 * @list: in all mappings
 * @dir: its direction
 * @len: bytes of a buffer, or entries of a scatterlist
 * @users: requests and keys through which the device can reach it
 * @sg: the scatterlist
 * @ctx: the rdma_rw context that mapped @sg, if one did
 * @wrs: its requests
 * @moved: where its first and last entries have been bounced to, if they have
 * @homes: those entries as they were
 * @cpu: the buffer
 * @copy: what the device sees of @cpu; the DMA address
 * @checked: the caller has asked whether the mapping failed
 * @unread: bytes received that have not been synced for the CPU
 * @cpu_owns: a bit for each byte of @cpu
 */
struct rs_strict_map {
	struct list_head list;
	enum dma_data_direction dir;
	size_t len;
	unsigned int users;
	struct scatterlist *sg;
	struct rdma_rw_ctx *ctx;
	const struct ib_send_wr *wrs;
	struct page *moved[2];
	struct scatterlist homes[2];
	u8 *cpu;
	u8 *copy;
	bool checked;
	size_t unread;
	unsigned long cpu_owns[];
};

/**
 * struct rs_strict_mr - a memory region
 * @list: in all regions
 * @mr: the device's
 * @pooled: it is rdma_rw's, which maps it out of our sight
 * @pages: the most that it can cover
 * @key: that of its last registration
 * @access: likewise
 * @valid: the last request posted for it was a registration
 * @gap: its last mapping stopped at one
 * @next: what the next registration will cover
 * @exposed: what the peer can reach until an invalidation completes
 */
struct rs_strict_mr {
	struct list_head list;
	struct ib_mr *mr;
	bool pooled;
	u32 pages;
	u32 key;
	int access;
	bool valid;
	bool gap;
	struct scatterlist *next;
	struct rs_strict_map *exposed;
};

/**
 * struct rs_strict_qp - a queue pair; it lasts as long as its completion queue
 * @list: in its completion queue's
 * @qp: the device's; NULL once destroyed
 * @cq: its completion queue
 * @poll: that queue's poller, as the kernel set it
 * @cap: exactly what was asked for, which drivers round up
 * @iwarp: on iWARP
 * @muted: it accepted an iWARP connection, and has received nothing
 * @at_gap: rdma_rw has refused the last sink for a gap
 * @read_depth: the initiator depth that it connected with
 * @sends: requests in the send queue, oldest first
 * @recvs: requests in the receive queue
 * @nr_sends: the length of @sends
 * @nr_recvs: the length of @recvs
 * @nr_reads: READs in @sends
 * @delay: how long send completions are held, in jiffies
 * @held: those completions
 * @work: delivers them
 */
struct rs_strict_qp {
	struct list_head list;
	struct ib_qp *qp;
	struct ib_cq *cq;
	irq_poll_fn *poll;
	struct ib_qp_cap cap;
	bool iwarp;
	bool muted;
	bool at_gap;
	u32 read_depth;
	struct list_head sends;
	struct list_head recvs;
	u32 nr_sends;
	u32 nr_recvs;
	u32 nr_reads;
	unsigned long delay;
	struct list_head held;
	struct delayed_work work;
};

/**
 * struct rs_strict_request - a request that holds a slot
 * @list: in its queue
 * @held: in the held completions
 * @qp: its queue pair
 * @cqe: what the device completes
 * @owner: what the carrier gave; NULL for some of rdma_rw's
 * @wc: the completion
 * @signalled: it gets a completion even if it succeeds
 * @read: it is a READ
 * @invalidates: the region whose key it ends, or NULL
 * @nr_maps: entries of @maps
 * @maps: what it lets the device reach
 */
struct rs_strict_request {
	struct list_head list;
	struct list_head held;
	struct rs_strict_qp *qp;
	struct ib_cqe cqe;
	struct ib_cqe *owner;
	struct ib_wc wc;
	bool signalled;
	bool read;
	struct ib_mr *invalidates;
	unsigned int nr_maps;
	struct rs_strict_map *maps[RS_STRICT_SGES];
};

/* Room for a copy of any request that the rules let through. */
union rs_strict_wr {
	struct ib_send_wr wr;
	struct ib_rdma_wr rdma;
	struct ib_reg_wr reg;
};

static inline bool rs_strict_is_read(const struct ib_send_wr *wr)
{
	return wr->opcode == IB_WR_RDMA_READ ||
	       wr->opcode == IB_WR_RDMA_READ_WITH_INV;
}

/* report.c; with or without the lock */
void rs_strict_report(const char *what, const char *detail);

/* Returns @ok, having reported @what if it is false. */
static inline bool rs_strict_rule(bool ok, const char *what)
{
	if (!ok)
		rs_strict_report(what, "");
	return ok;
}

/* At unloading, when nothing else runs. */
void rs_strict_objects_exit(void);
void rs_strict_maps_exit(void);

/* dma.c */
struct rs_strict_map *rs_strict_map_of_sg(const struct scatterlist *sg);
struct rs_strict_map *rs_strict_map_of_wrs(const struct ib_send_wr *wrs);
struct rs_strict_map *rs_strict_map_at(u64 dma, size_t len);
bool rs_strict_map_covers(const struct rs_strict_map *map, u64 dma, size_t len);
bool rs_strict_map_ready(const struct rs_strict_map *map,
			 const struct ib_sge *sge, enum dma_data_direction dir);

/* nic.c; with or without the lock */
int rs_strict_nic_init(void);
bool rs_strict_nic_takes_inline(u32 bytes);
void rs_strict_nic_check_mapping(void);
void rs_strict_nic_check_registration(const struct ib_mr *mr,
				      const struct rs_strict_map *map);
void rs_strict_nic_check_local_inv(void);

/* platform.c; likewise */
bool rs_strict_sg_enter(struct rs_strict_map *map);
void rs_strict_sg_leave(struct rs_strict_map *map);
void rs_strict_sg_copy_back(struct rs_strict_map *map);

/* mr.c */
struct rs_strict_mr *rs_strict_mr_of(const struct ib_mr *mr);
struct rs_strict_mr *rs_strict_mr_of_key(const struct ib_pd *pd, u32 key);
void rs_strict_mr_registered(const struct ib_reg_wr *wr);
void rs_strict_mr_revoked(const struct ib_mr *mr);
/* Without the lock. */
int rs_strict_pool_adopt(struct ib_qp *qp);
void rs_strict_pool_forget(struct list_head *pool);

/* qp.c */
struct rs_strict_qp *rs_strict_qp_of(const struct ib_qp *qp);

/* rules.c; both fill in what @request refers to */
bool rs_strict_check_send(struct rs_strict_request *request,
			  const struct ib_send_wr *wr,
			  struct rs_strict_map *sink);
bool rs_strict_check_recv(struct rs_strict_request *request,
			  const struct ib_recv_wr *wr);

/* complete.c */
void rs_strict_release_all(struct list_head *queue);
/* Without the lock. */
void rs_strict_send_done(struct ib_cq *cq, struct ib_wc *wc);
void rs_strict_recv_done(struct ib_cq *cq, struct ib_wc *wc);
void rs_strict_deliver_held(struct work_struct *work);

/* selftest.c */
enum rs_strict_bug {
	RS_BUG_NO_CPU_SYNC,
	RS_BUG_NO_DEVICE_SYNC,
	RS_BUG_NO_UNMAP,
	RS_BUG_NO_FREE,
	RS_BUG_SHORT_CQ,
	RS_BUG_NO_READ_DEPTH,
	RS_BUG_NO_ACK_TIMEOUT,
	RS_BUG_ZERO_TOS,
	RS_BUG_STILL_POLLED,
	RS_BUG_SINK_GAP,
	RS_BUG_SEND,
	RS_BUG_READ,
	RS_BUG_REGISTER,
	RS_BUG_REGISTERED,
};

/* True once for each, in the self-test. With or without the lock. */
bool rs_strict_planted(enum rs_strict_bug bug);
void rs_strict_plant_before(struct rs_strict_qp *qp,
			    const union rs_strict_wr *real,
			    struct rs_strict_map *sink);
void rs_strict_plant_after(struct rs_strict_qp *qp,
			   const union rs_strict_wr *real);

/* dma.c, for the self-test too */
bool rs_strict_may_unmap(const struct rs_strict_map *map, size_t len,
			 enum dma_data_direction dir);

#endif /* _RS_STRICT_H */
