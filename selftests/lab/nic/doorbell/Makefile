# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The preload that gives programs the NIC's doorbell. It runs in the guests.

O ?= $(abspath ../../../../build/out)
CFLAGS ?= -O2 -g

$(O)/lib/liblabnic-doorbell.so: doorbell.c ../abi.h Makefile
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -I.. $(CPPFLAGS) \
		$(CFLAGS) $(LDFLAGS) -shared -fPIC -o $@ $< -ldl
