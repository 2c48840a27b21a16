# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# librdmasock. Everything is written under $(O).

O ?= $(abspath ../../build/out)

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -I../../uapi \
	-I../common $(CPPFLAGS) $(CFLAGS)

SONAME := librdmasock.so.1
LIBRARY := $(O)/lib/librdmasock.so

all: $(LIBRARY)

$(LIBRARY): $(O)/lib/$(SONAME)
	ln -sf $(SONAME) $@

$(O)/lib/$(SONAME): $(sort $(wildcard *.[ch])) ../common/family.c \
		../common/family.h ../../uapi/rdmasock.h librdmasock.map Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -fPIC -pthread \
		-Wl,-soname,$(SONAME),--version-script=librdmasock.map \
		-Wl,-z,defs -o $@ $(filter %.c,$^)

clean:
	$(RM) $(LIBRARY) $(O)/lib/$(SONAME)

.PHONY: all clean
