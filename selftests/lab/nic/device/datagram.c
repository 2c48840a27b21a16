// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Unreliable datagrams, which rdma_cm speaks on queue pair 1. */

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stdlib.h>
#include <string.h>

#include "nic.h"

#define DATAGRAM_MAX 4096
#define OWN_QKEY 0x80000000
#define HOP_LIMIT 64

/* What comes before a datagram in its buffer. */
union route_header {
	struct ip6_hdr ipv6;
	struct {
		uint8_t zeros[sizeof(struct ip6_hdr) - sizeof(struct iphdr)];
		struct iphdr ipv4;
	};
};

static enum ibv_wc_status send_one(struct qp *qp,
				   const struct rxe_send_wqe *wqe)
{
	const struct rxe_global_route *route = &wqe->wr.wr.ud.av.grh;
	uint32_t qkey = wqe->wr.wr.ud.remote_qkey;
	enum ibv_wc_status status;
	struct packet *packet;

	if (wqe->wr.opcode != IBV_WR_SEND &&
	    wqe->wr.opcode != IBV_WR_SEND_WITH_IMM)
		return IBV_WC_LOC_QP_OP_ERR;
	if (wqe->dma.length > DATAGRAM_MAX)
		return IBV_WC_LOC_LEN_ERR;
	packet = packet_new(DATAGRAM, wqe->dma.length);
	status = sq_gather(qp, wqe, packet);
	if (status != IBV_WC_SUCCESS) {
		free(packet);
		return status;
	}

	packet->sgid = qp->port->gids[route->sgid_index];
	memcpy(packet->dgid, route->dgid.raw, sizeof(packet->dgid));
	packet->src_qpn = qp->number;
	packet->dest_qpn = wqe->wr.wr.ud.remote_qpn;
	packet->key = qkey & OWN_QKEY ? qp->attr.qkey : qkey;
	packet->mtu = DATAGRAM_MAX;
	packet->opcode = wqe->wr.opcode;
	packet->imm = wqe->wr.ex.invalidate_rkey;
	packet->solicited = wqe->wr.send_flags & IBV_SEND_SOLICITED;
	packet->last = true;
	wire_send_rdma(qp->port, packet);
	return IBV_WC_SUCCESS;
}

bool datagram_send(struct sender *sender)
{
	struct qp *qp = container_of(sender, struct qp, requests);
	enum ibv_wc_status status;

	if (qp->req.done == qp->req.fetched)
		return false;
	status = send_one(qp, sq_entry(qp, qp->req.done));
	sq_complete(qp, status);
	if (status != IBV_WC_SUCCESS)
		qp_fail(qp);
	return status == IBV_WC_SUCCESS;
}

static union route_header route_header(const struct packet *packet)
{
	union route_header header = {};
	struct in6_addr from, to;

	memcpy(&from, packet->sgid.raw, sizeof(from));
	memcpy(&to, packet->dgid, sizeof(to));
	if (IN6_IS_ADDR_V4MAPPED(&to)) {
		header.ipv4 = (struct iphdr){
			.version = IPVERSION,
			.ihl = sizeof(struct iphdr) / 4,
			.ttl = HOP_LIMIT,
			.protocol = IPPROTO_UDP,
			.saddr = from.s6_addr32[3],
			.daddr = to.s6_addr32[3],
		};
	} else {
		header.ipv6.ip6_vfc = 6 << 4;
		header.ipv6.ip6_nxt = IPPROTO_UDP;
		header.ipv6.ip6_hlim = HOP_LIMIT;
		header.ipv6.ip6_src = from;
		header.ipv6.ip6_dst = to;
	}
	return header;
}

void datagram_receive(struct qp *qp, struct packet *packet)
{
	union route_header header = route_header(packet);
	struct ib_uverbs_wc wc = {
		.opcode = IBV_WC_RECV,
		.byte_len = sizeof(header) + packet->len,
		.ex.invalidate_rkey = packet->imm,
		.src_qp = packet->src_qpn,
		.wc_flags = IBV_WC_GRH,
		/* Ethernet has no LIDs. */
		.slid = packet->sgid.vlan,
	};

	if (packet->key != qp->attr.qkey || !rq_take(qp))
		return;
	if (packet->opcode == IBV_WR_SEND_WITH_IMM)
		wc.wc_flags |= IBV_WC_WITH_IMM;
	wc.status = rq_scatter(qp, 0, &header, sizeof(header));
	if (wc.status == IBV_WC_SUCCESS)
		wc.status = rq_scatter(qp, sizeof(header), packet->data,
				       packet->len);
	rq_complete(qp, &wc, packet->solicited);
}
