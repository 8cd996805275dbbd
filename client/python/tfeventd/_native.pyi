"""The C++ client. Every call that works on an array or may wait releases the GIL."""

from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, TypeAlias

import numpy

__version__: str

Array: TypeAlias = numpy.ndarray[Any, Any]
Setting: TypeAlias = bool | float | str
HParam: TypeAlias = tuple[str, Setting, list[Setting]]  # Name, value, domain.
Chart: TypeAlias = tuple[str, list[str], bool]  # Title, tags, whether it is a margin chart.

class Summary:
    def SerializeToString(self) -> bytes: ...
    def warnings(self) -> list[str]: ...
    @staticmethod
    def described_scalar(tag: str, value: float, name: str, description: str, /) -> Summary: ...
    @staticmethod
    def tensor_scalar(tag: str, value: float, double_precision: bool, /) -> Summary: ...
    @staticmethod
    def tensor(tag: str, values: Array, /) -> Summary: ...
    @staticmethod
    def histogram(
        tag: str,
        values: Array,
        bins: int,
        edges: list[float],
        max_bins: int,
        ignore_outside: bool,
        /,
    ) -> Summary: ...
    @staticmethod
    def histogram_counts(
        tag: str,
        min: float,
        max: float,
        count: float,
        sum: float,
        sum_squares: float,
        limits: list[float],
        counts: list[float],
        /,
    ) -> Summary: ...
    @staticmethod
    def image(tag: str, pixels: Array, /) -> Summary: ...
    @staticmethod
    def encoded_image(tag: str, file: bytes, /) -> Summary: ...
    @staticmethod
    def audio(tag: str, samples: Array, sample_rate: int, /) -> Summary: ...
    @staticmethod
    def text(tag: str, markdown: str, /) -> Summary: ...
    @staticmethod
    def pr_curve(
        tag: str, labels: Array, predictions: Array, thresholds: int, weights: Array | None, /
    ) -> Summary: ...
    @staticmethod
    def pr_curve_counts(tag: str, rows: list[list[float]], /) -> Summary: ...
    @staticmethod
    def mesh(
        tag: str,
        vertices: Array,
        colors: Array | None,
        faces: Array | None,
        config: str,
        numbered_tags: bool,
        /,
    ) -> Summary: ...
    @staticmethod
    def custom_scalars(categories: list[tuple[str, list[Chart]]], /) -> Summary: ...
    @staticmethod
    def hparams(hparams: list[HParam], /) -> Summary: ...
    @staticmethod
    def hparams_experiment(hparams: list[HParam], metric_tags: list[str], /) -> Summary: ...
    @staticmethod
    def hparams_end() -> Summary: ...

class Writer:
    def __init__(
        self,
        target: bytes,
        is_run: bool,
        socket: bytes,
        suffix: bytes,
        lazy: bool,
        purge_step: int | None,
        drop: bool | None,
        timeout_ms: int | None,
        new_file: bool,
        parent: bytes,
        /,
    ) -> None: ...
    def scalar(self, tag: str, value: float, step: int, time: float | None, /) -> None: ...
    def log(self, summary: Summary, step: int, time: float | None, /) -> None: ...
    def split_summary(
        self, head: bytes, body: str | bytes | memoryview, step: int, time: float | None, /
    ) -> None: ...
    def event(self, serialized: bytes, /) -> None: ...
    def check_event_size(self, size: int, /) -> None: ...
    def embedding(
        self,
        tag: str,
        vectors: Array,
        step: str,
        labels: list[str],
        columns: list[tuple[str, list[str]]],
        images: Array | None,
        /,
    ) -> None: ...
    def warn_once(self, key: str, message: str, /) -> None: ...
    def flush(self) -> None: ...
    def flush_unless_lagging(self) -> bool: ...
    def flush_within_budget(self) -> bool: ...
    def sync(self) -> None: ...
    def end(self, state: int, cause: str, /) -> None: ...
    def suspect(self, state: int, cause: str, /) -> None:
        """As end(), once it is dropped or settle() is called, unless it is used before."""

    def settle(self) -> None: ...
    def close(self) -> None: ...
    def close_unless_lagging(self) -> None: ...
    def dropped(self) -> int: ...

Args: TypeAlias = tuple[Any, ...]
Method: TypeAlias = Callable[..., Any]

class Hop:
    def __init__(
        self, skipped: Sequence[str], leads_to: str, is_plain: Callable[[type], bool], /
    ) -> None: ...

