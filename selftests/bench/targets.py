# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The project's targets for speed, each met or missed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from cells import (CPU, MEDIAN, P99, RATE, THROUGHPUT, Cell, Figure, Row,
                   any_cell, select, size_text)
from idle import link_cost, stream_cost
from trials import NAMES, OPTIONAL, OURS, PEERS, RSOCKETS

# A stream may cost this much more among ten times as many, and be "linear".
LINEAR = 1.25

Finding = tuple[bool, str]
# Judges a cell of ours, given its row and all the rows.
Check = Callable[[Cell, Row, list[Row]], Finding]


class Unknown(Exception):
    """The run lacks something to compare with."""


@dataclass(frozen=True)
class Verdict:
    measure: str
    target: str
    socket: str
    found: str
    verdict: str


def expected(row: Row, stacks: tuple[str, ...]) -> list[str]:
    return [stack for stack in stacks if stack in row or stack not in OPTIONAL]


def sound(row: Row, stacks: tuple[str, ...]) -> list[Cell]:
    cells = [row[stack] for stack in stacks
             if stack in row and row[stack].carriage.sound]
    if not cells:
        raise Unknown("; ".join(
            f"{NAMES[stack]} "
            + (row[stack].carriage.text.partition(":")[0].partition(",")[0]
               if stack in row else "was not run")
            for stack in expected(row, stacks)))
    return cells


def against(cell: Cell, row: Row, figure: Figure,
            stacks: tuple[str, ...]) -> tuple[float, str]:
    """The ratio to the best of those stacks, and its description."""
    cells = sound(row, stacks)
    pick = min if figure.lower_is_better else max
    best = pick(cells, key=lambda each: each.value(figure))
    if best.value(figure) <= 0:
        raise Unknown(f"the trials were too short to show {figure.name}")
    times = cell.value(figure) / best.value(figure)
    absent = [NAMES[stack] for stack in expected(row, stacks)
              if stack not in [each.stack for each in cells]]
    return times, (f"{times:.2f} × {best.name}"
                   + (f" (no {', '.join(absent)})" if absent else ""))


def ratio(figure: Figure, stacks: tuple[str, ...], bound: float) -> Check:
    def check(cell: Cell, row: Row, _: list[Row]) -> Finding:
        times, text = against(cell, row, figure, stacks)
        # A tie is not "ahead" or "better".
        if times == bound == 1:
            return False, text
        return (times <= bound if figure.lower_is_better
                else times >= bound), text
    return check


def copied_under(bound: float, cell: Cell, *_: object) -> Finding:
    sent, received = cell.copied()
    return (max(sent, received) < bound,
            f"{sent:.1%} by the sender, {received:.1%} by the receiver")


def one_send(cell: Cell, *_: object) -> Finding:
    requests = sum(trial.operations for trial in cell.timed)
    there, back = (sum(trial.count("tx_batches", trial.hosts[host])
                       for trial in cell.timed) / requests for host in (0, 1))
    return round(max(there, back), 2) <= 1, f"{there:.2f} and {back:.2f}"


def few_lone_acks(cell: Cell, *_: object) -> Finding:
    acks = cell.each("tx_lone_acks") or 0
    return acks <= 0.05, f"{acks:.3f}, both ways together"


def both_rails(cell: Cell, _: Row, rows: list[Row]) -> Finding:
    singles = select(rows, "one-rail")
    one = sound(singles[0] if singles else {}, (cell.stack,))[0]
    times = cell.value(THROUGHPUT) / one.value(THROUGHPUT)
    return times >= 1.8, f"{times:.2f} × one"


def small_stream(cell: Cell, row: Row, _: list[Row]) -> Finding:
    more = (stream_cost(cell.timed[0]).bytes_each
            - stream_cost(sound(row, ("tcp",))[0].timed[0]).bytes_each)
    return more <= 1024, f"{more:+,.0f} B, among {cell.connections:,}"


def nothing_pinned(cell: Cell, *_: object) -> Finding:
    pages = stream_cost(cell.timed[0]).pinned_pages
    return not pages, f"{pages} pages"


def linear(cell: Cell, *_: object) -> Finding:
    cost = stream_cost(cell.timed[0])
    text = (f"{cost.bytes_each_at_a_tenth:,.0f} B each among "
            f"{cell.connections // 10:,}, {cost.bytes_each:,.0f} among "
            f"{cell.connections:,}")
    if cell.connections != 10000:
        raise Unknown(text)
    return cost.bytes_each <= LINEAR * cost.bytes_each_at_a_tenth, text


def cheap_link(in_memory: bool, cell: Cell, row: Row, _: list[Row]) -> Finding:
    cost = link_cost(cell.timed[0], sound(row, ("tcp",))[0].timed[0])
    if not cost:
        raise Unknown("there was a link already; reload the module")
    if in_memory:
        return cost.memory <= 256 << 10, (
            f"{cost.memory >> 10} KiB; the module counts "
            f"{cost.buffer_bytes >> 10} KiB of buffers")
    return cost.cpu_share < 0.001, f"{cost.cpu_share:.3%}"


