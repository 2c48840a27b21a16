# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Passes one step's output through, and appends a line for each of its tests
# to the file "results": passed, failed or skipped, then the test's name.
# TAP is read from the lines that start with "prefix"; nested TAP is not
# counted. A plan that is missing, empty or not kept is a failure.
# A failure is followed by what any host said before it, as indented lines.

BEGIN {
	CONTEXT = 12
}

function record(verdict, name, i)
{
	print verdict, step ": " name >>results
	if (verdict == "failed") {
		for (i = said > CONTEXT ? said - CONTEXT : 0; i < said; i++)
			print "    " recent[i % CONTEXT] >>results
	}
	# Steps that run side by side share the file.
	fflush(results)
	said = 0
}

{
	print
	fflush()
	if (!/^(\[1\] )?(not )?ok /)
		recent[said++ % CONTEXT] = $0
	if (substr($0, 1, length(prefix)) != prefix)
		next
	$0 = substr($0, length(prefix) + 1)
}

/^1\.\.[0-9]+/ {
	plans++
	planned = substr($1, 4) + 0
}

/^Bail out!/ {
	record("failed", $0)
}

/^(not )?ok( |$)/ {
	ran++
	if (/^not/)
		record("failed", $0)
	else
		record(toupper($0) ~ /# *SKIP/ ? "skipped" : "passed", $0)
}

END {
	if (plans != 1 || !planned || ran != planned)
		record("failed", sprintf("ran %d tests of %d, in %d plans",
					 ran, planned, plans))
}
