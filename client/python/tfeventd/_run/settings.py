"""What our writers take beyond the originals' arguments, and how it gets past their steps."""

from __future__ import annotations

import os
from collections import namedtuple
from contextvars import ContextVar

from .._values.numbers import as_scalar
from .location import Location, path_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Literal, TypeAlias

    WhenFull: TypeAlias = Literal["block", "drop"]


VERBOSE = "TFEVENTD_VERBOSE"
_LONGEST_TIMEOUT = 365 * 86400.0


class Settings(
    namedtuple(
        "Settings",
        "filename_suffix socket lazy drop_when_full timeout_ms write_to_disk",
        defaults=["", "", False, None, None, True],
    )
):
    """How runs are opened. Pickled writers hold this, so fields are only ever added."""

    filename_suffix: str
    socket: str
    lazy: bool
    drop_when_full: bool | None
    timeout_ms: int | None
    write_to_disk: bool

    @classmethod
    def of_writer(
        cls, socket: object, lazy: bool, when_full: str | None, timeout: float | None
    ) -> Settings:
        if when_full not in (None, "block", "drop"):
            raise ValueError(f"when_full must be 'block' or 'drop', got {when_full!r}")
        if timeout is not None and not as_scalar("timeout", timeout) > 0:
            raise ValueError(f"timeout must be a positive number of seconds, got {timeout!r}")
        seconds = None if timeout is None else min(float(timeout), _LONGEST_TIMEOUT)
        return cls(
            socket=path_text(socket) if socket else "",
            lazy=bool(lazy),
            drop_when_full=None if when_full is None else when_full == "drop",
            timeout_ms=None if seconds is None else max(round(seconds * 1000), 1),
        )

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
    Within add_scalars(), `open_sub_run` takes the place of open_run().
    """

    def __init__(
        self,
        home: Location,
        settings: Settings,
        purge_step: int | None = None,
        anywhere: bool = False,
        open_sub_run: Callable[[Location, Settings, int | None, bool], Any] | None = None,
    ) -> None:
        self.home = home
        self.settings = settings
        self.purge_step = purge_step
        self.anywhere = anywhere
        self.open_sub_run = open_sub_run

    def __enter__(self) -> None:
        self._token = opening.set(self)

    def __exit__(self, *exception: object) -> None:
        opening.reset(self._token)


opening: ContextVar[Opening | None] = ContextVar("opening", default=None)


def opening_of(folder: object) -> Opening | None:
    """What holds for a FileWriter that is now being made."""
    outer = opening.get()
    return outer if outer and (outer.anywhere or outer.home.holds(folder)) else None
