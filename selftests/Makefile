# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The kselftests. Everything is written under $(O).

O ?= $(abspath ../build/out)
KSELFTEST_INC ?= $(abspath ../build/cache/kselftest)

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE -pthread \
	-I../uapi -I../userspace/common -Iharness -isystem $(KSELFTEST_INC) \
	$(CPPFLAGS) $(CFLAGS)

# Tests run in this order, then in the order of their files.
sources = $(foreach dir,$(1),$(sort $(wildcard $(dir)/*.c)))
objects = $(patsubst %.c,$(O)/obj/selftests/%.o,\
	$(call sources,harness $(1)) counters.c family.c $(2))
OBJECTS := $(call objects,stream message programs)
FAULT_OBJECTS := $(call objects,fault,stream/stream.c message/message.c message/control.c \
	message/region.c)
vpath %.c ../userspace/common

TESTS := $(O)/bin/rdmasock-tests
FAULT_TESTS := $(O)/bin/rdmasock-fault-tests
MAKER := $(O)/bin/rdmasock-socket-maker

all: $(TESTS) $(FAULT_TESTS) $(MAKER)

$(TESTS): $(OBJECTS)
$(TESTS): LIBS := -luring
$(FAULT_TESTS): $(FAULT_OBJECTS)
$(TESTS) $(FAULT_TESTS):
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -lmnl -ljson-c $(LIBS)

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
	$(RM) -r $(TESTS) $(FAULT_TESTS) $(MAKER) $(O)/obj/selftests

-include $(OBJECTS:.o=.d) $(FAULT_OBJECTS:.o=.d)

.PHONY: all run_tests clean
