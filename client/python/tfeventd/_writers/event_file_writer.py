"""The last step of the originals' route, where an Event goes to the daemon."""

from __future__ import annotations

import contextlib
import functools

from .._run.errors import describe
from .._run.location import Location, path_text
from .._run.run import Run, open_run
from .._run.settings import Opening, Settings, opening, opening_of
from .._values.numbers import as_wall_time
from .notices import announce
from .route import follow, step
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar


class EventFileWriterBase:
    """A Run with the interface of tensorboard's and tensorboardX's EventFileWriter."""

    _TFEVENTD_TWIN: ClassVar[Twin]
    _tfeventd_opening = contextlib.nullcontext

    # None if the original's code does the writing. It is the instance's only attribute, which
    # makes the short cut's check cheap.
    _tfeventd: Run = None  # type: ignore[assignment]

    @step()
    def __init__(
        self,
        logdir: Any,
        max_queue_size: int = 10,
        flush_secs: float = 120,
        filename_suffix: str | None = "",
    ) -> None:
        twin, outer = self._TFEVENTD_TWIN, opening_of(logdir)
        told = outer or Opening(Location.of_folder(logdir), Settings())
        location = told.home.related(logdir)
        if twin.taken_over and location.why_not_ours():
            follow(self, "__init__", logdir, max_queue_size, flush_secs, filename_suffix)
        else:
            settings = told.settings._replace(filename_suffix=path_text(filename_suffix or ""))
            # Weights & Biases learns of a writer by a subclass, and reads only newer files.
            self._tfeventd = (told.open_sub_run or open_run)(
                location, settings, told.purge_step, type(self) is not twin.ours
            )
        if outer is None:
            announce(twin.name, location.shown, why_left(self, location))

    @step()
    def get_logdir(self) -> str:
        return self._tfeventd.location.shown

    @step()
    def add_event(self, event: Any) -> None:
        """Logs an Event message as it is."""
        if not hasattr(event, "wall_time"):
            raise TypeError(f"add_event takes an Event message, got {describe(event)}")
        _Internals(self._tfeventd).put(event)

    @step()
    def flush(self) -> None:
        self._tfeventd.flush()

    @step()
    def close(self) -> None:
        self._tfeventd.close()

    @step()
    def reopen(self) -> None:
        self._tfeventd.reopen()

    def __getattr__(self, name: str) -> Any:
        """The originals' private members, which scripts and a patched original's code use."""
        run = self._tfeventd
        if run is not None:
            if name in ("_async_writer", "_ev_writer", "_event_queue", "_worker"):
                return _Internals(run)
            if name == "_file_name":
                return _Internals(run)._file_name
            if name == "_logdir":
                return run.location.shown
            if name == "_closed":
                return run.native is None
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


class _Internals:
    """Plays the queue, the thread and the file inside either original."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.write, self.flush = run.event, run.flush
        self.close = self.stop = run.close

    def put(self, event: Any) -> None:
        as_wall_time("add_event", event.wall_time)  # For its error.
        self._run.event(event.SerializeToString())

    write_event = put

    @property
    def _file_name(self) -> str:
        name = self._run.file_name()
        if name is None:
            raise AttributeError(
                f"{self._run.location.shown!r} has no event file: a lazy writer makes it at its "
                "first event, and `tfeventctl status` shows those of the service's runs"
            )
        return name


def run_behind(event_writer: object) -> Run | None:
    return event_writer._tfeventd if isinstance(event_writer, EventFileWriterBase) else None


def why_left(event_writer: object, location: Location) -> str | None:
    if run_behind(event_writer) is not None:
        return None
    return location.why_not_ours() or "other code has replaced the way in which it writes"


def twin_of(ours: type[EventFileWriterBase], module: str) -> Twin:
    """Also gives the original a `__new__`, through which a changed import reaches the daemon.

    While one of our writers is opening a run, whoever makes an original or a subclass of one gets
    our class mixed in. At any other time they get what they ask for.
    """

    @functools.cache
    def mixed(cls: type) -> type:
        if cls is twin.original:
            return ours
        return type(cls.__name__, (cls, ours), {"__module__": cls.__module__})

    def new(cls: Any, /, *args: Any, **kwargs: Any) -> object:
        return object.__new__(cls if issubclass(cls, ours) or not opening.get() else mixed(cls))

    def adopted() -> None:
        twin.original.__new__ = staticmethod(new)

    # Both originals begin by setting `_logdir`.
    twin = Twin(ours, module, lambda writer: "_logdir" in vars(writer))
    twin.when_adopted(adopted)
    return twin
