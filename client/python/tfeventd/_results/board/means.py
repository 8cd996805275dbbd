"""The mean and the standard deviation of curves whose steps may differ."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._native import Curve, sampled_curve

Columns = tuple[Any, Any, Any]  # Arrays of steps, wall times and numbers.


def columns_of(curve: Curve) -> Columns:
    steps, times, numbers = curve.columns()
    return np.frombuffer(steps, np.int64), np.frombuffer(times), np.frombuffer(numbers)


def curve_of(columns: Columns, most: int = 0) -> Curve:
    steps, times, numbers = columns
    return sampled_curve(steps.tobytes(), times.tobytes(), numbers.tobytes(), most)


def _by_step(curve: Curve) -> Columns:
    """Of a repeated step, the latest point."""
    steps, times, numbers = columns_of(curve)
    if np.all(steps[1:] > steps[:-1]):
        return steps, times, numbers
    steps, latest = np.unique(steps[::-1], return_index=True)
    return steps, times[::-1][latest], numbers[::-1][latest]


def mean_and_deviation(curves: list[Curve]) -> tuple[Columns, Columns]:
    """At each step that any curve has, of those that span it. The second needs two of them."""
    members = [_by_step(curve) for curve in curves if len(curve)]
    if not members:
        nothing = np.zeros(0, np.int64), np.zeros(0), np.zeros(0)
        return nothing, nothing
    grid = members[0][0]
    for steps, _, _ in members:
        grid = grid if np.array_equal(grid, steps) else np.union1d(grid, steps)

    def on_grid(column: int) -> Iterator[tuple[slice, Any]]:
        for member in members:
            first, last = np.searchsorted(grid, member[0][[0, -1]])
            span = slice(first, last + 1)
            yield span, np.interp(grid[span], member[0], member[column])

    count, total, elapsed, squares = np.zeros((4, len(grid)))
    with np.errstate(all="ignore"):
        for span, numbers in on_grid(2):
            count[span] += 1
            total[span] += numbers
        mean = total / count
        for span, numbers in on_grid(2):
            squares[span] += (numbers - mean[span]) ** 2
        for span, times in on_grid(1):
            elapsed[span] += times - times[0]
    start = min(times[0] for _, times, _ in members)
    times = start + np.maximum.accumulate(elapsed / count)
    several = count > 1
    deviation = np.sqrt(squares[several] / (count[several] - 1))
    return (grid, times, mean), (grid[several], times[several], deviation)
