# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
#   make          the module for the running kernel, or for KDIR=..., and the
#                 tool and shim, all under build/
#   make demo     unmodified programs over RDMA between two emulated hosts
#   make test     lint, then the tests on every kernel and device; narrow it
#                 with KERNELS=..., DEVICES=... and STEPS=...
#   make bench    latency and throughput beside RDS, rsockets, verbs and TCP
#   make fuzz     fuzz each parser for FUZZ_SECONDS
#   make soak     FAULTS faults under traffic, on the debug kernel; takes hours
#   make deps     install the Debian packages that those five lack
#   make lint, make format, make clean (keeps the cache), make distclean

KDIR ?= /lib/modules/$(shell uname -r)/build
FUZZ_SECONDS ?= 300
FAULTS ?= 1000
SEED ?= 1
OUT := $(CURDIR)/build/out

.PHONY: all module userspace kselftest-headers deps lint format demo bench \
	test fuzz soak clean distclean

all: module userspace

module:
	@scripts/build-module "$(KDIR)" build/module/host
	@echo "built build/module/host/rdmasock.ko"

userspace:
	@$(MAKE) --no-print-directory -C userspace O="$(OUT)"

deps:
	@scripts/deps

kselftest-headers: deps
	@scripts/source-tools

lint: deps
	@scripts/lint

format:
	@scripts/lint --format

demo bench: deps
	@selftests/$@/run

test: deps
	@selftests/matrix $(addprefix --kernel ,$(KERNELS)) \
		$(addprefix --device ,$(DEVICES)) $(STEPS)

fuzz: deps
	@selftests/fuzz/run $(FUZZ_SECONDS)

soak: deps
	@selftests/fault/soak --faults $(FAULTS) --seed $(SEED) \
		$(addprefix --device ,$(DEVICES))

clean:
	rm -rf $(filter-out build/cache,$(wildcard build/*))

distclean:
	rm -rf build
