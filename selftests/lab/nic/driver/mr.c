// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions: all of DMA space, a program's pages, and fast registration. */

#include <rdma/ib_umem.h>
#if __has_include(<rdma/iter.h>)
#include <rdma/iter.h>
#endif

#include "labnic.h"

static struct labnic_mr *labnic_mr_add(struct ib_pd *pd,
				       enum labnic_key_type type,
				       const struct labnic_region *region,
				       const u64 *pages)
{
	u32 max_keys = labnic_profile(pd->device)->max_keys;
	struct labnic_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	struct labnic *nic = labnic_of(pd->device);
	struct labnic_command command = {
		.op = LABNIC_ADD_KEY,
		.key = { type, to_labnic(pd, pd)->number, *region },
	};
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	if (xa_alloc_cyclic(&nic->keys, &command.id, mr,
			    XA_LIMIT(1, max_keys - 1), &nic->next_key,
			    GFP_KERNEL) < 0) {
		kfree(mr);
		return ERR_PTR(-ENOMEM);
	}
	err = labnic_command(nic, &command, pages, pages ? region->pages : 0);
	if (err) {
		xa_erase(&nic->keys, command.id);
		kfree(mr);
		return ERR_PTR(err);
	}
	mr->ib.device = pd->device;
	mr->ib.lkey = command.id << LABNIC_KEY_SHIFT;
	mr->ib.rkey = mr->ib.lkey;
	return mr;
}

static size_t labnic_list_size(const struct labnic_mr *mr)
{
	return mr->max_pages * sizeof(*mr->pages);
}

static int labnic_dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct labnic *nic = labnic_of(ib->device);
	struct labnic_mr *mr = to_labnic(mr, ib);
	u32 id = ib->lkey >> LABNIC_KEY_SHIFT;

	labnic_delete(nic, LABNIC_DELETE_KEY, id);
	xa_erase(&nic->keys, id);
	ib_umem_release(mr->umem);
	if (mr->max_pages)
		dma_unmap_single(&nic->pdev->dev, mr->pages_dma,
				 labnic_list_size(mr), DMA_TO_DEVICE);
	kfree(mr->pages);
	kfree(mr);
	return 0;
}

static struct ib_mr *labnic_get_dma_mr(struct ib_pd *pd, int access)
{
	struct labnic_region region = { .access = access };
	struct labnic_mr *mr = labnic_mr_add(pd, LABNIC_KEY_DMA, &region, NULL);

	return IS_ERR(mr) ? ERR_CAST(mr) : &mr->ib;
}

static struct labnic_mr *labnic_mr_of_umem(struct ib_pd *pd,
					   struct ib_umem *umem, u64 iova,
					   int access)
{
	struct labnic_region region = {
		.iova = iova,
		.length = umem->length,
		.offset = ib_umem_offset(umem),
		.shift = PAGE_SHIFT,
		.access = access,
	};
	size_t nr_pages = ib_umem_num_pages(umem);
	struct ib_block_iter block;
	struct labnic_mr *mr;
	u64 *pages;

	if (nr_pages > LABNIC_MAX_PAGES)
		return ERR_PTR(-EINVAL);
	pages = kvmalloc_array(nr_pages, sizeof(*pages), GFP_KERNEL);
	if (!pages)
		return ERR_PTR(-ENOMEM);
	umem->iova = umem->address;
	rdma_umem_for_each_dma_block(umem, &block, PAGE_SIZE)
		pages[region.pages++] = rdma_block_iter_dma_address(&block);
	mr = labnic_mr_add(pd, LABNIC_KEY_USER, &region, pages);
	kvfree(pages);
	return mr;
}

static struct ib_mr *labnic_reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
					u64 iova, int access,
					struct ib_udata *udata)
{
	struct ib_umem *umem = ib_umem_get(pd->device, start, length, access);
	struct labnic_mr *mr;

	if (IS_ERR(umem))
		return ERR_CAST(umem);
	mr = labnic_mr_of_umem(pd, umem, iova, access);
	if (IS_ERR(mr)) {
		ib_umem_release(umem);
		return ERR_CAST(mr);
	}
	mr->umem = umem;
	return &mr->ib;
}

static struct ib_mr *labnic_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
				     u32 max_pages)
{
	struct labnic_region region = { .pages = max_pages };
	struct device *dev = pd->device->dma_device;
	struct labnic_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG || !max_pages ||
	    max_pages > pd->device->attrs.max_fast_reg_page_list_len)
		return ERR_PTR(-EINVAL);
	mr = labnic_mr_add(pd, LABNIC_KEY_FAST, &region, NULL);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	mr->pages = kcalloc(max_pages, sizeof(*mr->pages), GFP_KERNEL);
	if (mr->pages)
		mr->pages_dma = dma_map_single(dev, mr->pages,
					       max_pages * sizeof(*mr->pages),
					       DMA_TO_DEVICE);
	if (!mr->pages || dma_mapping_error(dev, mr->pages_dma)) {
		labnic_dereg_mr(&mr->ib, NULL);
		return ERR_PTR(-ENOMEM);
	}
	mr->max_pages = max_pages;
	return &mr->ib;
}

static int labnic_set_page(struct ib_mr *ib, u64 addr)
{
	struct labnic_mr *mr = to_labnic(mr, ib);

	if (mr->nr_pages == mr->max_pages)
		return -ENOMEM;
	mr->pages[mr->nr_pages++] = addr;
	return 0;
}

static int labnic_map_mr_sg(struct ib_mr *ib, struct scatterlist *sg, int nents,
			    unsigned int *offset)
{
	struct device *dev = ib->device->dma_device;
	struct labnic_mr *mr = to_labnic(mr, ib);
	int covered;

	might_sleep_if(labnic_profile(ib->device)->map_sleeps);
	if (!(ib->page_size & labnic_profile(ib->device)->page_sizes))
		return -EINVAL;
	dma_sync_single_for_cpu(dev, mr->pages_dma, labnic_list_size(mr),
				DMA_TO_DEVICE);
	mr->nr_pages = 0;
	covered = ib_sg_to_pages(ib, sg, nents, offset, labnic_set_page);
	dma_sync_single_for_device(dev, mr->pages_dma, labnic_list_size(mr),
				   DMA_TO_DEVICE);
	return covered;
}

const struct ib_device_ops labnic_mr_ops = {
	.get_dma_mr = labnic_get_dma_mr,
	.reg_user_mr = labnic_reg_user_mr,
	.alloc_mr = labnic_alloc_mr,
	.map_mr_sg = labnic_map_mr_sg,
	.dereg_mr = labnic_dereg_mr,
};
