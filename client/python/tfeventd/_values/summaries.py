"""PyTorch's arguments for histograms, audio, PR curves, meshes and embeddings, for C++."""

from __future__ import annotations

import json
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from .._native import Summary, floats_head
from .._run.errors import describe
from .._run.run import Split
from . import on_device
from .arrays import Array, as_array, as_doubles
from .bins import by_rule
from .images import arrange, to_bytes
from .numbers import as_scalar, as_text

if TYPE_CHECKING:
    from .texts import IsLarge

_MOST_THRESHOLDS = 127  # PyTorch and tensorboardX both stop here.
_MOST_AUDIO_CHANNELS = 8


def _count(tag: str, name: str, value: Any) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"tag {tag!r}: {name} must be an integer, got {describe(value)}") from None
    if not 1 <= count < 2**31:
        raise ValueError(f"tag {tag!r}: {name} must be from 1 to 2**31 - 1, got {count}")
    return count


def _optional_array(tag: str, value: Any) -> Array | None:
    return None if value is None else as_array(tag, value)


def tensor(tag: str, values: Any, large: IsLarge) -> Summary | Split:
    array = as_array(tag, values)
    # An integer may take as little as one byte.
    is_large = large(tag, array.size if array.dtype.kind == "i" else array.nbytes)
    if is_large and array.dtype.char in "fd" and array.flags.c_contiguous:
        head = floats_head(tag, array.dtype.char == "d", array.shape, array.nbytes)
        return Split(head, array.data)
    return Summary.tensor(tag, array)


def histogram(tag: str, values: Any, bins: Any, max_bins: Any, default_bins: Any) -> Summary:
    """`default_bins` is None unless the script may have changed its writer's."""
    is_usual = isinstance(bins, str) and bins == "tensorflow" and max_bins is default_bins is None
    if is_usual and on_device.is_worth_it(values) and (counted := on_device.histogram(tag, values)):
        return counted
    masked = isinstance(values, np.ndarray) and hasattr(values, "compressed")
    array = as_array(tag, values.compressed() if masked else values)
    most = 0 if max_bins is None else _count(tag, "max_bins", max_bins)
    if isinstance(bins, str) and bins == "tensorflow":
        edges = [] if default_bins is None else as_doubles(tag, default_bins)
        return Summary.histogram(tag, array, 0, edges, most, False)
    if isinstance(bins, str):
        bins = by_rule(tag, array, bins)
    if np.ndim(bins) == 0:
        return Summary.histogram(tag, array, _count(tag, "bins", bins), [], most, False)
    if len(bins) < 2:
        raise ValueError(f"tag {tag!r}: bins must hold two edges or more, got {describe(bins)}")
    return Summary.histogram(tag, array, 0, as_doubles(tag, bins), most, True)


def histogram_counts(
    tag: str, statistics: dict[str, Any], limits: Any, counts: Any
) -> Summary | None:
    low, high, count, total, squares = (as_scalar(tag, v, name) for name, v in statistics.items())
    buckets = as_doubles(tag, limits), as_doubles(tag, counts)
    if not any(buckets):
        return None
    return Summary.histogram_counts(tag, low, high, count, total, squares, *buckets)


def audio(tag: str, samples: Any, sample_rate: Any, large: IsLarge) -> Summary:
    array = np.atleast_1d(as_array(tag, samples).squeeze())
    large(tag, 2 * array.size)
    if array.ndim > 2 or (array.ndim == 2 and min(array.shape) > _MOST_AUDIO_CHANNELS):
        raise ValueError(
            f"tag {tag!r}: audio must be one clip, as [frames], [frames, channels] or [channels, "
            f"frames] with up to {_MOST_AUDIO_CHANNELS} channels, got {describe(samples)}"
        )
    if array.ndim == 2:
        array = (array.T if array.shape[0] < array.shape[1] else array)[np.newaxis]
    if isinstance(sample_rate, (float, np.floating)) and np.isfinite(sample_rate):
        sample_rate = round(sample_rate)
    return Summary.audio(tag, array, _count(tag, "sample_rate", sample_rate))


def pr_curve(tag: str, labels: Any, predictions: Any, thresholds: Any, weights: Any) -> Summary:
    count = min(_count(tag, "num_thresholds", thresholds), _MOST_THRESHOLDS)
    truth, guesses = as_array(tag, labels), as_array(tag, predictions)
    weighting = _optional_array(tag, weights)
    if truth.size == guesses.size == 0:  # A curve of zeros, from one prediction of no weight.
        truth = guesses = weighting = np.zeros(1)
    elif weighting is not None and weighting.size not in (1, truth.size):
        try:
            weighting = np.broadcast_to(weighting, truth.shape)
        except ValueError:
            raise ValueError(
                f"tag {tag!r}: weights must fit labels of shape {list(truth.shape)}, got "
                f"{describe(weights)}"
            ) from None
    return Summary.pr_curve(tag, truth, guesses, count, weighting)


def pr_curve_counts(tag: str, *rows: Any) -> Summary:
    return Summary.pr_curve_counts(tag, [as_doubles(tag, row) for row in rows])


def mesh(
    tag: str, vertices: Any, colors: Any, faces: Any, config: Any, numbered: bool, large: IsLarge
) -> Summary | None:
    points, triangles = as_array(tag, vertices), _optional_array(tag, faces)
    large(tag, 4 * points.size)
    if points.size == 0:
        return None
    if triangles is not None and triangles.size == 0:
        triangles = None
    settings = json.dumps(config, sort_keys=True)
    return Summary.mesh(tag, points, _optional_array(tag, colors), triangles, settings, numbered)


def embedding_labels(
    tag: str, metadata: Any, header: Any
) -> tuple[list[str], list[tuple[str, list[str]]]]:
    """One label for each vector or, given a header, named columns of them."""

    def label(cell: object) -> str:
        return as_text(str(cell), "a label")

    if metadata is None:
        return [], []
    if len(metadata) == 0:
        raise ValueError(f"tag {tag!r}: metadata is empty: give a label for each vector, or None")
    if header is None or len(header) == 0:
        return [label(cell) for cell in metadata], []
    rows = [[label(cell) for cell in row] for row in metadata]
    for number, row in enumerate(rows):
        if len(row) != len(header):
            raise ValueError(
                f"tag {tag!r}: row {number} of metadata has {len(row)} columns, and "
                f"metadata_header has {len(header)}"
            )
    return [], [(label(name), [row[i] for row in rows]) for i, name in enumerate(header)]


def embedding_images(tag: str, images: Any) -> Array | None:
    return None if images is None else to_bytes(arrange(tag, images, "NCHW"), np.float64)
