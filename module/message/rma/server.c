// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The owner's end of a region flow. A worker carries out the requests one after
 * another, and the owning application takes no part.
 */

#include "message/rma/rma.h"
#include "base/settings.h"

/* No request is taken while so much is waiting to be sent. */
#define RS_ANSWER_BYTES SZ_4M
/* The windows of all servers together aim at this. */
#define RS_SERVER_WINDOWS SZ_128M
/* Short of memory, a peer with so many flows on a lane gets no more servers. */
#define RS_PRESSURE_SERVERS 1024
/* Requests that one run takes before it lets other work go first. */
#define RS_SERVER_BUDGET 64

/**
 * struct rs_server - the serving end of a flow, freed with it; only @work uses it
 * @flow: held by its lane, and by @work
 * @work: runs on every event, and watches a peer that holds a region
 * @request: the one being served
 * @answer: the answer to it
 * @owed: that is yet to be queued
 * @region: that of @request, if that was granted
 * @placing: what is left of a write
 * @read_end: where in the flow the bytes of the latest read end
 * @answers: how many have been queued since the queue was empty
 * @progress: how far the flow had got, both ways, at @moved; 0 if idle
 * @moved: when @progress was taken
 * @barred: since when rs_flow_bar() has kept the flow from sending, or 0
 */
struct rs_server {
	struct rs_flow *flow;
	struct delayed_work work;
	struct rs_wire_request request;
	struct rs_wire_answer answer;
	bool owed;
	struct rs_region *region;
	struct rs_placing placing;
	u64 read_end;
	unsigned int answers;
	u64 progress;
	unsigned long moved;
	unsigned long barred;
};

static atomic_t rs_nr_servers;

/* Whether the peer has yet to fetch bytes that are still in a region. */
static bool rs_server_reading(const struct rs_server *srv)
{
	return rs_flow_snd_una(srv->flow) < srv->read_end;
}

static bool rs_server_ready(struct rs_server *srv)
{
	size_t queued = rs_flow_queued(srv->flow);

	if (!queued)
		srv->answers = 0;
	if (queued >= RS_ANSWER_BYTES || srv->answers >= RS_OPS_MAX ||
	    (queued && rs_flow_under_pressure(srv->flow)))
		return false;
	/* Every read is fenced: it never sees what a later request changes. */
	return srv->request.type == RS_OP_READ || !rs_server_reading(srv);
}

static u64 rs_serve_atomic(struct rs_umem *umem,
			   const struct rs_wire_request *request)
{
	size_t offset = be64_to_cpu(request->offset), len = sizeof(u64);
	u64 *word = rs_umem_map(umem, offset, &len);
	u64 old, found = READ_ONCE(*word);

	do {
		old = found;
		found = cmpxchg64(word, old, rs_atomic_apply(request, old));
		cond_resched();
	} while (found != old);
	rs_umem_unmap(umem, offset, word);
	return old;
}

/* The steps return 0 to go on, -EAGAIN to await an event, or another error. */
static int rs_server_take(struct rs_server *srv)
{
	struct rs_wire_request *request = &srv->request;
	struct rs_flow *flow = srv->flow;
	struct rs_region *region;

	if (!rs_flow_peek_head(flow, request, sizeof(*request)))
		return -EAGAIN;
	if (!rs_request_valid(request))
		return -EPROTO;
	if (!rs_server_ready(srv)) {
		/*
		 * Pull now: offers tie up keys that the peer may need for its
		 * answers.
		 */
		rs_flow_fetch(flow, true);
		return -EAGAIN;
	}
	rs_flow_skip(flow, sizeof(*request));

	region = rs_region_claim(rs_flow_net(flow), request);
	rs_stat_inc(rs_flow_net(flow), region ? RS_STAT_OPERATIONS_SERVED :
						RS_STAT_OPERATIONS_REFUSED);
	srv->region = region;
	srv->answer = (struct rs_wire_answer){ .refused = !region };
	srv->owed = true;

	if (request->type == RS_OP_WRITE && !region)
		rs_flow_skip(flow, be32_to_cpu(request->len));
	else if (request->type == RS_OP_WRITE)
		srv->placing = (struct rs_placing){
			.umem = &region->umem,
			.offset = be64_to_cpu(request->offset),
			.left = be32_to_cpu(request->len),
		};
	else if (request->type != RS_OP_READ && region)
		srv->answer.value =
			cpu_to_be64(rs_serve_atomic(&region->umem, request));
	return 0;
}

static void rs_server_end_request(struct rs_server *srv)
{
	if (srv->region)
		rs_zc_ref_put(&srv->region->umem.zc_ref);
	srv->region = NULL;
	srv->placing.left = 0;
	srv->owed = false;
}

static int rs_server_answer(struct rs_server *srv)
{
	bool read = srv->region && srv->request.type == RS_OP_READ;
	struct rs_seg_list seg_list;
	int err;

	rs_seg_list_init(&seg_list);
	err = rs_seg_list_add(srv->flow, &seg_list, &srv->answer,
			      sizeof(srv->answer), NULL, 0);
	if (!err && read)
		err = rs_umem_to_seg_list(&srv->region->umem,
					  be64_to_cpu(srv->request.offset),
					  be32_to_cpu(srv->request.len),
					  &seg_list);
	if (!err)
		err = rs_flow_enqueue(srv->flow, &seg_list);
	rs_segs_drop(&seg_list.segs);
	if (err)
		return err;

	if (read)
		srv->read_end = seg_list.end;
	srv->answers++;
	rs_server_end_request(srv);
	return 0;
}