class ShortCut:
    def __init__(
        self,
        hops: Sequence[Hop],
        reader_for: Callable[[type], Callable[[Any], Any]],
        parameters: Sequence[str],
        clean: Callable[[object], str] | None,
        /,
    ) -> None: ...
    def watch(self, names: dict[str, Any], name: str, function: object, /) -> None: ...
    def end(self, start: object, /) -> Any:
        """The Run that the route leads to, or None if someone has touched it."""

    def try_scalar(self, start: object, args: Args, kwargs: dict[str, Any], /) -> bool: ...
    def try_text(self, start: object, args: Args, kwargs: dict[str, Any], /) -> bool: ...
    def try_flush(self, start: object, args: Args, kwargs: dict[str, Any], /) -> bool: ...
    def direct_scalar(self, function: Method, general: Method, /) -> None:
        """From Python 3.12 on, has `function` try the short cut and `general` with no frame."""

    def direct_text(self, function: Method, general: Method, /) -> None: ...
    def direct_flush(self, function: Method, general: Method, /) -> None: ...
    def try_scalars(
        self,
        starts: object,
        names: dict[str, str],
        tag: str,
        values: object,
        step: object,
        time: object,
        /,
    ) -> int: ...

def default_edges() -> list[float]: ...

# Serialized events. Protobuf merges messages that are joined, so a stamp can be added to any.
def stamp(wall_time: float, step: int, /) -> bytes: ...
def summary_event(summary: bytes, /) -> bytes: ...
def graph_event(graph_def: bytes, /) -> bytes: ...
def version_event(version: bytes, /) -> bytes: ...
def run_metadata_event(tag: str, run_metadata: bytes, /) -> bytes: ...
def start_event() -> bytes: ...

# Serialized summaries. A head lacks the last `size` bytes, which are the elements as in memory.
def scalar_summary(tag: str, value: float, /) -> bytes: ...
def strings_summary(
    tag: str, metadata: bytes, shape: Sequence[int], strings: Sequence[bytes], /
) -> bytes: ...
def text_head(tag: str, size: int, /) -> bytes: ...
def floats_head(tag: str, doubles: bool, shape: Sequence[int], size: int, /) -> bytes: ...
def content_head(
    tag: str, metadata: bytes, data_type: int, shape: Sequence[int], size: int, /
) -> bytes: ...
def scalar_head(tag: str, description: str, /) -> bytes:
    """Of a float32, as TensorFlow writes it."""

# Name, operation, inputs and attributes. A number is a DataType, and a list of them a shape.
Node: TypeAlias = tuple[str, str, list[str], list[tuple[str, str | int | list[int]]]]

def graph_def(nodes: Sequence[Node], /) -> bytes: ...
def raise_errors_as(error: type[OSError], closed: type[OSError], /) -> None: ...
def current_frame() -> FrameType: ...
def with_palette(frame: Array, /) -> tuple[bytes, bytes]:
    """From dense uint8 [H, W, 3], not empty: each pixel's index, and up to 256 colours as RGB."""

def take_warnings() -> list[str]: ...
def warn_later(message: str, /) -> None:
    """From any thread. The job's next call gives the warning."""

def whole_records(file: int, start: int, size: int, enough: int, /) -> tuple[int, int | None, int]:
    """Where the last record before `size` ends, or the first that reaches `enough`.

    Also where bytes that are no record begin, if any lie before that, and how many records do.
    """

def free_stretch(path: bytes, start: int, end: int, /) -> None:
    """Gives its disk space back, if the file system can. It then reads as zeros."""

def has_only_marks(records: bytes, /) -> bool:
    """Whether all are version records or those of a session's start or stop."""

def private_socket() -> bytes:
    """Of the daemon that this process would start, or share with others."""

def continued_file(record: bytes, /) -> bytes | None:
    """The name of the file that a version record goes on with, if it is one that does."""

def continuation(first_record: bytes, name: bytes, /) -> bytes:
    """A version record that goes on with the file `name`, and keeps the other marks."""

class AwaitedUpload:
    """While it lives, last words send `request` to an uploader, and wait until that hangs up."""

    def __init__(self, socket: bytes, request: bytes, /) -> None: ...

def daemon_would_die_with_job() -> bool: ...
def catch_fatal_signals_again() -> bool:
    """Those that are back at their default. Returns whether this process has last words."""

def say_last_words(status: int, /) -> None: ...
def note_exiting() -> None: ...
def without_secrets(text: bytes, variables: list[tuple[str, str]], /) -> str: ...
def print_warnings_from_now_on() -> None: ...
def is_event_file_name(name: bytes, /) -> bool: ...
def sub_runs_below(top: bytes, /) -> list[tuple[bytes, bool]]: ...

Patterns: TypeAlias = list[bytes] | None

