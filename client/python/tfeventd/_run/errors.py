"""What the package raises and warns with, beside TypeError and ValueError for wrong arguments."""

from __future__ import annotations

import contextlib
import os
import reprlib
import warnings
from types import FrameType

from .._native import current_frame, raise_errors_as

_NOT_CALLERS = (os.path.dirname(os.path.dirname(__file__)) + os.sep, contextlib.__file__)


class Error(OSError):
    """The daemon could not be reached, refused a request or made no progress in time."""

    __module__ = "tfeventd"

    unwritten: int = 0
    """After a timeout, how many events are not in the file. They stay in the backlog."""


class TfeventdWarning(UserWarning):
    """A value was adjusted, or the disk or the daemon is in trouble. The job can go on."""

    __module__ = "tfeventd"


class ClosedError(Error):
    """Another thread closed the writer. Never leaves the package, which reopens instead."""


class TooLargeError(ValueError):
    """An event is over the daemon's limit, so no other conversion can help."""


class LeftToOriginal(ValueError):
    """What tfeventd cannot do and the original writer can. It takes over, after one warning."""


raise_errors_as(Error, ClosedError)


def describe(value: object) -> str:
    """What an error says that it got."""
    shape = getattr(value, "shape", None)
    if isinstance(shape, tuple):
        dtype = getattr(value, "dtype", "")
        return f"{type(value).__name__} of shape {list(shape)} and type {dtype}"
    return "None" if value is None else f"{type(value).__name__} {reprlib.repr(value)}"


def warn(message: str) -> None:
    """Warns in the name of the nearest caller outside this package."""
    frame: FrameType | None = current_frame()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_NOT_CALLERS):
        frame = frame.f_back
        level += 1
    warnings.warn(message, TfeventdWarning, stacklevel=level)


def missing(package: str, call: str) -> ImportError:
    return ImportError(f"{call} needs {package}: run `pip install {package}`")
