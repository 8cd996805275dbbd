"""The line on a terminal that says how far a transfer is."""

from __future__ import annotations

import sys


def rounded_bytes(count: int) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} bytes"


class ProgressLine:
    def __init__(self) -> None:
        self.is_visible = sys.stderr is not None and sys.stderr.isatty()
        self._shown = ""

    def show(self, line: str) -> None:
        if self.is_visible and line != self._shown:
            self._shown = line
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
