/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The rdma carrier: an RC queue pair with a protection domain and a completion
 * queue of its own.
 *
 * The send queue is divided in advance, so that no post can find it full:
 *   SENDs   counted here, and reaped by signalling some of them
 *   keys    two slots each, as a key is reused only after its LOCAL_INV ends
 *   pulls   the READs, and registrations, of the longest pull, times their limit
 *   drain   one
 */
#ifndef _RS_RDMA_H
#define _RS_RDMA_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "carrier/carrier.h"
#include "base/work.h"

#define RS_RDMA_SENDS RS_RING_MAX
#define RS_RDMA_KEYS 64
/* SENDs queue behind READs, so at most this many chunks are asked for at once. */
#define RS_RDMA_PULLS 4

/**
 * struct rs_rdma_quirks - how a driver differs from the rest
 * @max_inline: if not 0, the most inline data to ask for
 * @no_keys: it offers nothing, and only pulls
 * @doubt_reads: it can report a READ that failed as a success
 * @slow_acks: its acknowledgments wait for a CPU
 * @reads_late: it gives its READ responses' pages to TCP, which may outlive it
 */
struct rs_rdma_quirks {
	u16 max_inline;
	bool no_keys;
	bool doubt_reads;
	bool slow_acks;
	bool reads_late;
};

/**
 * struct rs_bounce_page - stands in for a part of a page
 * @page: ours, or NULL
 * @home: the buffer's
 * @offset: of the bytes, in both
 * @len: their number
 */
struct rs_bounce_page {
	struct page *page;
	struct page *home;
	u32 offset;
	u32 len;
};

/**
 * struct rs_bounce - a buffer that has been filled out to whole pages
 * @ends: its first and last
 * @before: bytes that have been added before it
 * @after: and after it
 */
struct rs_bounce {
	struct rs_bounce_page ends[2];
	u32 before;
	u32 after;
};

/**
 * struct rs_rdma_recv - a receive buffer
 * @cqe: its completion
 * @list: in those that the lane is yet to take
 * @len: of the batch in it
 * @data: RS_BATCH_SIZE bytes; NULL in a slot that is not in use
 * @dma: mapped for as long as it lives
 */
struct rs_rdma_recv {
	struct ib_cqe cqe;
	struct list_head list;
	u32 len;
	void *data;
	u64 dma;
};

/**
 * struct rs_rdma_send - a SEND
 * @wr: the request
 * @sge: its one buffer
 * @cqe: its completion, which stands for all the SENDs before it too
 * @count: how many SENDs there have been, with this one
 * @seq: the lane's next sequence number after it
 */
struct rs_rdma_send {
	struct ib_send_wr wr;
	struct ib_sge sge;
	struct ib_cqe cqe;
	u32 count;
	u32 seq;
};

/**
 * struct rs_rdma - an rdma carrier. From @posted on, under the lane's lock.
 * @carrier: the common part
 * @entry: in the list of carriers that have a device
 * @id: the connection; NULL once it is being destroyed
 * @dev: the device
 * @quirks: its driver's
 * @port: its port
 * @pd: the protection domain
 * @cq: for both queues
 * @qp: the queue pair
 * @napi: for programs that poll @cq
 * @polling: they have it, and its interrupts are ignored; @napi guards this
 * @irq_delay: likewise; what their last poll got from rs_lane_take_irq_delay()
 * @steps: rdma_cm's steps that have succeeded, while we dial
 * @wait: for those
 * @carry: the peer's connection request, or its answer to ours
 * @accept_work: answers a request
 * @break_qp: a test wants the queue pair broken
 * @fault: or stalled, by this enum rdmasock_fault
 * @max_sends: the SENDs' share of the send queue; a power of two
 * @max_inline: the longest SEND that the request itself can hold
 * @page_size: that of a region's pages, at most the kernel's
 * @key_pages: how many of those a key has
 * @max_entry: the longest entry of a scatterlist
 * @bounce_sources: offers are filled out to whole pages; under the lane's lock
 * @bounce_sinks: and so are sinks; only ever set
 * @reads_per_pull: READs that the longest pull takes
 * @sends: @max_sends of them
 * @headers: as many, for SENDs that have a header and no frames
 * @headers_dma: their mapping
 * @posted: SENDs so far
 * @reaped: of those, how many are known to have left the queue
 * @signalled: the count at the last that was signalled
 * @framed: the count at the last that had frames
 * @first: the chain of requests that the next doorbell posts
 * @last: where that chain ends
 * @chained: its length
 * @last_batch: the last SEND in it that carries frames
 * @batch_dma: the lane's batches, each mapped when it is first sent
 * @batch_mapped: which are
 * @recvs: the ring; carrier.credit.ring of them are posted
 * @received: those that the lane is yet to take, oldest first
 * @keys: all of them
 * @free_keys: those that are invalid
 * @nr_keys: how many there are
 * @key_slots: how many the send queue has room for
 * @max_keys: how many there may be: fewer, once the device has refused one
 * @keys_out: how many are not free
 * @short_of_keys: more are wanted
 * @reads: pulls in flight
 * @read_at: when one last ended, or the first of them began
 * @poll_due: the lane's work item is to poll the completion queue
 * @unannounced: how often that has found completions for which no event came
 * @polled_heard: rs_lane_last_heard() after the last such poll
 * @stripe: its number, if it is a stripe of another
 * @announce_cqe: for the empty SENDs that tell the peer that a stripe is ready;
 *	they count in @posted
 * @announce_at: when the next may go
 * @stripes: its own, which either end dialed; added, and never taken away
 * @nr_stripes: how many
 * @registering: their keys that are not yet valid, for which its SENDs wait
 */
