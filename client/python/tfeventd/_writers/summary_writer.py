"""How PyTorch's and tensorboardX's SummaryWriter are made, opened, flushed, closed and pickled."""

from __future__ import annotations

import functools
from collections.abc import Callable

from .._native import default_edges
from .._run.location import Location
from .._run.settings import Settings
from .._values.numbers import as_step
from . import pickles
from .file_writer import flush, run_of
from .front import Front
from .route import follow, routed
from .runs import Runs
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from typing import Any, ClassVar, TypeVar

    from typing_extensions import Self

    _Method = TypeVar("_Method", bound=Callable[..., None])


class _UnlessSet:
    """A property that yields to an attribute of its name, which the originals leave free."""

    def __init__(self, count: Callable[[Any], int]) -> None:
        self._count = count
        self.__doc__ = count.__doc__

    def __get__(self, writer: object, owner: object = None) -> Any:
        return self if writer is None else self._count(writer)


class SummaryWriterBase:
    """Scripts subclass it, so each private name is the original's or starts with `_tfeventd`."""

    _TFEVENTD_TWIN: ClassVar[Twin]
    _TFEVENTD_FRONT: ClassVar[Front]

    file_writer: Any = None
    """The run itself; None while the writer is closed."""

    all_writers: dict[str, Any] | None = None
    """The run and the sub-runs of add_scalars(), by folder; None while the writer is closed."""

    purge_step: int | None = None

    @property
    def _tfeventd(self) -> Runs:
        """Is made late for a copy, and for a subclass that never calls our constructor."""
        held, front = vars(self).get("_tfeventd"), self._TFEVENTD_FRONT
        if isinstance(held, Runs):
            return held
        runs = (
            Runs.restored(front, held) if held else Runs(front, Location.of_folder("."), Settings())
        )
        self._tfeventd = runs
        return runs

    @_tfeventd.setter
    def _tfeventd(self, runs: Runs) -> None:
        vars(self)["_tfeventd"] = runs

    def _tfeventd_folder(self) -> Any:
        """Scripts and the original's constructor may have changed it."""
        named = getattr(self, self._TFEVENTD_FRONT.folder_argument, None)
        return named or self._tfeventd.home.shown

    def _tfeventd_make(self, folder: Any, is_main: bool) -> Any:
        """A FileWriter, made with the arguments that the original would give."""
        raise NotImplementedError

    def _tfeventd_settle(self) -> None:
        """After the original's constructor or a pickle has set the members."""

    def _tfeventd_opening(self, method: str) -> AbstractContextManager[None]:
        runs, folder = self._tfeventd, self._tfeventd_folder()
        if method == "add_scalars":
            return runs.opening_sub_runs(folder, lambda: self.file_writer)
        return runs.opening(folder)

    @routed()
    def _get_file_writer(self) -> Any:
        file_writer = self.file_writer
        if file_writer is None or self.all_writers is None:
            runs, make, folder = self._tfeventd, self._tfeventd_make, self._tfeventd_folder()
            step = None if self.purge_step is None else as_step("purge_step", self.purge_step)[0]
            file_writer = runs.open(make, folder, step)
            self.purge_step = None
            self.all_writers = writers = {file_writer.get_logdir(): file_writer}
            self.file_writer = file_writer
            if step is not None:
                runs.purge(make, file_writer, writers, step)
            runs.announce(file_writer, folder)
        return file_writer

    @routed()
    def flush(self, *, wait: bool = False) -> None:
        """Waits until everything logged so far is in the file, unless that would slow the job.

        Repeated on a slow disk, it waits only now and then, and a framework's flush at every step
        does not wait. With `wait=True` it always does, and raises tfeventd.Error after the timeout.
        """
        for file_writer in _open_writers(self):
            flush(self._TFEVENTD_FRONT, file_writer, wait, file_writer.flush)

    def sync(self) -> None:
        """Waits until everything logged so far would survive a power cut."""
        for file_writer in _open_writers(self):
            (run.sync if (run := run_of(file_writer)) else file_writer.flush)()

    @routed()
    def close(self) -> None:
        """Waits until everything is in the file, and lets go of the run. A later call reopens."""
        writers = _open_writers(self)
        self.file_writer = self.all_writers = None
        self._tfeventd.close(writers)

    @_UnlessSet
    def dropped(self) -> int:
        """How many events `when_full="drop"` has dropped."""
        return self._tfeventd.dropped(_open_writers(self))

    @routed()
    def __enter__(self) -> Self:
        return self

    @routed()
    def __exit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts closed, and opens the same run when it is first used."""
        return {k: v for k, v in vars(self).items() if k not in ("file_writer", "all_writers")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        pickles.upgrade(vars(self))
        self._tfeventd_settle()
        if "_tfeventd_follows" in vars(self):
            self._TFEVENTD_TWIN.load()

    @functools.cached_property
    def default_bins(self) -> list[float]:
        """The edges that `bins="tensorflow"` means: 0 and ±1e-12·1.1^k. It may be set."""
        return default_edges()


def _open_writers(writer: SummaryWriterBase) -> list[Any]:
    writers = writer.all_writers
    return list(writers.values()) if writers else []


def constructor(init: _Method) -> _Method:
    """Is to `__init__` what `routed` is to other methods. The original gets none of our additions.

    A writer with an argument that only the original knows follows it for good, since any method may
    use that. So does one of a release that has changed too much.
    """

    @functools.wraps(init)
    def route(self: SummaryWriterBase, /, *args: Any, **kwargs: Any) -> None:
        front, twin = self._TFEVENTD_FRONT, self._TFEVENTD_TWIN
        follows = front.why_unfit is not None or (not _takes(init, args, kwargs) and twin.load())
        if not (follows or twin.must_follow(self, "__init__")):
            init(self, *args, **kwargs)
            return
        added = {k: kwargs.pop(k, default) for k, default in (init.__kwdefaults__ or {}).items()}
        name, run = front.folder_argument, added.pop("run")
        folder = args[0] if args else kwargs.get(name) or kwargs.get("log_dir")
        runs = self._tfeventd = Runs.of_writer(front, Location.of_writer(folder, "", run), **added)
        if run is not None and args:
            args = (run, *args[1:])
        elif run is not None:
            kwargs[name] = run
        runs.why_left = runs.why_left or front.why_unfit
        if run is not None and runs.why_left:
            raise ValueError(
                f"run={run!r} needs a tfeventd that knows the original: {runs.why_left}"
            )
        if follows:
            vars(self)["_tfeventd_follows"] = True
        follow(self, "__init__", *args, **kwargs)
        runs.home = runs.home.related(self._tfeventd_folder())
        if type(bins := vars(self).get("default_bins")) is list and bins == default_edges():
            del self.default_bins  # C++ is faster with its own.
        self._tfeventd_settle()
        if "_tfeventd_follows" in vars(self):
            runs.announce(self.file_writer, runs.home.shown)

    return route  # type: ignore[return-value]


def _takes(init: Callable[..., None], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether each argument has a parameter of its own."""
    names = init.__code__.co_varnames[1 : init.__code__.co_argcount]
    return len(args) <= len(names) and kwargs.keys() <= {*names, *(init.__kwdefaults__ or ())}
