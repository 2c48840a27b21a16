# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Prints TAP in which each test is a command.

tap_count=0
tap_failures=0

# tap_test NAME COMMAND...: passes if COMMAND does; if not, shows its output.
tap_test() {
	local output status

	((++tap_count > 1)) || echo "TAP version 13"
	# Not a condition, which would turn off errexit inside COMMAND.
	set +e
	output=$(
		set -e
		"${@:2}" 2>&1
	)
	status=$?
	set -e
	if ((status)); then
		echo "# ${output//$'\n'/$'\n# '}"
		echo "not ok $tap_count $1"
		tap_failures=$((tap_failures + 1))
	else
		echo "ok $tap_count $1"
	fi
}

tap_end() {
	echo "1..$tap_count"
	((!tap_failures))
}
