# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Figures against size and connections, drawn by gnuplot."""

import subprocess
from dataclasses import dataclass

from cells import MEDIAN, RATE, THROUGHPUT, Cell, Figure, Row, select, size_text
from trials import NAMES, OURS, Setting

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = dict(zip(NAMES, ("#d55e00", "#e69f00", "#0072b2", "#009e73",
                           "#56b4e9", "#cc79a7", "#000000", "#999999")))


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    figure: Figure
    by_size: bool
    # The first is the sweep; the others add points to it.
    measures: tuple[str, ...]

    def x(self, cell: Cell) -> int:
        return cell.size if self.by_size else cell.connections


PLOTS = [
    Plot("latency", "Round trip", MEDIAN, True, ("latency-sizes", "latency")),
    Plot("throughput", "One-way throughput", THROUGHPUT, True,
         ("throughput-sizes", "rate", "throughput")),
    Plot("connections", "64 B requests", RATE, False,
         ("connections", "latency")),
]


def script(plot: Plot, setting: Setting, cells: list[Cell]) -> str:
    places = sorted({plot.x(cell) for cell in cells})
    tics = ", ".join(f'"{size_text(x) if plot.by_size else x}" {x}'
                     for x in places)
    device = ("emulated " if setting.emulated else "") + setting.device
    lines = [
        'set terminal svg size 760,440 font "sans,13" background "white"',
        f'set title "{plot.title}, on {device}" noenhanced',
        f'set xlabel "{"size" if plot.by_size else "connections"}"',
        f'set ylabel "{plot.figure.name}, {plot.figure.unit}"',
        f"set xrange [{places[0] / 1.5}:{places[-1] * 1.5}]",
        f"set xtics ({tics})", "set logscale xy", "set grid",
        "set key outside right top", "set encoding utf8",
    ]
    curves = []
    for stack, name in NAMES.items():
        points = sorted((plot.x(cell), cell.value(plot.figure),
                         cell.summary(plot.figure).spread)
                        for cell in cells if cell.stack == stack)
        if not points:
            continue
        lines += [f"${stack} << END",
                  *(" ".join(map(str, each)) for each in points), "END"]
        curves.append(f'${stack} with yerrorlines title "{name}" pt 7 ps 0.5 '
                      f'lc "{COLOURS[stack]}" lw {2.5 if stack in OURS else 1}')
    return "\n".join([*lines, "plot " + ", ".join(curves), ""])


def draw(plot: Plot, setting: Setting, rows: list[Row]) -> str | None:
    """Returns SVG, or None if the run lacks the sweep."""
    cells = [cell for row in select(rows, *plot.measures)
             for cell in row.values() if cell.carriage.sound]
    if not any(cell.measure == plot.measures[0] for cell in cells):
        return None
    return subprocess.run(["gnuplot"], input=script(plot, setting, cells),
                          stdout=subprocess.PIPE, encoding="utf-8",
                          check=True).stdout
