# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The preload shim and the rdmasock tool. Everything is written under $(O).

O ?= $(abspath ../build/out)

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -I../uapi \
	-Icommon $(CPPFLAGS) $(CFLAGS)
HEADERS := $(wildcard ../uapi/*.h */*.h tool/*/*.h)

TOOL := $(O)/bin/rdmasock
SHIM := $(O)/lib/librdmasock-preload.so

all: $(TOOL) $(SHIM)

$(TOOL): $(wildcard tool/*.c tool/*/*.c common/*.c) $(HEADERS) Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -Itool $(LDFLAGS) -o $@ $(filter %.c,$^) -lmnl \
		-ljson-c

# The shim enters other people's programs, so it needs nothing but libc.
$(SHIM): $(wildcard preload/*.c) common/family.c common/mode.c $(HEADERS) \
		Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -fPIC -fvisibility=hidden \
		-Wl,-z,defs,-z,now -o $@ $(filter %.c,$^) -pthread -ldl

clean:
	$(RM) $(TOOL) $(SHIM)

.PHONY: all clean
