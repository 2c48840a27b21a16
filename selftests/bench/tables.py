# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The report, in Markdown that also reads well on a terminal."""

from collections import Counter
from collections.abc import Iterator

from cells import (CPU_A_BYTE, MEASURES, MEDIAN, P99, RATE, THROUGHPUT, Cell,
                   Figure, Row, any_cell, number, select, size_text)
from fairness import Result
from targets import Verdict, not_run
from trials import NAMES, OURS, Setting
from weights import stream_bytes

# Host-wide counts: those that go with every figure, and others.
COUNTS = {
    "system calls": "syscalls", "doorbells": "device_doorbells",
    "interrupts": "interrupts", "wake-ups": "wakeups",
}
MORE_COUNTS = {
    "RDMA packets": "packets", "TCP segments": "tcp_segments",
    "work requests": "device_requests", "completions": "device_completions",
    "allocations": "allocations",
}
# The module's own.
OUR_COUNTS = {
    "SENDs with data": "tx_batches", "lone acks": "tx_lone_acks",
    "work requests": "work_requests", "doorbells": "doorbells",
    "completions": "completions", "B copied in": "tx_bytes_copied",
    "B copied out": "rx_bytes_copied",
}

# The lines of the summary: a title, the measure and the figure.
SUMMARY = [
    ("64 B round trip", "latency", MEDIAN),
    ("its p99", "latency", P99),
    ("64 B round trip, polling", "latency-polling", MEDIAN),
    ("p99 beside bulk", "beside-bulk", P99),
    ("p99 with CPUs busy", "busy", P99),
    ("64 B one way", "rate", RATE),
    ("the same on {} connections", "rate-64", RATE),
    ("requests on {} connections", "connections", RATE),
    ("1 MiB calls", "throughput", THROUGHPUT),
    ("their CPU time", "throughput", CPU_A_BYTE),
    ("iperf3", "iperf3", THROUGHPUT),
    ("its CPU time", "iperf3", CPU_A_BYTE),
    ("iperf3 with `--zerocopy`", "iperf3-zerocopy", THROUGHPUT),
    ("Redis GETs, {} at a time", "redis", RATE),
    ("connections, staying on TCP", "connect", RATE),
    ("connections, on RDMA", "connect-require", RATE),
    ("round trip within a host", "local-latency", MEDIAN),
    ("1 MiB within a host", "local-throughput", THROUGHPUT),
    ("1 MiB on one rate-limited rail", "one-rail", THROUGHPUT),
    ("1 MiB on two", "two-rails", THROUGHPUT),
    ("1 MiB on four", "four-rails", THROUGHPUT),
]


def table(title: str, lines: list[list[str]]) -> Iterator[str]:
    """The first line is the head. The last column is not padded."""
    if len(lines) < 2:
        return
    widths = [min(max(map(len, column)), 48) for column in zip(*lines)]
    widths[-1] = len(lines[0][-1])
    yield f"\n## {title}\n"
    for line in lines[0], ["-" * width for width in widths], *lines[1:]:
        yield "| " + " | ".join(text.replace("|", "/").ljust(width)
                                for text, width in zip(line, widths)) + " |"


def point(cell: Cell) -> str:
    if cell.connections > 1 or cell.measure in ("connections", "redis"):
        return f"{cell.connections:,} connection{'s' * (cell.connections > 1)}"
    return size_text(cell.size)


def figure_text(cell: Cell, figure: Figure) -> str:
    if not cell.has(figure):
        return "-"
    summary = cell.summary(figure)
    if len(cell.timed) < 2 or summary.median <= 0:
        return number(summary.median)
    return f"{number(summary.median)} ±{summary.share:.0%}"


def costs(cell: Cell) -> list[str]:
    """Those of COUNTS, and then the bytes copied, which only we count."""
    found = {counter: cell.each(counter) for counter in COUNTS.values()}
    copied = None
    if cell.stack in OURS and cell.timed:
        copied = sum(cell.each(f"{way}_bytes_copied") or 0
                     for way in ("tx", "rx"))
        # A real NIC does not count them.
        if found["device_doorbells"] is None:
            found["device_doorbells"] = cell.each("doorbells")
    return [*map(number, found.values()), number(copied)]


