"""The default histogram of a large CUDA tensor, counted where it lies."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from .._native import Summary, default_edges
from .imports import loaded

_LEAST_VALUES = 1 << 18  # Fewer are copied and counted before the kernels have been launched.
_PIECE = 1 << 22  # Values at a time, which take 12 bytes each on the device.


def is_worth_it(values: Any) -> bool:
    torch = loaded("torch")
    return (
        torch is not None
        and type(values) in (torch.Tensor, torch.nn.Parameter)
        and values.is_cuda
        and values.is_floating_point()
        and values.numel() >= _LEAST_VALUES
    )


def histogram(tag: str, tensor: Any) -> Summary | None:
    """None for what is left to C++: values that are not finite, a rare layout, a full device."""
    try:
        # In the order of its memory, so that flattening a transposed one copies nothing.
        axes = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
        flat = tensor.detach().permute(axes).reshape(-1)
        rows = [_counted(piece) for piece in flat.split(_PIECE)]
        table = np.stack([row.cpu().numpy() for row in rows])
    except RuntimeError:
        return None
    sums = table[:, 2:].sum(axis=0)
    total, squares, counts = sums[0], sums[1], sums[2:]
    if not math.isfinite(squares):
        return None
    # The format holds only upper edges, so one empty bucket stays in front.
    first, last = np.flatnonzero(counts)[[0, -1]]
    return Summary.histogram_counts(
        tag,
        table[:, 0].min(),
        table[:, 1].max(),
        tensor.numel(),
        total,
        squares,
        _edges()[first : last + 2],
        [0, *counts[first : last + 1].tolist()],
    )


def _counted(piece: Any) -> Any:
    """The least and the greatest value, the sum, the sum of squares, and each bucket's count."""
    torch: Any = loaded("torch")
    values, between = piece.double(), _inner_edges(piece.device)
    buckets = torch.bucketize(values, between, out_int32=True, right=True)
    moments = [*values.aminmax(), values.sum(), torch.linalg.vector_norm(values).square()]
    return torch.cat([torch.stack(moments), buckets.bincount(minlength=len(between) + 1)])


_edges = functools.cache(default_edges)


@functools.cache
def _inner_edges(device: Any) -> Any:
    """The outermost buckets also take what lies beyond them."""
    torch: Any = loaded("torch")
    return torch.tensor(_edges()[1:-1], dtype=torch.float64, device=device)
