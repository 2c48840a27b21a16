// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keys: what each covers, who may use it, and copying through it. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "nic.h"

#define PAGE_SHIFT_MIN 9
#define PAGE_SHIFT_MAX 30

static bool region_fits(const struct labnic_region *region, uint32_t max_pages)
{
	uint64_t room;

	if (region->pages > max_pages || region->shift < PAGE_SHIFT_MIN ||
	    region->shift > PAGE_SHIFT_MAX)
		return false;
	room = (uint64_t)region->pages << region->shift;
	return region->offset <= room &&
	       region->length <= room - region->offset;
}

int key_add(struct port *port, const struct labnic_command *command)
{
	const struct labnic_region *region = &command->key.region;
	size_t list_size = region->pages * sizeof(uint64_t);
	enum labnic_key_type type = command->key.type;
	struct key *key;

	if (command->id >= LABNIC_MAX_KEYS || port->keys[command->id] ||
	    region->pages > LABNIC_MAX_PAGES ||
	    (type == LABNIC_KEY_USER && !region_fits(region, region->pages)))
		return -EINVAL;
	key = allocate(sizeof(*key) + list_size);
	key->type = type;
	key->pd = command->key.pd;
	key->value = command->id << LABNIC_KEY_SHIFT;
	key->valid = type != LABNIC_KEY_FAST;
	key->region = *region;
	key->max_pages = region->pages;
	if (type == LABNIC_KEY_USER)
		memcpy(key->pages, port->regs->pages, list_size);
	port->keys[command->id] = key;
	return 0;
}

int key_delete(struct port *port, uint32_t id)
{
	if (id >= LABNIC_MAX_KEYS || !port->keys[id])
		return -ENOENT;
	free(port->keys[id]);
	port->keys[id] = NULL;
	return 0;
}

static struct key *key_find(struct port *port, uint32_t pd, uint32_t value)
{
	uint32_t id = value >> LABNIC_KEY_SHIFT;
	struct key *key = id < LABNIC_MAX_KEYS ? port->keys[id] : NULL;

	return key && key->pd == pd ? key : NULL;
}

bool key_register(struct qp *qp, uint32_t value,
		  const struct labnic_region *region)
{
	struct key *key = key_find(qp->port, qp->init.pd, value);

	if (!qp->init.privileged || !key || key->type != LABNIC_KEY_FAST ||
	    key->valid || !region_fits(region, key->max_pages) ||
	    !dma_copy(qp->port, region->list, key->pages,
		      region->pages * sizeof(*key->pages), false))
		return false;
	key->region = *region;
	key->value = value;
	key->valid = true;
	return true;
}

bool key_invalidate(struct qp *qp, uint32_t value)
{
	struct key *key = key_find(qp->port, qp->init.pd, value);

	if (!key || key->type != LABNIC_KEY_FAST ||
	    (key->valid && key->value != value))
		return false;
	key->valid = false;
	return true;
}

/* Returns the key, if it gives all of @access to all of those bytes. */
struct key *key_check(struct port *port, uint32_t pd, uint32_t value,
		      uint64_t addr, uint64_t len, uint32_t access)
{
	struct key *key = key_find(port, pd, value);
	const struct labnic_region *region;

	if (!key || !key->valid || key->value != value)
		return NULL;
	region = &key->region;
	if ((region->access & access) != access)
		return NULL;
	if (key->type != LABNIC_KEY_DMA &&
	    (addr < region->iova || len > region->length ||
	     addr - region->iova > region->length - len))
		return NULL;
	return key;
}

/* For bytes that key_check() has passed. */
bool key_copy(struct port *port, const struct key *key, uint64_t addr,
	      void *data, size_t len, bool write)
{
	uint64_t at = addr - key->region.iova + key->region.offset;
	uint64_t page_size = 1ULL << key->region.shift;

	if (key->type == LABNIC_KEY_DMA)
		return dma_copy(port, addr, data, len, write);
	while (len) {
		size_t n = MIN(len, page_size - at % page_size);

		if (!dma_copy(port, key->pages[at / page_size] + at % page_size,
			      data, n, write))
			return false;
		at += n;
		data += n;
		len -= n;
	}
	return true;
}

/* Copies from @offset within a list of local buffers. */
bool sges_copy(struct port *port, uint32_t pd, const struct rxe_sge *sges,
	       uint32_t nr_sges, uint32_t offset, void *data, size_t len,
	       bool write)
{
	for (uint32_t i = 0; i < nr_sges && len; i++) {
		struct rxe_sge sge = sges[i];
		struct key *key;
		size_t n;

		if (offset >= sge.length) {
			offset -= sge.length;
			continue;
		}
		n = MIN(len, sge.length - offset);
		key = key_check(port, pd, sge.lkey, sge.addr + offset, n,
				write ? IBV_ACCESS_LOCAL_WRITE : 0);
		if (!key ||
		    !key_copy(port, key, sge.addr + offset, data, n, write))
			return false;
		offset = 0;
		data += n;
		len -= n;
	}
	return !len;
}
