// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The network interface, with checksum, segmentation and receive offloads. */

#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/virtio_net.h>
#if __has_include(<net/page_pool/helpers.h>)
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

#include "labnic.h"

#define TX_ENTRIES 1023
#define RX_ENTRIES 4095
#define FRAME_ENTRIES (MAX_SKB_FRAGS + 1)
/* So much of a frame is copied, which holds all its headers. */
#define RX_COPY 256
#define MTU_MAX 9600
#define OFFLOADS                                                     \
	(NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_TSO | NETIF_F_TSO6 | \
	 NETIF_F_TSO_ECN)

/* The last of a frame has its @skb. */
struct labnic_tx_slot {
	struct sk_buff *skb;
	bool fragment;
};

static u32 labnic_tx_room(const struct labnic *nic)
{
	return (READ_ONCE(nic->tx_clean) - READ_ONCE(nic->tx_head) - 1) &
	       nic->tx.mask;
}

static struct sk_buff *labnic_tx_unmap(struct labnic *nic, u32 index)
{
	struct labnic_buffer *buffer = labnic_ring_at(&nic->tx, index);

	if (nic->tx_slots[index].fragment)
		dma_unmap_page(&nic->pdev->dev, buffer->addr, buffer->len,
			       DMA_TO_DEVICE);
	else
		dma_unmap_single(&nic->pdev->dev, buffer->addr, buffer->len,
				 DMA_TO_DEVICE);
	return nic->tx_slots[index].skb;
}

static int labnic_tx_map(struct labnic *nic, struct sk_buff *skb)
{
	struct labnic_buffer *buffer = labnic_ring_at(&nic->tx, nic->tx_head);
	int i, frags = skb_shinfo(skb)->nr_frags;
	struct device *dev = &nic->pdev->dev;
	u32 at = nic->tx_head, undo;

	if (virtio_net_hdr_from_skb(skb, &buffer->offloads, true, false, 0))
		return -EINVAL;
	if (skb_is_gso(skb))
		buffer->offloads.hdr_len = skb_tcp_all_headers(skb);

	for (i = -1; i < frags; i++, at = labnic_ring_next(&nic->tx, at)) {
		buffer = labnic_ring_at(&nic->tx, at);
		if (i < 0) {
			buffer->len = skb_headlen(skb);
			buffer->addr = dma_map_single(dev, skb->data,
						      buffer->len,
						      DMA_TO_DEVICE);
		} else {
			const skb_frag_t *frag = &skb_shinfo(skb)->frags[i];

			buffer->len = skb_frag_size(frag);
			buffer->addr = skb_frag_dma_map(dev, frag, 0,
							buffer->len,
							DMA_TO_DEVICE);
		}
		if (dma_mapping_error(dev, buffer->addr))
			goto unmap;
		buffer->more = i + 1 < frags;
		nic->tx_slots[at].skb = buffer->more ? NULL : skb;
		nic->tx_slots[at].fragment = i >= 0;
	}
	WRITE_ONCE(nic->tx_head, at);
	return 0;

unmap:
	for (undo = nic->tx_head; undo != at;
	     undo = labnic_ring_next(&nic->tx, undo))
		labnic_tx_unmap(nic, undo);
	return -ENOMEM;
}

static netdev_tx_t labnic_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct labnic *nic = netdev_priv(netdev);
	unsigned int len = skb->len;

	if (labnic_tx_map(nic, skb)) {
		netdev->stats.tx_dropped++;
		dev_kfree_skb_any(skb);
		len = 0;
	} else {
		netdev->stats.tx_packets++;
		netdev->stats.tx_bytes += len;
		skb_tx_timestamp(skb);
	}
	if (labnic_tx_room(nic) < FRAME_ENTRIES)
		netif_stop_queue(netdev);
	/* Frames that the NIC has not been told of will wake a stopped queue. */
	if (__netdev_sent_queue(netdev, len, netdev_xmit_more())) {
		/* The entries before the index. */
		smp_store_release(&nic->tx.queue->producer, nic->tx_head);
		labnic_ring_doorbell(nic);
	}
	return NETDEV_TX_OK;
}

static u32 labnic_consumer(const struct labnic_ring *ring)
{
	/* The index before the entries. */
	return smp_load_acquire(&ring->queue->consumer);
}

