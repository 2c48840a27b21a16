// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rings: pages for DMA, the NIC's knowledge of them, and programs' mappings. */

#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "labnic.h"

/* A program that maps this offset gets the doorbell. */
#define DOORBELL_PGOFF 0

static_assert(PAGE_SIZE == LABNIC_PAGE_SIZE);
static_assert(offsetof(struct labnic_queue, producer) ==
	      offsetof(struct rxe_queue_buf, producer_index));
static_assert(offsetof(struct labnic_queue, consumer) ==
	      offsetof(struct rxe_queue_buf, consumer_index));
static_assert(sizeof(struct labnic_queue) == sizeof(struct rxe_queue_buf));

/* It may outlive its ring, so it holds the pages. */
struct labnic_mapping {
	struct rdma_user_mmap_entry entry;
	struct page *pages[];
};

static void labnic_ring_free(struct labnic *nic, struct labnic_ring *ring)
{
	vunmap(ring->queue);
	while (ring->nr_pages--)
		dma_free_pages(&nic->pdev->dev, PAGE_SIZE,
			       ring->pages[ring->nr_pages],
			       ring->dma[ring->nr_pages], DMA_BIDIRECTIONAL);
	kvfree(ring->pages);
	kvfree(ring->dma);
	*ring = (struct labnic_ring){};
}

static int labnic_ring_alloc(struct labnic *nic, struct labnic_ring *ring,
			     u32 nr_pages)
{
	ring->pages = kvcalloc(nr_pages, sizeof(*ring->pages), GFP_KERNEL);
	ring->dma = kvcalloc(nr_pages, sizeof(*ring->dma), GFP_KERNEL);
	if (!ring->pages || !ring->dma)
		return -ENOMEM;
	while (ring->nr_pages < nr_pages) {
		dma_addr_t dma;
		struct page *page = dma_alloc_pages(&nic->pdev->dev, PAGE_SIZE,
						    &dma, DMA_BIDIRECTIONAL,
						    GFP_KERNEL);

		if (!page)
			return -ENOMEM;
		ring->dma[ring->nr_pages] = dma;
		ring->pages[ring->nr_pages++] = page;
	}
	ring->queue = vmap(ring->pages, nr_pages, VM_MAP, PAGE_KERNEL);
	if (!ring->queue)
		return -ENOMEM;
	ring->queue->shift = ring->shift;
	ring->queue->mask = ring->mask;
	return 0;
}

/* It holds at least @entries; its mask says how many. */
int labnic_ring_create(struct labnic *nic, struct labnic_ring *ring,
		       u32 entries, size_t entry_size, u32 vector, u32 pd)
{
	struct labnic_command command = {
		.op = LABNIC_ADD_RING,
		.ring.vector = vector,
		.ring.pd = pd,
	};
	int err;

	ring->shift = order_base_2(entry_size);
	ring->mask = roundup_pow_of_two(entries + 1) - 1;
	command.ring.pages = PFN_UP(sizeof(*ring->queue) +
				    ((ring->mask + 1UL) << ring->shift));
	err = labnic_ring_alloc(nic, ring, command.ring.pages);
	if (err)
		goto free;
	err = xa_alloc_cyclic(&nic->rings, &ring->id, ring,
			      XA_LIMIT(0, LABNIC_MAX_RINGS - 1),
			      &nic->next_ring, GFP_KERNEL);
	if (err < 0)
		goto free;
	command.id = ring->id;
	err = labnic_command(nic, &command, ring->dma, ring->nr_pages);
	if (!err)
		return 0;
	xa_erase(&nic->rings, ring->id);
free:
	labnic_ring_free(nic, ring);
	return err;
}

/* Does nothing to one that was never made. */
void labnic_ring_destroy(struct labnic *nic, struct labnic_ring *ring)
{
	if (!ring->queue)
		return;
	rdma_user_mmap_entry_remove(ring->mmap);
	labnic_delete(nic, LABNIC_DELETE_RING, ring->id);
	xa_erase(&nic->rings, ring->id);
	if (ring->cq)
		synchronize_irq(
			nic->irqs[to_labnic(cq, ring->cq)->vector].number);
	labnic_ring_free(nic, ring);
}

/* Lets the program behind @udata map it, as @info says. */
int labnic_ring_share(struct labnic_ring *ring, struct ib_udata *udata,
		      struct mminfo *info)
{
	struct labnic_ucontext *context =
		rdma_udata_to_drv_context(udata, struct labnic_ucontext, ib);
	struct labnic_mapping *mapping;
	u32 i;
	int err;

	mapping = kvzalloc(struct_size(mapping, pages, ring->nr_pages),
			   GFP_KERNEL);
	if (!mapping)
		return -ENOMEM;
	info->size = ring->nr_pages * PAGE_SIZE;
	for (i = 0; i < ring->nr_pages; i++)
		mapping->pages[i] = ring->pages[i];
	err = rdma_user_mmap_entry_insert_range(&context->ib, &mapping->entry,
						info->size, DOORBELL_PGOFF + 1,
						U32_MAX);
	if (err) {
		kvfree(mapping);
		return err;
	}
	for (i = 0; i < ring->nr_pages; i++)
		get_page(ring->pages[i]);
	ring->mmap = &mapping->entry;
	info->offset = rdma_user_mmap_get_offset(ring->mmap);
	return 0;
}

int labnic_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct pci_dev *pdev = labnic_of(context->device)->pdev;
	struct rdma_user_mmap_entry *entry;
	struct labnic_mapping *mapping;
	int err;

	if (vma->vm_pgoff == DOORBELL_PGOFF)
		return rdma_user_mmap_io(context, vma,
					 PHYS_PFN(pci_resource_start(pdev, 0)),
					 PAGE_SIZE,
					 pgprot_noncached(vma->vm_page_prot),
					 NULL);

	entry = rdma_user_mmap_entry_get(context, vma);
	if (!entry)
		return -EINVAL;
	mapping = container_of(entry, struct labnic_mapping, entry);
	err = vm_map_pages_zero(vma, mapping->pages, entry->npages);
	rdma_user_mmap_entry_put(entry);
	return err;
}

void labnic_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct labnic_mapping *mapping =
		container_of(entry, struct labnic_mapping, entry);
	size_t i;

	for (i = 0; i < entry->npages; i++)
		put_page(mapping->pages[i]);
	kvfree(mapping);
}
