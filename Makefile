# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
#   make          the module for the running kernel, or for KDIR=..., and the
#                 tool, shim, library and examples, all under build/
#   make install, make uninstall
#                 with PREFIX=... and DESTDIR=...; see Documentation/install.md
#   make deb, make rpm
#                 packages, in build/deb or build/rpm
#   make demo     unmodified programs over RDMA between two emulated hosts
#   make test     lint, then the tests on every kernel and device; narrow it
#                 with KERNELS=..., DEVICES=... (rxe, siw, nic) and STEPS=...
#   make check    lint, and the tests for what differs from SINCE=... (HEAD)
#   make bench    every target for speed, beside RDS, rsockets, SMC-R, verbs and
#                 TCP; narrow it with MEASURES=... and STACKS=...
#   make bench-apps, make bench-faults, make bench-groups
#                 real systems beside TCP; pauses at faults; barriers and
#                 broadcasts beside Open MPI
#   make fuzz     fuzz each parser for FUZZ_SECONDS
#   make soak     FAULTS faults under traffic, on the debug kernel; takes hours.
#                 DMA=iommu or DMA=bounce runs it on the lab's NIC in that way
#   make test-apps
#                 real systems between guests; APPS=... picks some
#   make test-kernels
#                 the suite on the other kernels and architectures
#   make test-packaging
#                 reproducible builds, installs, a kernel upgrade, a vendor's OFED
#   make test-wireshark
#                 the dissector, on captures from the lab
#   make deps     install the Debian packages that those lack
#   make lint, make format, make clean (keeps the cache), make distclean

VERSION := 0.1.0

PREFIX ?= /usr/local
KDIR ?= /lib/modules/$(shell uname -r)/build
FUZZ_SECONDS ?= 300
FAULTS ?= 1000
SEED ?= 1
SINCE ?= HEAD
OUT := $(CURDIR)/build/out
MODULE_OUT := build/module/host

# No product may depend on the folder in which it was built.
export CPPFLAGS += -ffile-prefix-map=$(CURDIR)=.
KBUILD := KCFLAGS="$(KCFLAGS) -ffile-prefix-map=$(CURDIR)/$(MODULE_OUT)=."

ifeq ($(origin OFED),undefined)
OFED := $(shell userspace/packaging/find-ofed "$(KDIR)")
endif

# A vendor OFED's headers must be found before the kernel's own, and NVIDIA's
# need their compatibility header. KCFLAGS cannot name that: Kbuild would then
# find that the compiler has no options. Before 5.15, stdarg.h is the compiler's.
ifdef OFED
ifeq ($(wildcard $(OFED)/Module.symvers),)
$(error OFED=$(OFED) has no Module.symvers; name the folder with that and include/)
endif
VENDOR := $(abspath $(OFED))
KBUILD += KBUILD_EXTRA_SYMBOLS="$(VENDOR)/Module.symvers" \
	NOSTDINC_FLAGS="-nostdinc -I$(VENDOR)/include -I$(VENDOR)/include/uapi \
	-isystem $(shell $(CC) -print-file-name=include) -include linux/kconfig.h \
	$(addprefix -include ,$(wildcard $(VENDOR)/include/linux/compat-2.6.h))"
endif

INSTALL = VERSION="$(VERSION)" DESTDIR="$(DESTDIR)" PREFIX="$(PREFIX)" \
	LIBDIR="$(LIBDIR)" KDIR="$(KDIR)" userspace/packaging/install

.PHONY: all module userspace install install-module install-tools \
	install-library install-dev install-dkms uninstall deb rpm \
	deps lint format demo bench bench-apps bench-faults \
	bench-groups check test test-apps test-kernels test-packaging \
	test-wireshark fuzz soak clean distclean

all: module userspace

module:
	@scripts/build-module "$(KDIR)" $(MODULE_OUT) $(KBUILD)
	@echo "built $(MODULE_OUT)/rdmasock.ko$(if $(OFED), for the RDMA stack in $(OFED))"

userspace:
	@$(MAKE) --no-print-directory -C userspace O="$(OUT)"
	@$(MAKE) --no-print-directory -C userspace/examples O="$(OUT)"

install: all
	@$(INSTALL) add module tools library dev

install-module: module
install-tools install-library install-dev: userspace
install-module install-tools install-library install-dev install-dkms:
	@$(INSTALL) add $(@:install-%=%)

uninstall:
	@$(INSTALL) remove module tools library dev dkms

deb rpm:
	@userspace/packaging/make-$@ $(VERSION)

deps:
	@scripts/deps

lint: deps
	@scripts/lint

format:
	@scripts/lint --format

demo: deps
	@selftests/demo/run

bench:
	@scripts/deps --bench
	@selftests/bench/run $(addprefix --measures ,$(MEASURES)) \
		$(addprefix --stacks ,$(STACKS))

bench-apps:
	@scripts/deps --apps
	@selftests/apps/run --race $(APPS)

bench-faults: deps
	@selftests/fault/soak --measure $(addprefix --device ,$(or $(DEVICES),nic))

bench-groups:
	@scripts/deps --apps
	@selftests/library/bench --tcp

test: deps
	@selftests/matrix $(addprefix --kernel ,$(KERNELS)) \
		$(addprefix --device ,$(DEVICES)) $(STEPS)

check: deps
	@selftests/matrix --since "$(SINCE)"

test-apps:
	@scripts/deps --apps
	@selftests/apps/run $(APPS)

test-kernels:
	@scripts/deps --machines
	@selftests/kernels/run $(SYSTEMS)

test-packaging:
	@scripts/deps --packaging
	@selftests/packaging/run $(STEPS)

test-wireshark:
	@scripts/deps --wireshark
	@selftests/wireshark/run $(DEVICES)

fuzz: deps
	@selftests/fuzz/run $(FUZZ_SECONDS)

soak: deps
	@selftests/fault/soak --faults $(FAULTS) --seed $(SEED) \
		$(addprefix --device ,$(DEVICES)) $(addprefix --dma ,$(DMA))

clean:
	rm -rf $(filter-out build/cache,$(wildcard build/*))

distclean:
	rm -rf build
