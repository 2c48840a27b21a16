# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The programs of long/run. The other files here are part of ../Makefile's suite.

O ?= $(abspath ../../build/out)
LIB := ../../userspace/common

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -I../../uapi \
	-I$(LIB) $(CPPFLAGS) $(CFLAGS)

PROGRAMS := $(O)/bin/rdmasock-long-counter $(O)/bin/rdmasock-long-crowd

all: $(PROGRAMS)

$(O)/bin/rdmasock-long-%: long/%.c long/long.h $(LIB)/family.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^)

clean:
	$(RM) $(PROGRAMS)

.PHONY: all clean
