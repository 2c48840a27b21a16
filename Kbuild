# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

ccflags-y := -I$(src)/module -I$(obj)/module -I$(src)/uapi
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

obj-m := rdmasock.o
rdmasock-y := module/main.o

parts := base link carrier stream message netlink

# RDMASOCK_TESTING=1 adds what only tests need: fault injection, the origin
# parameter, the KUnit suites and, with RDMASOCK_STRICT=1, strict mode.
ifdef RDMASOCK_TESTING
ccflags-y += -DRDMASOCK_TESTING
parts += tests strict
endif

include $(parts:%=$(src)/module/%/Kbuild.include)
# Last, as it needs the list of objects.
include $(src)/module/compat/Kbuild.include
