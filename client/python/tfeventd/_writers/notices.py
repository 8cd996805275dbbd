"""Tells the user which writers go through the daemon, and which do not."""

from __future__ import annotations

import sys

from .._run.errors import warn
from .._run.location import without_secrets
from .._run.settings import VERBOSE, switch


def announce(writer: str, folder: str, why_left: str | None) -> None:
    shown = repr(without_secrets(folder))
    if why_left is None:
        message = f"took over {writer} for {shown}"
    else:
        message = f"{writer} for {shown} goes to the original writer: {why_left}"
    if switch(VERBOSE):
        print(f"tfeventd: {message}", file=sys.stderr)
    elif why_left is not None:
        warn(message)
