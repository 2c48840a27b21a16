// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding the NIC; its commands and its interrupts. */

#include <linux/etherdevice.h>
#include <linux/iopoll.h>
#include <linux/module.h>

#include "labnic.h"

#define IVSHMEM_DEVICE_ID 0x1110
#define COMMAND_POLL_US 100
/* The NIC shares its machine with whatever else runs there. */
#define COMMAND_TIMEOUT_US (60 * USEC_PER_SEC)
/* The register of q35's IOMMU that says where its tables begin. */
#define VTD_ROOT_REGISTER 0xfed90020

int labnic_command(struct labnic *nic, const struct labnic_command *command,
		   const u64 *pages, u32 nr_pages)
{
	struct labnic_regs __iomem *regs = nic->regs;
	u32 asked, answered;
	int err;

	mutex_lock(&nic->command_mutex);
	memcpy_toio(&regs->command, command, sizeof(*command));
	memcpy_toio(regs->pages, pages, nr_pages * sizeof(*pages));
	asked = readl(&regs->asked) + 1;
	writel(asked, &regs->asked);
	labnic_ring_doorbell(nic);
	err = readl_poll_timeout(&regs->answered, answered, answered == asked,
				 COMMAND_POLL_US, COMMAND_TIMEOUT_US);
	if (!WARN(err, "labnic: command %u has no answer\n", command->op))
		err = -(int)readl(&regs->error);
	mutex_unlock(&nic->command_mutex);
	return err;
}

void labnic_delete(struct labnic *nic, enum labnic_op op, u32 id)
{
	struct labnic_command command = { .op = op, .id = id };
	int err = labnic_command(nic, &command, NULL, 0);

	WARN(err, "labnic: command %u has failed with %d\n", op, err);
}

static void labnic_qp_event(struct labnic *nic, u32 number,
			    enum ib_event_type type)
{
	struct ib_qp *qp = xa_load(&nic->qps, number);
	struct ib_event event = { .event = type, .element.qp = qp };

	if (!qp || !qp->event_handler)
		return;
	event.device = qp->device;
	qp->event_handler(&event, qp->qp_context);
}

/* Whoever destroys a queue waits for this handler once it cannot be found. */
static void labnic_event(struct labnic *nic, u32 type, u32 id)
{
	struct labnic_ring *ring;

	switch (type) {
	case LABNIC_EVENT_COMPLETION:
		ring = xa_load(&nic->rings, id);
		if (ring && ring->cq && ring->cq->comp_handler)
			ring->cq->comp_handler(ring->cq, ring->cq->cq_context);
		break;
	case LABNIC_EVENT_ESTABLISHED:
		labnic_qp_event(nic, id, IB_EVENT_COMM_EST);
		break;
	case LABNIC_EVENT_ACCESS_ERROR:
		labnic_qp_event(nic, id, IB_EVENT_QP_ACCESS_ERR);
		break;
	case LABNIC_EVENT_REQUEST_ERROR:
		labnic_qp_event(nic, id, IB_EVENT_QP_REQ_ERR);
		break;
	case LABNIC_EVENT_LAST_RECEIVE:
		labnic_qp_event(nic, id, IB_EVENT_QP_LAST_WQE_REACHED);
		break;
	case LABNIC_EVENT_FATAL:
		labnic_dispatch(nic, IB_EVENT_DEVICE_FATAL);
		break;
	/* These are a user's bugs, and the word fails the lab. */
	case LABNIC_EVENT_CQ_OVERRUN:
		dev_err_ratelimited(&nic->pdev->dev,
				    "BUG: completion queue %u has overrun\n",
				    id);
		break;
	case LABNIC_EVENT_DMA_FAULT:
		dev_err_ratelimited(&nic->pdev->dev,
				    "BUG: DMA to an unmapped page, %#x\n", id);
		break;
	}
}

static irqreturn_t labnic_event_irq(int number, void *data)
{
	struct labnic_irq *irq = data;
	struct labnic_events __iomem *events = irq->events;
	u32 at = readl(&events->consumer);

	while (at != readl(&events->producer)) {
		struct labnic_event __iomem *event =
			&events->at[at % LABNIC_MAX_EVENTS];

		labnic_event(irq->nic, readl(&event->type), readl(&event->id));
		writel(++at, &events->consumer);
	}
	return IRQ_HANDLED;
}

