# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The report, in Markdown that also reads well on a terminal."""

from collections import Counter
from collections.abc import Iterator

from cells import MEASURES, Cell, Figure, Row, select, size_text
from idle import stream_cost
from targets import Verdict
from trials import OURS, Setting

# Kernel-wide counts, which every stack has; then the module's own.
COUNTS = {
    "RDMA packets": "packets", "TCP segments": "tcp_segments",
    "doorbells": "device_doorbells", "completions": "device_completions",
    "wake-ups": "wakeups", "allocations": "allocations",
}
OUR_COUNTS = {
    "SENDs with data": "tx_batches", "lone acks": "tx_lone_acks",
    "work requests": "work_requests", "doorbells": "doorbells",
    "completions": "completions", "B copied in": "tx_bytes_copied",
    "B copied out": "rx_bytes_copied",
}


def number(value: float | None) -> str:
    if value is None:
        return "-"
    if abs(value) >= 100 or not value:
        return f"{value:,.0f}"
    return f"{value:.{1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3}f}"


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
    if cell.connections > 1 or cell.measure == "connections":
        return f"{cell.connections:,} connections"
    return size_text(cell.size)


def figure_text(cell: Cell, figure: Figure) -> str:
    if not cell.has(figure):
        return "-"
    summary = cell.summary(figure)
    if len(cell.timed) < 2 or summary.median <= 0:
        return number(summary.median)
    return f"{number(summary.median)} ±{summary.spread / summary.median:.0%}"


def figures(rows: list[Row]) -> Iterator[str]:
    for measure, (title, shown) in MEASURES.items():
        if shown:
            yield from table(title, [
                ["at", "stack", *(f"{f.name}, {f.unit}" for f in shown),
                 "trials", "carried by"],
                *([point(cell), cell.name,
                   *(figure_text(cell, figure) for figure in shown),
                   str(len(cell.timed)), cell.carriage.text]
                  for row in select(rows, measure) for cell in row.values())])


def idle_streams(rows: list[Row]) -> Iterator[str]:
    lines = [["at", "stack", "B each, at a tenth", "B each", "carried by"]]
    for row in select(rows, "idle-streams"):
        for cell in row.values():
            cost = stream_cost(cell.timed[0]) if cell.timed else None
            lines.append([
                point(cell), cell.name,
                number(cost.bytes_each_at_a_tenth if cost else None),
                number(cost.bytes_each if cost else None), cell.carriage.text])
    yield from table("Idle streams", lines)


def counts(title: str, columns: dict[str, str],
           cells: list[Cell]) -> Iterator[str]:
    yield from table(title, [
        ["measure", "at", "stack", *columns],
        *([cell.measure, point(cell), cell.name,
           *(number(cell.each(counter)) for counter in columns.values())]
          for cell in cells)])


def heading(setting: Setting) -> Iterator[str]:
    yield "# Benchmark results\n"
    yield (f"Linux {setting.kernel}, on {setting.device}, with "
           f"{setting.cpus} CPU{'s' if setting.cpus > 1 else ''} in a host.")
    if setting.emulated:
        yield ("**The RDMA devices are emulated**: only ratios within this run, "
               "and counts, mean anything.")
    yield ("A figure is the median of interleaved trials, ± half their range. "
           "CPU time and\ncounts are per operation, for both hosts together. "
           "The peers are RDS, rsockets\nand SMC-R, where RDMA carried them.")


def render(setting: Setting, rows: list[Row], verdicts: list[Verdict]) -> str:
    cells = [cell for row in rows for cell in row.values()
             if cell.carriage.sound and MEASURES[cell.measure][1]]
    tally = Counter(each.verdict.lower() for each in verdicts)
    return "\n".join([
        *heading(setting),
        *figures(rows),
        *idle_streams(rows),
        *counts("Work per operation", COUNTS,
                [cell for cell in cells
                 if any(trial.traced for trial in cell.trials)]),
        *counts("The module's work per operation", OUR_COUNTS,
                [cell for cell in cells if cell.stack in OURS
                 and cell.measure != "beside-bulk"]),
        *table("Targets", [
            ["measure", "target", "socket", "verdict", "found"],
            *([v.measure, v.target, v.socket, v.verdict, v.found]
              for v in verdicts)]),
        "\n" + ", ".join(f"{tally[word]} {word}"
                         for word in ("met", "missed", "not known")) + ".\n",
    ])
