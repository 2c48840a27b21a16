# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The library's tests. Everything is written under $(O).

O ?= $(abspath ../../build/out)
KSELFTEST_INC ?= $(abspath ../../build/cache/kselftest)
LIB := ../../userspace/common
LIBRARY := ../../userspace/librdmasock

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -pthread \
	-I../../uapi -I$(LIB) -I$(LIBRARY) -I../harness \
	-isystem $(KSELFTEST_INC) $(CPPFLAGS) $(CFLAGS)

TESTS := $(O)/bin/rdmasock-library-tests

all: $(TESTS)

# Cases run in this order.
$(TESTS): main.c sockets.c regions.c groups.c culprits.c examples.c cases.h \
		../harness/check.c ../harness/pattern.c $(LIB)/counters.c \
		$(LIBRARY)/librdmasock.h Makefile | library
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) -lmnl \
		-L$(O)/lib -lrdmasock -Wl,-rpath,'$$ORIGIN/../lib'

library:
	$(MAKE) -C $(LIBRARY) O=$(O)

clean:
	$(RM) $(TESTS)

.PHONY: all library clean
