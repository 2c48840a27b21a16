# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The kselftests, under the kernel's lib.mk. Everything is written under $(O).
#
#   make            the suite, and the tool that it uses
#   make run_tests  as root; ONLY=PATTERN... picks some
#   make install    a tree for run_kselftest.sh, in INSTALL_PATH
#   make lab        all that the guests of a lab run
#
# KSRC names a kernel tree to take lib.mk from, instead of Debian's source.

O ?= $(abspath ../build/out)
MODULE ?= $(abspath ../build/module/host/rdmasock.ko)
INSTALL_PATH ?= $(abspath ../build/kselftest_install)

ifdef KSRC
KSELFTEST := $(abspath $(KSRC))/tools/testing/selftests
else
KSELFTEST := $(abspath $(or $(LAB_CACHE),../build/cache))/kselftest
endif

OUTPUT := $(abspath $(O))
COLLECTION := rdmasock
OVERRIDE_TARGETS := 1

TEST_PROGS := suite
TEST_FILES := lib.sh netns.sh
TEST_GEN_FILES := bin/rdmasock-tests bin/rdmasock-socket-maker \
	bin/rdmasock lib/librdmasock-preload.so

LAB_PROGRAMS := $(addprefix $(OUTPUT)/bin/rdmasock-,fault-tests library-tests \
	long-counter long-crowd peer random-calls talker)
# Guests get only bin/ and lib/, and not the manual.
EXAMPLES := $(OUTPUT)/lib/rdmasock-examples.txt
COMPLETION := $(OUTPUT)/lib/rdmasock-completion.bash

OBJ := $(OUTPUT)/obj/selftests
EXTRA_CLEAN := $(OBJ) $(LAB_PROGRAMS) $(EXAMPLES) $(COMPLETION)

CFLAGS ?= -O2 -g
# What lib.mk adds to them is not for the product.
unexport CFLAGS

include $(KSELFTEST)/lib.mk

