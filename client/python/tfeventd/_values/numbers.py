"""Tags, steps, times and single values, from whatever type they come in. Imports no NumPy."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from .._run.errors import describe
from .imports import loaded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_INT64 = range(-(2**63), 2**63)
_MASKED = frozenset(("MaskedArray", "MaskedConstant"))


def as_text(value: object, what: str) -> str:
    """Bytes that are not UTF-8, as in a file name from os.listdir, become visible escapes."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, got {describe(value)}")
    text = str.__str__(value)  # A subclass, such as an enum, may print as something else.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def as_tag(tag: object) -> str:
    return as_text(tag, "a tag")


def as_name(key: object) -> str:
    """A key of a dict, whatever its type."""
    return as_tag(key if isinstance(key, str) else str(key))


def as_float(value: Any) -> float:
    """Raises TypeError or ValueError, without detail, unless `value` holds one real number."""
    item = getattr(value, "item", None)
    try:
        if item is not None:
            try:
                # item() of a masked value is what lies under the mask.
                value = math.nan if type(value).__name__ in _MASKED and value.mask else item()
            except RuntimeError:
                from .arrays import as_array, widened

                value = widened(as_array("", value)).item()
        elif isinstance(value, (list, tuple)) and len(value) == 1:
            return as_float(value[0])
        return float(value)
    except (OverflowError, RuntimeError) as error:
        raise ValueError from error


@functools.lru_cache(maxsize=64)
def reader_for(kind: type) -> Callable[[Any], Any]:
    """The quickest function that gives as_float()'s result for values of this type, or raises."""
    numpy, torch = loaded("numpy"), loaded("torch")
    if numpy and issubclass(kind, (numpy.floating, numpy.integer)) and kind.__module__ == "numpy":
        return as_float if kind is numpy.timedelta64 else float
    tensor: Any = torch and torch.Tensor
    return tensor.item if tensor and kind == tensor else as_float


def as_scalar(tag: str, value: object, what: str = "a scalar") -> float:
    try:
        return as_float(value)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"tag {tag!r}: {what} must be one real number, got {describe(value)}") from None


def as_numbers(tag: str, values: Any) -> dict[str, float]:
    """From a dict, or whatever else has items(), such as a row of a table."""
    if not hasattr(values, "items"):
        raise TypeError(f"tag {tag!r}: expected a dict of numbers, got {describe(values)}")
    return {
        key if type(key) is str and key.isascii() else as_name(key): (
            value if type(value) is float else as_scalar(f"{tag}/{key}", value)
        )
        for key, value in values.items()
    }


def as_step(tag: str, step: Any) -> tuple[int, bool]:
    """The step, and whether a fraction was cut off."""
    if step is None:
        return 0, False
    if type(step) is int and step in _INT64:
        return step, False
    try:
        whole = int(step)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"tag {tag!r}: the step must be an integer, got {describe(step)}") from None
    if whole not in _INT64:
        raise ValueError(f"tag {tag!r}: step {whole} does not fit in 64 bits")
    return whole, not isinstance(step, (int, str, bytes)) and bool(whole != step)


def as_wall_time(tag: str, walltime: object) -> float | None:
    if walltime is None:
        return None
    seconds = walltime if type(walltime) is float else as_scalar(tag, walltime, "walltime")
    if not math.isfinite(seconds):
        raise ValueError(f"tag {tag!r}: walltime must be seconds since 1970, got {seconds}")
    return seconds
