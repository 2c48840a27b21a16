# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The examples, against the library in this tree. Everything is written under $(O).

O ?= $(abspath ../../build/out)

CFLAGS ?= -O2 -g
ALL_CFLAGS := -Wall -Wextra -Werror -I../../uapi -I../librdmasock $(CPPFLAGS) \
	$(CFLAGS)

EXAMPLES := $(patsubst %.c,$(O)/bin/rdmasock-example-%,$(wildcard *.c))

all: $(EXAMPLES)

$(O)/bin/rdmasock-example-%: %.c ../librdmasock/librdmasock.h Makefile | library
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $< -L$(O)/lib -lrdmasock \
		-Wl,-rpath,'$$ORIGIN/../lib'

library:
	$(MAKE) -C ../librdmasock O=$(O)

clean:
	$(RM) $(EXAMPLES)

.PHONY: all library clean
