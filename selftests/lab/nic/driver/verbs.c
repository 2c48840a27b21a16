// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The verbs device, which "rdma link add" makes; its port, GIDs and domains. */

#include <linux/if_vlan.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "labnic.h"

#define RXE_ABI_VERSION 2
#define MAX_FAST_REG_PAGES 65536

static int labnic_query_device(struct ib_device *dev,
			       struct ib_device_attr *attr,
			       struct ib_udata *udata)
{
	struct pci_dev *pdev = labnic_of(dev)->pdev;

	*attr = (struct ib_device_attr){
		.sys_image_guid = dev->node_guid,
		.vendor_id = pdev->vendor,
		.vendor_part_id = pdev->device,
		.device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS |
				    IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_PORT_ACTIVE_EVENT,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.max_mr_size = (u64)LABNIC_MAX_PAGES * PAGE_SIZE,
		.page_size_cap = labnic_profile(dev)->page_sizes,
		.max_mr = labnic_profile(dev)->max_keys,
		.max_fast_reg_page_list_len = MAX_FAST_REG_PAGES,
		.max_pd = INT_MAX,
		.max_ah = INT_MAX,
		.max_qp = LABNIC_MAX_QPS,
		.max_qp_wr = LABNIC_MAX_WRS,
		.max_send_sge = LABNIC_MAX_SGES,
		.max_recv_sge = LABNIC_MAX_SGES,
		.max_sge_rd = LABNIC_MAX_SGES,
		.max_sgl_rd = labnic_profile(dev)->max_sgl_rd,
		.max_qp_rd_atom = LABNIC_MAX_READS,
		.max_qp_init_rd_atom = LABNIC_MAX_READS,
		.max_res_rd_atom = LABNIC_MAX_READS * LABNIC_MAX_QPS,
		.atomic_cap = IB_ATOMIC_HCA,
		.max_cq = LABNIC_MAX_QPS,
		.max_cqe = LABNIC_MAX_CQES,
		.max_srq = LABNIC_MAX_QPS,
		.max_srq_wr = LABNIC_MAX_WRS,
		.max_srq_sge = LABNIC_MAX_SGES,
		.max_pkeys = 1,
		.local_ca_ack_delay = 15,
	};
	return 0;
}

static int labnic_query_port(struct ib_device *dev, u32 port,
			     struct ib_port_attr *attr)
{
	struct net_device *netdev = labnic_of(dev)->netdev;
	bool up = netif_carrier_ok(netdev);

	*attr = (struct ib_port_attr){
		.state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN,
		.phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP :
				   IB_PORT_PHYS_STATE_DISABLED,
		.max_mtu = IB_MTU_4096,
		.active_mtu = iboe_get_mtu(READ_ONCE(netdev->mtu)) ?:
								     IB_MTU_256,
		.gid_tbl_len = LABNIC_MAX_GIDS,
		.ip_gids = true,
		.port_cap_flags = IB_PORT_CM_SUP,
		.max_msg_sz = SZ_1G,
		.pkey_tbl_len = 1,
		.max_vl_num = 1,
		.active_width = IB_WIDTH_1X,
		.active_speed = IB_SPEED_DDR,
	};
	return 0;
}

static int labnic_port_immutable(struct ib_device *dev, u32 port,
				 struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->pkey_tbl_len = 1;
	immutable->gid_tbl_len = LABNIC_MAX_GIDS;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer labnic_link_layer(struct ib_device *dev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static int labnic_query_pkey(struct ib_device *dev, u32 port, u16 index,
			     u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return index ? -EINVAL : 0;
}

static int labnic_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct labnic_command command = { .op = LABNIC_ADD_GID,
					  .id = attr->index };

	memcpy(command.gid.raw, attr->gid.raw, sizeof(command.gid.raw));
	return rdma_read_gid_l2_fields(attr, &command.gid.vlan, NULL) ?:
		       labnic_command(labnic_of(attr->device), &command, NULL,
				      0);
}

static int labnic_del_gid(const struct ib_gid_attr *attr, void **context)
{
	labnic_delete(labnic_of(attr->device), LABNIC_DELETE_GID, attr->index);
	return 0;
}

static int labnic_alloc_ucontext(struct ib_ucontext *context,
				 struct ib_udata *udata)
{
	return 0;
}

static void labnic_forget_ucontext(struct ib_ucontext *context)
{
}

static int labnic_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	to_labnic(pd, pd)->number =
		atomic_inc_return(&to_labnic(dev, pd->device)->last_pd);
	return 0;
}

