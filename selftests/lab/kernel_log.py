# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Judges a guest's console."""

import re
from pathlib import Path

# KASAN, lockdep, debug objects and the list checks all say BUG or WARNING.
FAULT = re.compile("|".join([
    r"\bBUG\b", r"\bWARNING:", r"\bOops\b", r"\bUBSAN:", r"Kernel panic",
    r"INFO: task .* blocked", r"INFO: trying to register non-static key",
    r"rcu.* detected (expedited )?stall", r"page allocation failure",
    r"invoked oom-killer", r"unregister_netdevice: waiting",
    r"kmemleak: .*(memory leaks|disabled)",
]))
CONTEXT_LINES = 5
REPORT_LINES = 250


class KernelLog:
    def __init__(self, copy: Path | None) -> None:
        self._lines: list[str] = []
        self._first_fault: int | None = None
        self._copy = copy.open("w", buffering=1) if copy else None

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, line: str) -> bool:
        """Returns whether this line is the log's first sign of a fault."""
        if self._copy:
            print(line, file=self._copy)
        self._lines.append(line)
        if self._first_fault is not None or not FAULT.search(line):
            return False
        self._first_fault = len(self._lines) - 1
        return True

    def report(self, with_tail: bool) -> list[str]:
        """The first fault, as later ones tend to follow from it."""
        start = end = 0
        if self._first_fault is not None:
            start = max(self._first_fault - CONTEXT_LINES, 0)
            end = start + REPORT_LINES
        tail = self._lines[end:][-REPORT_LINES:] if with_tail else []
        return self._lines[start:end] + tail
