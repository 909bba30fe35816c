"""The geometry of the console's charts, in per cent of the plot. The templates draw them as SVG."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

MIN_SLOTS = 12  # so that two or three columns do not fill the plot
MIN_SHARE = 1.0  # one error among thousands of pages must still show


class Column(NamedTuple):
    left: float
    width: float
    height: float


def ceiling(values: Sequence[float]) -> float:
    """A round number that no value passes."""
    highest = max(values, default=0) or 1
    return next(
        top for power in range(-6, 16) for one in (1, 1.2, 1.6, 2, 3, 4, 6, 8) if (top := one * 10.0**power) >= highest
    )


def share(value: float, whole: float) -> float:
    return round(max(100 * value / whole, MIN_SHARE), 2) if value else 0


def columns(values: Sequence[float], top: float) -> list[Column]:
    slot = 100 / max(len(values), MIN_SLOTS)
    return [Column(round(slot * at, 2), round(slot * 0.8, 2), share(value, top)) for at, value in enumerate(values)]