static irqreturn_t labnic_ethernet_irq(int number, void *data)
{
	struct labnic_irq *irq = data;

	napi_schedule_irqoff(&irq->nic->napi);
	return IRQ_HANDLED;
}

/* Each CPU gets a completion vector, as far as they go. */
static int labnic_request_irqs(struct labnic *nic)
{
	struct irq_affinity spread = { .pre_vectors =
					       LABNIC_VECTOR_COMPLETION };
	int i, err;

	nic->nr_irqs =
		pci_alloc_irq_vectors_affinity(nic->pdev,
					       LABNIC_VECTOR_COMPLETION + 1,
					       LABNIC_VECTORS,
					       PCI_IRQ_MSIX | PCI_IRQ_AFFINITY,
					       &spread);
	if (nic->nr_irqs < 0)
		return nic->nr_irqs;
	for (i = 0; i < nic->nr_irqs; i++) {
		struct labnic_irq *irq = &nic->irqs[i];

		irq->nic = nic;
		irq->events = &nic->regs->events[i];
		irq->number = pci_irq_vector(nic->pdev, i);
		err = devm_request_irq(&nic->pdev->dev, irq->number,
				       i == LABNIC_VECTOR_ETHERNET ?
					       labnic_ethernet_irq :
					       labnic_event_irq,
				       0, KBUILD_MODNAME, irq);
		if (err)
			return err;
	}
	return 0;
}

/* The NIC's DMA does not pass through QEMU, so it walks the tables itself. */
static int labnic_show_iommu(struct labnic *nic)
{
	struct labnic_command command = {
		.op = LABNIC_SET_IOMMU,
		.iommu.bus = nic->pdev->bus->number,
		.iommu.devfn = nic->pdev->devfn,
	};
	void __iomem *root;

	if (!device_iommu_mapped(&nic->pdev->dev))
		return 0;
	root = ioremap(VTD_ROOT_REGISTER, sizeof(command.iommu.root));
	if (!root)
		return -ENOMEM;
	command.iommu.root = readq(root);
	iounmap(root);
	return labnic_command(nic, &command, NULL, 0);
}

static int labnic_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct net_device *netdev;
	struct labnic *nic;
	int err;

	err = pcim_enable_device(pdev) ?:
		      dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	if (err)
		return err;
	dma_set_max_seg_size(&pdev->dev, SZ_2G);
	pci_set_master(pdev);

	netdev = devm_alloc_etherdev(&pdev->dev, sizeof(*nic));
	if (!netdev)
		return -ENOMEM;
	SET_NETDEV_DEV(netdev, &pdev->dev);
	nic = netdev_priv(netdev);
	nic->pdev = pdev;
	nic->netdev = netdev;
	nic->bar0 = pcim_iomap(pdev, 0, 0);
	nic->regs = pcim_iomap(pdev, 2, sizeof(*nic->regs));
	if (!nic->bar0 || !nic->regs)
		return -ENOMEM;
	mutex_init(&nic->command_mutex);
	xa_init_flags(&nic->rings, XA_FLAGS_ALLOC);
	xa_init_flags(&nic->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&nic->keys, XA_FLAGS_ALLOC);
	labnic_ethernet_init(nic);
	netdev->sysfs_groups[0] = &labnic_wire_group;

	return labnic_request_irqs(nic)	      ?:
		       labnic_show_iommu(nic) ?:
		       devm_register_netdev(&pdev->dev, netdev);
}

static const struct pci_device_id labnic_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT_QUMRANET, IVSHMEM_DEVICE_ID) },
	{}
};

static struct pci_driver labnic_driver = {
	.name = KBUILD_MODNAME,
	.id_table = labnic_ids,
	.probe = labnic_probe,
	.driver.suppress_bind_attrs = true,
};

/* A guest keeps its NICs until it ends, so there is no way to unload. */
static int __init labnic_init(void)
{
	int err = pci_register_driver(&labnic_driver);

	if (!err)
		rdma_link_register(&labnic_link_ops);
	return err;
}
module_init(labnic_init);

MODULE_DESCRIPTION("The lab's emulated RoCE NIC");
MODULE_LICENSE("Dual BSD/GPL");
