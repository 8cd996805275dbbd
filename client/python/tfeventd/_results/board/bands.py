"""A margin chart of Custom Scalars draws nothing unless its three curves have the same steps."""

from __future__ import annotations

from typing import Any

import numpy as np
from tensorboard.plugins.custom_scalar import layout_pb2, metadata

from ..._native import Index
from .curves import Curves
from .means import columns_of, curve_of
from .values import array_of


def _bands(index: Index) -> set[tuple[str, str, str]]:
    layout = layout_pb2.Layout()
    for run in index.runs():
        if tag := run.tag(metadata.CONFIG_SUMMARY_TAG):
            keys = [key for _, _, key in index.records(run.name, tag.name, 1)]
            for event in filter(None, index.events(run.name, tag.name, keys)):
                layout.MergeFromString(array_of(tag, event).item())
    charts = (chart for category in layout.category for chart in category.chart)
    return {(each.value, each.lower, each.upper) for c in charts for each in c.margin.series}


def with_same_steps(
    index: Index, curves: Curves, run: str, samples: dict[str, list[Any]]
) -> dict[str, list[Any]]:
    """Samples differ where one has a spike. Gives those of bands anew, at the steps of any."""
    steps_of = {tag: [step for _, step, _ in points] for tag, points in samples.items()}
    bands = [band for band in _bands(index) if samples.keys() >= {*band}] if samples else []
    tags = {tag for band in bands for tag in band}
    if all(steps_of[value] == steps_of[low] == steps_of[high] for value, low, high in bands):
        return {}
    wanted = np.unique([step for tag in tags for step in steps_of[tag]])
    anew = {}
    for tag in tags:
        if curve := curves.curve(run, tag, is_whole=True):
            steps, times, numbers = columns_of(curve)
            kept = np.isin(steps, wanted)
            points = curve_of((steps[kept], times[kept], numbers[kept])).points()
            anew[tag] = [(wall_time, step, number) for step, wall_time, number in points]
    return anew
