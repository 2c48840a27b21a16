/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A umem is an application's memory, pinned once, for flows to read and write. */
#ifndef _RS_UMEM_H
#define _RS_UMEM_H

#include "link/flow.h"

/**
 * struct rs_piece - a run of a umem that is contiguous for the application
 * @addr: its address there
 * @len: its length, which is not 0
 */
struct rs_piece {
	u64 addr;
	u64 len;
};

/**
 * struct rs_umem - see above
 * @zc_ref: held by every view of it; the maker initializes it
 * @rn: the namespace, which the maker holds
 * @pieces: in order
 * @nr_pieces: their number
 * @len: their total length
 * @pages: those of each piece in turn
 * @nr_pages: how many are pinned
 * @memlock: what they are charged to
 * @dirty: they may have been written to
 */
struct rs_umem {
	struct rs_zc_ref zc_ref;
	struct rs_net *rn;
	struct rs_piece *pieces;
	unsigned int nr_pieces;
	size_t len;
	struct page **pages;
	size_t nr_pages;
	struct mmpin memlock;
	bool dirty;
};

/**
 * struct rs_placing - bytes of a flow that are on their way into a umem
 * @umem: where they go
 * @offset: where in it the flow's next byte belongs
 * @left: how many are still to be placed
 */
struct rs_placing {
	struct rs_umem *umem;
	size_t offset;
	size_t left;
};

/* umem.c */
int rs_umem_pin(struct rs_umem *umem, struct rs_net *rn,
		const struct rs_piece *pieces, unsigned int nr, bool write);
void rs_umem_unpin(struct rs_umem *umem);
void *rs_umem_map(struct rs_umem *umem, size_t offset, size_t *len);
void rs_umem_unmap(struct rs_umem *umem, size_t offset, void *data);
struct rs_seg *rs_umem_view(struct rs_umem *umem, size_t offset, size_t len);
int rs_umem_to_seg_list(struct rs_umem *umem, size_t offset, size_t len,
			struct rs_seg_list *seg_list);

/* umem_read.c */
int rs_flow_place(struct rs_flow *flow, struct rs_placing *placing);
bool rs_flow_peek_head(struct rs_flow *flow, void *head, size_t len);

#endif /* _RS_UMEM_H */
