// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connecting, and the options of an rdma_cm id. */

#include "base/settings.h"
#include "strict/strict.h"

/* Of a request, on InfiniBand and RoCE. */
#define RS_PRIVATE_DATA_MAX 56
#define RS_RETRY_FOR_EVER 7
#define RS_ACK_TIMEOUT_UNIT_NS 4096ULL
/* However short the probe's. */
#define RS_DEAD_PATH_MS 200

/**
 * struct rs_ack_timeout - one that was set; the soft device is spared it
 * @list: in all of them
 * @id: whose it is
 * @timeout: as verbs encode it
 */
struct rs_ack_timeout {
	struct list_head list;
	const struct rdma_cm_id *id;
	u8 timeout;
};

static LIST_HEAD(rs_ack_timeouts);

static struct rs_ack_timeout *rs_ack_timeout_of(const struct rdma_cm_id *id)
{
	struct rs_ack_timeout *record;

	list_for_each_entry(record, &rs_ack_timeouts, list)
		if (record->id == id)
			return record;
	return NULL;
}

int rs_strict_set_ack_timeout(struct rdma_cm_id *id, u8 timeout)
{
	struct rs_ack_timeout *record;

	if (rs_strict_planted(RS_BUG_NO_ACK_TIMEOUT))
		return 0;
	record = kmalloc(sizeof(*record), GFP_KERNEL | __GFP_NOFAIL);
	record->id = id;
	record->timeout = timeout;
	spin_lock_bh(&rs_strict_lock);
	list_add(&record->list, &rs_ack_timeouts);
	spin_unlock_bh(&rs_strict_lock);
	return 0;
}

void rs_strict_set_service_type(struct rdma_cm_id *id, int tos)
{
	rs_strict_rule(tos, "set a class of 0 over the host's default");
	rdma_set_service_type(id, tos);
}

void rs_strict_destroy_id(struct rdma_cm_id *id)
{
	struct rs_ack_timeout *record;

	if (rs_strict_planted(RS_BUG_ZERO_TOS))
		rs_strict_set_service_type(id, 0);
	spin_lock_bh(&rs_strict_lock);
	while ((record = rs_ack_timeout_of(id))) {
		list_del(&record->list);
		kfree(record);
	}
	spin_unlock_bh(&rs_strict_lock);
	rdma_destroy_id(rs_strict_untrack(id));
}

static void rs_check_ack_timeout(const struct rdma_cm_id *id, u8 retries)
{
	u64 limit = max(rs_setting(probe_timeout_ms), RS_DEAD_PATH_MS);
	struct rs_ack_timeout *record = rs_ack_timeout_of(id);
	u64 ns = U64_MAX;

	/* 0 means for ever. */
	if (record && record->timeout)
		ns = (retries + 1) * RS_ACK_TIMEOUT_UNIT_NS << record->timeout;
	rs_strict_rule(ns <= limit * NSEC_PER_MSEC,
		       "RoCE would retry for longer than the probe waits");
}

static void rs_check_param(const struct rdma_conn_param *param,
			   const struct ib_device_attr *limits)
{
	u8 in = param->responder_resources, out = param->initiator_depth;

	if (rs_strict_planted(RS_BUG_NO_READ_DEPTH))
		in = 0;
	rs_strict_rule(in && in <= limits->max_qp_rd_atom && out &&
			       out <= limits->max_qp_init_rd_atom,
		       "a READ depth is 0 or beyond the device's limit");
	rs_strict_rule(param->private_data_len <= RS_PRIVATE_DATA_MAX,
		       "too much private data");
	rs_strict_rule(!param->rnr_retry_count &&
			       param->retry_count < RS_RETRY_FOR_EVER,
		       "retries would hide a fault");
}

int rs_strict_connect(struct rdma_cm_id *id, struct rdma_conn_param *param,
		      bool passive)
{
	struct rs_strict_qp *qp;

	might_sleep();
	rs_check_param(param, &id->device->attrs);
	spin_lock_bh(&rs_strict_lock);
	if (rdma_protocol_roce(id->device, id->port_num))
		rs_check_ack_timeout(id, param->retry_count);
	qp = rs_strict_qp_of(id->qp);
	if (qp) {
		rs_strict_rule(qp->nr_recvs,
			       "connected with no receive posted");
		qp->read_depth = param->initiator_depth;
		qp->muted = passive && qp->iwarp;
	}
	spin_unlock_bh(&rs_strict_lock);
	return passive ? rdma_accept(id, param) : rdma_connect(id, param);
}
