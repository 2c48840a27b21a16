# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The kselftests. Everything is written under $(O).

O ?= $(abspath ../build/out)
KSELFTEST_INC ?= $(abspath ../build/cache/kselftest)

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -pthread \
	-I../uapi -I../userspace/lib -Iharness -isystem $(KSELFTEST_INC) \
	$(CPPFLAGS) $(CFLAGS)

# Tests run in this order, then in the order of their files.
SOURCES := $(foreach dir,harness stream message programs,\
	$(sort $(wildcard $(dir)/*.c))) counters.c family.c
OBJECTS := $(SOURCES:%.c=$(O)/obj/selftests/%.o)
vpath %.c ../userspace/lib

TESTS := $(O)/bin/rdmasock-tests
MAKER := $(O)/bin/rdmasock-socket-maker

all: $(TESTS) $(MAKER)

$(TESTS): $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -lmnl -ljson-c

$(MAKER): socket-maker.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $<

$(O)/obj/selftests/%.o: %.c Makefile | $(KSELFTEST_INC)/kselftest.h
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(KSELFTEST_INC)/kselftest.h:
	$(MAKE) -C .. kselftest-headers

run_tests: all
	$(MAKE) -C ../userspace O=$(O)
	PATH="$(O)/bin:$$PATH" ./suite $(ONLY)

clean:
	$(RM) -r $(TESTS) $(MAKER) $(O)/obj/selftests

-include $(OBJECTS:.o=.d)

.PHONY: all run_tests clean