# The measure that each needs, its title, the target and its check.
TARGETS: list[tuple[str, str, str, Check]] = [
    ("latency", "64 B round trip, median", "≤ 0.9 × best peer",
     ratio(MEDIAN, PEERS, 0.9)),
    ("latency", "64 B round trip, median", "≤ 0.6 × RDS",
     ratio(MEDIAN, ("rds",), 0.6)),
    ("latency", "64 B round trip, p99", "≤ 0.9 × best peer",
     ratio(P99, PEERS, 0.9)),
    ("latency", "64 B round trip, p99", "≤ 0.6 × RDS",
     ratio(P99, ("rds",), 0.6)),
    ("rate", "64 B one-way rate", "≥ 10 × best peer", ratio(RATE, PEERS, 10)),
    ("connections", "64 connections of 64 B requests", "≥ 3 × best peer",
     ratio(RATE, PEERS, 3)),
    ("throughput", "1 MiB throughput", "≥ 0.95 × raw verbs",
     ratio(THROUGHPUT, ("verbs",), 0.95)),
    ("throughput", "1 MiB throughput", "under 1% copied",
     partial(copied_under, 0.01)),
    ("beside-bulk", "round trip beside bulk, p99", "better than every peer",
     ratio(P99, PEERS, 1)),
    ("busy", "round trip with every CPU busy, p99", "better than every peer",
     ratio(P99, PEERS, 1)),
    ("latency", "work per request and reply", "1 SEND each way", one_send),
    ("latency", "work per request and reply", "≤ 0.05 lone acknowledgements",
     few_lone_acks),
    ("iperf3-zerocopy", "iperf3 with `--zerocopy`", "under 10% copied",
     partial(copied_under, 0.1)),
    ("redis", "Redis requests/s, 50 clients", "ahead of rsockets",
     ratio(RATE, RSOCKETS, 1)),
    ("redis", "Redis CPU time per request", "less than rsockets",
     ratio(CPU, RSOCKETS, 1)),
    ("connect", "connect, request, close (stays on TCP)", "≥ 0.9 × TCP",
     ratio(RATE, ("tcp",), 0.9)),
    ("connect-require", "connect, request, close, required", "≥ 3 × rsockets",
     ratio(RATE, RSOCKETS, 3)),
    ("idle-streams", "idle stream", "≤ 1 KiB more than TCP", small_stream),
    ("idle-streams", "idle stream", "no pinned page", nothing_pinned),
    ("idle-streams", "idle stream", "linear from 1,000 to 10,000", linear),
    ("idle-link", "idle link", "≤ 256 KiB", partial(cheap_link, True)),
    ("idle-link", "idle link", "under 0.1% of a CPU",
     partial(cheap_link, False)),
    ("two-rails", "two rate-limited rails", "≥ 1.8 × one", both_rails),
    ("local-latency", "same host, round trips/s", "≥ 1.5 × TCP",
     ratio(RATE, ("tcp",), 1.5)),
    ("local-throughput", "same host, throughput", "≥ 1.5 × TCP",
     ratio(THROUGHPUT, ("tcp",), 1.5)),
]

# Each sweep takes in the sizes that other measures cover.
SWEEPS = [
    ("round trip", MEDIAN, ("latency-sizes", "latency")),
    ("throughput", THROUGHPUT, ("throughput-sizes", "rate", "throughput")),
]


def never_behind(figure: Figure, cell: Cell, row: Row, _: list[Row]) -> Finding:
    ours = cell.summary(figure)
    sign = 1 if figure.lower_is_better else -1
    peers = [peer.summary(figure) for peer in sound(row, PEERS)]
    return (all(sign * (ours.median - peer.median) <= ours.spread + peer.spread
                for peer in peers), against(cell, row, figure, PEERS)[1])


def judge_row(title: str, target: str, check: Check, row: Row,
              rows: list[Row]) -> Iterator[Verdict]:
    for cell in (row[stack] for stack in OURS if stack in row):
        try:
            met, found = (check(cell, row, rows) if cell.carriage.sound
                          else (False, cell.carriage.text))
            verdict = "met" if met else "MISSED"
        except Unknown as lack:
            found, verdict = str(lack), "NOT KNOWN"
        yield Verdict(title, target, cell.stack, found, verdict)


def judge(rows: list[Row]) -> Iterator[Verdict]:
    """Leaves out the targets whose measures were not chosen."""
    for measure, title, target, check in TARGETS:
        for row in select(rows, measure):
            if measure != "connections" or any_cell(row).connections == 64:
                yield from judge_row(title, target, check, row, rows)
    for name, figure, measures in SWEEPS:
        if not select(rows, measures[0]):
            continue
        for row in sorted(select(rows, *measures),
                          key=lambda each: any_cell(each).size):
            yield from judge_row(
                f"{size_text(any_cell(row).size)} {name}",
                "within the spread of every peer",
                partial(never_behind, figure), row, rows)
