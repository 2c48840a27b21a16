# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Ratios between the cells of a run."""

from dataclasses import dataclass

from cells import Cell, Figure, Row, select
from trials import NAMES, OPTIONAL

# Whether something holds, and the figures that say so.
Finding = tuple[bool, str]


class Unknown(Exception):
    """The run lacks something to compare with."""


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


def find(rows: list[Row], measure: str, stack: str) -> Cell:
    """The sound cell of a measure that has one row."""
    found = select(rows, measure)
    if not found:
        raise Unknown(f"`{measure}` was not run")
    return sound(found[0], (stack,))[0]


@dataclass(frozen=True)
class Ratio:
    times: float
    # The spreads of both sides, added, as a share.
    spread: float
    to: str

    def __str__(self) -> str:
        spread = f" ±{self.spread:.0%}" if self.spread else ""
        return f"{self.times:.2f}{spread} × {self.to}"


def between(cell: Cell, other: Cell, figure: Figure, name: str = "") -> Ratio:
    ours, theirs = cell.summary(figure), other.summary(figure)
    if theirs.median <= 0:
        raise Unknown(f"the trials were too short to show {figure.name}")
    return Ratio(ours.median / theirs.median, ours.share + theirs.share,
                 name or other.name)


def best(row: Row, figure: Figure, stacks: tuple[str, ...]) -> Cell:
    pick = min if figure.lower_is_better else max
    return pick(sound(row, stacks), key=lambda each: each.value(figure))


def absent(row: Row, stacks: tuple[str, ...]) -> list[str]:
    return [NAMES[stack] for stack in expected(row, stacks)
            if stack not in row or not row[stack].carriage.sound]


def behind(cell: Cell, other: Cell, figure: Figure) -> bool:
    """By more than their two spreads."""
    ours, theirs = cell.summary(figure), other.summary(figure)
    sign = 1 if figure.lower_is_better else -1
    return sign * (ours.median - theirs.median) > ours.spread + theirs.spread
