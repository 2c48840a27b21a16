# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

ccflags-y := -I$(src)/module -I$(src)/uapi
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

core := main addr net netlink settings trace
stream := ulp options propose recv send state wait
message := socket dest inbox port recv send
link := link call carry dial greeter hail \
	lane pack pulse pump receive recover wire \
	flow loan offer opener pull read seg write
carrier := local tcp rdma_batch rdma_cm rdma_device rdma_listen rdma_pull rdma_qp

obj-m := rdmasock.o
rdmasock-y := $(core:%=module/%.o) \
	$(stream:%=module/stream/%.o) \
	$(message:%=module/message/%.o) \
	$(link:%=module/link/%.o) \
	$(carrier:%=module/carrier/%.o)

include $(src)/module/tests/Kbuild.include
include $(src)/module/strict/Kbuild.include
