# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""usage: record.py MODULE FILE

Runs one module of CPython's tests, and writes each test's outcome as JSON.
"""

import importlib
import json
import re
import signal
import socket
import sys
import unittest
from collections.abc import Iterator
from types import FrameType

SECONDS = 90
NO_STREAMS = re.compile(r"RDS|SCTP|UDP")


class Hung(Exception):
    """A test has taken too long."""


def give_up(_signal: int, _frame: FrameType | None) -> None:
    raise Hung


class Recorder(unittest.TestResult):
    """Keeps the outcome, and any traceback, by the test's name."""

    def __init__(self) -> None:
        super().__init__()
        self.started: list[str] = []

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.started.append(test.id())
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(SECONDS)

    def outcomes(self) -> dict[str, tuple[str, str]]:
        found = dict.fromkeys(self.started, ("passed", ""))
        for outcome, tests in (
            ("skipped", self.skipped),
            ("failed", self.failures + self.errors),
        ):
            for test, text in tests:
                whole = getattr(test, "test_case", test)
                found[whole.id()] = (outcome, text)
        return found


def cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from cases(test)
        elif not NO_STREAMS.search(type(test).__name__):
            yield test


def tcp_pair() -> tuple[socket.socket, socket.socket]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection(listener.getsockname())
        return listener.accept()[0], client


def main(module: str, path: str) -> None:
    # Tests that need the Internet are then skipped.
    setattr(importlib.import_module("test.support"), "use_resources", [])
    # Its sockets would all be Unix ones.
    if module == "test_selectors":
        setattr(socket, "socketpair", tcp_pair)
    loaded = unittest.defaultTestLoader.loadTestsFromName(f"test.{module}")
    recorder = Recorder()
    unittest.TestSuite(cases(loaded)).run(recorder)
    signal.alarm(0)
    with open(path, "w", encoding="utf-8") as file:
        json.dump(recorder.outcomes(), file)


if __name__ == "__main__":
    main(*sys.argv[1:])
