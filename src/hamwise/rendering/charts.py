"""Plots as shapes on a small canvas, which a template writes out as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Point = tuple[float, float]
Tick = tuple[float, str]


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Sequence[Tick]
    logarithmic: bool = False

    def share(self, value: float) -> float:
        """How far along the value is. One that lies beyond an end is drawn at that end."""
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def counting_axis(title: str, counts: Iterable[int]) -> Axis:
    """Logarithmic, so that one shows beside thousands."""
    steps = math.ceil(math.log10(max([10, *counts])))
    ticks = [(10**step, f"{10**step:,}") for step in range(steps + 1)]
    return Axis(title, 0.5, 10**steps, ticks, logarithmic=True)


class Shape(NamedTuple):
    element: str
    attributes: dict[str, object]


@dataclass(slots=True)
class Chart:
    x: Axis
    y: Axis
    shapes: list[Shape] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    """What each dot and bar stands for, in words."""

    WIDTH, HEIGHT = 460, 290
    LEFT, RIGHT, TOP, BOTTOM = 58, 436, 32, 242

    def across(self, x: float) -> float:
        return round(self.LEFT + (self.RIGHT - self.LEFT) * self.x.share(x), 1)

    def down(self, y: float) -> float:
        return round(self.BOTTOM - (self.BOTTOM - self.TOP) * self.y.share(y), 1)

    def line(self, style: str, points: Iterable[Point]) -> None:
        corners = dict.fromkeys(f"{self.across(x)},{self.down(y)}" for x, y in points)
        self._add("polyline", f"trace {style}", points=" ".join(corners))

    def dot(self, style: str, x: float, y: float, caption: str) -> None:
        self._add("circle", f"dot {style}", caption, cx=self.across(x), cy=self.down(y), r=4.5)

    def bar(self, style: str, start: float, end: float, y: float, caption: str) -> None:
        left, top = self.across(start), self.down(y)
        width, height = round(self.across(end) - left, 1), round(self.BOTTOM - top, 1)
        self._add("rect", f"bar {style}", caption, x=left, y=top, width=width, height=height)

    def _add(self, element: str, style: str, caption: str = "", **attributes: object) -> None:
        self.shapes.append(Shape(element, {"class": style, **attributes}))
        if caption:
            self.captions.append(caption)
