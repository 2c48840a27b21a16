# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Prints the commands of Markdown's sh blocks and of manual pages' .EX blocks,
# one a line, without comments.

/^```sh$/ || /^\.EX$/ { inside = 1; next }
/^```/ || /^\.EE$/ { inside = 0 }
!inside { next }

FILENAME ~ /\.[78]$/ { gsub(/\\-/, "-") }
{
	sub(/^[ \t]+/, "")
	sub(/(^| +)# .*/, "")
	command = command $0
	if (sub(/\\$/, "", command))
		next
	if (command)
		print command
	command = ""
}
