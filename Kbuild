# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

ccflags-y := -I$(src)/module -I$(src)/uapi

obj-m := rdmasock.o
rdmasock-y := module/main.o
