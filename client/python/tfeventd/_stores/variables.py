"""The times that users can set."""

from __future__ import annotations

import os

_LONGEST = 365 * 86400.0


def seconds(name: str, text: str) -> float:
    try:
        if float(text) > 0:
            return min(float(text), _LONGEST)
    except ValueError:
        pass
    raise ValueError(f"{name} is {text!r}: give a number of seconds above 0, such as 30 or 0.5")


def _variable(name: str) -> float:
    return seconds(name, os.environ.get(name) or "30")


def timeout() -> float:
    return _variable("TFEVENTD_TIMEOUT")


def interval() -> float:
    return _variable("TFEVENTD_UPLOAD_INTERVAL")
