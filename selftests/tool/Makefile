# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# What the tests of the tool need in a guest. Everything is written under $(O).

O ?= $(abspath ../../build/out)
TOP := ../..

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS)

# Guests get only bin/ and lib/, and not the manual.
TALKER := $(O)/bin/rdmasock-talker
EXAMPLES := $(O)/lib/rdmasock-examples.txt
COMPLETION := $(O)/lib/rdmasock-completion.bash

# The other pages' commands are those of test-apps, the benchmarks and the lab.
PAGES := install programs settings monitoring troubleshooting contributing
MANUAL := $(TOP)/README.md $(PAGES:%=$(TOP)/Documentation/%.md) \
	$(wildcard $(TOP)/Documentation/man/*.[78])

all: $(TALKER) $(EXAMPLES) $(COMPLETION)

$(TALKER): talker.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $<

$(EXAMPLES): examples.awk $(MANUAL) Makefile
	@mkdir -p $(@D)
	awk -f $< $(MANUAL) >$@

$(COMPLETION): $(TOP)/userspace/tool/rdmasock.bash
	@mkdir -p $(@D)
	cp $< $@

clean:
	$(RM) $(TALKER) $(EXAMPLES) $(COMPLETION)

.DELETE_ON_ERROR:
.PHONY: all clean
