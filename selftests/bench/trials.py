# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The record that rdmasock-bench writes."""

import json
from dataclasses import dataclass
from pathlib import Path

# A host's counters at each mark of a trial.
Marks = list[dict[str, int]]

OURS = ("stream", "message")
RSOCKETS = ("rsockets", "rsockets2")
SOCKET_PEERS = ("rds", *RSOCKETS, "smc", "tcp")
PEERS = (*SOCKET_PEERS, "verbs")
# Those that a run need not have.
OPTIONAL = ("rsockets2",)
NAMES = {
    "stream": "rdmasock stream", "message": "rdmasock message", "rds": "RDS",
    "rsockets": "rsockets", "rsockets2": "second rsockets", "smc": "SMC-R",
    "verbs": "raw verbs", "tcp": "TCP",
}


@dataclass(frozen=True)
class Setting:
    kernel: str
    device: str
    cpus: int

    @property
    def emulated(self) -> bool:
        return self.device != "hardware"


@dataclass(frozen=True)
class Trial:
    measure: str
    stack: str
    size: int
    connections: int
    traced: bool
    # Each is 0 if the interface does not say.
    wire_mbit: int
    wire_delay_us: int
    error: str
    smc_fallback: int
    operations: float
    seconds: float
    median_seconds: float
    p99_seconds: float
    bulk_bytes: float
    ended_at: float
    client: Marks
    # Empty if both halves ran on the client's host.
    server: Marks

    @property
    def hosts(self) -> list[Marks]:
        return [marks for marks in (self.client, self.server) if marks]

    def names(self, counter: str) -> set[str]:
        """The counter itself, or its parts: 'packets' has one for each port."""
        return {name for marks in self.hosts for name in marks[0]
                if counter in (name, name.partition(".")[0])}

    def count(self, counter: str, marks: Marks | None = None) -> int:
        """Its growth from the first mark to the last, on one host or both."""
        hosts = self.hosts if marks is None else [marks]
        return sum(host[-1].get(name, 0) - host[0].get(name, 0)
                   for host in hosts for name in self.names(counter))


def cpu_seconds(marks: Marks) -> float:
    """Between the last two marks, without the work of making them."""
    return (marks[-1]["cpu_ns.before"] - marks[-2]["cpu_ns.after"]) / 1e9


def load(path: Path) -> tuple[Setting, list[Trial]]:
    """Takes several records joined, if they are of one setting."""
    settings, trials = set(), []
    for line in path.read_text(errors="replace").splitlines(keepends=True):
        # A run that was killed may have left half a line.
        if not line.endswith("\n"):
            break
        fields = json.loads(line)
        if "measure" in fields:
            trials.append(Trial(**fields))
        else:
            settings.add(Setting(**fields))
    if len(settings) != 1:
        raise ValueError("it must describe exactly one kernel and device")
    return settings.pop(), trials
