# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Completion of the rdmasock tool. It needs nothing of bash-completion's, but
# uses that to complete the program under `rdmasock run`.

# _rdmasock_offer WORD COMPGEN_ARGUMENT...
_rdmasock_offer() {
	mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen "${@:2}" -- "$1")
}

# _rdmasock_entries WORD PATH...: offers the last part of each PATH that exists.
# Not by compgen -W, which would expand them.
_rdmasock_entries() {
	local path

	for path in "${@:2}"; do
		[[ ! -e $path || ${path##*/} != "$1"* ]] || COMPREPLY+=("${path##*/}")
	done
}

_rdmasock_run() {
	local i=2

	while ((i < COMP_CWORD)) && [[ ${COMP_WORDS[i]} == -* ]]; do
		((++i))
	done
	if ((i == COMP_CWORD)) && [[ $1 == -* ]]; then
		_rdmasock_offer "$1" -W '--help --preload-only --require --zerocopy'
	elif declare -F _command_offset >/dev/null; then
		_command_offset $i
	elif ((i == COMP_CWORD)); then
		_rdmasock_offer "$1" -c
	else
		_rdmasock_offer "$1" -f
	fi
}

_rdmasock_rule() {
	case $COMP_CWORD:${COMP_WORDS[2]} in
	2:*) _rdmasock_offer "$1" -W 'add check del flush insert list load --help --json' ;;
	3:list) _rdmasock_offer "$1" -W --json ;;
	3:add | 3:del | 3:insert) _rdmasock_offer "$1" -W 'off prefer require' ;;
	3:check | 3:load)
		compopt -o filenames 2>/dev/null
		_rdmasock_offer "$1" -f
		;;
	[45]:add | [45]:del | [45]:insert) _rdmasock_offer "$1" -W port ;;
	esac
}

_rdmasock() {
	local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]}
	local -A options=(
		[doctor]='--pid --wait' [drain]='--undo --wait' [links]=''
		[ping]='--count --interval --wait' [sockets]=--pid
		[stats]=--prometheus [status]='' [top]='--count --interval'
		[enable]='--cgroup --persist --require --restore' [disable]=--cgroup
		[lend]='--all --persist --undo' [release]='--undo --wait'
		[reload]=--wait
	)

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_rdmasock_offer "$word" -W "${!options[*]} rule run --help"
		return
	fi
	case $command:${COMP_WORDS[COMP_CWORD - 1]}:$word in
	run:*) _rdmasock_run "$word" ;;
	rule:*) _rdmasock_rule "$word" ;;
	*:--pid:*) _rdmasock_entries "$word" /proc/[0-9]* ;;
	*:--cgroup:*) _rdmasock_offer "${word:-/sys/fs/cgroup/}" -d ;;
	*:--count:* | *:--interval:* | *:--wait:*) ;;
	enable:* | disable:* | lend:*:-* | release:* | reload:*)
		_rdmasock_offer "$word" -W "${options[$command]} --help"
		;;
	lend:*) _rdmasock_entries "$word" /run/netns/* ;;
	doctor:*:-* | drain:*:-* | ping:*:-* | links:* | sockets:* | stat*s:* | top:*)
		_rdmasock_offer "$word" -W "${options[$command]-} --help --json"
		;;
	doctor:* | ping:*) _rdmasock_offer "$word" -A hostname ;;
	drain:*) _rdmasock_entries "$word" /sys/class/infiniband/* ;;
	esac
}

complete -F _rdmasock rdmasock
