/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The lab's NICs and their wires: one thread, outside the guests. Times are in
 * nanoseconds of the monotonic clock.
 */
#ifndef LABNIC_NIC_H
#define LABNIC_NIC_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "abi.h"

#define US 1000ULL
#define MS (1000 * US)
#define NEVER UINT64_MAX
#define MAX_PORTS 36
#define LEARNED_MACS 16

/*
 * A message crosses the wire in bursts of this size. Each is timed and counted
 * as the packets that it stands for, but has one sequence number.
 */
#define BURST 16384U

#define load(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define store(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)
#define container_of(pointer, type, member) \
	((type *)(-offsetof(type, member) + (uintptr_t)(pointer)))

enum packet_type {
	FRAME,
	DATAGRAM,
	REQUEST,
	RESPONSE,
	ACK
};

enum ack_code {
	ACK_OK,
	NAK_SEQUENCE,
	NAK_NOT_READY,
	NAK_INVALID,
	NAK_ACCESS,
	NAK_OPERATION,
};

/**
 * struct packet - what is on a wire
 * @entry: in the arrivals of a port
 * @arrives: when its last bit does
 * @type: what it is
 * @offloads: a frame's
 * @sgid: its source
 * @dgid: its destination
 * @src_qpn: likewise
 * @dest_qpn: likewise
 * @mtu: of the packets that it stands for
 * @psn: its number; in an ACK, the first that is not acknowledged
 * @opcode: enum ibv_wr_opcode; in an ACK, enum ack_code
 * @solicited: the receiver is to be woken
 * @last: it ends its message
 * @offset: of its bytes in that message
 * @total: the message's length
 * @addr: the message's remote address
 * @key: the key to that; a datagram's Q_Key; the timer of a NAK_NOT_READY
 * @imm: immediate data, or a key to invalidate
 * @compare: or add
 * @swap: of an atomic
 * @len: of @data
 * @data: the payload
 */
struct packet {
	STAILQ_ENTRY(packet) entry;
	uint64_t arrives;
	enum packet_type type;
	struct virtio_net_hdr offloads;
	struct labnic_gid sgid;
	uint8_t dgid[16];
	uint32_t src_qpn;
	uint32_t dest_qpn;
	uint32_t mtu;
	uint32_t psn;
	uint32_t opcode;
	bool solicited;
	bool last;
	uint32_t offset;
	uint32_t total;
	uint64_t addr;
	uint32_t key;
	uint32_t imm;
	uint64_t compare;
	uint64_t swap;
	uint32_t len;
	uint8_t data[];
};

/* Takes turns on a port's wire. ->send() sends one packet, if it has any. */
struct sender {
	TAILQ_ENTRY(sender) entry;
	bool waiting;
	bool (*send)(struct sender *sender);
};

/**
 * struct ring - a queue in the guest's memory
 * @queue: where we see it
 * @size: of that mapping
 * @id: the driver's name for it
 * @shift: as in @queue when it was made, since a program can write to that
 * @mask: likewise
 * @vector: for its interrupts
 * @pd: a receive queue's protection domain
 * @fired: queue->armed at the last interrupt
 * @fired_solicited: likewise
 */
struct ring {
	struct labnic_queue *queue;
	size_t size;
	uint32_t id;
	uint32_t shift;
	uint32_t mask;
	uint32_t vector;
	uint32_t pd;
	uint32_t fired;
	uint32_t fired_solicited;
};

struct key {
	enum labnic_key_type type;
	uint32_t pd;
	uint32_t value;
	bool valid;
	struct labnic_region region;
	uint32_t max_pages;
	uint64_t pages[];
};

/* The sequence numbers of a request. One that stays within the NIC has none. */
struct work {
	uint32_t psn;
	uint32_t end;
	bool executed;
};

/**
 * struct requester - the sending side of a queue pair
 * @works: one for each entry of the send queue
 * @done: the oldest entry that has not completed
 * @next: the entry that is being sent
 * @fetched: the first that we have not seen
 * @unacked: the oldest sequence number that is not acknowledged
 * @psn: the next to send
 * @highest: the first that has never been sent
 * @end: the first that no entry has
 * @reads: READs and atomics from @done to @next
 * @signalled: entries from @done to @fetched that ask for a completion
 * @retries: since the last progress
 * @rnr_retries: likewise
 * @rewound: likewise
 * @paused: the peer had no receive, so we wait for the timer
 */
struct requester {
	struct work *works;
	uint32_t done;
	uint32_t next;
	uint32_t fetched;
	uint32_t unacked;
	uint32_t psn;
	uint32_t highest;
	uint32_t end;
	uint32_t reads;
	uint32_t signalled;
	uint32_t retries;
	uint32_t rnr_retries;
	bool rewound;
	bool paused;
};

