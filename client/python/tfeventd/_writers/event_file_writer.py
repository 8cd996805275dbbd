"""The end of the originals' route, where an Event goes to the daemon."""

from __future__ import annotations

import contextlib
import functools

from .._run.errors import LeftToOriginal, describe
from .._run.location import Location, path_text
from .._run.run import Run
from .._run.settings import Opening, Settings, opening, opening_of
from .._values.numbers import as_wall_time
from .notices import announce
from .opening import open_run
from .route import follow, routed
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar


_REPLACED = "other code has replaced the way in which it writes"


class EventFileWriterBase:
    """A Run with the interface of tensorboard's and tensorboardX's EventFileWriter."""

    _TFEVENTD_TWIN: ClassVar[Twin]
    _tfeventd_opening = contextlib.nullcontext

    # An instance has either this or `_tfeventd_follows`, which then says why. With one attribute,
    # the short cut's check is cheap.
    _tfeventd: Run = None  # type: ignore[assignment]

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        """Here each writer's way is decided: to the daemon, or for good to the original's code."""
        twin, folder = self._TFEVENTD_TWIN, args[0] if args else kwargs.get("logdir")
        outer = opening_of(folder)
        told = outer or Opening(Location.of_folder(folder), Settings())
        location = told.home.related(folder)
        try:
            if reason := told.why_left or twin.why_unfit:
                raise LeftToOriginal(reason)
            if twin.is_patched("__init__"):
                raise LeftToOriginal(_REPLACED)
            settings = told.settings._replace(filename_suffix=_suffix_in(args, kwargs))
            # Weights & Biases learns of a writer by a subclass, and reads only newer files.
            new_file = type(self) is not twin.ours
            self._tfeventd = (told.open_sub_run or open_run)(
                location, settings, told.purge_step, new_file, unasked=twin.taken_over
            )
        except LeftToOriginal as error:
            if not twin.load():
                raise
            self._tfeventd_follows = str(error)
        if self._tfeventd is None:
            follow(self, "__init__", *args, **kwargs)
        if outer is None:
            announce(twin.name, location.shown, why_left(self))

    @routed()
    def get_logdir(self) -> str:
        return self._tfeventd.location.shown

    @routed()
    def add_event(self, event: Any) -> None:
        """Logs an Event message as it is."""
        if not hasattr(event, "wall_time"):
            raise TypeError(f"add_event takes an Event message, got {describe(event)}")
        _Internals(self._tfeventd).put(event)

    @routed()
    def flush(self) -> None:
        self._tfeventd.flush()

    @routed()
    def close(self) -> None:
        self._tfeventd.close()

    @routed()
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


def _suffix_in(args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    def suffix(
        logdir: Any, max_queue_size: int = 10, flush_secs: float = 120, filename_suffix: Any = ""
    ) -> Any:
        return filename_suffix

    try:
        return path_text(suffix(*args, **kwargs) or "")
    except TypeError:
        raise LeftToOriginal("it has an argument that tfeventd does not know") from None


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


def why_left(event_writer: object) -> str | None:
    if run_behind(event_writer) is not None:
        return None
    return getattr(event_writer, "__dict__", {}).get("_tfeventd_follows", _REPLACED)  # type: ignore[no-any-return]


def event_twin(ours: type[EventFileWriterBase], module: str, needs: str) -> Twin:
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

    twin = Twin(ours, module, needs)
    twin.when_adopted = adopted
    return twin
