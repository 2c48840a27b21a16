# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The benchmark. Everything is written under $(O).

O ?= $(abspath ../../build/out)
LIB := ../../userspace/common

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -pthread \
	-I../../uapi -I$(LIB) $(CPPFLAGS) $(CFLAGS)

BENCH := $(O)/bin/rdmasock-bench
SMC_PRELOAD := $(O)/lib/librdmasock-bench-smc.so

all: $(BENCH) $(SMC_PRELOAD)

$(BENCH): $(wildcard *.[ch] ../../uapi/*.h $(LIB)/*.h) $(LIB)/counters.c \
		$(LIB)/family.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) -ldl -lmnl \
		-ljson-c -lm

$(SMC_PRELOAD): preload/smc.c smc.h Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -fPIC -o $@ $<

clean:
	$(RM) $(BENCH) $(SMC_PRELOAD)

.PHONY: all clean