static void labnic_tx_clean(struct labnic *nic, u32 end, int budget)
{
	unsigned int frames = 0, bytes = 0;
	u32 at;

	for (at = nic->tx_clean; at != end;
	     at = labnic_ring_next(&nic->tx, at)) {
		struct sk_buff *skb = labnic_tx_unmap(nic, at);

		if (!skb)
			continue;
		frames++;
		bytes += skb->len;
		napi_consume_skb(skb, budget);
	}
	WRITE_ONCE(nic->tx_clean, end);
	netdev_completed_queue(nic->netdev, frames, bytes);
}

/* Returns whether the ring is full. */
static bool labnic_rx_fill(struct labnic *nic)
{
	struct labnic_ring *rx = &nic->rx;
	u32 at = rx->queue->producer;

	for (; labnic_ring_next(rx, at) != nic->rx_clean;
	     at = labnic_ring_next(rx, at)) {
		struct labnic_buffer *buffer = labnic_ring_at(rx, at);

		nic->rx_pages[at] = page_pool_dev_alloc_pages(nic->pool);
		if (!nic->rx_pages[at])
			break;
		buffer->addr = page_pool_get_dma_addr(nic->rx_pages[at]);
	}
	/* The entries before the index. */
	smp_store_release(&rx->queue->producer, at);
	return labnic_ring_next(rx, at) == nic->rx_clean;
}

/* Takes the oldest frame's pages. With no @skb, they are only given back. */
static void labnic_rx_take(struct labnic *nic, struct sk_buff *skb)
{
	const struct labnic_buffer *buffer;

	do {
		struct page *page = nic->rx_pages[nic->rx_clean];
		u32 copied = 0;

		buffer = labnic_ring_at(&nic->rx, nic->rx_clean);
		nic->rx_clean = labnic_ring_next(&nic->rx, nic->rx_clean);
		dma_sync_single_for_cpu(&nic->pdev->dev, buffer->addr,
					buffer->len, DMA_FROM_DEVICE);
		if (skb && !skb->len) {
			copied = min_t(u32, buffer->len, RX_COPY);
			skb_put_data(skb, page_address(page), copied);
		}
		if (skb && copied < buffer->len)
			skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, page,
					copied, buffer->len - copied,
					PAGE_SIZE);
		else
			page_pool_recycle_direct(nic->pool, page);
	} while (buffer->more);
}

static void labnic_rx_frame(struct labnic *nic)
{
	const struct labnic_buffer *first = labnic_ring_at(&nic->rx,
							   nic->rx_clean);
	struct sk_buff *skb = napi_alloc_skb(&nic->napi, RX_COPY);
	struct net_device *netdev = nic->netdev;

	if (skb)
		skb_mark_for_recycle(skb);
	labnic_rx_take(nic, skb);
	if (!skb || virtio_net_hdr_to_skb(skb, &first->offloads, true)) {
		netdev->stats.rx_dropped++;
		kfree_skb(skb);
		return;
	}
	netdev->stats.rx_packets++;
	netdev->stats.rx_bytes += skb->len;
	if (skb->ip_summed == CHECKSUM_NONE)
		skb->ip_summed = CHECKSUM_UNNECESSARY;
	skb->protocol = eth_type_trans(skb, netdev);
	napi_gro_receive(&nic->napi, skb);
}

static int labnic_poll(struct napi_struct *napi, int budget)
{
	struct labnic *nic = container_of(napi, struct labnic, napi);
	u32 end = labnic_consumer(&nic->rx);
	int done;

	labnic_tx_clean(nic, labnic_consumer(&nic->tx), budget);
	if (netif_queue_stopped(nic->netdev) && netif_carrier_ok(nic->netdev) &&
	    labnic_tx_room(nic) >= FRAME_ENTRIES)
		netif_wake_queue(nic->netdev);
	if (!budget)
		return 0;

	for (done = 0; done < budget && nic->rx_clean != end; done++)
		labnic_rx_frame(nic);
	if (!labnic_rx_fill(nic) || done == budget)
		return budget;

	if (napi_complete_done(napi, done)) {
		labnic_arm(nic, &nic->rx.queue->armed);
		if (READ_ONCE(nic->rx_clean) != labnic_consumer(&nic->rx) ||
		    READ_ONCE(nic->tx_clean) != labnic_consumer(&nic->tx))
			napi_schedule(napi);
	}
	return done;
}

