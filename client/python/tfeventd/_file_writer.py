"""One run: what frameworks know as a SummaryWriter's `file_writer`."""

from __future__ import annotations

import atexit
import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import _native
from ._errors import ClosedError, warn
from ._location import Location
from ._numbers import as_step, as_wall_time

atexit.register(_native.print_warnings_from_now_on)


class Settings(NamedTuple):
    """How runs are opened. A SummaryWriter's sub-runs share its settings."""

    filename_suffix: str = ""
    socket: str = ""
    lazy: bool = False
    drop_when_full: bool | None = None
    timeout_ms: int | None = None
    write_to_disk: bool = True


class _Nowhere:
    """Stands in for the native writer under `write_to_disk=False`."""

    def __getattr__(self, name: str) -> Callable[..., int]:
        return lambda *arguments: 0


class FileWriter:
    """Logs to one run, and opens it again if it is used after close(). Any thread may call it."""

    def __init__(
        self, location: Location, settings: Settings, purge_step: int | None = None
    ) -> None:
        self._location = location
        self._settings = settings
        self._purge_step = purge_step
        self._native: _native.Writer | None = None
        self._default_step: int | None = None
        self._default_walltime: float | None = None
        self.reopen()

    def get_logdir(self) -> str:
        return self._location.shown

    @property
    def event_writer(self) -> EventWriter:
        return EventWriter(self)

    def add_summary(self, summary: Any, global_step: Any = None, walltime: Any = None) -> None:
        """Logs a Summary message, of any protobuf package, or its bytes."""
        serialized = summary if isinstance(summary, bytes) else summary.SerializeToString()
        stamp = self.stamp("add_summary", global_step, walltime)
        self.call("summary", serialized, *stamp)

    def add_event(self, event: Any, step: Any = None, walltime: Any = None) -> None:
        """Logs an Event message, after setting its wall time and, if one is given, its step."""
        whole, seconds = self.stamp("add_event", step, walltime)
        event.wall_time = time.time() if seconds is None else seconds
        if step is not None or self._default_step is not None:
            event.step = whole
        self.call("event", event.SerializeToString())

    def add_graph(self, graph_profile: Any, walltime: Any = None, *, tag: str = "step1") -> None:
        """Logs a pair of messages: a GraphDef and its RunMetadata."""
        from ._graphs import run_metadata_event

        graph, run_metadata = graph_profile
        self.add_onnx_graph(graph, walltime)
        _, seconds = self.stamp("add_graph", None, walltime)
        self.call("event", run_metadata_event(tag, run_metadata.SerializeToString(), seconds))

    def add_onnx_graph(self, graph: Any, walltime: Any = None) -> None:
        """Logs a GraphDef message, or its bytes."""
        serialized = graph if isinstance(graph, bytes) else graph.SerializeToString()
        self.call("graph", serialized, self.stamp("add_graph", None, walltime)[1])

    add_openvino_graph = add_onnx_graph

    @contextlib.contextmanager
    def use_metadata(
        self, *, global_step: int | None = None, walltime: float | None = None
    ) -> Iterator[FileWriter]:
        outer = self._default_step, self._default_walltime
        self._default_step = outer[0] if global_step is None else global_step
        self._default_walltime = outer[1] if walltime is None else walltime
        try:
            yield self
        finally:
            self._default_step, self._default_walltime = outer

    def flush(self, *, wait: bool = False) -> None:
        self._call_if_open("flush" if wait else "flush_unless_lagging")

    def sync(self) -> None:
        self._call_if_open("sync")

    def close(self) -> None:
        try:
            self._call_if_open("close")
        finally:
            self._native = None

    def reopen(self) -> None:
        self.call("dropped")

    @property
    def dropped(self) -> int:
        return self._call_if_open("dropped") or 0

    def stamp(self, tag: str, step: Any, walltime: Any) -> tuple[int, float | None]:
        """An event's step and wall time, from a caller's arguments."""
        step = self._default_step if step is None else step
        whole, cut = as_step(tag, step)
        seconds = as_wall_time(tag, self._default_walltime if walltime is None else walltime)
        if cut:
            message = f"tag {tag!r}: step {step} is logged as {whole}, since steps are integers"
            self._call("warn_once", "fractional step", message)
        return whole, seconds

    def call(self, method: str, *arguments: Any) -> None:
        """Calls the native writer. Warnings come last, so that raising one loses no event."""
        try:
            self._call(method, *arguments)
        finally:
            _raise_warnings()

    def opened(self) -> _native.Writer:
        native = self._native
        if native is None:
            native = self._native = self._open()
            self._purge_step = None
        return native

    def _call(self, method: str, *arguments: Any) -> None:
        while True:
            native = self.opened()
            try:
                getattr(native, method)(*arguments)
                return
            except ClosedError:
                if self._native is native:
                    self._native = None

    def _call_if_open(self, method: str) -> Any:
        native = self._native
        try:
            with contextlib.suppress(ClosedError):
                return None if native is None else getattr(native, method)()
        finally:
            _raise_warnings()

    def _open(self) -> Any:
        settings, folder, run = self._settings, self._location.folder, self._location.run
        if not settings.write_to_disk:
            return _Nowhere()
        # Frameworks put their own files there at once, though the daemon may lag, or be the
        # service and write elsewhere. A name that would freeze TensorBoard is left to the daemon.
        if folder is not None and not settings.lazy and "tfevents" not in folder:
            os.makedirs(folder, exist_ok=True)
        return _native.Writer(
            os.fsencode(run or folder or ""),
            run is not None,
            os.fsencode(settings.socket),
            os.fsencode(settings.filename_suffix),
            settings.lazy,
            self._purge_step,
            settings.drop_when_full,
            settings.timeout_ms,
        )


class EventWriter:
    """A run through the interface of the originals' EventFileWriter."""

    def __init__(self, writer: FileWriter) -> None:
        self._writer = writer

    def get_logdir(self) -> str:
        return self._writer.get_logdir()

    def add_event(self, event: Any) -> None:
        """Logs an Event message as it is."""
        as_wall_time("add_event", event.wall_time)  # For its error.
        self._writer.call("event", event.SerializeToString())

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()

    def reopen(self) -> None:
        self._writer.reopen()


def _raise_warnings() -> None:
    for message in _native.take_warnings():
        warn(message)
