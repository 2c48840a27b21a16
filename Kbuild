# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

ccflags-y := -I$(src)/module -I$(src)/uapi
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

core := main account addr net path rules settings stamp trace
core += netlink netlink_drain netlink_link netlink_route netlink_socket

obj-m := rdmasock.o
rdmasock-y := $(core:%=module/%.o)

parts := stream message link carrier tests strict
include $(parts:%=$(src)/module/%/Kbuild.include)