static void labnic_free_queues(struct labnic *nic)
{
	for (; nic->rx.queue && nic->rx_clean != nic->rx.queue->producer;
	     nic->rx_clean = labnic_ring_next(&nic->rx, nic->rx_clean))
		page_pool_put_full_page(nic->pool, nic->rx_pages[nic->rx_clean],
					false);
	page_pool_destroy(nic->pool);
	labnic_ring_destroy(nic, &nic->rx);
	labnic_ring_destroy(nic, &nic->tx);
	kvfree(nic->rx_pages);
	kvfree(nic->tx_slots);
}

static int labnic_open(struct net_device *netdev)
{
	struct labnic_command start = { .op = LABNIC_START };
	struct labnic *nic = netdev_priv(netdev);
	struct page_pool_params pool = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV,
		.pool_size = RX_ENTRIES,
		.nid = NUMA_NO_NODE,
		.dev = &nic->pdev->dev,
		.dma_dir = DMA_FROM_DEVICE,
		.max_len = PAGE_SIZE,
	};
	int err;

	nic->pool = page_pool_create(&pool);
	if (IS_ERR(nic->pool))
		return PTR_ERR(nic->pool);
	nic->tx_head = 0;
	nic->tx_clean = 0;
	nic->rx_clean = 0;
	nic->tx_slots = kvcalloc(TX_ENTRIES + 1, sizeof(*nic->tx_slots),
				 GFP_KERNEL);
	nic->rx_pages = kvcalloc(RX_ENTRIES + 1, sizeof(*nic->rx_pages),
				 GFP_KERNEL);
	err = -ENOMEM;
	if (!nic->tx_slots || !nic->rx_pages ||
	    labnic_ring_create(nic, &nic->tx, TX_ENTRIES,
			       sizeof(struct labnic_buffer), 0, 0) ||
	    labnic_ring_create(nic, &nic->rx, RX_ENTRIES,
			       sizeof(struct labnic_buffer), 0, 0))
		goto free;
	start.ethernet.tx = nic->tx.id;
	start.ethernet.rx = nic->rx.id;
	err = labnic_command(nic, &start, NULL, 0);
	if (err)
		goto free;

	napi_enable(&nic->napi);
	netif_carrier_on(netdev);
	netif_start_queue(netdev);
	labnic_dispatch(nic, IB_EVENT_PORT_ACTIVE);
	/* The first poll fills the ring, and arms it. */
	local_bh_disable();
	napi_schedule(&nic->napi);
	local_bh_enable();
	return 0;

free:
	labnic_free_queues(nic);
	return err;
}

static int labnic_stop(struct net_device *netdev)
{
	struct labnic *nic = netdev_priv(netdev);

	netif_carrier_off(netdev);
	labnic_dispatch(nic, IB_EVENT_PORT_ERR);
	napi_disable(&nic->napi);
	netif_tx_disable(netdev);
	/* A poll that has let go of the NAPI may still be arming the ring. */
	synchronize_net();
	labnic_delete(nic, LABNIC_STOP, 0);
	labnic_tx_clean(nic, nic->tx_head, 0);
	netdev_reset_queue(netdev);
	labnic_free_queues(nic);
	return 0;
}

const struct net_device_ops labnic_netdev_ops = {
	.ndo_open = labnic_open,
	.ndo_stop = labnic_stop,
	.ndo_start_xmit = labnic_xmit,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
};

static int labnic_link_settings(struct net_device *netdev,
				struct ethtool_link_ksettings *settings)
{
	struct labnic *nic = netdev_priv(netdev);

	settings->base.speed = readl(&nic->regs->settings[LABNIC_RATE_MBIT]);
	settings->base.duplex = DUPLEX_FULL;
	return 0;
}

static const struct ethtool_ops labnic_ethtool_ops = {
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = labnic_link_settings,
	.get_ts_info = ethtool_op_get_ts_info,
};

void labnic_ethernet_init(struct labnic *nic)
{
	struct net_device *netdev = nic->netdev;
	u8 mac[ETH_ALEN];

	memcpy_fromio(mac, nic->regs->mac, sizeof(mac));
	eth_hw_addr_set(netdev, mac);
	netdev->netdev_ops = &labnic_netdev_ops;
	netdev->ethtool_ops = &labnic_ethtool_ops;
	netdev->max_mtu = MTU_MAX;
	netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE | IFF_UNICAST_FLT;
	netdev->hw_features = OFFLOADS;
	netdev->vlan_features = OFFLOADS | NETIF_F_HIGHDMA;
	netdev->features = netdev->vlan_features | NETIF_F_RXCSUM |
			   NETIF_F_GRO_HW;
	netif_napi_add(netdev, &nic->napi, labnic_poll);
	netif_carrier_off(netdev);
}
