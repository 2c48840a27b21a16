// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reaching a guest's memory. Behind an IOMMU each access walks the guest's VT-d
 * tables, with no cache, so an address fails from the moment it is unmapped.
 */

#include <errno.h>
#include <string.h>

#include "nic.h"

#define VTD_ENTRY_SIZE 16
#define VTD_PRESENT 1
#define VTD_READ 1
#define VTD_WRITE 2
#define VTD_LARGE_PAGE 0x80
#define VTD_ADDRESS 0x000ffffffffff000ULL
#define VTD_LEVEL_BITS 9
/* In a context entry: the translation's type, and the address width. */
#define VTD_TYPE 0xc
#define VTD_PASS_THROUGH 0x8
#define VTD_WIDTH 0x7

#define NOWHERE UINT64_MAX

static uint64_t table_entry(const struct port *port, uint64_t at)
{
	if (at > port->ram_size - sizeof(uint64_t))
		return 0;
	return load(*(uint64_t *)(port->ram + at));
}

int dma_use_iommu(struct port *port, uint64_t root, uint8_t bus, uint8_t devfn)
{
	uint64_t entry =
		table_entry(port, (root & VTD_ADDRESS) + bus * VTD_ENTRY_SIZE);

	if (!(entry & VTD_PRESENT))
		return -ENODEV;
	port->iommu_context = (entry & VTD_ADDRESS) + devfn * VTD_ENTRY_SIZE;
	return 0;
}

static uint64_t walk(const struct port *port, uint64_t addr, bool write)
{
	uint64_t entry = table_entry(port, port->iommu_context);
	int levels = 2 +
		     (table_entry(port, port->iommu_context + 8) & VTD_WIDTH);
	int shift = LABNIC_PAGE_SHIFT + levels * VTD_LEVEL_BITS;

	if (!(entry & VTD_PRESENT))
		return NOWHERE;
	if ((entry & VTD_TYPE) == VTD_PASS_THROUGH)
		return addr;
	if (shift >= 64 || addr >> shift)
		return NOWHERE;
	do {
		uint64_t index;

		shift -= VTD_LEVEL_BITS;
		index = addr >> shift & ((1 << VTD_LEVEL_BITS) - 1);
		entry = table_entry(port, (entry & VTD_ADDRESS) +
						  index * sizeof(entry));
		if (!(entry & (write ? VTD_WRITE : VTD_READ)))
			return NOWHERE;
	} while (shift > LABNIC_PAGE_SHIFT && !(entry & VTD_LARGE_PAGE));
	return (entry & VTD_ADDRESS) + (addr & ((1ULL << shift) - 1));
}

/* The result holds to the end of the page. NULL is a fault, and is reported. */
uint8_t *dma_translate(struct port *port, uint64_t addr, bool write)
{
	uint64_t physical = port->iommu_context ? walk(port, addr, write) :
						  addr;

	if (physical < port->ram_size)
		return port->ram + physical;
	post_event(port, LABNIC_VECTOR_ASYNC, LABNIC_EVENT_DMA_FAULT,
		   addr >> LABNIC_PAGE_SHIFT);
	return NULL;
}

bool dma_copy(struct port *port, uint64_t addr, void *data, size_t len,
	      bool write)
{
	while (len) {
		size_t n = MIN(len, LABNIC_PAGE_SIZE - addr % LABNIC_PAGE_SIZE);
		uint8_t *memory = dma_translate(port, addr, write);

		if (!memory)
			return false;
		memcpy(write ? memory : data, write ? data : memory, n);
		addr += n;
		data += n;
		len -= n;
	}
	return true;
}