struct rs_rdma {
	struct rs_carrier carrier;
	struct list_head entry;
	struct rdma_cm_id *id;
	struct ib_device *dev;
	const struct rs_rdma_quirks *quirks;
	u32 port;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct napi_struct napi;
	bool polling;
	unsigned int irq_delay;
	atomic_t steps;
	wait_queue_head_t wait;
	struct rs_wire_carry carry;
	struct work_struct accept_work;
#ifdef RDMASOCK_TESTING
	bool break_qp;
	u8 fault;
#endif

	u32 max_sends;
	u32 max_inline;
	u32 page_size;
	u32 key_pages;
	u32 max_entry;
	bool bounce_sources;
	bool bounce_sinks;
	u32 reads_per_pull;
	struct rs_rdma_send *sends;
	struct rs_wire_batch *headers;
	u64 headers_dma;

	u32 posted;
	u32 reaped;
	u32 signalled;
	u32 framed;
	struct ib_send_wr *first;
	struct ib_send_wr *last;
	u32 chained;
	struct rs_rdma_send *last_batch;
	u64 batch_dma[RS_RING_MAX];
	DECLARE_BITMAP(batch_mapped, RS_RING_MAX);
	struct rs_rdma_recv recvs[RS_RING_MAX];
	struct list_head received;
	struct list_head keys;
	struct list_head free_keys;
	u32 nr_keys;
	u32 key_slots;
	u32 max_keys;
	u32 keys_out;
	bool short_of_keys;
	struct list_head reads;
	unsigned long read_at;
	bool poll_due;
	u8 unannounced;
	unsigned long polled_heard;

	u8 stripe;
	struct ib_cqe announce_cqe;
	unsigned long announce_at;
	struct rs_rdma *stripes[2 * (RS_RAILS_MAX - 1)];
	unsigned int nr_stripes;
	u32 registering;
};

static inline struct rs_rdma *rs_stripe_at(struct rs_rdma *rdma, unsigned int i)
{
	/* Pairs with rs_stripe_add(). */
	return i < smp_load_acquire(&rdma->nr_stripes) ? rdma->stripes[i] :
							 NULL;
}

#define rs_for_each_stripe(stripe, rdma, i) \
	for ((i) = 0; ((stripe) = rs_stripe_at(rdma, i)); (i)++)

static inline struct rs_rdma *rs_rdma_of(struct rs_carrier *carrier)
{
	return container_of(carrier, struct rs_rdma, carrier);
}

static inline enum rdma_driver_id rs_rdma_driver(const struct ib_device *dev)
{
	return dev->ops.driver_id;
}

/* quirks.c */
const struct rs_rdma_quirks *rs_rdma_quirks(struct ib_device *dev);
bool rs_rdma_refused(struct ib_device *dev);

/* bounce.c */
int rs_bounce_init(struct rs_bounce *bounce, struct scatterlist *sg, int nents,
		   enum dma_data_direction dir, gfp_t gfp);
void rs_bounce_copy_back(const struct rs_bounce *bounce);
void rs_bounce_free(struct rs_bounce *bounce);

/* busy_poll.c */
void rs_rdma_busy_poll_add(struct rs_rdma *rdma);
void rs_rdma_busy_poll_del(struct rs_rdma *rdma);
void rs_rdma_busy_poll_end(struct rs_rdma *rdma);
int rs_rdma_busy_poll_init(void);
void rs_rdma_busy_poll_exit(void);

/* gid.c */
unsigned int rs_gids_count(struct ib_device *dev);
void rs_gids_changed(unsigned long *seen, struct ib_device *dev, u32 port,
		     bool redial);

