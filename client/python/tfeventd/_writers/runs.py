"""The one object that a SummaryWriter holds: how its run and sub-runs are opened and closed."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator

from .._native import stamp, start_event, version_event
from .._run.errors import warn
from .._run.location import Location, path_text
from .._run.settings import Opening, Settings, opening
from .._values.numbers import as_scalar
from .event_file_writer import why_left
from .file_writer import NoFileWriter, run_of
from .front import Front
from .imports import when_imported
from .notices import announce
from .sub_runs import SubRunOpener

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, TypeAlias

    WhenFull: TypeAlias = Literal["block", "drop"]
    Make: TypeAlias = Callable[[Any, bool], Any]
    """Makes a FileWriter, given its folder and whether that is the run and no sub-run."""

_LONGEST_TIMEOUT = 365 * 86400.0


class Runs:
    """It holds no FileWriter. Those are the writer's own `file_writer` and `all_writers`, since
    scripts and the original's code change them.
    """

    def __init__(self, front: Front, home: Location, settings: Settings) -> None:
        self.home = home
        self.settings = settings
        self.why_left: str | None = None
        """Is set if all of them stay with the original."""
        self._front = front
        self._dropped_before_close = 0
        self._unpurged: dict[str, int] = {}  # See SubRunOpener.
        self._announced = False
        self._family = object()

    @classmethod
    def of_writer(
        cls,
        front: Front,
        home: Location,
        socket: object,
        lazy: bool,
        when_full: str | None,
        timeout: float | None,
    ) -> Runs:
        """A writer that another makes in its folder, as add_hparams() does, is a part of it."""
        settings, outer = _settings(socket, lazy, when_full, timeout), opening.get()
        if outer is None or home.folder is None or not outer.home.holds(home.shown):
            return cls(front, home, settings)
        runs = cls(front, outer.home.related(home.shown), settings.within(outer.settings))
        runs._announced, runs.why_left, runs._family = True, outer.why_left, outer.family
        return runs

    def __reduce__(self) -> tuple[Any, ...]:
        """Becomes a dict, so that a pickle names nothing private. Its keys are a stored format."""
        state = {**self.home._asdict(), **self.settings._asdict(), "why_left": self.why_left}
        state.update(dropped=self._dropped_before_close, unpurged=self._unpurged.copy())
        return dict, (state,)

    @classmethod
    def restored(cls, front: Front, state: dict[str, Any]) -> Runs:
        settings = Settings(**{name: state[name] for name in Settings._fields if name in state})
        runs = cls(front, Location(*(state[name] for name in Location._fields)), settings)
        runs.why_left = state.get("why_left")
        runs._dropped_before_close, runs._unpurged = state["dropped"], state.get("unpurged", {})
        return runs

    def opening(self, folder: Any, **options: Any) -> Opening:
        home = self.home.related(folder)
        return Opening(home, self.settings, why_left=self.why_left, family=self._family, **options)

    @contextlib.contextmanager
    def opening_sub_runs(self, folder: Any, file_writer: Callable[[], Any]) -> Iterator[None]:
        """For the original's add_scalars(), which makes its FileWriters by itself."""
        opener = SubRunOpener(lambda: run_of(file_writer()), self._unpurged)
        with opener, self.opening(folder, open_sub_run=opener.open):
            yield

    def open(self, make: Make, folder: Any, purge_step: int | None) -> Any:
        _let_clearml_listen(self._front)
        with self.opening(self.home.shown, purge_step=purge_step, anywhere=True):
            return make(folder, True)

    def announce(self, file_writer: Any, folder: Any) -> None:
        """Once for each writer."""
        if not self._announced and not isinstance(file_writer, NoFileWriter):
            self._announced = True
            self._announce(file_writer, folder)

    def purge(self, make: Make, file_writer: Any, writers: dict[str, Any], step: int) -> None:
        """What open() has left to do. Only a run that names this one as its parent is a sub-run."""
        front, run = self._front, run_of(file_writer)
        if front.from_add_event.end(file_writer) is None:  # The original's, for whoever listens.
            for what in (version_event(b"brain.Event:2"), start_event()):
                file_writer.add_event(front.event(stamp(0, step) + what))
        below = run.runs_below() if run else {}
        self._unpurged.clear()
        self._unpurged.update({name: step for name, named in below.items() if not named})
        for name in filter(below.get, below):
            folder = front.sub_run_folder(file_writer.get_logdir(), name)
            try:
                self.open_sub_runs(make, file_writer, writers, [folder], step)
            except (OSError, ValueError) as error:
                warn(f"purge_step does not reach the sub-run {name!r}: {error}")

    def open_sub_runs(
        self,
        make: Make,
        file_writer: Any,
        writers: dict[str, Any],
        folders: list[str],
        purge_step: int | None = None,
    ) -> None:
        """Adds to `writers` the FileWriters that it lacks."""
        parent = run_of(file_writer)
        with SubRunOpener(lambda: parent, self._unpurged) as opener:
            options = {"purge_step": purge_step, "anywhere": True, "open_sub_run": opener.open}
            for folder in folders:
                if folder not in writers:
                    with self.opening(self.home.shown, **options):
                        made = make(folder, False)
                    writers.setdefault(folder, made)
                    if parent and not run_of(made):
                        self._announce(made, folder)

    def close(self, writers: list[Any]) -> None:
        with contextlib.ExitStack() as each_even_if_one_fails:
            for file_writer in reversed(writers):
                each_even_if_one_fails.callback(file_writer.close)
                if self._front.from_file_flush.end(file_writer) is None:
                    each_even_if_one_fails.callback(file_writer.flush)
            self._dropped_before_close = self.dropped(writers)

    def dropped(self, writers: list[Any]) -> int:
        return self._dropped_before_close + sum(run.dropped for run in map(run_of, writers) if run)

    def _announce(self, file_writer: Any, folder: Any) -> None:
        reason = self.why_left or why_left(getattr(file_writer, "event_writer", None))
        announce(self._front.summary_writer.name, self.home.related(folder).shown, reason)


def _settings(socket: object, lazy: bool, when_full: str | None, timeout: float | None) -> Settings:
    if when_full not in (None, "block", "drop"):
        raise ValueError(f"when_full must be 'block' or 'drop', got {when_full!r}")
    if timeout is not None and not as_scalar("timeout", timeout) > 0:
        raise ValueError(f"timeout must be a positive number of seconds, got {timeout!r}")
    seconds = None if timeout is None else min(float(timeout), _LONGEST_TIMEOUT)
    return Settings(
        socket=path_text(socket) if socket else "",
        lazy=bool(lazy),
        drop_when_full=None if when_full is None else when_full == "drop",
        timeout_ms=None if seconds is None else max(round(seconds * 1000), 1),
    )


@functools.cache
def _let_clearml_listen(front: Front) -> None:
    """It patches an original only once that is imported, which a changed import never does."""
    when_imported("clearml", lambda _: front.summary_writer.load())
