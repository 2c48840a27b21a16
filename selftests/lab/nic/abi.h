/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the lab's NIC and its driver agree on. To QEMU a port is an ivshmem
 * device: BAR 0 has its doorbell, and BAR 2 is a struct labnic_regs. Queues lie
 * in the guest's memory, in rxe's formats, so that rxe's provider can use them.
 */
#ifndef LABNIC_ABI_H
#define LABNIC_ABI_H

#include <linux/types.h>
#include <linux/virtio_net.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>

/* In BAR 0. A write of 0 has the NIC look at the command and at every queue. */
#define LABNIC_STATUS 4
#define LABNIC_DOORBELL 12

#define LABNIC_PAGE_SHIFT 12
#define LABNIC_PAGE_SIZE (1U << LABNIC_PAGE_SHIFT)

#define LABNIC_MAX_QPS 16384
#define LABNIC_MAX_RINGS 65536
#define LABNIC_MAX_KEYS 262144
#define LABNIC_MAX_GIDS 256
#define LABNIC_MAX_PAGES 262144
#define LABNIC_MAX_SGES 30
#define LABNIC_MAX_READS 16
#define LABNIC_MAX_EVENTS 8192

/* The low bits of a key are its owner's to change. */
#define LABNIC_KEY_SHIFT 8
#define LABNIC_NO_VLAN 0xffff

enum labnic_vector {
	LABNIC_VECTOR_ASYNC,
	LABNIC_VECTOR_ETHERNET,
	LABNIC_VECTOR_COMPLETION,
	LABNIC_VECTORS = 8,
};

/**
 * struct labnic_queue - the head of a ring: rxe_queue_buf, with uses for its padding
 * @shift: the log of an entry's size
 * @mask: one less than the number of entries
 * @armed: the driver adds one to ask for an interrupt
 * @armed_solicited: likewise, for a solicited or failed completion
 * @state: in a send queue, the NIC's word on the queue pair's state
 * @producer: the next entry to be filled
 * @consumer: the next to be taken
 * @entries: the ring
 */
struct labnic_queue {
	__u32 shift;
	__u32 mask;
	__u32 armed;
	__u32 armed_solicited;
	__u32 state;

	__u32 producer __attribute__((aligned(128)));
	__u32 consumer __attribute__((aligned(128)));
	__u8 entries[] __attribute__((aligned(128)));
};

/* The kernel's IB_WR_REG_MR, whose request holds a struct labnic_region. */
#define LABNIC_WR_REG_MR 0x20

/**
 * struct labnic_region - what a key covers
 * @iova: the address by which its first byte is asked for
 * @length: in bytes
 * @list: for a fast registration, the DMA address of its pages' addresses
 * @offset: of the first byte, in the first page
 * @pages: their number
 * @shift: the log of their size
 * @access: enum ib_uverbs_access_flags
 */
struct labnic_region {
	__u64 iova;
	__u64 length;
	__u64 list;
	__u32 offset;
	__u32 pages;
	__u32 shift;
	__u32 access;
};

/* A buffer of an Ethernet frame. The first has the offloads of the whole. */
struct labnic_buffer {
	__u64 addr;
	__u32 len;
	__u16 more;
	struct virtio_net_hdr offloads;
};

enum labnic_op {
	LABNIC_SET_IOMMU,
	LABNIC_ADD_RING,
	LABNIC_DELETE_RING,
	LABNIC_ADD_KEY,
	LABNIC_DELETE_KEY,
	LABNIC_ADD_GID,
	LABNIC_DELETE_GID,
	LABNIC_ADD_QP,
	LABNIC_MODIFY_QP,
	LABNIC_DELETE_QP,
	LABNIC_START,
	LABNIC_STOP,
	LABNIC_RESET,
};

enum labnic_key_type {
	LABNIC_KEY_DMA,
	LABNIC_KEY_USER,
	LABNIC_KEY_FAST
};

struct labnic_gid {
	__u8 raw[16];
	__u16 vlan;
};

