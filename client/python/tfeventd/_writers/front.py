"""A front: the interface of one original library, and the short cuts through our classes for it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from .._native import Hop, ShortCut, stamp
from .._values.numbers import reader_for
from .compiler import hide_from_tracer
from .route import hop, with_short_cut
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar


class Front:
    """Each of the two has a subclass, which says how its original differs from the other."""

    messages: str
    """The package of the protobuf classes."""
    folder_argument: str
    """What the SummaryWriter calls its folder."""
    scalar_options: Sequence[str] = ()
    """The parameters of add_scalar() after `walltime` that the short cut knows."""
    scalar_tag: ClassVar[Callable[[Any], Any] | None] = None
    """A quick form of `clean`, for the short cut, unless text stays as it is."""
    sub_run_name: Callable[[str, str], str]
    """From the tag and a key of add_scalars()."""
    sub_run_folder: Callable[[Any, str], str]
    """From the run's folder and such a name."""
    clean: Callable[[object], str]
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

    def __init__(self, top: Twin, file: Twin, event: Twin) -> None:
        self.summary_writer, self.file_writer, self.event_file_writer = top, file, event
        self.twins = (top, file, event)

        logging = ["add_summary", "add_event"]
        to_run = hop(event, ["add_event"], "_tfeventd")
        unstamped = hop(file, logging, "event_writer", ["_default_metadata"]), to_run
        flushing = hop(file, ["flush"], "event_writer"), hop(event, ["flush"], "_tfeventd")
        naming = hop(file, ["get_logdir"], "event_writer"), hop(event, ["get_logdir"], "_tfeventd")

        def from_top(called: str) -> Hop:
            return hop(top, ["_get_file_writer"], "file_writer", called=called)

        self.to_logdir = _short_cut(from_top(""), *naming)
        self.from_sub_run = _short_cut(*unstamped)
        self.from_add_summary = _short_cut(hop(file, logging, "event_writer"), to_run)
        self.from_add_event = _short_cut(hop(file, ["add_event"], "event_writer"), to_run)
        self.from_file_flush = _short_cut(*flushing)

        stamped = "global_step", "walltime"
        scalar = _short_cut(
            from_top("add_scalar"),
            *unstamped,
            takes=("tag", "scalar_value", *stamped, *self.scalar_options),
            clean=type(self).scalar_tag,
        )
        text = _short_cut(from_top("add_text"), *unstamped, takes=("tag", "text_string", *stamped))
        flush = _short_cut(hop(top, [], "file_writer", called="flush"), *flushing)
        ours = top.ours
        ours.add_scalar = with_short_cut(ours.add_scalar, scalar.try_scalar, scalar.direct_scalar)
        ours.add_text = with_short_cut(ours.add_text, text.try_text, text.direct_text)
        ours.flush = with_short_cut(ours.flush, flush.try_flush, flush.direct_flush)

        def watch_conversions() -> None:
            for name, cut in (("scalar", scalar), ("text", text)):
                if (function := top.names.get(name)) is not None:
                    cut.watch(top.names, name, object() if top.is_replaced(name) else function)

        top.when_adopted = watch_conversions
        for twin in self.twins:
            twin.ours._TFEVENTD_FRONT = self
            twin.adopt_when_imported()
        hide_from_tracer(ours)

    @property
    def why_unfit(self) -> str | None:
        """If a writer cannot be ours with the installed release of the original."""
        return next(filter(None, (twin.why_unfit for twin in self.twins)), None)

    def summary(self, serialized: bytes) -> Any:
        return self._parser("summary_pb2", "Summary")(serialized)

    def event(self, serialized: bytes) -> Any:
        return self._parser("event_pb2", "Event")(serialized)

    def graph(self, serialized: bytes) -> Any:
        return self._parser("graph_pb2", "GraphDef")(serialized)

    @functools.cache  # noqa: B019 (there are two fronts, and they live for good)
    def _parser(self, module: str, message: str) -> Callable[[bytes], Any]:
        """Makes the original's own message, for the methods that look into one."""
        try:
            classes = __import__(f"{self.messages}.{module}", fromlist=[message])
        except ImportError:
            return _Serialized
        parse: Callable[[bytes], Any] = getattr(classes, message).FromString
        return parse


class _Serialized:
    """Stands in for a message where the original's library, and so its classes, are missing."""

    def __init__(self, serialized: bytes) -> None:
        self._serialized = serialized
        self.wall_time = 0.0
        self.step = 0

    def SerializeToString(self) -> bytes:
        return self._serialized + stamp(self.wall_time, self.step)


def _short_cut(*hops: Hop, takes: Sequence[str] = (), clean: Any = None) -> ShortCut:
    return ShortCut(hops, reader_for, takes, clean)
