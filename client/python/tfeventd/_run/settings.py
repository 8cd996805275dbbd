"""What our writers take beyond the originals' arguments, and how it gets past their methods."""

from __future__ import annotations

import os
from collections import namedtuple
from contextvars import ContextVar

from .location import Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


VERBOSE = "TFEVENTD_VERBOSE"


class Settings(
    namedtuple(
        "Settings",
        "filename_suffix socket lazy drop_when_full timeout_ms",
        defaults=["", "", False, None, None],
    )
):
    """How runs are opened. Pickled writers hold the fields by name, so none is renamed."""

    filename_suffix: str
    socket: str
    lazy: bool
    drop_when_full: bool | None
    timeout_ms: int | None

    def within(self, outer: Settings) -> Settings:
        """Takes from an outer writer how to reach the daemon, where this one does not say."""
        return self._replace(
            socket=self.socket or outer.socket,
            drop_when_full=(outer if self.drop_when_full is None else self).drop_when_full,
            timeout_ms=self.timeout_ms or outer.timeout_ms,
        )


def switch(variable: str) -> bool | None:
    """An environment variable that is 1 or 0; None if it is not set."""
    value = os.environ.get(variable, "")
    if value not in ("", "0", "1"):
        raise ValueError(f"{variable} must be 1 or 0, got {value!r}")
    return value == "1" if value else None


class Opening:
    """What a writer tells the writers that it makes, whatever foreign code lies between them.

    It holds within one `with` block, for the folders at or below `home`. While the block does
    nothing but make one FileWriter, it holds `anywhere`, since a subclass may pick another folder.
    Within add_scalars(), `open_sub_run` takes the place of open_run(). With `why_left`, they all
    stay with the original. `family` is the same object in all Openings of one writer.
    """

    def __init__(
        self,
        home: Location,
        settings: Settings,
        purge_step: int | None = None,
        anywhere: bool = False,
        open_sub_run: Callable[..., Any] | None = None,
        why_left: str | None = None,
        family: object = None,
    ) -> None:
        self.home = home
        self.settings = settings
        self.purge_step = purge_step
        self.anywhere = anywhere
        self.open_sub_run = open_sub_run
        self.why_left = why_left
        self.family = family

    def __enter__(self) -> None:
        self._token = opening.set(self)

    def __exit__(self, *exception: object) -> None:
        opening.reset(self._token)


opening: ContextVar[Opening | None] = ContextVar("opening", default=None)


def opening_of(folder: object) -> Opening | None:
    """What holds for a FileWriter that is now being made."""
    outer = opening.get()
    return outer if outer and (outer.anywhere or outer.home.holds(folder)) else None