def figures(rows: list[Row]) -> Iterator[str]:
    for measure, (title, shown) in MEASURES.items():
        if shown:
            yield from table(title, [
                ["at", "stack", *(f"{f.name}, {f.unit}" for f in shown),
                 *COUNTS, "B copied", "trials", "carried by"],
                *([point(cell), cell.name,
                   *(figure_text(cell, figure) for figure in shown),
                   *costs(cell), str(len(cell.timed)), cell.carriage.text]
                  for row in select(rows, measure) for cell in row.values())])


def summary(rows: list[Row]) -> Iterator[str]:
    def text(cell: Cell | None, figure: Figure) -> str:
        if not cell:
            return ""
        if not cell.carriage.sound:
            return cell.carriage.text.partition(":")[0].partition(",")[0]
        return figure_text(cell, figure)

    stacks = [stack for stack in NAMES if any(stack in row for row in rows)]
    lines = [["measure", *(NAMES[stack] for stack in stacks)]]
    for title, measure, figure in SUMMARY:
        for row in select(rows, measure):
            lines.append([
                f"{title.format(any_cell(row).connections)}, {figure.unit}",
                *(text(row.get(stack), figure) for stack in stacks)])
    for row in select(rows, "idle-streams"):
        each = {stack: number(stream_bytes(cell.timed[0]))
                for stack, cell in row.items() if cell.carriage.sound}
        lines.append(["an idle stream, B",
                      *(each.get(stack, "") for stack in stacks)])
    yield from table("Summary", lines)


def counts(title: str, columns: dict[str, str],
           cells: list[Cell]) -> Iterator[str]:
    yield from table(title, [
        ["measure", "at", "stack", *columns],
        *([cell.measure, point(cell), cell.name,
           *(number(cell.each(counter)) for counter in columns.values())]
          for cell in cells)])


def heading(setting: Setting, rows: list[Row]) -> Iterator[str]:
    yield "# Benchmark results\n"
    yield (f"Linux {setting.kernel}, on {setting.device}, with "
           f"{setting.cpus} CPU{'s' if setting.cpus > 1 else ''} in a host.")
    if rows and (trial := any_cell(rows[0]).trials[0]).wire_mbit:
        yield (f"The wire carries {trial.wire_mbit:,} Mbit/s"
               + (f", with a delay of {trial.wire_delay_us} µs."
                  if trial.wire_delay_us else "."))
    if setting.emulated:
        yield (f"**The RDMA devices are emulated"
               f"{', and are our own' if setting.device == 'nic' else ''}**: "
               "only ratios within this run, and counts,\nmean anything.")
    yield ("A figure is the median of interleaved trials, ± half their range. "
           "CPU time and\ncounts are per operation, for both hosts together. "
           "The peers are TCP, RDS, SMC-R,\nrsockets and raw verbs.")


def targets(rows: list[Row], verdicts: list[Verdict]) -> Iterator[str]:
    yield from table("Targets", [
        ["work", "target", "socket", "verdict", "found"],
        *([v.work, v.target, v.socket, v.verdict, v.found] for v in verdicts)])
    tally = Counter(each.verdict.lower() for each in verdicts)
    yield "\n" + ", ".join(f"{tally[word]} {word}"
                           for word in ("met", "missed", "not known")) + "."
    if left := not_run(rows):
        measures = dict.fromkeys(f"`{target.measure}`" for target in left)
        yield f"{len(left)} more were not run: see {', '.join(measures)}."


def render(setting: Setting, rows: list[Row], verdicts: list[Verdict],
           checks: list[Result]) -> str:
    cells = [cell for row in rows for cell in row.values()
             if cell.carriage.sound and MEASURES[cell.measure][1]]
    return "\n".join([
        *heading(setting, rows),
        *figures(rows),
        *counts("Other work per operation", MORE_COUNTS,
                [cell for cell in cells
                 if cell.measure in ("latency", "rate", "throughput")]),
        *counts("The module's work per operation", OUR_COUNTS,
                [cell for cell in cells if cell.stack in OURS
                 and cell.measure != "beside-bulk"]),
        *summary(rows),
        *targets(rows, verdicts),
        *table("Checks that the emulated NIC is fair", [
            ["check", "verdict", "found"],
            *([each.check, each.verdict, each.found] for each in checks)]),
        "",
    ])
