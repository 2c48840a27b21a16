# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
# What carried a run's bytes, by our counters and by the kernel's own. Every
# figure adds both directions. The caller sets $program, $mode and $port.

COUNTERS=/sys/class/infiniband/r0/ports/1/hw_counters
ROCE_MTU_MAX=4096
RDMA_CM_PORT=978

declare -A before moved

device_kind() {
	if [[ -e $COUNTERS/sent_bytes ]]; then
		echo nic
	elif [[ -e $COUNTERS/sent_pkts ]]; then
		echo rxe
	else
		echo siw
	fi
}

sum_files() {
	awk '{ sum += $1 } END { printf "%.0f\n", sum }' "$@"
}

# Adds up the payload of the connections that `ss -ti` describes on stdin.
sum_tcp_payload() {
	tr ' \t' '\n' | awk -F: '
		$1 == "bytes_sent" || $1 == "bytes_received" { sum += $2 }
		$1 == "bytes_retrans" { sum -= $2 }
		END { printf "%.0f\n", sum }'
}

# Adds up their packets that had payload, and the most that those can have held.
sum_tcp_segments() {
	tr ' \t' '\n' | awk -F: '
		$1 == "advmss" && $2 > mss { mss = $2 }
		$1 ~ /^data_segs_(in|out)$/ { sum += $2 }
		END { printf "%.0f %.0f\n", sum, sum * mss }'
}

# Prints the running totals, as lines of a name and a number.
totals() {
	rdmasock stats | awk '
		$1 ~ /^[tr]x_bytes_rdma$/ { rdma += $2 }
		$1 ~ /^[tr]x_bytes_anchor$/ { anchor += $2 }
		END { printf "rdma %.0f\nanchor %.0f\n", rdma, anchor }'

	case $(device_kind) in
	nic)
		echo "device $(sum_files "$COUNTERS"/{sent,rcvd}_bytes)"
		;;
	rxe)
		echo "packets $(sum_files "$COUNTERS"/{sent,rcvd}_pkts)"
		echo "device $(sum_files /sys/class/net/eth0/statistics/[tr]x_bytes)"
		;;
	siw)
		# siw has no counters, but runs on a TCP connection of its own.
		echo "device $(ss -Htin "sport = :$RDMA_CM_PORT or dport = :$RDMA_CM_PORT" |
			sum_tcp_payload)"
		;;
	esac
}

# Whether anyone has joined a group of NETLINK_SOCK_DIAG.
watching_closes() {
	awk '$2 == 4 && $4 !~ /^0+$/ { found = 1 } END { exit !found }' \
		/proc/net/netlink
}

closes_seen() {
	(($(grep -c '192\.0\.2\.[12]:.*192\.0\.2\.[12]:' closes) >= $1))
}

begin_evidence() {
	local name value

	while read -r name value; do
		before[$name]=$value
	done < <(totals)

	# The kernel reports each TCP socket's byte counts as it frees it.
	stdbuf -oL ss -Htin --events "sport = :$port or dport = :$port" >closes &
	watcher=$!
	await watching_closes || fail "ss cannot watch TCP sockets"
}

# end_evidence CONNECTIONS: fills $moved, once that many have closed.
end_evidence() {
	local name value tcp=tcp

	await closes_seen "$1" || fail "$1 connection(s) did not close"
	kill "$watcher"
	wait "$watcher"

	while read -r name value; do
		moved[$name]=$((value - before[$name]))
	done < <(totals)
	moved[tcp]=$(sum_tcp_payload <closes)
	# A stream's bytes all count there, so only packets tell what TCP carried.
	read -r 'moved[segments]' 'moved[room]' < <(sum_tcp_segments <closes)
	[[ $mode == tcp ]] || tcp=anchor
	# rxe counts only packets. Its bytes are the wire's, less TCP's.
	[[ $(device_kind) != rxe ]] || moved[device]=$((moved[device] - moved[$tcp]))
}

# Rounds down, so that 100.0% means every byte.
rdma_share() {
	local all=$((moved[rdma] + moved[anchor]))
	local permille=$((all ? 1000 * moved[rdma] / all : 0))

	echo "$((permille / 10)).$((permille % 10))%"
}

# A run that is meant to be on plain TCP.
check_plain() {
	((moved[tcp] > 0 && moved[rdma] + moved[anchor] == 0)) ||
		fail "we carried $((moved[rdma] + moved[anchor])) bytes, TCP ${moved[tcp]}"
	# What is left of the wire's bytes there is TCP's headers.
	[[ $(device_kind) != rxe ]] || moved[device]=-
}

check_evidence() {
	local rdma=${moved[rdma]} anchor=${moved[anchor]}
	local device=${moved[device]} segments=${moved[segments]}
	local least=95 most=2 queued=0

	[[ $mode == prefer ]] || least=100
	((rdma > 0 && 100 * rdma >= least * (rdma + anchor))) ||
		fail "$(rdma_share) went by RDMA; at least $least% must"

	((segments <= anchor && anchor <= moved[room])) ||
		fail "we count $anchor bytes on TCP, the kernel $segments packets"
	# The device also carries headers, acknowledgements and repeats, but
	# not what was still queued when iperf3 hung up. A GET is smaller than
	# its headers.
	[[ $program != gets ]] || most=20
	# Stopped by the clock, iperf3 leaves its send buffer full.
	[[ $program != bulk ]] || queued=$((8 << 20))
	((100 * (device + queued) >= 99 * rdma && device <= most * rdma)) ||
		fail "we count $rdma bytes on RDMA, the kernel $device"
	[[ $(device_kind) != rxe ]] || ((moved[packets] * ROCE_MTU_MAX >= rdma)) ||
		fail "rxe's ${moved[packets]} packets cannot hold $rdma bytes"
}
