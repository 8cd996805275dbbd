"""Tells the user which writers go through the daemon, and which do not."""

from __future__ import annotations

import os
import sys

from .._run.errors import warn
from .._run.location import without_secrets
from .._run.settings import VERBOSE, switch

_given: set[str] = set()


def announce(writer: str, folder: str, why_left: str | None) -> None:
    shown, is_verbose = repr(without_secrets(folder)), switch(VERBOSE)
    if why_left is not None:
        _give(f"{writer} for {shown} goes to the original writer: {why_left}")
    elif is_verbose:
        _print(f"took over {writer} for {shown}")


def notify_once(library: str, message: str) -> None:
    """Of a release of another library that we cannot work with as we would."""
    if library not in _given:
        _given.add(library)
        _give(message)


def _give(message: str) -> None:
    """Never raises: the job would have run without us, also where warnings are errors."""
    if os.environ.get(VERBOSE) == "1":
        return _print(message)
    try:
        warn(message)
    except Warning:
        _print(message)


def _print(message: str) -> None:
    print(f"tfeventd: {message}", file=sys.stderr)
