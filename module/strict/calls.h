/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the checker puts in place of the kernel's calls. */
#ifndef _RS_STRICT_CALLS_H
#define _RS_STRICT_CALLS_H

#include <rdma/rw.h>

/* fault.c */
bool rs_strict_fails(const char *call, unsigned long caller);

/* object.c */
void *rs_strict_track(void *ptr, const char *kind);
void *rs_strict_untrack(const void *ptr);

/* device.c */
int rs_strict_register_client(struct ib_client *client);
void rs_strict_unregister_client(struct ib_client *client);

/* nic.c */
enum rdma_driver_id rs_strict_driver(const struct ib_device *dev);
bool rs_strict_uses_virt_dma(const struct ib_device *dev);
int rs_strict_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags);

/* platform.c */
bool rs_strict_dma_coherent(struct device *dev);

/* dma.c */
u64 rs_strict_map_single(struct ib_device *dev, void *cpu, size_t len,
			 enum dma_data_direction dir);
int rs_strict_mapping_error(struct ib_device *dev, u64 dma);
void rs_strict_unmap_single(struct ib_device *dev, u64 dma, size_t len,
			    enum dma_data_direction dir);
void rs_strict_sync_for_cpu(struct ib_device *dev, u64 dma, size_t len,
			    enum dma_data_direction dir);
void rs_strict_sync_for_device(struct ib_device *dev, u64 dma, size_t len,
			       enum dma_data_direction dir);
int rs_strict_map_sg(struct ib_device *dev, struct scatterlist *sg, int nents,
		     enum dma_data_direction dir);
void rs_strict_unmap_sg(struct ib_device *dev, struct scatterlist *sg,
			int nents, enum dma_data_direction dir);
int rs_strict_rw_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
		      struct scatterlist *sg, u32 nents, u32 offset, u64 addr,
		      u32 rkey, enum dma_data_direction dir);
struct ib_send_wr *rs_strict_rw_wrs(struct rdma_rw_ctx *ctx, struct ib_qp *qp,
				    u32 port, struct ib_cqe *cqe,
				    struct ib_send_wr *chain);
void rs_strict_rw_destroy(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
			  struct scatterlist *sg, u32 nents,
			  enum dma_data_direction dir);

/* mr.c */
struct ib_mr *rs_strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
				 u32 pages);
int rs_strict_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int nents,
			unsigned int *offset, unsigned int page_size);
int rs_strict_dereg_mr(struct ib_mr *mr);
void rs_strict_mr_pool_destroy(struct ib_qp *qp, struct list_head *pool);

/* qp.c */
struct ib_cq *rs_strict_alloc_cq(struct ib_device *dev, void *context,
				 int entries, int vector,
				 enum ib_poll_context poll);
void rs_strict_free_cq(struct ib_cq *cq);
int rs_strict_create_qp(struct rdma_cm_id *id, struct ib_pd *pd,
			struct ib_qp_init_attr *attr);
int rs_strict_destroy_qp(struct ib_qp *qp);

/* cm.c */
int rs_strict_set_ack_timeout(struct rdma_cm_id *id, u8 timeout);
void rs_strict_set_service_type(struct rdma_cm_id *id, int tos);
void rs_strict_destroy_id(struct rdma_cm_id *id);
int rs_strict_connect(struct rdma_cm_id *id, struct rdma_conn_param *param,
		      bool passive);

/* post.c */
int rs_strict_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad);
int rs_strict_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad);

/* complete.c */
void rs_strict_drain_sq(struct ib_qp *qp);

#endif /* _RS_STRICT_CALLS_H */
