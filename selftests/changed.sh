# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# For matrix: chooses the tests for the files that differ from a commit.

RECOVERY=(survive.{queue_pair_error,server_device_deleted})

suite_cases=() fault_cases=()

changed_files() {
	git -C "$TOP" diff --name-only --no-renames "$1" --
	git -C "$TOP" ls-files --others --exclude-standard
}

# The short tests that a C file defines.
tests_in() {
	[[ ! -e $TOP/$1 ]] ||
		sed -nE '/LONG/d; s/^(FAULT_)?TEST\((\w+), (\w+),.*/\2.\3/p' "$TOP/$1"
}

choose_for() {
	local tests

	mapfile -t tests < <([[ $1 != *.c ]] || tests_in "$1")
	case $1 in
	selftests/installed/* | selftests/netns.sh | selftests/config | selftests/settings)
		steps+=(installed) ;;
	selftests/suite | selftests/lib.sh | selftests/Makefile) steps+=(installed) ;;&
	selftests/lib.sh | selftests/Makefile) steps+=(peer tool) ;;
	module/link/wire.[ch] | module/link/credit.h | module/tests/*)
		steps+=(unit fuzz) ;;&
	module/tests/*) ;;
	selftests/kernels/*) steps+=(builds) ;;
	module/compat/*) steps+=(builds) ;;&
	# Only the lab's NIC does DMA, or has a wire of its own.
	module/carrier/rdma/* | selftests/fault/wire.[ch] | selftests/harness/nic.[ch])
		devices+=(nic) ;;&
	selftests/lab/nic/* | selftests/lab/nic.py) devices+=(nic) steps+=(labnic) ;;&
	module/stream/*) suite_cases+=(stream require handback enable marked) fault_cases+=(pods) ;;
	module/message/*) suite_cases+=(message region congestion report) ;;
	module/strict/* | selftests/strict/*) steps+=(strict) ;;
	module/netlink/* | uapi/*) suite_cases+=(rules stats) steps+=(tool) ;;
	module/* | Kbuild | selftests/harness/* | selftests/suite)
		suite_cases+=("${CORE[@]}" pairing lanes)
		fault_cases+=("${RECOVERY[@]}")
		;;
	selftests/stream/* | selftests/message/* | selftests/programs/*)
		suite_cases+=("${tests[@]:-${CORE[@]}}") ;;
	selftests/fault/walks.c | selftests/walks/*) steps+=(walks) ;;
	selftests/fault/*) fault_cases+=("${tests[@]:-${RECOVERY[@]}}") ;;
	selftests/lab/*) suite_cases+=("${CORE[@]}") ;;
	scripts/layers*) steps+=(layers) ;;
	selftests/fuzz/*) steps+=(fuzz) ;;
	selftests/model/*) steps+=(model) ;;
	selftests/peer/*) steps+=(peer) ;;
	selftests/compat/*) steps+=(compat) ;;
	selftests/apps/*) steps+=(apps) ;;
	selftests/tool/*) steps+=(tool) ;;
	selftests/library/* | userspace/librdmasock/* | userspace/examples/*)
		steps+=(library) ;;
	userspace/packaging/*) steps+=(deb) ;;
	userspace/wireshark/*) ;;
	userspace/*) suite_cases+=(run marked enable rule) steps+=(tool) ;;
	esac
}

# choose_since COMMIT
choose_since() {
	local file

	git -C "$TOP" rev-parse -q --verify "$1^{commit}" >/dev/null ||
		die "'$1' is no commit here; name one, such as HEAD or origin/main"
	kernels+=(6.12) devices+=(rxe) steps+=(lint)
	while read -r file; do
		choose_for "$file"
	done < <(changed_files "$1")
	((!${#suite_cases[@]})) || steps+=(suite)
	((!${#fault_cases[@]})) || steps+=(faults)
	# The tool's parts are shared between the devices.
	! chosen tool || devices+=(siw)
}