$(KSELFTEST)/lib.mk:
ifdef KSRC
	$(error KSRC=$(KSRC) has no tools/testing/selftests/lib.mk; name a kernel's source)
else
	@../scripts/source-tools || \
		{ echo "or name the source of Linux 6.12 or later with KSRC=..." >&2; false; }
endif

# Building

STANDARD := gnu11
INCLUDES := -I../uapi -I../userspace/common -Iharness -isystem $(KSELFTEST)
# __u64 is then long long on POWER too, as it is in the kernel.
INCLUDES += -D__SANE_USERSPACE_TYPES__
LDLIBS += -lmnl

# The objects of these folders and files. Tests run in this order.
objects = $(patsubst %.c,$(OBJ)/%.o,\
	$(foreach name,$(1),$(sort $(wildcard $(name).c $(name)/*.c))))
program = $(OUTPUT)/bin/rdmasock-$(1)

# A program that has no main() gets the harness's, which runs its TESTs.
HARNESS := $(OBJ)/libharness.a

$(HARNESS): $(call objects,harness) $(OBJ)/counters.o $(OBJ)/family.o
	$(call msg,AR,,$@)
	$(Q)$(RM) $@ && $(AR) rcs $@ $^

vpath %.c ../userspace/common ../module/link

$(call program,tests): $(call objects,stream message programs)
$(call program,tests): LDLIBS += -ljson-c -luring
$(call program,fault-tests): $(call objects,fault stream/stream \
	$(addprefix message/,message control region))
$(call program,fault-tests): LDLIBS += -ljson-c
$(call program,socket-maker): $(call objects,socket-maker)
$(call program,talker): $(call objects,tool/talker)
$(call program,long-counter): $(call objects,message/long/counter)
$(call program,long-crowd): $(call objects,message/long/crowd)

$(call program,library-tests): $(call objects,$(addprefix library/,main \
	sockets regions groups culprits examples)) | examples
$(call program,library-tests): LDLIBS += -L$(OUTPUT)/lib -lrdmasock \
	-Wl,-rpath,'$$ORIGIN/../lib'
$(OBJ)/library/%.o: INCLUDES += -I../userspace/librdmasock

$(call program,peer): $(call objects,peer) $(OBJ)/wire.o
$(call program,peer): LDLIBS += -lrdmacm -libverbs
$(call program,random-calls): $(call objects,peer/random peer/hosts)
$(OBJ)/peer/%.o: STANDARD := gnu2x
$(OBJ)/peer/%.o: INCLUDES += -Ipeer -I../module -I../module/tests/host
$(OBJ)/wire.o: STANDARD := gnu2x
$(OBJ)/wire.o: INCLUDES += -I../module -I../module/tests/host

$(call program,tests) $(call program,socket-maker) $(LAB_PROGRAMS): $(HARNESS)
	$(call msg,LINK,,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(HARNESS) \
		-Wl,--as-needed $(LDLIBS)

$(OBJ)/%.o: %.c Makefile
	$(call msg,CC,,$@,$(<D))
	@mkdir -p $(@D)
	$(Q)$(CC) -std=$(STANDARD) -Wall -Wextra -Werror -D_GNU_SOURCE= -pthread \
		$(INCLUDES) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(wildcard $(addprefix $(OBJ)/,*.d */*.d */*/*.d))

$(OUTPUT)/bin/rdmasock $(OUTPUT)/lib/librdmasock-preload.so: userspace ;

userspace:
	$(Q)$(MAKE) -C ../userspace O=$(OUTPUT)

examples:
	$(Q)$(MAKE) -C ../userspace/examples O=$(OUTPUT)

bench:
	$(Q)$(MAKE) -C bench O=$(OUTPUT)

doorbell:
	$(Q)$(MAKE) -C lab/nic/doorbell O=$(OUTPUT)

# The other pages' commands are those of test-apps, the benchmarks and the lab.
PAGES := install programs settings monitoring troubleshooting contributing

$(EXAMPLES): tool/examples.awk ../README.md $(PAGES:%=../Documentation/%.md) \
		$(wildcard ../Documentation/man/*.[78]) Makefile
	@mkdir -p $(@D)
	$(Q)awk -f $(filter-out Makefile,$^) >$@

$(COMPLETION): ../userspace/tool/rdmasock.bash
	$(Q)install -D -m 644 $< $@

lab: all $(LAB_PROGRAMS) $(EXAMPLES) $(COMPLETION) bench doorbell

# Installing and running

# lib.mk's own rule leaves the runner to the kernel's top Makefile, and would put
# the tool and its shim in one folder.
define install_in
	install -D -t $(1) $(KSELFTEST)/run_kselftest.sh && \
	install -D -t $(1)/kselftest $(KSELFTEST)/kselftest/*.* && \
	$(RM) -r $(1)/$(COLLECTION) && \
	install -D -t $(1)/$(COLLECTION) $(TEST_PROGS) && \
	install -m 644 -t $(1)/$(COLLECTION) $(TEST_FILES) config settings \
		$(wildcard $(MODULE)) && \
	$(foreach file,$(TEST_GEN_FILES),\
		install -D $(file) $(file:$(OUTPUT)/%=$(1)/$(COLLECTION)/%) &&) \
	printf '$(COLLECTION):%s\n' $(TEST_PROGS) >$(1)/kselftest-list.txt
endef

override define INSTALL_RULE
	$(Q)$(call install_in,$(abspath $(INSTALL_PATH)))
	@echo "installed $(abspath $(INSTALL_PATH))/run_kselftest.sh"
endef

export KSELFTEST_SUITE_ARGS ?= $(ONLY)

# The runner finds "settings" only in a tree of its own, and its status is always 0.
override define RUN_TESTS
	tree=$$(mktemp -d) && trap 'rm -r $$tree' EXIT && trap 'exit 1' INT TERM && \
	$(call install_in,$$tree) && \
	$$tree/run_kselftest.sh | tee $$tree/log && grep -q '^ok ' $$tree/log
endef

.DELETE_ON_ERROR:
.PHONY: userspace examples bench doorbell lab
