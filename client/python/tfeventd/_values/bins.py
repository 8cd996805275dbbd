"""The bins that one of NumPy's named rules gives."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .arrays import Array, widened

_MOST_BINS = 1 << 22  # That C++ makes the edges for.

# Since this version, "auto" does not let outliers multiply the bins.
_AUTO_HAS_A_LIMIT = np.lib.NumpyVersion(np.__version__) >= "2.3.0"


def by_rule(tag: str, array: Array, rule: Any) -> int | Array:
    """A count or edges, for the finite values as doubles. NumPy decides, unless by quartiles."""
    values = widened(array).ravel("K")
    if values.dtype.kind == "c":
        return 1  # The histogram will refuse them.
    # A copy, in a type that NumPy has vector code for.
    values = values.astype(np.float32 if np.can_cast(values.dtype, np.float32) else np.float64)
    spread = _spread(values)
    if not math.isfinite(spread):
        values = values[np.isfinite(values)]
        spread = _spread(values)
    if rule in ("auto", "fd") and 0 < spread < math.inf:
        width = _width(values, spread, rule)
        if (count := spread / width if width else 1) <= _MOST_BINS:
            return math.ceil(count)
    try:
        return np.histogram_bin_edges(values.astype(np.float64, copy=False), rule)
    except ValueError as error:
        raise ValueError(f"tag {tag!r}: {error}") from None


def _spread(values: Array) -> float:
    return float(values.max()) - float(values.min()) if values.size else 0.0


def _width(values: Array, spread: float, rule: str) -> float:
    count = values.size
    low, high = (count - 1) / 4, 3 * (count - 1) / 4
    upper = _at_rank(values, high)
    width: float = 2.0 * (upper - _at_rank(values[: int(high) + 2], low)) * count ** (-1.0 / 3.0)
    if rule == "fd":
        return width
    if _AUTO_HAS_A_LIMIT:
        width = max(width, spread / math.sqrt(count) / 2)
    return min(width or math.inf, spread / float(np.log2(count) + 1.0))


def _at_rank(values: Array, rank: float) -> float:
    """Moves the least values to the front, up to the one above `rank`.

    percentile() asks for several ranks at once, which NumPy does without vector code.
    """
    above = int(rank) + 1
    values.partition(above)
    return float(np.quantile([float(values[:above].max()), float(values[above])], rank % 1))
