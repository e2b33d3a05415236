"""The geometry of the report's plots. The template draws them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ocrfleet.bench.results import Series, Step

WIDTH, HEIGHT = 400, 250
LEFT, RIGHT, TOP, BOTTOM = 46, 382, 12, 208


@dataclass(frozen=True)
class Curve:
    name: str
    # A class of the template's.
    style: str
    series: Series
    value: Callable[[Step], float | None]


@dataclass(frozen=True)
class Plot:
    title: str
    # Each line's name, style and points.
    lines: list[tuple[str, str, list[tuple[float, float]]]]
    # Each tick's place and label.
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]

    @property
    def legend(self) -> dict[str, str]:
        return {style: name for name, style, _ in self.lines}


def round_ticks(highest: float) -> list[float]:
    """From 0 to at least `highest`, in at most five round steps."""
    unit = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if 5 * unit * factor >= highest)
    return [step * index for index in range(math.ceil(highest / step) + 1)]


def plot(title: str, curves: Sequence[Curve]) -> Plot | None:
    """Against concurrency, on a logarithmic scale."""
    data = [
        [(s.concurrency, value) for s in each.series.steps if (value := each.value(s)) is not None] for each in curves
    ]
    highest = max((value for points in data for _, value in points), default=0)
    if not highest:
        return None
    levels, ticks = sorted({level for points in data for level, _ in points}), round_ticks(highest)

    def x(level: int) -> float:
        share = math.log(level / levels[0], levels[-1] / levels[0]) if len(levels) > 1 else 0.5
        return round(LEFT + 10 + share * (RIGHT - LEFT - 20), 1)

    def y(value: float) -> float:
        return round(BOTTOM - value / ticks[-1] * (BOTTOM - TOP), 1)

    across: list[tuple[float, str]] = []
    for level in levels:
        if not across or x(level) - across[-1][0] > 36:
            across.append((x(level), str(level)))
    lines = [
        (each.name, each.style, [(x(level), y(value)) for level, value in points])
        for each, points in zip(curves, data, strict=True)
        if points
    ]
    return Plot(title, lines, across, [(y(tick), f"{tick:g}") for tick in ticks])
