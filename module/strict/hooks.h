/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Included before each file of the rdma carrier, to reroute its calls. */
#ifndef _RS_STRICT_HOOKS_H
#define _RS_STRICT_HOOKS_H

/* The module takes the place of the ordinary one, in debugfs too. */
#undef KBUILD_MODNAME
#define KBUILD_MODNAME "rdmasock"

/* Whatever declares a name below must come before it is redefined. */
#include <linux/dma-map-ops.h>

#include "carrier/rdma/rdma.h"
#include "strict/calls.h"

#define RS_TRY(name, failure, call) \
	(rs_strict_fails(name, _RET_IP_) ? (failure) : (call))
#define RS_TRY_INT(name, call) RS_TRY(name, -ENOMEM, call)
#define RS_TRY_PTR(name, call) RS_TRY(name, ERR_PTR(-ENOMEM), call)
#define RS_TRY_ALLOC(name, call) \
	RS_TRY(name, NULL, rs_strict_track(call, "an allocation"))

/* Some kernels make these macros, which the wrappers expand while they can. */
static inline void *rs_strict_kzalloc(size_t size, gfp_t gfp)
{
	return kzalloc(size, gfp);
}

static inline void *rs_strict_kvcalloc(size_t n, size_t size, gfp_t gfp)
{
	return kvcalloc(n, size, gfp);
}

static inline struct rdma_cm_id *rs_strict_create_id(
	struct net *net, rdma_cm_event_handler handler, void *context,
	enum rdma_ucm_port_space space, enum ib_qp_type type)
{
	return rdma_create_id(net, handler, context, space, type);
}

static inline struct ib_pd *rs_strict_alloc_pd(struct ib_device *dev,
					       unsigned int flags)
{
	/* The checker makes up DMA addresses, which no real device would take. */
	if (!ib_uses_virt_dma(dev))
		return ERR_PTR(-EOPNOTSUPP);
	return rs_strict_track(ib_alloc_pd(dev, flags), "ib_alloc_pd");
}

#undef kzalloc
#undef kvcalloc
#undef rdma_create_id
#undef ib_alloc_pd

#define kzalloc(...) RS_TRY_ALLOC("kzalloc", rs_strict_kzalloc(__VA_ARGS__))
#define kvcalloc(...) RS_TRY_ALLOC("kvcalloc", rs_strict_kvcalloc(__VA_ARGS__))
#define rs_buffer_alloc() RS_TRY_ALLOC("rs_buffer_alloc", rs_buffer_alloc())
#define kfree(ptr) kfree(rs_strict_untrack(ptr))
#define kvfree(ptr) kvfree(rs_strict_untrack(ptr))
#define kfree_sensitive(ptr) kfree_sensitive(rs_strict_untrack(ptr))
#define rs_buffer_free(ptr) rs_buffer_free(rs_strict_untrack(ptr))

#define rs_rdma_driver rs_strict_driver
#define ib_uses_virt_dma rs_strict_uses_virt_dma
#define dev_is_dma_coherent rs_strict_dma_coherent
#define ib_register_client rs_strict_register_client
#define ib_unregister_client rs_strict_unregister_client

#define rdma_create_id(...)                                          \
	RS_TRY_PTR("rdma_create_id",                                 \
		   rs_strict_track(rs_strict_create_id(__VA_ARGS__), \
				   "rdma_create_id"))
#define rdma_destroy_id rs_strict_destroy_id
#define rdma_set_service_type rs_strict_set_service_type
#define rdma_set_ack_timeout rs_strict_set_ack_timeout
#define rdma_bind_addr(...) \
	RS_TRY_INT("rdma_bind_addr", rdma_bind_addr(__VA_ARGS__))
#define rdma_listen(...) RS_TRY_INT("rdma_listen", rdma_listen(__VA_ARGS__))
#define rdma_resolve_addr(...) \
	RS_TRY_INT("rdma_resolve_addr", rdma_resolve_addr(__VA_ARGS__))
#define rdma_resolve_route(...) \
	RS_TRY_INT("rdma_resolve_route", rdma_resolve_route(__VA_ARGS__))
#define rdma_connect(...) \
	RS_TRY_INT("rdma_connect", rs_strict_connect(__VA_ARGS__, false))
#define rdma_accept(...) \
	RS_TRY_INT("rdma_accept", rs_strict_connect(__VA_ARGS__, true))

#define ib_alloc_pd(...) \
	RS_TRY_PTR("ib_alloc_pd", rs_strict_alloc_pd(__VA_ARGS__))
#define ib_dealloc_pd(pd) ib_dealloc_pd(rs_strict_untrack(pd))
#define ib_alloc_cq(...) \
	RS_TRY_PTR("ib_alloc_cq", rs_strict_alloc_cq(__VA_ARGS__))
#define ib_alloc_cq_any(dev, context, entries, poll) \
	ib_alloc_cq(dev, context, entries, -1, poll)
#define ib_req_notify_cq rs_strict_req_notify_cq
#define ib_free_cq rs_strict_free_cq
#define rdma_create_qp(...) \
	RS_TRY_INT("rdma_create_qp", rs_strict_create_qp(__VA_ARGS__))
#define ib_destroy_qp rs_strict_destroy_qp
#define ib_drain_sq rs_strict_drain_sq

#define ib_post_send(...) \
	RS_TRY_INT("ib_post_send", rs_strict_post_send(__VA_ARGS__))
#define ib_post_recv(...) \
	RS_TRY_INT("ib_post_recv", rs_strict_post_recv(__VA_ARGS__))

#define ib_dma_map_single(...)                         \
	RS_TRY("ib_dma_map_single", DMA_MAPPING_ERROR, \
	       rs_strict_map_single(__VA_ARGS__))
#define ib_dma_mapping_error(...) rs_strict_mapping_error(__VA_ARGS__)
#define ib_dma_unmap_single(...) rs_strict_unmap_single(__VA_ARGS__)
#define ib_dma_sync_single_for_cpu(...) rs_strict_sync_for_cpu(__VA_ARGS__)
#define ib_dma_sync_single_for_device(...) \
	rs_strict_sync_for_device(__VA_ARGS__)
#define ib_dma_map_sg(...) \
	RS_TRY("ib_dma_map_sg", 0, rs_strict_map_sg(__VA_ARGS__))
#define ib_dma_unmap_sg(...) rs_strict_unmap_sg(__VA_ARGS__)

#define ib_alloc_mr(...) \
	RS_TRY_PTR("ib_alloc_mr", rs_strict_alloc_mr(__VA_ARGS__))
#define ib_map_mr_sg(...) \
	RS_TRY_INT("ib_map_mr_sg", rs_strict_map_mr_sg(__VA_ARGS__))
#define ib_dereg_mr rs_strict_dereg_mr
#define ib_mr_pool_destroy rs_strict_mr_pool_destroy

#define rdma_rw_ctx_init(...) \
	RS_TRY_INT("rdma_rw_ctx_init", rs_strict_rw_init(__VA_ARGS__))
#define rdma_rw_ctx_wrs rs_strict_rw_wrs
#define rdma_rw_ctx_destroy rs_strict_rw_destroy

#endif /* _RS_STRICT_HOOKS_H */
