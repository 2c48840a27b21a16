# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The tests of bad input. Everything is written under $(O).

O ?= $(abspath ../../build/out)
LIB := ../../userspace/common
MODULE := ../../module

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu2x -Wall -Wextra -Werror -D_GNU_SOURCE -pthread \
	-I../../uapi -I$(LIB) -I$(MODULE) -I$(MODULE)/tests/host $(CPPFLAGS) \
	$(CFLAGS)

PEER := $(O)/bin/rdmasock-peer
CALLS := $(O)/bin/rdmasock-random-calls
SHARED := lab.c lab.h $(LIB)/family.c $(MODULE)/tests/dice.h Makefile \
	$(wildcard ../../uapi/*.h $(LIB)/*.h)

all: $(PEER) $(CALLS)

$(PEER): $(wildcard *.[ch]) $(SHARED) $(LIB)/counters.c \
	$(addprefix $(MODULE)/link/,wire.c wire.h credit.h)
$(PEER): LDLIBS := -lrdmacm -libverbs -lmnl
$(CALLS): $(wildcard random/*.[ch]) $(SHARED)

$(PEER) $(CALLS):
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -I. $(LDFLAGS) -o $@ $(filter %.c,$^) $(LDLIBS)

clean:
	$(RM) $(PEER) $(CALLS)

.PHONY: all clean
