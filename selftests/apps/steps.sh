# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the scripts in systems/ are written with. Every host runs the same list
# of steps, and all meet after each. After a failure the rest do nothing.

# shellcheck source=selftests/lib.sh
. "$APPS/../lib.sh"

export CLIENT=192.0.2.1 SERVER=192.0.2.2 SELF=192.0.2.$LAB_HOST
export MIB=$((1 << 20))
PATIENCE=120
PAUSE=0.3
# A race empties this for its heats on plain TCP.
wrapper=(/opt/rdmasock/bin/rdmasock run --require ${ZEROCOPY:+--zerocopy})
[[ ! $ENABLE ]] || wrapper=()

# step client|server|all COMMAND...: any command that fails inside fails it.
step() {
	local -A host=([client]=1 [server]=2 [all]=$LAB_HOST)
	local status

	if ((host[$1] == LAB_HOST)) && [[ ! -e $FAILED ]]; then
		echo "at $SECONDS s: ${*:2}" >>steps.log
		(
			set -eEo pipefail
			trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
			"${@:2}"
		) >>steps.log 2>&1
		status=$?
		((!status)) || echo "step '${*:2}' failed" | tee -a "$FAILED" >>steps.log
	fi
	meet
}

on_rdma() {
	timeout $((3 * PATIENCE)) "${wrapper[@]}" "$@"
}

# start NAME COMMAND...: runs it on RDMA in the background, with NAME.log.
start() {
	rm -f "$1".{pid,status}
	{
		trap - ERR
		set +e
		"${wrapper[@]}" "${@:2}" &
		echo $! >"$1.pid"
		wait $!
		echo $? >"$1.status"
	} >>"$1.log" 2>&1 &
	await test -s "$1.pid"
}

# finish NAME [STATUS]: waits for it to exit, and checks how.
finish() {
	PATIENCE=$((3 * PATIENCE)) await test -s "$1.status"
	equal "$(<"$1.status")" "${2-0}"
}

signal() {
	kill "-$2" "$(<"$1.pid")"
}

equal() {
	[[ $1 == "$2" ]] || { echo "expected '$2', got '$1'" && return 1; }
}

random_file() {
	head -c "$2" /dev/urandom >"$1"
}

# counted REGEX [FILE]: how far the counters so named have moved since the last
# check, until now or until that was written.
counted() {
	if (($# > 1)); then cat "$2"; else rdmasock stats; fi | awk -v names="^($1)\$" '
		$1 ~ names { sum += FILENAME == "counters" ? -$2 : $2 }
		END { printf "%.0f\n", sum }' counters -
}

has_counted() {
	(($(counted "$1") >= $2))
}

# copied tx|rx: the percentage of what the link has carried that way.
copied() {
	local all

	rdmasock stats >now
	all=$(counted "$1_bytes_(rdma|local|tcp)" now)
	echo $((all ? 100 * $(counted "$1_bytes_copied" now) / all : 0))
}

# carried WHAT BYTES [OTHER_CARRIERS]: since the last such check, RDMA has taken
# at least that much to and from this host, and TCP nothing but as named.
carried() {
	local rdma carrier

	rdma=$(counted '[tr]x_bytes_rdma')
	echo "# $0, $1: $rdma bytes by RDMA;" \
		"copied $(copied tx)% of those sent, $(copied rx)% of those read" >&"$report"
	rdmasock stats | diff counters - | grep -E '_bytes_|stayed|reset' || true
	((rdma >= $2))
	for carrier in anchor tcp; do
		[[ ${3-} == *$carrier* ]] ||
			equal "$carrier: $(counted "[tr]x_bytes_$carrier")" "$carrier: 0"
	done
	rdmasock stats >counters
}

# delete_device BYTES: once RDMA has carried that much.
delete_device() {
	await has_counted '[tr]x_bytes_rdma' "$1"
	rdma link delete r0
}

on_rdma_again() {
	[[ $(rdmasock stats --json | jq .tcp_carriers) == 0 ]]
}

# The work has gone on without the device. Brings that back.
restore_device() {
	has_counted '[tr]x_bytes_tcp' 1
	rdma link add r0 type "$LAB_DEVICE" netdev eth0
	await on_rdma_again
}

exec {report}>&1
rdmasock stats >counters
