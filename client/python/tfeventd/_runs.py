"""The life of a SummaryWriter: its run and sub-runs, opened, flushed, closed and pickled."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ._file_writer import FileWriter, Settings
from ._location import Location, default_folder, path_text
from ._numbers import as_scalar, as_step

if TYPE_CHECKING:
    from typing_extensions import Self

WhenFull: TypeAlias = Literal["block", "drop"]

_LONGEST_TIMEOUT = 365 * 86400.0


def declines(tag: object, value: object, step: object, walltime: object, /) -> bool:
    return False


def locate(folder: object, comment: str | None, run: str | None) -> Location:
    if run is None:
        return Location.of_folder(folder or default_folder(comment or ""))
    if folder:
        raise ValueError(f"give a folder or a run, not both: got {folder!r} and run={run!r}")
    return Location.of_run(run)


def settings(
    suffix: str | None, socket: object, lazy: bool, when_full: str | None, timeout: float | None
) -> Settings:
    if when_full not in (None, "block", "drop"):
        raise ValueError(f"when_full must be 'block' or 'drop', got {when_full!r}")
    if timeout is not None and not as_scalar("timeout", timeout) > 0:
        raise ValueError(f"timeout must be a positive number of seconds, got {timeout!r}")
    return Settings(
        suffix or "",
        path_text(socket) if socket else "",
        bool(lazy),
        None if when_full is None else when_full == "drop",
        None if timeout is None else max(round(min(float(timeout), _LONGEST_TIMEOUT) * 1000), 1),
    )


class _UnlessSet:
    """A property that yields to an attribute of its name, which the originals leave free."""

    def __init__(self, count: Callable[[Any], int]) -> None:
        self._count = count
        self.__doc__ = count.__doc__

    def __get__(self, writer: object, owner: object = None) -> Any:
        return self if writer is None else self._count(writer)


class Runs:
    """Private members start with `_tfe_`, here and in the fronts.

    Scripts subclass the original writers, and have a `_log` or a `_start` of their own.
    """

    file_writer: FileWriter | None = None
    """The run itself; None while the writer is closed."""

    all_writers: dict[str, FileWriter] | None = None
    """The run and the sub-runs of add_scalars(), by folder; None while the writer is closed."""

    # Logs a scalar, or returns False to leave it to the general path.
    _tfe_try_scalar: Callable[[object, object, object, object], bool] = staticmethod(declines)
    _tfe_dropped_before_close = 0

    def _tfe_start(self, location: Location, settings: Settings, purge_step: int | None) -> None:
        self._tfe_location = location
        self._tfe_settings = settings
        self.purge_step = None if purge_step is None else as_step("purge_step", purge_step)[0]
        self._get_file_writer()

    def _get_file_writer(self) -> FileWriter:
        """Lightning calls this by name."""
        writer = self.file_writer
        if writer is None:
            writer = FileWriter(self._tfe_location, self._tfe_settings, self.purge_step)
            self.purge_step = None
            self.all_writers = {writer.get_logdir(): writer}
            self.file_writer = writer
            self._tfe_try_scalar = writer.opened().try_scalar
        return writer

    def _tfe_sub_run(self, name: str) -> FileWriter:
        self._get_file_writer()
        writers = self.all_writers or {}
        location = self._tfe_location.below(name)
        if location.shown not in writers:
            writers[location.shown] = FileWriter(location, self._tfe_settings)
        return writers[location.shown]

    def _tfe_open_writers(self) -> list[FileWriter]:
        return list((self.all_writers or {}).values())

    def flush(self, *, wait: bool = False) -> None:
        """Waits until everything logged so far is in the file, as long as the disk keeps up.

        Once it lags, this returns at once, and the daemon writes the events when it can. With
        `wait=True` it waits regardless, and raises tfeventd.Error after the timeout.
        """
        for writer in self._tfe_open_writers():
            writer.flush(wait=wait)

    def sync(self) -> None:
        """Waits until everything logged so far would survive a power cut."""
        for writer in self._tfe_open_writers():
            writer.sync()

    def close(self) -> None:
        """Waits until everything is in the file, and lets go of the run. A later call reopens."""
        writers = self._tfe_open_writers()
        self._tfe_try_scalar = declines
        self.file_writer = self.all_writers = None
        with contextlib.ExitStack() as each_even_if_one_fails:
            for writer in writers:
                each_even_if_one_fails.callback(writer.close)
            self._tfe_dropped_before_close += sum(writer.dropped for writer in writers)

    @_UnlessSet
    def dropped(self) -> int:
        """How many events `when_full="drop"` has dropped."""
        return self._tfe_dropped_before_close + sum(
            writer.dropped for writer in self._tfe_open_writers()
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts closed, and opens the same run when it is first used."""
        connected = ("file_writer", "all_writers", "_tfe_try_scalar")
        return {name: value for name, value in vars(self).items() if name not in connected}
