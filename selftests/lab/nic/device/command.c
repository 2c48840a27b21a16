// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The driver's commands, one at a time. */

#include <errno.h>

#include "nic.h"

static int set_gid(struct port *port, uint32_t index, struct labnic_gid gid)
{
	if (index >= LABNIC_MAX_GIDS)
		return -EINVAL;
	port->gids[index] = gid;
	port->nr_gids = MAX(port->nr_gids, index + 1);
	return 0;
}

static void reset(struct port *port)
{
	struct qp *qp;

	LIST_FOREACH(qp, &port->all_qps, entry)
		if (!qp->init.datagram)
			qp_fail(qp);
	post_event(port, LABNIC_VECTOR_ASYNC, LABNIC_EVENT_FATAL, 0);
}

static int execute(struct port *port, const struct labnic_command *command)
{
	switch (command->op) {
	case LABNIC_SET_IOMMU:
		return dma_use_iommu(port, command->iommu.root,
				     command->iommu.bus, command->iommu.devfn);
	case LABNIC_ADD_RING:
		return ring_add(port, command);
	case LABNIC_DELETE_RING:
		return ring_delete(port, command->id);
	case LABNIC_ADD_KEY:
		return key_add(port, command);
	case LABNIC_DELETE_KEY:
		return key_delete(port, command->id);
	case LABNIC_ADD_GID:
		return set_gid(port, command->id, command->gid);
	case LABNIC_DELETE_GID:
		return set_gid(port, command->id, (struct labnic_gid){});
	case LABNIC_ADD_QP:
		return qp_add(port, command);
	case LABNIC_MODIFY_QP:
		return qp_modify(port, command);
	case LABNIC_DELETE_QP:
		return qp_delete(port, command->id);
	case LABNIC_START:
		return ethernet_start(port, command);
	case LABNIC_STOP:
		ethernet_stop(port);
		return 0;
	case LABNIC_RESET:
		reset(port);
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

void command_check(struct port *port)
{
	struct labnic_regs *regs = port->regs;
	uint32_t asked = load(regs->asked);
	struct labnic_command command;

	if (asked == regs->answered)
		return;
	command = regs->command;
	regs->error = -execute(port, &command);
	store(regs->answered, asked);
}
