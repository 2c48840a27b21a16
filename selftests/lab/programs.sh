# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Builds our programs for the guests, whose libraries may not be this host's.

# shellcheck source=selftests/lab/toolchain.sh
. "$TOP/selftests/lab/toolchain.sh"

# guest_programs ARCH: prints their folder. Hold FOLDER.lock to build or copy them.
guest_programs() {
	if [[ $(toolchain "$GUEST_SUITE" "$1") == env ]]; then
		echo "$BUILD/out"
	else
		echo "$BUILD/out-$1"
	fi
}

# make_for_guests ARCH MAKE_ARGUMENT...: for selftests/Makefile.
make_for_guests() {
	local enter tools

	enter=$(toolchain "$GUEST_SUITE" "$1")
	tools=$(triplet "$1")
	"$enter" make -s -C "$TOP/selftests" -j"$(nproc)" O="$(guest_programs "$1")" \
		CC="$tools-gcc" AR="$tools-ar" LAB_CACHE="$CACHE" "${@:2}"
}
