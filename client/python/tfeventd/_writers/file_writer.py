"""One run, as frameworks and trackers know it: a SummaryWriter's `file_writer`."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator

from .._native import Summary, graph_event, run_metadata_event, scalar_summary, summary_event
from .._run.errors import warn
from .._run.location import Location, path_text
from .._run.run import Run, Split
from .._run.settings import Opening, Settings, opening_of
from .._values.numbers import as_step, as_wall_time
from .event_file_writer import run_behind, why_left
from .front import Front
from .notices import announce
from .route import routed
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from typing_extensions import Self

    from .._run.run import Payload


class FileWriterBase:
    """What PyTorch's and tensorboardX's FileWriter have in common. Any thread may call it."""

    _TFEVENTD_TWIN: ClassVar[Twin]
    _TFEVENTD_FRONT: ClassVar[Front]
    _tfeventd_opening = contextlib.nullcontext

    event_writer: Any

    # An instance has its own only inside use_metadata().
    _default_metadata: dict[str, Any] = {}  # noqa: RUF012 (never changed in place)

    @routed()
    def get_logdir(self) -> Any:
        return self.event_writer.get_logdir()

    @routed()
    def add_summary(self, summary: Any, global_step: Any = None, walltime: Any = None) -> None:
        """Logs a Summary message, of any protobuf package, or its bytes."""
        front = self._TFEVENTD_FRONT
        serialized = summary if isinstance(summary, bytes) else summary.SerializeToString()
        if run := front.from_add_event.end(self):
            run.log(
                "add_summary",
                Split(b"", serialized),
                *_stamp(self, "add_summary", global_step, walltime),
            )
        else:
            self.add_event(front.event(summary_event(serialized)), global_step, walltime)

    @routed()
    def add_event(self, event: Any, step: Any = None, walltime: Any = None) -> None:
        """Logs an Event message, after setting its wall time and, if one is given, its step."""
        whole, seconds = _stamp(self, "add_event", step, walltime)
        event.wall_time = time.time() if seconds is None else seconds
        if step is not None or self._default_metadata.get("global_step") is not None:
            event.step = whole
        self.event_writer.add_event(event)

    @routed()
    def add_graph(self, graph_profile: Any, walltime: Any = None, *, tag: str = "") -> None:
        """Logs a pair of messages: a GraphDef and its RunMetadata."""
        front = self._TFEVENTD_FRONT
        _add_graph_def(self, graph_profile[0], walltime)
        metadata = graph_profile[1].SerializeToString()
        tagged = run_metadata_event(tag or front.profile_tag, metadata)
        self.add_event(front.event(tagged), None, walltime)

    @routed()
    def add_onnx_graph(self, graph: Any, walltime: Any = None) -> None:
        """Logs a GraphDef message, or its bytes."""
        _add_graph_def(self, graph, walltime)

    @routed()
    def add_openvino_graph(self, graph: Any, walltime: Any = None) -> None:
        _add_graph_def(self, graph, walltime)

    @contextlib.contextmanager
    def use_metadata(
        self, *, global_step: int | None = None, walltime: float | None = None
    ) -> Iterator[Self]:
        outer = self._default_metadata
        given = {"global_step": global_step, "walltime": walltime}
        self._default_metadata = outer | {k: v for k, v in given.items() if v is not None}
        try:
            yield self
        finally:
            self._default_metadata = outer
            if not outer:
                vars(self).pop("_default_metadata", None)

    @routed()
    def flush(self, *, wait: bool = False) -> None:
        flush(self._TFEVENTD_FRONT, self, wait, self.event_writer.flush)

    def sync(self) -> None:
        if run := run_of(self):
            run.sync()
        else:
            self.flush()

    @routed()
    def close(self) -> None:
        self.event_writer.close()

    @routed()
    def reopen(self) -> None:
        self.event_writer.reopen()

    @property
    def dropped(self) -> int:
        run = run_of(self)
        return run.dropped if run else 0


def start(writer: FileWriterBase, folder: object, *arguments: Any) -> None:
    """The constructor of both fronts, which differ in the name of the first argument."""
    twin, outer = writer._TFEVENTD_TWIN, opening_of(folder)
    make = writer._TFEVENTD_FRONT.event_file_writer.as_seen_from(twin.module)
    own = outer or Opening(Location.of_folder(folder), Settings(), anywhere=True)
    with contextlib.nullcontext() if outer else own:
        writer.event_writer = make(path_text(folder), *arguments)
    if outer is None:
        announce(twin.name, own.home.shown, why_left(writer.event_writer))


def _add_graph_def(writer: FileWriterBase, graph: Any, walltime: Any) -> None:
    serialized = graph if isinstance(graph, bytes) else graph.SerializeToString()
    writer.add_event(writer._TFEVENTD_FRONT.event(graph_event(serialized)), None, walltime)


def new_file_writer(front: Front, /, *args: Any, **kwargs: Any) -> Any:
    return front.file_writer.as_seen_from(front.file_writer.module)(*args, **kwargs)


def log(front: Front, writer: Any, tag: str, payload: Payload, *stamp: Any) -> None:
    """Takes a payload from a FileWriter on, be it ours or anyone's.

    `stamp` is the step and the wall time, as the original passes them to add_summary().
    """
    if run := front.from_add_summary.end(writer):
        run.log(tag, payload, *_stamp(writer, tag, *stamp))
    elif payload is None:
        warn(f"tag {tag!r} is empty, so it is not logged")
    elif not isinstance(writer, NoFileWriter):
        if isinstance(payload, float):
            serialized = scalar_summary(tag, payload)
        else:
            serialized = payload.SerializeToString()
        writer.add_summary(front.summary(serialized), *stamp)
        for message in payload.warnings() if isinstance(payload, Summary) else ():
            warn(message)


def flush(front: Front, writer: Any, wait: bool, long_way: Callable[[], object]) -> None:
    run = front.from_file_flush.end(writer)
    if run is None:
        long_way()
        run = run_of(writer)
    elif not wait:
        run.flush()
    if wait and run:
        run.wait()


def _stamp(
    writer: FileWriterBase, tag: str, step: Any = None, walltime: Any = None
) -> tuple[int, float | None]:
    """An event's step and wall time, from a caller's arguments and those of use_metadata()."""
    defaults = writer._default_metadata
    step = defaults.get("global_step") if step is None else step
    whole, cut = as_step(tag, step)
    seconds = as_wall_time(tag, defaults.get("walltime") if walltime is None else walltime)
    if cut and (run := run_of(writer)):
        message = f"tag {tag!r}: step {step} is logged as {whole}, since steps are integers"
        run.warn_once("fractional step", message)
    return whole, seconds


def run_of(writer: object) -> Run | None:
    """The run that any FileWriter's events end at, if they go through the daemon."""
    return run_behind(getattr(writer, "event_writer", None))


class NoFileWriter:
    """Takes a FileWriter's place under `write_to_disk=False`."""

    dropped = 0

    def __init__(self, folder: object) -> None:
        self._logdir = folder

    def get_logdir(self) -> Any:
        return self._logdir

    def use_metadata(self, **defaults: Any) -> contextlib.AbstractContextManager[Self]:
        return contextlib.nullcontext(self)

    def add_event(self, *args: Any, **kwargs: Any) -> None:
        pass

    add_summary = add_graph = add_onnx_graph = add_openvino_graph = add_event
    flush = sync = close = reopen = add_event