/* As in struct ib_qp_attr, but that @mtu is in bytes. */
struct labnic_qp_attr {
	__u8 dgid[16];
	__u32 state;
	__u32 access;
	__u32 qkey;
	__u32 dest_qpn;
	__u32 sq_psn;
	__u32 rq_psn;
	__u32 mtu;
	__u8 sgid_index;
	__u8 timeout;
	__u8 retry_cnt;
	__u8 rnr_retry;
	__u8 min_rnr_timer;
	__u8 max_rd_atomic;
	__u8 max_dest_rd_atomic;
};

struct labnic_qp_init {
	__u32 pd;
	__u32 sq;
	__u32 rq;
	__u32 send_cq;
	__u32 recv_cq;
	__u8 datagram;
	__u8 shared_rq;
	__u8 signal_all;
	__u8 privileged;
};

/* @id names the ring, key, GID or queue pair. The driver chooses it. */
struct labnic_command {
	__u32 op;
	__u32 id;
	union {
		struct {
			__u64 root;
			__u32 bus;
			__u32 devfn;
		} iommu;
		struct {
			__u32 pages;
			__u32 vector;
			__u32 pd;
		} ring;
		struct {
			__u32 type;
			__u32 pd;
			struct labnic_region region;
		} key;
		struct labnic_gid gid;
		struct labnic_qp_init qp;
		struct labnic_qp_attr attr;
		struct {
			__u32 tx;
			__u32 rx;
		} ethernet;
	};
};

enum labnic_event_type {
	LABNIC_EVENT_COMPLETION,
	LABNIC_EVENT_CQ_OVERRUN,
	LABNIC_EVENT_ESTABLISHED,
	LABNIC_EVENT_ACCESS_ERROR,
	LABNIC_EVENT_REQUEST_ERROR,
	LABNIC_EVENT_LAST_RECEIVE,
	LABNIC_EVENT_DMA_FAULT,
	LABNIC_EVENT_FATAL,
};

/* @id is that of a ring or a queue pair, or the page that DMA has failed at. */
struct labnic_event {
	__u32 type;
	__u32 id;
};

/* The indexes run freely. */
struct labnic_events {
	__u32 producer;

	__u32 consumer __attribute__((aligned(64)));
	struct labnic_event at[LABNIC_MAX_EVENTS] __attribute__((aligned(64)));
};

/* README.md says what these count. */
enum labnic_counter {
	LABNIC_SENT_PKTS,
	LABNIC_RCVD_PKTS,
	LABNIC_SENT_BYTES,
	LABNIC_RCVD_BYTES,
	LABNIC_RCVD_VLAN_BYTES,
	LABNIC_DROPPED,
	LABNIC_RETRIES,
	LABNIC_WORK_REQUESTS,
	LABNIC_COMPLETIONS,
	LABNIC_DOORBELLS,
	LABNIC_INTERRUPTS,
	LABNIC_ARRIVALS,
	LABNIC_LATE_NS,
	LABNIC_FRAMES_MISSED,
	LABNIC_COUNTERS,
};

/* And what these set. */
enum labnic_setting {
	LABNIC_RATE_MBIT,
	LABNIC_DELAY_US,
	LABNIC_DROP_FROM,
	LABNIC_LOSS_PERMILLE,
	LABNIC_SPARE_VLANS,
	LABNIC_REALTIME,
	LABNIC_SETTINGS,
};

/**
 * struct labnic_regs - BAR 2
 * @mac: the port's address
 * @settings: of its wire
 * @asked: the driver adds one once it has written a command
 * @answered: the NIC makes it equal once it has carried that out
 * @error: an errno, or 0
 * @command: the command
 * @counters: the NIC's
 * @events: for each vector
 * @pages: the DMA addresses of the pages of the command's ring or key
 */
struct labnic_regs {
	__u8 mac[8];
	__u32 settings[LABNIC_SETTINGS];
	__u32 asked;
	__u32 answered;
	__u32 error;
	struct labnic_command command;
	__u64 counters[LABNIC_COUNTERS];
	struct labnic_events events[LABNIC_VECTORS];
	__u64 pages[LABNIC_MAX_PAGES];
};

#endif /* LABNIC_ABI_H */
