"""One run, as frameworks and trackers know it: a SummaryWriter's `file_writer`."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from .._run.location import Location, path_text
from .._run.run import Run
from .._run.settings import Opening, Settings, opening_of
from .._values.numbers import as_step, as_wall_time
from .._values.protobuf import Split, field
from .event_file_writer import run_behind, why_left
from .notices import announce
from .route import step
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from typing_extensions import Self

    from .front import Front


class FileWriterBase:
    """What PyTorch's and tensorboardX's FileWriter have in common. Any thread may call it."""

    _TFEVENTD_TWIN: ClassVar[Twin]
    _TFEVENTD_FRONT: ClassVar[Front]
    _tfeventd_opening = contextlib.nullcontext

    event_writer: Any

    # An instance has its own only inside use_metadata().
    _default_metadata: dict[str, Any] = {}  # noqa: RUF012 (never changed in place)

    @step()
    def get_logdir(self) -> Any:
        return self.event_writer.get_logdir()

    @step()
    def add_summary(self, summary: Any, global_step: Any = None, walltime: Any = None) -> None:
        """Logs a Summary message, of any protobuf package, or its bytes."""
        front = self._TFEVENTD_FRONT
        serialized = summary if isinstance(summary, bytes) else summary.SerializeToString()
        if run := front.from_add_event.end(self):
            stamp = with_defaults(self, global_step, walltime)
            run.log("add_summary", Split(b"", serialized), *stamp)
        else:
            self.add_event(front.event(field(5, serialized)), global_step, walltime)

    @step()
    def add_event(self, event: Any, step: Any = None, walltime: Any = None) -> None:
        """Logs an Event message, after setting its wall time and, if one is given, its step."""
        step, walltime = with_defaults(self, step, walltime)
        if run := run_of(self):
            whole, seconds = run.stamp("add_event", step, walltime)
        else:
            whole, seconds = as_step("add_event", step)[0], as_wall_time("add_event", walltime)
        event.wall_time = time.time() if seconds is None else seconds
        if step is not None:
            event.step = whole
        self.event_writer.add_event(event)

    @step()
    def add_graph(self, graph_profile: Any, walltime: Any = None, *, tag: str = "") -> None:
        """Logs a pair of messages: a GraphDef and its RunMetadata."""
        front = self._TFEVENTD_FRONT
        _add_graph_def(self, graph_profile[0], walltime)
        metadata = graph_profile[1].SerializeToString()
        tagged = field(1, tag or front.dialect.profile_tag) + field(2, metadata)
        self.add_event(front.event(field(8, tagged)), None, walltime)

    @step()
    def add_onnx_graph(self, graph: Any, walltime: Any = None) -> None:
        """Logs a GraphDef message, or its bytes."""
        _add_graph_def(self, graph, walltime)

    @step()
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

    @step()
    def flush(self, *, wait: bool = False) -> None:
        self._TFEVENTD_FRONT.flush(self, wait, self.event_writer.flush)

    def sync(self) -> None:
        if run := run_of(self):
            run.sync()
        else:
            self.flush()

    @step()
    def close(self) -> None:
        self.event_writer.close()

    @step()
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
        announce(twin.name, own.home.shown, why_left(writer.event_writer, own.home))


def _add_graph_def(writer: FileWriterBase, graph: Any, walltime: Any) -> None:
    serialized = graph if isinstance(graph, bytes) else graph.SerializeToString()
    writer.add_event(writer._TFEVENTD_FRONT.event(field(4, serialized)), None, walltime)


def with_defaults(writer: Any, step: Any = None, walltime: Any = None) -> tuple[Any, Any]:
    """Fills in what use_metadata() has set."""
    defaults = writer._default_metadata
    return (
        defaults.get("global_step") if step is None else step,
        defaults.get("walltime") if walltime is None else walltime,
    )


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
