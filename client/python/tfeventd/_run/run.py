"""One run at the daemon: the end of every route."""

from __future__ import annotations

import atexit
import errno
import os
from collections import defaultdict
from collections.abc import Callable
from types import CodeType

from .._native import Summary, Writer, print_warnings_from_now_on, take_warnings
from . import ending, last_words
from .errors import ClosedError, TooLargeError, warn
from .frameworks import who_flushes
from .location import Location, is_event_file_name, sub_runs_below
from .settings import Settings, switch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

    from .._native import Array

    Payload: TypeAlias = "float | Summary | Split | None"
    """What a call logs. None is an empty input: the originals take it, so it must end no job."""
    _Arguments = ParamSpec("_Arguments")
    _Result = TypeVar("_Result")

atexit.register(print_warnings_from_now_on)


class Split:
    """A serialized Summary whose large end stays in the caller's memory. A str must be ASCII."""

    def __init__(self, head: bytes, body: str | bytes | memoryview = b"") -> None:
        self.head = head
        self.body = body

    def SerializeToString(self) -> bytes:
        return self.head + (self.body.encode() if isinstance(self.body, str) else self.body)


class Run:
    """Opens the run again if it is used after close(). Any thread may call it.

    short_cut.cc reads `native` and `never_waits_for`.
    """

    def __init__(
        self,
        location: Location,
        settings: Settings,
        purge_step: int | None = None,
        new_file: bool = False,
        parent: str = "",
    ) -> None:
        """`parent` leads from a sub-run of add_scalars() up to its parent's folder."""
        self.location = location
        self._settings = settings
        self._parent = parent
        self.close_waits = True  # Also for a disk that lags.
        self._flush_waits = switch("TFEVENTD_FLUSH_WAITS")
        # The function whose last flush() had no need to wait, and so whose next one has none.
        self.never_waits_for: CodeType | None = None
        self._have_flushed: set[CodeType | None] = set()
        # By the tag and the key of add_scalars().
        self.sub_run_folders: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self.native: Writer | None = self._open(purge_step, new_file)
        ending.watch(self)
        last_words.extend()

    @property
    def folder(self) -> str | None:
        """Where its files are on this machine, unless that is the service's affair."""
        return self.location.folder if self.location.run is None else None

    def log(self, tag: str, payload: Payload, step: int, seconds: float | None = None) -> None:
        if isinstance(payload, float):
            self._call(Writer.scalar, tag, payload, step, seconds)
        elif isinstance(payload, Summary):
            self._call(Writer.log, payload, step, seconds)
        elif payload is not None:
            self._call(Writer.split_summary, payload.head, payload.body, step, seconds)
        else:
            self._call(
                Writer.warn_once, f"empty {tag}", f"tag {tag!r} is empty, so it is not logged"
            )

    def event(self, serialized: bytes) -> None:
        self._call(Writer.event, serialized)

    def embedding(
        self,
        tag: str,
        vectors: Array,
        step: str,
        labels: tuple[list[str], list[tuple[str, list[str]]]],
        images: Array | None,
    ) -> None:
        self._call(Writer.embedding, tag, vectors, step, *labels, images)

    def check_size(self, tag: str, size: int) -> None:
        try:
            self._call(Writer.check_event_size, size)
        except ValueError as error:
            raise TooLargeError(f'tag "{tag}": {error}') from None

    def warn_once(self, key: str, message: str) -> None:
        """The warning comes after the next event."""
        self._call_quietly(Writer.warn_once, key, message)

    def flush(self) -> None:
        """A plain flush(), which waits or not by who asks."""
        waits = self._flush_waits
        asker, is_framework = who_flushes()
        if waits or (waits is None and not is_framework):
            self._call_if_open(Writer.flush_within_budget)
        elif waits is None and asker not in self._have_flushed:
            # It may be the only one, as after a single evaluation, and then the file is read.
            self._have_flushed.add(asker)
            self.never_waits_for = asker
            self.wait_unless_lagging()
        else:
            self.never_waits_for = asker

    def wait(self) -> None:
        self._call_if_open(Writer.flush)

    def wait_unless_lagging(self) -> None:
        self._call_if_open(Writer.flush_unless_lagging)

    def sync(self) -> None:
        self._call_if_open(Writer.sync)

    def close(self) -> None:
        ending.note_closing(self)
        try:
            self._call_if_open(Writer.close if self.close_waits else Writer.close_unless_lagging)
        finally:
            self.native = None

    def reopen(self) -> None:
        self._call(Writer.dropped)

    @property
    def dropped(self) -> int:
        return self._call_if_open(Writer.dropped) or 0

    def runs_below(self) -> dict[str, bool]:
        """By their relative names: whether each names this one as its parent."""
        return dict(sub_runs_below(self.folder)) if self.folder else {}

    def turn_to_purge(self) -> AbstractContextManager[None]:
        """Among all writers of this run."""
        from .turns import turn

        return turn(self.folder or "")

    def file_name(self) -> str | None:
        """The newest event file that a daemon has made in the folder, with this writer's suffix."""
        folder = self.folder
        if folder is None:
            return None
        import re

        self._call_if_open(Writer.flush_within_budget)
        pattern = re.compile(r"events\.out\.tfevents\.\d+\.(.*)\.\d{6}(.*)", re.DOTALL)
        wanted = os.uname().nodename, self._settings.filename_suffix
        names = os.listdir(folder) if os.path.isdir(folder) else []
        files = [
            (found[1] == wanted[0], found[2] == wanted[1], name)
            for name in names
            if (found := pattern.fullmatch(name))
        ]
        return os.path.join(self.location.shown, max(files)[-1]) if files else None

    def _call(
        self,
        method: Callable[Concatenate[Writer, _Arguments], object],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> None:
        """Warnings come last, so that raising one loses no event."""
        try:
            self._call_quietly(method, *args, **kwargs)
        finally:
            raise_warnings()

    def _call_quietly(self, method: Callable[..., object], *arguments: Any) -> None:
        while True:
            native = self.native
            if native is None:
                native = self.native = self._open(None, False)
                ending.watch(self)
            try:
                method(native, *arguments)
                return
            except ClosedError:
                if self.native is native:
                    self.native = None

    def _call_if_open(self, method: Callable[[Writer], _Result]) -> _Result | None:
        native = self.native
        try:
            return None if native is None else method(native)
        except ClosedError:
            return None
        finally:
            raise_warnings()

    def _open(self, purge_step: int | None, new_file: bool) -> Writer:
        settings, run = self._settings, self.location.run
        folder = self.folder or self.location.folder
        # Frameworks put their own files there at once, though the daemon may lag, or be the
        # service and write elsewhere. A name that would freeze TensorBoard is left to the daemon.
        if folder is not None and not settings.lazy and not is_event_file_name(folder):
            try:
                os.makedirs(folder, exist_ok=True)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # The daemon waits those out.
                    raise
        return Writer(
            os.fsencode(run or folder or ""),
            run is not None,
            os.fsencode(settings.socket),
            os.fsencode(settings.filename_suffix),
            settings.lazy,
            purge_step,
            settings.drop_when_full,
            settings.timeout_ms,
            new_file,
            os.fsencode(self._parent),
        )


def raise_warnings() -> None:
    for message in take_warnings():
        warn(message)
