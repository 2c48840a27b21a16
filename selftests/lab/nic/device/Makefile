# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The process behind the lab's NICs. It runs outside the guests.

O ?= $(abspath ../../../../build/nic)
CFLAGS ?= -O2 -g

$(O)/labnic: $(wildcard *.[ch]) ../abi.h Makefile
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -I.. $(CPPFLAGS) \
		$(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^)
