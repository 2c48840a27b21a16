# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # the variables of steps.sh
# Usage and completion; links, sockets, top, ping and the metrics.

TRACING=/sys/kernel/tracing
ODD_NAME=$'a"b\n\e[31m\\\xff'
ODD_SHOWN='a"b\x0a\x1b[31m\x5c\xff'

refuses_all() {
	local words

	for words in 'links now' 'links --pid 1' 'sockets --pid' 'sockets --pid 1x' \
		'top --interval nan' 'top --count 0' ping 'ping a b' 'doctor --wait -1' \
		'drain --undo' 'stats --json --prometheus'; do
		# shellcheck disable=SC2086
		gives 2 "Usage: rdmasock ${words%% *} " rdmasock $words || return
	done
}

# completes EXPECTED WORD...
completes() {
	local COMP_WORDS=(rdmasock "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY

	_rdmasock
	out="${*:2}: ${COMPREPLY[*]}"
	[[ " ${COMPREPLY[*]} " == *" $1 "* ]]
}

# Every command, and every option that its help lists.
completes_all() {
	local command option

	# shellcheck source=userspace/tool/rdmasock.bash
	. /opt/rdmasock/lib/rdmasock-completion.bash
	for command in $(commands); do
		completes "$command" "${command:0:2}" || return
		for option in $(rdmasock "$command" --help | grep -o '^  --[a-z-]*'); do
			completes "$option" "$command" -- || return
		done
	done
	completes r0 drain r && completes 1 doctor --pid '' &&
		completes host2 ping h && completes require rule add r &&
		completes sleep run --require slee
}

part_usage() {
	((LAB_HOST == 1)) || return 0
	check "bad usage exits with 2" refuses_all
	check "bash completes commands, options and operands" completes_all
	check "ping: an unknown host" gives 2 'cannot find' rdmasock ping no.invalid
	check "ping: an address that is not admitted" \
		gives 1 'do not admit' rdmasock ping 198.18.0.1
	check "ping: this host" shows 'by local' ping --count 1 "$SELF"
	check "doctor: this host" shows 'Nothing is wrong' doctor "$SELF"
}

name_stays_text() {
	local quoted=${ODD_SHOWN//\\/\\\\}

	quoted=${quoted//\"/\\\"}
	out=$(rdmasock sockets && rdmasock top --count 1 --interval 0.1 &&
		rdmasock doctor --pid "$sink" --wait "$PATIENCE") &&
		[[ $out == *"$ODD_SHOWN"*"MB/s"*"$ODD_SHOWN"*"note: $ODD_SHOWN"* &&
			$out != *[$'\e\xff']* ]] &&
		holds "length == 2 and all(.process == \"$quoted\")" sockets --pid "$sink" &&
		out=$(rdmasock stats --prometheus) &&
		[[ $out == *"rdmasock_sockets{process=\"$quoted\",carrier=\"rdma\"} 1"* ]]
}

metrics_are_well_formed() {
	local label='[a-z]+="([^"\\]|\\["\\])*"' metrics

	metrics=$(rdmasock stats --prometheus) || return
	out=$(grep -Evx "# (HELP|TYPE) rdmasock_[a-z_]+ .*|rdmasock_[a-z_]+(\{$label,$label\})? [0-9]+" \
		<<<"$metrics")
	[[ ! $out ]] && out=$metrics &&
		[[ $out =~ rdmasock_tx_bytes_rdma_total\ [1-9] &&
			$out == *$'# TYPE rdmasock_links gauge\nrdmasock_links 1\n'* &&
			$out == *"rdmasock_lanes{peer=\"$PEER\",carrier=\"rdma\"} 1"* ]]
}

# Nothing that is shown is long enough to be an id, a token or an address.
keeps_secrets() {
	# The doctor would object to the default of older kernels.
	ulimit -l 8192
	shows '"id":"[0-9a-f]{16}"' links --json &&
		gives 0 '"carrier":"rdma"' unprivileged sh -ec \
			"rdmasock links --json; rdmasock sockets --json
			rdmasock doctor --json --wait $PATIENCE $PEER" &&
		[[ ! $out =~ [0-9a-f]{16} && $out != *'"pid"'* &&
			$out == *'"tx_carrier":"rdma"'*'Only root can ask'* ]]
}

# These take many of netlink's buffers.
lists_crowd() {
	local crowd status

	rdmasock run --preload-only rdmasock-talker crowd "$SELF" 8000 300 &
	crowd=$!
	await shows "message[^:]*:8299 " sockets &&
		holds '[.[] | [.type, .local_port]] | length == 600 and
			(unique | length == 600)' sockets --pid $crowd
	status=$?
	end $crowd
	return $status
}

stays_healthy() {
	shows '^Nothing is wrong.$' doctor "$PEER" &&
		shows '^Nothing is wrong.$' doctor &&
		holds '.healthy and .problems == []' doctor --pid "$source" &&
		shows 'lanes_stalled +0' stats
}

traced() {
	out=$(<$TRACING/trace)
	[[ $out =~ rdmasock_batch:\ link=[0-9a-f]+\ tx\ seq= &&
		$out =~ rdmasock_pull:\ flow=[0-9]+\ start=[0-9]+\ len=[1-9][0-9]*\ done ]]
}

traces_traffic() {
	local status

	echo 1 | tee $TRACING/events/rdmasock/rdmasock_{batch,pull}/enable >/dev/null
	await traced
	status=$?
	echo 0 >$TRACING/events/rdmasock/enable
	return $status
}

# The other end is a plain socket of this host.
explains_tcp() {
	local sink source status

	rdmasock-talker sink "$SELF" $((PORT + 1)) &
	sink=$!
	must await listening $((PORT + 1))
	echo 1 >$TRACING/events/rdmasock/rdmasock_stream/enable
	rdmasock run --preload-only rdmasock-talker source "$SELF" $((PORT + 1)) \
		16000 10000 &
	source=$!
	await shows ":$((PORT + 1)) +anchor +plain_peer " sockets &&
		shows 'note: 1 of its sockets are on TCP \(plain_peer\)' \
			doctor --pid $source
	status=$?
	must end_source
	end $sink
	((!status)) && await gives 0 "dport=$((PORT + 1)) plain peer" cat $TRACING/trace
	status=$?
	echo 0 >$TRACING/events/rdmasock/enable
	return $status
}

look_at_traffic() {
	check "links" holds "length == 1 and (.[0] | .paths[0] == \"$PEER\" and
		(.lane | .carrier == \"rdma\" and .device == \"r0\" and .flows >= 2 and
		.posted > 0 and .ring >= 8))" links
	check "sockets" shows "stream +established +[0-9]+ +[0-9]+ +$SELF:[0-9]+ +$PEER:$PORT +rdma +- +rdmasock-talker \($source\)" \
		sockets
	check "ss shows the upper-layer protocol" \
		gives 0 tcp-ulp-rdmasock ss -Hti "dport = $PORT"
	check "top" await holds ".carriers.rdma.tx_rate > 0 and
		.carriers.tcp.tx_rate == 0 and
		any(.sockets[]; .pid == $source and .tx_rate > 0) and
		any(.sockets[]; .pid == $sink and .rx_rate > 0)" \
		top --count 1 --interval 0.5
	check "tracepoints tell of batches and pulls" traces_traffic
	check "the metrics are well formed" metrics_are_well_formed
	check "a process's name stays text" name_stays_text
	check "an unprivileged user sees no secret" keeps_secrets
	check "an unprivileged user cannot drain" \
		gives 1 'takes root' unprivileged rdmasock drain r0
	check "doctor: a healthy busy pair" stays_healthy
}

part_views() {
	stop_probing
	make_link
	on 1 check "ping: over IPv6" holds '.address == "2001:db8::2" and
		(.timed_out | not) and (.answers | length == 2 and
		all(.carrier == "rdma" and .time_us > 0))' \
		ping --count 2 --wait "$PATIENCE" 2001:db8::2
	on 1 check "sockets: each of 600 once" lists_crowd

	ln -sf /opt/rdmasock/bin/rdmasock-talker "/tmp/$ODD_NAME"
	start_sink "/tmp/$ODD_NAME"
	meet
	# Pulls one way and batches the other, with time left for the tool.
	on 1 start_source 16000 20000
	on 2 start_source 131072 100000
	meet
	on 1 look_at_traffic
	meet
	check "the traffic that was looked at is intact" end_source
	meet
	end "$sink"
	on 1 check "sockets, doctor and a tracepoint: why a stream is on TCP" explains_tcp
}