/* device.c */
bool rs_rdma_device_usable(struct ib_device *dev);
void rs_cm_destroy(struct rdma_cm_id *id);
int rs_rdma_attach_device(struct rs_rdma *rdma);
void rs_rdma_detach_device(struct rs_rdma *rdma);
void rs_rdma_destroy_id(struct rs_rdma *rdma);
void rs_rdma_established(struct rs_rdma *rdma);
void rs_rdma_each(void (*visit)(struct rs_rdma *rdma, void *data), void *data);

/* drain.c */
bool rs_rdma_drained(const struct ib_device *dev);

/* fault.c */
#ifdef RDMASOCK_TESTING
void rs_rdma_inject_faults(struct rs_rdma *rdma);
void rs_rdma_faults_init(void);
void rs_rdma_faults_exit(void);
#else
static inline void rs_rdma_inject_faults(struct rs_rdma *rdma)
{
}

static inline void rs_rdma_faults_init(void)
{
}

static inline void rs_rdma_faults_exit(void)
{
}
#endif

/* inspect.c */
void rs_rdma_inspect(struct rs_carrier *carrier, struct rs_info *info);
bool rs_rdma_arm(struct rs_rdma *rdma);
void rs_rdma_poll(struct rs_rdma *rdma);
void rs_rdma_kick_cq(struct rs_rdma *rdma);
void rs_rdma_path_info(struct net *net, const struct rs_addr *local,
		       struct rs_info *info);

/* listen.c */
struct rdma_cm_id *rs_cm_bind(struct net *net, const struct rs_addr *addr,
			      u16 port);
int rs_rdma_interface(struct net *net, const struct rs_addr *local);
bool rs_rdma_listen(struct rs_net *rn, const struct rs_addr *local);
void rs_rdma_unlisten(struct rs_net *rn);
void rs_rdma_unlisten_device(struct ib_device *dev);
void rs_rdma_unlisten_gone(void);

/* cm.c */
int rs_rdma_request(struct rs_net *rn, struct rdma_cm_id *id,
		    struct rdma_cm_event *event);
int rs_rdma_dial(struct rs_lane *lane, const struct rs_addr *local,
		 const struct rs_addr *peer, bool stripe);

/* qp.c */
extern const struct rs_carrier_ops rs_rdma_ops;
struct rs_rdma *rs_rdma_alloc(struct rs_lane *lane, bool dialed);
int rs_rdma_create_qp(struct rs_rdma *rdma);
void rs_rdma_break(struct rs_rdma *rdma);

/* batch.c */
bool rs_rdma_completed(struct rs_rdma *rdma, struct ib_wc *wc);
void rs_rdma_chain(struct rs_rdma *rdma, struct ib_send_wr *wr);
int rs_rdma_rings_init(struct rs_rdma *rdma);
void rs_rdma_rings_free(struct rs_rdma *rdma);
void rs_rdma_grow_ring(struct rs_rdma *rdma);
bool rs_rdma_reserve(struct rs_carrier *carrier, struct rs_batch *batch);
bool rs_rdma_unmap_batches(struct rs_carrier *carrier);
void rs_rdma_send(struct rs_carrier *carrier, const struct rs_wire_batch *hdr,
		  struct rs_batch *batch);
void rs_rdma_flush(struct rs_carrier *carrier, bool report);

/* key.c */
int rs_rdma_expose(struct rs_carrier *carrier, struct rs_offer *offer);
void rs_rdma_revoke(struct rs_carrier *carrier, struct rs_offer *offer);
void rs_rdma_grow_keys(struct rs_rdma *rdma);
void rs_rdma_shrink_keys(struct rs_rdma *rdma);
void rs_rdma_drop_keys(struct rs_rdma *rdma);
void rs_rdma_keys_free(struct rs_rdma *rdma);

/* pull.c */
int rs_rdma_pull(struct rs_carrier *carrier, struct rs_pull *pull);
void rs_rdma_abandon_reads(struct rs_rdma *rdma);
void rs_rdma_reads_free(struct rs_rdma *rdma);

/* stripe.c */
int rs_stripe_number(struct rs_rdma *stripe);
bool rs_stripe_helps(struct rs_rdma *stripe);
int rs_stripe_init(struct rs_rdma *stripe);
int rs_stripe_attach(struct rs_rdma *stripe,
		     int (*start)(struct rs_carrier *carrier));
void rs_stripes_watch(struct rs_carrier *carrier, unsigned long limit);
void rs_stripes_announce(struct rs_rdma *rdma);
struct rs_rdma *rs_stripe_pick(struct rs_rdma *rdma);
struct rs_rdma *rs_stripe_find(struct rs_rdma *rdma, u8 number, bool dialed);

#endif /* _RS_RDMA_H */