def chosen_names(names: list[bytes], patterns: Patterns, /) -> list[bool]: ...
def read_scalars(
    path: bytes,
    runs: Patterns,
    tags: Patterns,
    add: Callable[[bytes, str, bytes, bytes, bytes], None],
    /,
) -> list[str]:
    """Gives `add` a run, a tag, and some int64 steps and float64 wall times and values.

    Returns the warnings.
    """

def read_runs(
    path: bytes, runs: Patterns, tags: Patterns, min_max: bool, /
) -> tuple[list[bytes], dict[str, list[Setting | None]], list[str]]:
    """The runs, the other columns, and the warnings."""

class IndexedTag:
    name: str
    form: str
    """Of its first value: simple, histogram, image, audio, tensor, graph, run_metadata or none."""
    metadata: bytes
    """The SummaryMetadata of its first value, as stored. Often empty, but for a tensor."""
    plugin: str
    """The dashboard's name for its kind, as "scalars", also where no metadata says so."""
    is_scalar: bool
    """Whether it has a curve. Else it has records."""
    points: int
    """Those that show. Hyperparameters have none: all is in `metadata`."""
    max_step: int
    max_wall_time: float
    max_length: int
    """The most strings that one of its tensors lists."""
    last: tuple[int, float, float]
    """The step, wall time and number of its last value."""
    first_nan: int | None
    """The step of its first NaN or infinity."""

class IndexedRun:
    """A run at one moment. It never changes."""

    name: str
    version: int
    """That of the index when this was made."""
    start_time: float
    state: str
    cause: str
    first_nans: list[tuple[str, int]]
    """Tags and steps, the earliest first."""
    plugins: list[str]
    def tags(self, plugin: str | None = None, /) -> list[IndexedTag]: ...
    def described_tags(self, plugin: str, /) -> list[IndexedTag]:
        """Those with a display name or a description."""

    def tag_names(self, plugin: str, /) -> list[str]: ...
    def tag(self, name: str, /) -> IndexedTag | None: ...

class Curve:
    def __len__(self) -> int: ...
    def points(self) -> list[tuple[int, float, float]]:
        """Steps, wall times and numbers."""

    def columns(self) -> tuple[bytes, bytes, bytes]:
        """The same as int64, float64 and float64."""

    def csv(self) -> bytes:
        """A row of wall time, step and number for each point."""

    def json(self, as_objects: bool, /) -> bytes:
        """A list of {"wallTime", "step", "value"}, or else of lists in that order.

        What is not finite is "NaN", "Infinity" or "-Infinity".
        """

def sampled_curve(steps: bytes, wall_times: bytes, numbers: bytes, most: int, /) -> Curve:
    """Of columns, as Index.curve() would; all for 0."""

class Index:
    """What the board serves. It fills, and follows the log, on threads of its own. For any thread.

    It looks for news quickly only while it is asked or waited for. What it does not know is empty.
    """

    def __init__(
        self, roots: list[tuple[str, bytes]], cache: bytes | None, detail: int, follows: bool, /
    ) -> None:
        """`roots` are folders, each after what its runs' names begin with.

        `cache` is the folder to make and keep it in. `detail` is the most points that will be asked
        of a curve; 0 for all. Unless it `follows`, only refresh() looks for news.
        """

    def close(self) -> None: ...
    def wait(self, version: int, seconds: float, /) -> int:
        """Returns its version once that is another, or the time is over. The first is 0."""

    def refresh(self) -> None:
        """Returns once it holds all that the log held at the call."""

    def progress(self) -> tuple[int, int] | None:
        """The bytes done and the bytes in all, until it has been through the log once."""

    def take_warnings(self) -> list[str]:
        """Each is given once, and is safe to print."""

    def runs(self) -> list[IndexedRun]:
        """By name."""

    def run(self, name: str, /) -> IndexedRun | None: ...
    def curve(self, run: str, tag: str, most: int, /) -> Curve:
        """All points of a short curve. Else a sample with its ends, spikes, dips and first NaNs."""

    def whole_curve(self, run: str, tag: str, /) -> Curve:
        """All points, for which a long curve's run is read again."""

    def card(
        self, tag: str, runs: list[str] | None, selected: list[str] | None, budget: int, /
    ) -> list[tuple[str, Curve]]:
        """The curves of those `runs` that have the tag, with about `budget` points together.

        The `selected` ones get the detail. None is all of them.
        """

    def records(self, run: str, tag: str, most: int, /) -> list[tuple[int, float, int]]:
        """Steps, wall times and keys of a tag that is no scalar; with its last, and all for 0.

        A key stays the same for as long as its value is stored where it is.
        """

    def events(self, run: str, tag: str, keys: list[int], /) -> list[bytes | None]:
        """For each key an Event with that value alone, as stored; None if the tag has no such."""
