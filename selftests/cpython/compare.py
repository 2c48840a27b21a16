#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs in the lab. Host 2 records each module on plain TCP. Host 1 records it
under "rdmasock enable", with the link required on loopback, compares the two, and prints TAP.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

HERE = Path("/opt/rdmasock/selftests/cpython")
ASYNCIO = (
    "buffered_proto events sendfile server sock_lowlevel ssl sslproto streams"
)
# These send urgent data, for which a stream goes back to TCP.
URGENT = ["test_ftplib", "test_asyncore"]
MODULES = ["test_socket", "test_selectors", "test_ssl", *URGENT] + [
    f"test_asyncio.test_{name}" for name in ASYNCIO.split()
]

Outcomes = dict[str, list[str]]


def results(module: str, host: str) -> Path:
    return Path(f"/share/{module}.{host}.json")


def record(module: str, host: str) -> None:
    """A run that fails leaves no results."""
    subprocess.run(
        [sys.executable, HERE / "record.py", module, results(module, host)],
        cwd="/tmp",
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=False,
    )
    subprocess.run("lab-sync", check=True)


def load(module: str, host: str) -> Outcomes:
    path = results(module, host)
    outcomes: Outcomes = json.loads(path.read_text()) if path.exists() else {}
    return outcomes


def counters() -> Counter[str]:
    text = subprocess.check_output(["rdmasock", "stats", "--json"])
    return Counter(json.loads(text))


def expected_differences() -> set[str]:
    lines = (HERE / "differences").read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def problems(module: str, counted: Counter[str]) -> list[str]:
    ours, plain = load(module, "1"), load(module, "2")
    expected = expected_differences()
    found = []

    for name in sorted(ours.keys() | plain.keys()):
        here, here_text = ours.get(name, ["not run", ""])
        there, there_text = plain.get(name, ["not run", ""])
        if (here != there) != (name in expected):
            found.append(f"{name}: {here} on streams, {there} on TCP")
            found += (here_text + there_text).splitlines()[-12:]

    tally = Counter(outcome for outcome, _ in ours.values())
    print(f"# {module}: {dict(tally)}; {counted['streams_switched']} ends", end="")
    print(f" switched, {counted['tx_bytes_local']} bytes on the local carrier")
    if not tally["passed"]:
        found.append("no test passed")
    if not counted["tx_bytes_local"]:
        found.append("no byte went by the local carrier")
    if counted["tx_bytes_anchor"] and module not in URGENT:
        found.append(f"{counted['tx_bytes_anchor']} bytes went by TCP")
    return found


def main(modules: list[str]) -> bool:
    if os.environ["LAB_HOST"] == "2":
        for module in modules:
            record(module, "2")
        return True

    for prefix in "127.0.0.0/8", "::1":
        subprocess.run(["rdmasock", "rule", "add", "require", prefix], check=True)
    subprocess.run(["rdmasock", "enable"], check=True)
    print(f"TAP version 13\n1..{len(modules)}")
    passed = True
    for number, module in enumerate(modules, 1):
        before = counters()
        record(module, "1")
        found = problems(module, counters() - before)
        for line in found:
            print("#", line)
        print("not ok" if found else "ok", number, module, flush=True)
        passed &= not found
    return passed


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or MODULES))