static int labnic_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* A program gets no number for it, and so puts the route in each request. */
static int labnic_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr,
			    struct ib_udata *udata)
{
	const struct ib_global_route *route = rdma_ah_read_grh(attr->ah_attr);
	struct rxe_global_route *kept = &to_labnic(ah, ah)->route;

	memcpy(kept->dgid.raw, route->dgid.raw, sizeof(kept->dgid.raw));
	kept->sgid_index = route->sgid_index;
	return 0;
}

static int labnic_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

/* Any context. */
void labnic_dispatch(struct labnic *nic, enum ib_event_type type)
{
	struct ib_event event = { .event = type, .element.port_num = 1 };
	struct labnic_dev *dev;

	rcu_read_lock();
	dev = rcu_dereference(nic->rdma);
	if (dev && ib_device_try_get(&dev->ib)) {
		event.device = &dev->ib;
		ib_dispatch_event(&event);
		ib_device_put(&dev->ib);
	}
	rcu_read_unlock();
}

static void labnic_dealloc_driver(struct ib_device *ib)
{
	struct labnic_dev *dev = to_labnic(dev, ib);

	if (rcu_access_pointer(dev->nic->rdma) != dev)
		return;
	RCU_INIT_POINTER(dev->nic->rdma, NULL);
	synchronize_rcu();
}

static const struct ib_device_ops labnic_ops = {
	.owner = THIS_MODULE,
	.uverbs_abi_ver = RXE_ABI_VERSION,
	.dealloc_driver = labnic_dealloc_driver,
	.query_device = labnic_query_device,
	.query_port = labnic_query_port,
	.get_port_immutable = labnic_port_immutable,
	.get_link_layer = labnic_link_layer,
	.query_pkey = labnic_query_pkey,
	.add_gid = labnic_add_gid,
	.del_gid = labnic_del_gid,
	.alloc_ucontext = labnic_alloc_ucontext,
	.dealloc_ucontext = labnic_forget_ucontext,
	.disassociate_ucontext = labnic_forget_ucontext,
	.mmap = labnic_mmap,
	.mmap_free = labnic_mmap_free,
	.alloc_pd = labnic_alloc_pd,
	.dealloc_pd = labnic_dealloc_pd,
	.create_ah = labnic_create_ah,
	.create_user_ah = labnic_create_ah,
	.destroy_ah = labnic_destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, labnic_ucontext, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, labnic_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, labnic_ah, ib),
};

static int labnic_newlink(const char *name, struct net_device *netdev)
{
	struct labnic *nic = netdev_priv(netdev);
	struct labnic_dev *dev;
	struct ib_device *ib;
	int err;

	if (netdev->netdev_ops != &labnic_netdev_ops)
		return -EOPNOTSUPP;
	dev = ib_alloc_device(labnic_dev, ib);
	if (!dev)
		return -ENOMEM;
	dev->nic = nic;
	dev->profile = labnic_next_profile();
	ib = &dev->ib;
	ib->node_type = RDMA_NODE_IB_CA;
	ib->phys_port_cnt = 1;
	ib->num_comp_vectors = nic->nr_irqs - LABNIC_VECTOR_COMPLETION;
	ib->dev.parent = &nic->pdev->dev;
	ib->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
			       BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	snprintf(ib->node_desc, sizeof(ib->node_desc), KBUILD_MODNAME " %s",
		 dev->profile->name);
	addrconf_addr_eui48((u8 *)&ib->node_guid, netdev->dev_addr);
	ib_set_device_ops(ib, &labnic_ops);
	ib_set_device_ops(ib, &labnic_cq_ops);
	ib_set_device_ops(ib, &labnic_mr_ops);
	ib_set_device_ops(ib, &labnic_qp_ops);
	ib_set_device_ops(ib, &labnic_post_ops);
	ib_set_device_ops(ib, &labnic_counter_ops);
	ib->ops.driver_id = dev->profile->driver;

	if (cmpxchg((struct labnic_dev __force **)&nic->rdma, NULL, dev))
		err = -EEXIST;
	else
		err = ib_device_set_netdev(ib, netdev, 1) ?:
			      ib_register_device(ib, name, &nic->pdev->dev);
	if (err)
		ib_dealloc_device(ib);
	return err;
}

struct rdma_link_ops labnic_link_ops = {
	.type = "nic",
	.newlink = labnic_newlink,
};
