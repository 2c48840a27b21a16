# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The repeats of a trial, and the figures that come of them."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from carriage import Carriage, carriage
from trials import NAMES, Trial, cpu_seconds


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    lower_is_better: bool
    of: Callable[[Trial], float]


MEDIAN = Figure("median", "µs", True, lambda t: t.median_seconds * 1e6)
P99 = Figure("p99", "µs", True, lambda t: t.p99_seconds * 1e6)
RATE = Figure("rate", "per s", False, lambda t: t.operations / t.seconds)
THROUGHPUT = Figure("throughput", "MB/s", False,
                    lambda t: t.operations * t.size / t.seconds / 1e6)
BULK = Figure("bulk", "MB/s", False, lambda t: t.bulk_bytes / t.seconds / 1e6)
CPU = Figure("CPU", "µs each", True,
             lambda t: sum(map(cpu_seconds, t.hosts)) / t.operations * 1e6)
CPU_A_BYTE = Figure("CPU", "ns a byte", True,
                    lambda t: CPU.of(t) * 1e3 / t.size)

# Each measure's title and figures; the first is the one that plots show.
MEASURES: dict[str, tuple[str, tuple[Figure, ...]]] = {
    "latency": ("Round trip, blocking", (MEDIAN, P99, CPU)),
    "latency-polling": ("Round trip, polling", (MEDIAN, P99)),
    "rate": ("One-way message rate", (RATE, CPU)),
    "rate-64": ("One-way message rate on many connections", (RATE, CPU)),
    "throughput": ("Throughput", (THROUGHPUT, CPU_A_BYTE)),
    "connections": ("Requests on many connections", (RATE, CPU)),
    "latency-sizes": ("Round trip by size", (MEDIAN, CPU)),
    "throughput-sizes": ("Throughput by size", (THROUGHPUT, CPU_A_BYTE)),
    "beside-bulk": ("Round trip beside a bulk stream", (MEDIAN, P99, BULK)),
    "busy": ("Round trip with every CPU busy", (MEDIAN, P99)),
    "connect": ("Connect, request, close", (RATE, CPU)),
    "connect-require": ("Connect, request, close, held to RDMA", (RATE, CPU)),
    "local-latency": ("Round trip within a host",
                      (MEDIAN, P99, RATE, CPU)),
    "local-throughput": ("Throughput within a host",
                         (THROUGHPUT, CPU_A_BYTE)),
    "redis": ("Redis GETs", (RATE, P99, CPU)),
    "iperf3": ("iperf3", (THROUGHPUT, CPU_A_BYTE)),
    "iperf3-zerocopy": ("iperf3 with `--zerocopy`",
                        (THROUGHPUT, CPU_A_BYTE)),
    "one-rail": ("One rate-limited rail", (THROUGHPUT, CPU_A_BYTE)),
    "two-rails": ("Two rate-limited rails", (THROUGHPUT, CPU_A_BYTE)),
    "four-rails": ("Four rate-limited rails", (THROUGHPUT, CPU_A_BYTE)),
    "idle-streams": ("Idle streams", ()),
    "idle-link": ("Idle link", ()),
    "busy-peers": ("Busy peers", ()),
}

# Counts of which perftest's start takes more than its work.
SPOILT_BY_START = ("syscalls", "wakeups", "allocations")


@dataclass(frozen=True)
class Summary:
    median: float
    # Half of the range.
    spread: float

    @property
    def share(self) -> float:
        return self.spread / self.median if self.median > 0 else 0


@dataclass
class Cell:
    measure: str
    size: int
    connections: int
    stack: str
    trials: list[Trial] = field(default_factory=list)

    @property
    def name(self) -> str:
        return NAMES[self.stack]

    @property
    def timed(self) -> list[Trial]:
        return [t for t in self.trials if not t.traced and not t.error]

    def has(self, figure: Figure) -> bool:
        # Most of perftest's CPU time goes to its start.
        return bool(self.timed) and not (self.stack == "verbs"
                                         and figure in (CPU, CPU_A_BYTE))

    @cached_property
    def carriage(self) -> Carriage:
        """The least favourable of its trials'."""
        found = min(map(carriage, reversed(self.trials)),
                    key=lambda each: each.sound)
        if found.sound and not self.timed:
            return Carriage(False, "FAILED: the run ended before it was timed")
        return found

    def summary(self, figure: Figure) -> Summary:
        values = [figure.of(trial) for trial in self.timed]
        return Summary(statistics.median(values),
                       (max(values) - min(values)) / 2)

    def value(self, figure: Figure) -> float:
        return self.summary(figure).median

    def each(self, counter: str) -> float | None:
        """Per operation, on both hosts together; None if nothing counted it."""
        if self.stack == "verbs" and counter in SPOILT_BY_START:
            return None
        trials = ([t for t in self.timed if t.names(counter)]
                  or [t for t in self.trials if t.names(counter)])
        operations = sum(trial.operations for trial in trials)
        if not operations:
            return None
        return sum(trial.count(counter) for trial in trials) / operations


# The cells of one measure, size and number of connections, by stack.
Row = dict[str, Cell]


def gather(trials: list[Trial]) -> list[Row]:
    """Rows in the order of MEASURES, and their cells in that of NAMES."""
    rows: dict[tuple[int, int, int], Row] = {}
    for trial in sorted(trials, key=lambda t: list(NAMES).index(t.stack)):
        key = (list(MEASURES).index(trial.measure), trial.size,
               trial.connections)
        blank = Cell(trial.measure, trial.size, trial.connections, trial.stack)
        cell = rows.setdefault(key, {}).setdefault(trial.stack, blank)
        cell.trials.append(trial)
    return [rows[key] for key in sorted(rows)]


def any_cell(row: Row) -> Cell:
    return next(iter(row.values()))


def select(rows: list[Row], *measures: str) -> list[Row]:
    return [row for row in rows if any_cell(row).measure in measures]


def size_text(size: int) -> str:
    for unit, shift in ("MiB", 20), ("KiB", 10):
        if size % (1 << shift) == 0:
            return f"{size >> shift} {unit}"
    return f"{size} B"


def number(value: float | None) -> str:
    if value is None:
        return "-"
    if abs(value) >= 100 or not value:
        return f"{value:,.0f}"
    return f"{value:.{1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3}f}"