static int rs_server_step(struct rs_server *srv)
{
	if (rs_flow_closing(srv->flow))
		return -EPIPE;
	if (srv->placing.left)
		return rs_flow_place(srv->flow, &srv->placing);
	return srv->owed ? rs_server_answer(srv) : rs_server_take(srv);
}

/*
 * Answers cannot move to another flow, so one that stays unable to send is
 * ended.
 */
static int rs_server_watch_path(struct rs_server *srv)
{
	struct rs_flow *flow = srv->flow;
	unsigned long limit = RS_BAR_POLL;

	if (rs_flow_bar(flow))
		rs_flow_recheck(flow);
	if (!rs_flow_bar(flow)) {
		srv->barred = 0;
		return 0;
	}
	if (!srv->barred)
		srv->barred = jiffies | 1;
	if (rs_flow_bar(flow) == RS_BAR_NO_ROUTE)
		limit = 2 * rs_timeout(peer_timeout_ms);
	if (time_after(jiffies, srv->barred + limit))
		return -ENETUNREACH;
	rs_flow_arm_work(flow, &srv->work, RS_BAR_POLL);
	return 0;
}

/*
 * Times out a peer that stalls in an operation, as freeing the region waits for
 * it.
 */
static int rs_server_watch(struct rs_server *srv)
{
	u64 progress = rs_flow_rcv_read(srv->flow) + rs_flow_snd_una(srv->flow);
	unsigned long deadline;

	if (!srv->region && !rs_server_reading(srv)) {
		srv->progress = 0;
		return 0;
	}
	if (!srv->progress || progress - srv->progress >= RS_CHUNK) {
		srv->progress = progress;
		srv->moved = jiffies;
	}
	/* If the peer is gone, the link's own limit comes first. */
	deadline = srv->moved + 2 * rs_timeout(peer_timeout_ms);
	if (time_after_eq(jiffies, deadline))
		return -ETIMEDOUT;
	rs_flow_arm_work(srv->flow, &srv->work, rs_until(deadline));
	return 0;
}

static size_t rs_server_window(void)
{
	return clamp_t(size_t, RS_SERVER_WINDOWS / atomic_read(&rs_nr_servers),
		       RS_OFFER_MIN, RS_REGION_WINDOW);
}

static void rs_server_work(struct work_struct *work)
{
	struct rs_server *srv = container_of(work, struct rs_server, work.work);
	unsigned int steps = 2 * RS_SERVER_BUDGET;
	struct rs_flow *flow = srv->flow;
	int err;

	do {
		err = rs_server_step(srv);
	} while (!err && --steps);

	if (!err || err == -ENOMEM) {
		rs_flow_arm_work(flow, &srv->work, !!err);
		err = 0;
	} else if (err == -EAGAIN) {
		err = rs_server_watch_path(srv) ?: rs_server_watch(srv);
	}

	if (err == -EPROTO)
		rs_stat_inc(rs_flow_net(flow), RS_STAT_PROTOCOL_ERRORS);
	if (err) {
		rs_flow_abort(flow);
		/* These segments may refer to the region's pages. */
		rs_flow_skip(flow, rs_flow_readable(flow));
		rs_server_end_request(srv);
	} else {
		rs_region_grant(flow, rs_server_window(), &srv->placing);
	}
	rs_flow_push(flow);
	rs_flow_put(flow);
	cond_resched();
}

static void rs_server_event(struct rs_flow *flow, void *owner,
			    unsigned int events)
{
	struct rs_server *srv = owner;

	rs_flow_arm_work(flow, &srv->work, 0);
}

static void rs_server_release(void *owner)
{
	rs_buffer_charge(-RS_OFFER_MIN);
	atomic_dec(&rs_nr_servers);
	kfree(owner);
}

static const struct rs_flow_ops rs_server_ops = {
	.event = rs_server_event,
	.release = rs_server_release,
};

static struct rs_flow *rs_region_accept(struct rs_lane *lane, u8 service,
					const struct rs_wire_open *open,
					enum rs_outcome *refusal)
{
	struct rs_route route = {
		.sport = open->tuple.dport,
		.dport = open->tuple.sport,
		.protocol = IPPROTO_UDP,
	};
	struct rs_server *srv;

	*refusal = rs_lane_has(lane, RS_FEATURE_REGIONS) ?
			   rs_lane_vouch(lane, &open->tuple, &route.local,
					 &route.remote) :
			   RS_OUT_UNSUPPORTED;
	if (!*refusal)
		*refusal = rs_route_admit(&route, lane);
	if (*refusal)
		return NULL;

	*refusal = RS_OUT_RESOURCES;
	if (rs_lane_peer_flows(lane) >= RS_PRESSURE_SERVERS &&
	    rs_buffers_under_pressure())
		return NULL;
	srv = kzalloc(sizeof(*srv), GFP_ATOMIC | __GFP_NOWARN);
	if (!srv)
		return NULL;
	srv->flow = rs_flow_new(rs_lane_net(lane), &rs_server_ops, srv,
				GFP_ATOMIC);
	if (!srv->flow) {
		kfree(srv);
		return NULL;
	}
	rs_flow_set_route(srv->flow, &route);
	/* The requester takes our CLOSE to mean that nothing more will be done. */
	rs_flow_defer_close(srv->flow);
	INIT_DELAYED_WORK(&srv->work, rs_server_work);
	atomic_inc(&rs_nr_servers);
	/* The least window, which can never be taken back. */
	rs_buffer_charge(RS_OFFER_MIN);
	return srv->flow;
}

const struct rs_service_ops rs_region_service = {
	.accept = rs_region_accept,
};
