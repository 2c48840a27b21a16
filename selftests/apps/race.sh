# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154,SC2034
# A system against the clock, by turns on plain TCP and on us. In each heat, $stack
# is "tcp" or "rdma", and $shift is 0 or 1, to keep their ports apart.

ROUNDS=3

on_tcp() {
	local stack=tcp shift=0 wrapper=()

	"$@"
}

on_ours() {
	local stack=rdma shift=1

	"$@"
}

# timed COMMAND...: it prints lines of "WORK: OPERATIONS_A_SECOND".
timed() {
	"$@" | tee /dev/stderr | grep -E '^[^:]+: [0-9.]+$' >>"$stack.speeds"
}

print_race() {
	local work

	sed 's/:.*//' tcp.speeds | awk '!seen[$0]++' | while read -r work; do
		paste <(sed -n "s/^$work: //p" tcp.speeds | sort -g) \
			<(sed -n "s/^$work: //p" rdma.speeds | sort -g) |
			awk -v work="$0, $work" -v against="${AGAINST-on TCP}" '
				function middle(of) { return of[int((NR + 1) / 2)] }
				function spread(of) { return 50 * (of[NR] - of[1]) / middle(of) }
				{ tcp[NR] = $1; ours[NR] = $2 }
				END {
					printf "# %s: %.1f +-%.0f%% a second, and %.1f +-%.0f%% %s: %.2f x\n",
					       work, middle(ours), spread(ours), middle(tcp),
					       spread(tcp), against, middle(ours) / middle(tcp)
				}'
	done >&"$report"
}

# race HEAT [OTHER_CARRIERS]: runs those steps on each stack, and ends the script.
race() {
	local round

	for ((round = 0; round < ROUNDS; round++)); do
		on_tcp "$1"
		on_ours "$1"
	done
	step all carried "the race" $((ROUNDS * MIB)) "${2-}"
	step client print_race
	exit
}
