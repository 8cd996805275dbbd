"""A front: our three classes for one original library, and the short cuts through them."""

from __future__ import annotations

import functools
from collections.abc import Callable

from .._native import Hop, ShortCut, Summary
from .._run.errors import warn
from .._values.protobuf import Serialized, scalar_summary
from .event_file_writer import EventFileWriterBase, twin_of
from .file_writer import FileWriterBase, NoFileWriter, run_of, with_defaults
from .route import hop, short_cut, step_while_patched
from .summary_writer import flush_short_cuts
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from .._run.run import Payload


class Dialect:
    """How one original differs from the other. Each front has a subclass."""

    module: str
    """Has the SummaryWriter and the FileWriter."""
    event_module: str
    """Has the EventFileWriter."""
    messages: str
    """The package of the protobuf classes."""
    folder_argument: str
    """What the SummaryWriter calls its folder."""
    new_file_writer: ClassVar[Callable[[Any, Any, Any, bool], Any]]
    """Given the class, the SummaryWriter, a folder, and whether that is the run and no sub-run."""
    sub_run_name: ClassVar[Callable[[str, str], str]]
    """From the tag and a key of add_scalars()."""
    sub_run_folder: ClassVar[Callable[[Any, str], str]]
    """From the run's folder and such a name."""
    clean: ClassVar[Callable[[object], str]]
    """The tag of a scalar, a histogram, an image or a video."""
    own_precision: bool
    """Pixels are multiplied by 255 in their own type, instead of as float32."""
    profile_tag: str
    """The tag of a graph's RunMetadata."""
    numbered_mesh_tags: bool
    """A mesh's parts are TAG_1 to TAG_3, instead of TAG_VERTEX, TAG_FACE and TAG_COLOR."""
    null_mesh_config: bool
    """A mesh without a config gets `null`, instead of `{}`."""
    bool_hparams: bool
    """A hyperparameter that is a truth value stays one, instead of becoming a number."""
    hparams_at_step_zero: bool
    """Only the metrics of add_hparams() get its step."""

    @staticmethod
    def after_original_constructor(writer: Any) -> None:
        """Takes over what that has set."""


class Front:
    def __init__(
        self,
        dialect: type[Dialect],
        summary_writer: Any,
        file_writer: type[FileWriterBase],
        event_file_writer: type[EventFileWriterBase],
        foreign_state: str = "",
    ) -> None:
        """A SummaryWriter that has the attribute `foreign_state` needs the original's own code."""
        self.dialect = dialect
        self.summary_writer = Twin(
            summary_writer, dialect.module, lambda writer: foreign_state in vars(writer)
        )
        self.file_writer = Twin(file_writer, dialect.module)
        self.event_file_writer = twin_of(event_file_writer, dialect.event_module)
        self.twins = (self.summary_writer, self.file_writer, self.event_file_writer)
        for twin in self.twins:
            ours: Any = twin.ours
            ours._TFEVENTD_TWIN, ours._TFEVENTD_FRONT = twin, self

        top, file, event = self.twins
        states = [foreign_state] if foreign_state else []
        logging = ["add_summary", "add_event"]
        to_run = hop(event, ["add_event"], "_tfeventd")
        unstamped = hop(file, logging, "event_writer", ["_default_metadata"]), to_run

        def from_top(entry: str, *rest: Hop) -> ShortCut:
            return short_cut(hop(top, ["_get_file_writer"], "file_writer", states, entry), *rest)

        self.from_add_scalar = from_top("add_scalar", *unstamped)
        self.from_add_text = from_top("add_text", *unstamped)
        self.to_logdir = from_top(
            "", hop(file, ["get_logdir"], "event_writer"), hop(event, ["get_logdir"], "_tfeventd")
        )
        self.try_sub_run_scalars = short_cut(*unstamped).try_scalars
        self.from_add_summary = short_cut(hop(file, logging, "event_writer"), to_run)
        self.from_add_event = short_cut(hop(file, ["add_event"], "event_writer"), to_run)
        flushing = hop(file, ["flush"], "event_writer"), hop(event, ["flush"], "_tfeventd")
        first = hop(top, [], "file_writer", states, entry="flush")
        flush_short_cuts.append(short_cut(first, *flushing).skips_flush)
        self.from_file_flush = short_cut(*flushing)
        self.try_text = self.from_add_text.try_text
        for name in ("add_scalar", "add_text", "flush"):
            step_while_patched(top, name)
        top.when_adopted(self._watch_conversions)

    def _watch_conversions(self) -> None:
        twin = self.summary_writer
        for name, cut in (("scalar", self.from_add_scalar), ("text", self.from_add_text)):
            function = twin.names.get(name)
            if function is not None:
                cut.watch(twin.names, name, object() if twin.is_replaced(name) else function)

    def log(self, file_writer: Any, tag: str, payload: Payload, *stamp: Any) -> None:
        """Takes a payload from a FileWriter on, be it ours or anyone's."""
        if run := self.from_add_summary.end(file_writer):
            run.log(tag, payload, *with_defaults(file_writer, *stamp))
        elif payload is None:
            warn(f"tag {tag!r} is empty, so it is not logged")
        elif not isinstance(file_writer, NoFileWriter):
            if isinstance(payload, float):
                serialized = scalar_summary(tag, payload)
            else:
                serialized = payload.SerializeToString()
            file_writer.add_summary(self._parser("summary_pb2", "Summary")(serialized), *stamp)
            for message in payload.warnings() if isinstance(payload, Summary) else ():
                warn(message)

    def flush(self, file_writer: Any, wait: bool, long_way: Callable[[], object]) -> None:
        run = self.from_file_flush.end(file_writer)
        if run is None:
            long_way()
            run = run_of(file_writer)
        elif not wait:
            run.flush()
        if wait and run:
            run.wait()

    def event(self, serialized: bytes) -> Any:
        return self._parser("event_pb2", "Event")(serialized)

    def graph(self, serialized: bytes) -> Any:
        return self._parser("graph_pb2", "GraphDef")(serialized)

    @functools.cache  # noqa: B019 (there are two fronts, and they live for good)
    def _parser(self, module: str, message: str) -> Callable[[bytes], Any]:
        """Makes the original's own message, for the steps that look into one."""
        try:
            classes = __import__(f"{self.dialect.messages}.{module}", fromlist=[message])
        except ImportError:
            return Serialized
        parse: Callable[[bytes], Any] = getattr(classes, message).FromString
        return parse
