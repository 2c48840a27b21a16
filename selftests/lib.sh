# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the shell tests are written with. It sets no shell option.

KSFT_SKIP=4

# How long a condition may take to come true, and the pause between two looks.
PATIENCE=90
PAUSE=0.1

# TAP. Where several hosts run one script, host 1 prints it, and the others
# only mention what failed. The plan comes last.

tap_count=0
tap_failures=0
tap_begun=

tap_print() {
	((${LAB_HOST-1} != 1)) || echo "$*"
}

tap_begin() {
	[[ $tap_begun ]] || tap_print "TAP version 13"
	tap_begun=1
}

# Turns standard input into diagnostics.
tap_comment() {
	sed 's/^/# /'
}

# tap_result STATUS NAME: a pass if STATUS is 0.
tap_result() {
	tap_begin
	tap_count=$((tap_count + 1))
	if (($1 == 0)); then
		tap_print "ok $tap_count $2"
		return
	fi
	tap_failures=$((tap_failures + 1))
	tap_print "not ok $tap_count $2"
	((${LAB_HOST-1} == 1)) || echo "# not ok $2"
}

# Fails if any test has.
tap_end() {
	tap_print "1..$tap_count"
	((!tap_failures))
}

# tap_skip_all REASON...: ends the script as kselftest's runner expects.
tap_skip_all() {
	tap_begin
	tap_print "1..0 # SKIP $*"
	exit $KSFT_SKIP
}

# tap_test NAME COMMAND...: passes if COMMAND does, in a subshell with errexit;
# if not, shows its output.
tap_test() {
	local - output status

	tap_begin
	# Not a condition, which would turn off errexit inside COMMAND.
	set +e
	output=$(
		set -e
		"${@:2}" 2>&1
	)
	status=$?
	((!status)) || tap_comment <<<"$output"
	tap_result $status "$1"
}

# tap_gather COMMAND...: makes one TAP of the "ok" and "not ok" lines that COMMAND
# and its children print. Fails if one of them does, or if COMMAND exits.
tap_gather() {
	{
		"$@"
		echo "tap_gather: returned"
	} 2>&1 | tap_renumber
}

tap_renumber() {
	local line returned=

	tap_begin
	while IFS= read -r line; do
		if [[ $line =~ ^(not )?ok\ ([0-9]+\ )?(.*) ]]; then
			tap_result ${#BASH_REMATCH[1]} "${BASH_REMATCH[3]}"
		elif [[ $line == "tap_gather: returned" ]]; then
			returned=1
		else
			echo "# ${line#\# }"
		fi
	done
	tap_end && [[ $returned ]]
}

# check NAME COMMAND...: a test under tap_gather. COMMAND runs in this shell, and
# what it leaves in $out is shown if it fails.
check() {
	out=
	if "${@:2}"; then
		echo "ok $1"
	else
		[[ ! $out ]] || printf '  %s\n' "${out//$'\n'/$'\n  '}"
		echo "not ok $1"
	fi
}

complain() {
	echo "$*"
	return 1
}

# await COMMAND...: until it succeeds, or PATIENCE seconds have passed.
await() {
	local deadline=$((SECONDS + PATIENCE))

	until "$@"; do
		((SECONDS < deadline)) || complain "gave up on: $*" >&2 || return
		sleep "$PAUSE"
	done
}

deferred=()

# defer COMMAND...: runs it when the script ends, after those deferred later. If
# it fails, so does the script.
defer() {
	deferred=("${*@Q}" "${deferred[@]}")
	trap run_deferred EXIT
	trap 'exit 129' HUP
	trap 'exit 130' INT
	trap 'exit 141' PIPE
	trap 'exit 143' TERM
}

run_deferred() {
	local status=$? command

	trap '' HUP INT PIPE TERM
	for command in "${deferred[@]}"; do
		eval "$command" || status=1
	done
	exit $status
}

# This host.

unprivileged() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# listening PORT: whether a TCP socket is.
listening() {
	local port

	printf -v port %04X "$1"
	[[ $(</proc/net/tcp)$(</proc/net/tcp6) =~ :$port\ 0+:0000\ 0A ]]
}

# The module.

# counter NAME [STATS]: its value now, or in that output of "rdmasock stats".
counter() {
	[[ $'\n'${2-$(rdmasock stats)} =~ $'\n'$1\ +([0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

module_is_loaded() {
	[[ -e /sys/module/rdmasock ]]
}

module_is_unused() {
	(($(</sys/module/rdmasock/refcnt) == 0))
}

# A host can be starved for seconds. The module would rightly take that for a
# dead path and move to TCP, which only the tests of faults want.
PATIENT_PROBES="sysctl -qw net.rdmasock.probe_timeout_ms=30000"

probe_patiently() {
	$PATIENT_PROBES
}

# The hosts of a lab.

# on HOST COMMAND...
on() {
	((LAB_HOST != $1)) || "${@:2}"
}

# Waits for the other hosts, and ends the script if one has ended its own.
meet() {
	lab-sync || exit
}

# Every host calls this, since closing sockets need the peer's module.
unload_together() {
	module_is_loaded || return 0
	await module_is_unused
	lab-sync && rmmod rdmasock
}