/* What is left to send of a READ, or the old value of an atomic. */
struct response {
	uint32_t psn;
	uint32_t left;
	uint32_t key;
	uint64_t addr;
	uint64_t value;
	bool atomic;
	bool repeated;
};

struct receive {
	uint64_t id;
	uint32_t count;
	uint64_t room;
	struct rxe_sge sges[LABNIC_MAX_SGES];
};

/**
 * struct responder - the receiving side
 * @expected: the next sequence number
 * @heard: anything has come
 * @nak_sent: for @expected; later packets are dropped in silence
 * @ack_due: an ACK is to follow the responses
 * @ack_code: what it says
 * @receiving: @receive has been taken from its queue, and has not completed
 * @receive: the buffer that a SEND is filling
 * @responses: oldest first. Repeated requests can double their number.
 * @nr_responses: how many
 * @atomics: the last few, since a repeated one must not be executed again
 * @nr_atomics: how many there have been
 */
struct responder {
	uint32_t expected;
	bool heard;
	bool nak_sent;
	bool ack_due;
	enum ack_code ack_code;
	bool receiving;
	struct receive receive;
	struct response responses[2 * LABNIC_MAX_READS];
	uint32_t nr_responses;
	struct response atomics[LABNIC_MAX_READS];
	uint32_t nr_atomics;
};

struct qp {
	LIST_ENTRY(qp) entry;
	struct port *port;
	uint32_t number;
	struct labnic_qp_init init;
	struct labnic_qp_attr attr;
	struct ring *sq, *rq, *send_cq, *recv_cq;
	uint64_t timer;
	struct sender requests, answers;
	struct requester req;
	struct responder resp;
};

LIST_HEAD(qp_list, qp);

/**
 * struct port - a NIC, and the switch's port that it is cabled to
 * @rail: which switch
 * @ram_fd: the guest's memory
 * @ram: mapped
 * @ram_size: in bytes
 * @regs: BAR 2
 * @doorbell: the guest's eventfd to us
 * @vectors: ours to it
 * @to_raise: a bit for each of those that is due
 * @iommu_context: the guest's context entry for this device, if it has an IOMMU
 * @rings: by id
 * @keys: by index
 * @qps: by number
 * @all_qps: the same
 * @timer: no later than that of any queue pair
 * @gids: by index; all zeros if unused
 * @nr_gids: above the highest that was ever used
 * @tx: Ethernet frames to send; NULL while the port is down
 * @rx: buffers for those that come
 * @frames: sends them
 * @tx_interrupt: when to tell of frames that have left
 * @macs: the sources of frames that the switch has seen on this port
 * @nr_macs: how many there have been
 * @senders: those that may have a packet, in turn
 * @free_at: when the wire can take the next
 * @arrivals: packets on their way here, soonest first
 * @busy_until: when the last of them arrives
 */
struct port {
	int rail;
	int ram_fd;
	uint8_t *ram;
	size_t ram_size;
	struct labnic_regs *regs;
	int doorbell;
	int vectors[LABNIC_VECTORS];
	uint32_t to_raise;
	uint64_t iommu_context;

	struct ring *rings[LABNIC_MAX_RINGS];
	struct key *keys[LABNIC_MAX_KEYS];
	struct qp *qps[LABNIC_MAX_QPS];
	struct qp_list all_qps;
	uint64_t timer;
	struct labnic_gid gids[LABNIC_MAX_GIDS];
	uint32_t nr_gids;

	struct ring *tx, *rx;
	struct sender frames;
	uint64_t tx_interrupt;
	uint8_t macs[LEARNED_MACS][6];
	uint32_t nr_macs;

	TAILQ_HEAD(, sender) senders;
	uint64_t free_at;

	STAILQ_HEAD(, packet) arrivals;
	uint64_t busy_until;
};

/* Ends with NULL. */
extern struct port *ports[MAX_PORTS + 1];
/* When this turn of the main loop began. */
extern uint64_t now;

static inline void count(struct port *port, enum labnic_counter counter,
			 uint64_t n)
{
	port->regs->counters[counter] += n;
}

static inline uint32_t setting(const struct port *port,
			       enum labnic_setting which)
{
	return load(port->regs->settings[which]);
}

static inline bool psn_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

static inline uint32_t bursts(uint32_t len)
{
	return len ? (len - 1) / BURST + 1 : 1;
}

