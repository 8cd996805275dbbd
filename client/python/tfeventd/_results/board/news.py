"""What page.js is told: whether there is something new, and what went wrong."""

from __future__ import annotations

import os
from typing import Any

from .curves import Curves
from .log import Log

_PATIENCE = 20  # Seconds; proxies give up after 30.
_MOST_NOTICES = 200
_BAD_STATES = ("failed", "killed", "silent")


class News:
    def __init__(self, log: Log, curves: Curves) -> None:
        self._log, self._curves = log, curves
        self._start = os.urandom(4).hex()  # A page may outlive its board.

    def edition(self) -> str:
        return f"{self._start}-{self._log.index.wait(0, 0)}"

    def after(self, edition: str) -> dict[str, Any]:
        """Waits a while, if that is still the current one."""
        start, _, version = edition.partition("-")
        if start == self._start and version.isdecimal() and len(version) < 18:
            self._log.index.wait(int(version), 0.5 if self._log.progress() else _PATIENCE)
        edition, remark = self.edition(), self._log.progress()
        if not remark and self._curves.average_over and not self._curves.groups():
            remark = f"No runs differ only in {' and '.join(self._curves.average_over)}"
        troubled = [r for r in self._log.index.runs() if r.state in _BAD_STATES or r.first_nans]
        troubled.sort(key=lambda run: -run.start_time)
        notices = [
            {
                "run": run.name,
                "state": run.state if run.state in _BAD_STATES else "",
                "cause": run.cause,
                "nans": run.first_nans,
            }
            for run in troubled[:_MOST_NOTICES]
        ]
        return {"edition": edition, "remark": remark, "notices": notices, "count": len(troubled)}
