# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Builds the module's pure logic for user space, as it is or with a known bug.

PURE_CFLAGS=(-std=gnu2x -O1 -g -Wall -Wextra -Werror
	-I"$TOP/module" -I"$TOP/module/tests/host")
# shellcheck disable=SC2034,SC2054 # for those who source this; one word
PURE_SANITIZERS=(-fsanitize=address,undefined -fno-sanitize-recover=all)

# pure_cc TREE ARGUMENT...: compiles against the link/ that is in TREE.
pure_cc() {
	clang-14 -I"$1" "${PURE_CFLAGS[@]}" "${@:2}"
}

# mutate TREE FILE SED_COMMAND: fills TREE with a link/ that has that change.
mutate() {
	mkdir -p "$1/link"
	cp "$TOP"/module/link/{credit.h,wire.h,wire.c} "$1/link"
	sed -i "$3" "$1/link/$2"
	if cmp -s {"$1","$TOP/module"}/link/"$2"; then
		echo "'$3' no longer changes $2; update module/tests/mutants"
		return 1
	fi
}

# each_mutant PREFIX CHECK: a test, "CHECK TEST NAME FILE SED_COMMAND", for each
# mutant of a test whose name has that prefix.
each_mutant() {
	local test name file command

	while read -r -u 3 test name file command; do
		[[ $test == "$1"* ]] || continue
		tap_test "$test notices $name" "$2" "$test" "$name" "$file" "$command"
	done 3<"$TOP/module/tests/mutants"
}