static inline bool is_atomic(uint32_t opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline void *ring_at(const struct ring *ring, uint32_t index)
{
	return ring->queue->entries +
	       ((size_t)(index & ring->mask) << ring->shift);
}

static inline uint32_t ring_next(const struct ring *ring, uint32_t index)
{
	return (index + 1) & ring->mask;
}

static inline uint32_t ring_producer(const struct ring *ring)
{
	return load(ring->queue->producer) & ring->mask;
}

static inline uint32_t ring_consumer(const struct ring *ring)
{
	return load(ring->queue->consumer) & ring->mask;
}

/* main.c */
void *allocate(size_t size);

/* command.c */
void command_check(struct port *port);

/* dma.c */
int dma_use_iommu(struct port *port, uint64_t root, uint8_t bus, uint8_t devfn);
uint8_t *dma_translate(struct port *port, uint64_t addr, bool write);
bool dma_copy(struct port *port, uint64_t addr, void *data, size_t len,
	      bool write);

/* ring.c */
int ring_add(struct port *port, const struct labnic_command *command);
int ring_delete(struct port *port, uint32_t id);
struct ring *ring_find(struct port *port, uint32_t id);
bool ring_disarm(struct ring *ring, bool solicited);
void post_event(struct port *port, uint32_t vector, enum labnic_event_type type,
		uint32_t id);
void post_completion(struct port *port, struct ring *cq,
		     const struct ib_uverbs_wc *wc, bool solicited);

/* key.c */
int key_add(struct port *port, const struct labnic_command *command);
int key_delete(struct port *port, uint32_t id);
bool key_register(struct qp *qp, uint32_t value,
		  const struct labnic_region *region);
bool key_invalidate(struct qp *qp, uint32_t value);
struct key *key_check(struct port *port, uint32_t pd, uint32_t value,
		      uint64_t addr, uint64_t len, uint32_t access);
bool key_copy(struct port *port, const struct key *key, uint64_t addr,
	      void *data, size_t len, bool write);
bool sges_copy(struct port *port, uint32_t pd, const struct rxe_sge *sges,
	       uint32_t nr_sges, uint32_t offset, void *data, size_t len,
	       bool write);

/* qp.c */
int qp_add(struct port *port, const struct labnic_command *command);
int qp_modify(struct port *port, const struct labnic_command *command);
int qp_delete(struct port *port, uint32_t number);
struct qp *qp_find(struct port *port, uint32_t number);
void qp_fail(struct qp *qp);
void qp_set_timer(struct qp *qp, uint64_t when);
void qp_event(struct qp *qp, enum labnic_event_type type);
struct packet *qp_packet(struct qp *qp, enum packet_type type, uint32_t len);
void qp_receive(struct port *port, struct packet *packet);
void qps_check(struct port *port);
void qps_run_timers(struct port *port);

/* send_queue.c */
struct rxe_send_wqe *sq_entry(struct qp *qp, uint32_t index);
bool wqe_is_local(const struct rxe_send_wqe *wqe);
bool wqe_returns_data(const struct rxe_send_wqe *wqe);
void sq_fetch(struct qp *qp);
enum ibv_wc_status sq_gather(struct qp *qp, const struct rxe_send_wqe *wqe,
			     struct packet *packet);
bool sq_scatter(struct qp *qp, const struct rxe_send_wqe *wqe, uint32_t offset,
		struct packet *packet);
void sq_complete(struct qp *qp, enum ibv_wc_status status);
void sq_flush(struct qp *qp);

/* receive_queue.c */
bool rq_take(struct qp *qp);
enum ibv_wc_status rq_scatter(struct qp *qp, uint32_t offset, void *data,
			      uint32_t len);
void rq_complete(struct qp *qp, struct ib_uverbs_wc *wc, bool solicited);
void rq_flush(struct qp *qp);

/* requester.c */
bool requester_send(struct sender *sender);
void requester_receive(struct qp *qp, struct packet *packet);
void requester_timer(struct qp *qp);

/* responder.c */
bool responder_send(struct sender *sender);
void responder_receive(struct qp *qp, struct packet *packet);

/* datagram.c */
bool datagram_send(struct sender *sender);
void datagram_receive(struct qp *qp, struct packet *packet);

/* ethernet.c */
int ethernet_start(struct port *port, const struct labnic_command *command);
void ethernet_stop(struct port *port);
void ethernet_check(struct port *port);
void ethernet_receive(struct port *port, struct packet *packet);
void ethernet_run_timer(struct port *port);

/* wire.c */
struct packet *packet_new(enum packet_type type, uint32_t len);
void wire_book(struct port *port);
void wire_wait_turn(struct port *port, struct sender *sender);
void wire_leave(struct port *port, struct sender *sender);
void wire_send_rdma(struct port *from, struct packet *packet);
void wire_send_frame(struct port *from, struct packet *packet);
void wire_transmit(struct port *port);
void wire_deliver(struct port *port);
uint64_t wire_deadline(struct port *port);

#endif /* LABNIC_NIC_H */
