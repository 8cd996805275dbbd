"""What PyTorch's and tensorboardX's SummaryWriter have in common, signatures included."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

from .._run.location import Location
from .._run.settings import Opening, Settings
from .._values.graphs import traced
from .._values.imports import arrays, images, summaries
from .._values.numbers import as_tag
from .entry import Entry, given, large_for, layout_entry, logs, text_payload
from .file_writer import NoFileWriter, run_of
from .route import follow, step
from .runs import Runs, open_writers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from typing import Any, ClassVar, TypeVar

    from typing_extensions import Self

    from .front import Front
    from .twin import Twin

    _Method = TypeVar("_Method", bound=Callable[..., None])


# One for each front. Once a step, with cold caches, finding the writer's own would cost more.
flush_short_cuts: list[Callable[[object], bool]] = []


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

    @functools.cached_property
    def _tfeventd(self) -> Runs:
        """For a subclass that never calls our constructor."""
        return Runs(Location.of_folder("."), Settings())

    def _tfeventd_opening(self, method: str) -> AbstractContextManager[None]:
        runs = self._tfeventd
        if method == "add_scalars":
            return runs.opening_sub_runs(self)
        return Opening(runs.home_of(self), runs.settings)

    @step()
    def _get_file_writer(self) -> Any:
        file_writer = self.file_writer
        if file_writer is None or self.all_writers is None:
            return self._tfeventd.open(self)
        return file_writer

    def flush(self, *, wait: bool = False) -> None:
        """Waits until everything logged so far is in the file, unless that would slow the job.

        Repeated on a slow disk, it waits only now and then, and a framework's flush at every step
        does not wait. With `wait=True` it always does, and raises tfeventd.Error after the timeout.
        """
        if wait:
            return _flush(self, wait=True)
        for skips in flush_short_cuts:
            if skips(self):
                return None
        return _flush(self)

    def sync(self) -> None:
        """Waits until everything logged so far would survive a power cut."""
        for file_writer in open_writers(self):
            (run.sync if (run := run_of(file_writer)) else file_writer.flush)()

    @step()
    def close(self) -> None:
        """Waits until everything is in the file, and lets go of the run. A later call reopens."""
        self._tfeventd.close(self)

    @_UnlessSet
    def dropped(self) -> int:
        """How many events `when_full="drop"` has dropped."""
        return self._tfeventd.dropped(self)

    @step()
    def __enter__(self) -> Self:
        return self

    @step()
    def __exit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts closed, and opens the same run when it is first used."""
        return {k: v for k, v in vars(self).items() if k not in ("file_writer", "all_writers")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        members = vars(self)
        members.update(state)
        if "_tfe_location" in members:  # As the first release pickled it.
            settings, dropped = members.pop("_tfe_settings"), "_tfe_dropped_before_close"
            self._tfeventd = Runs(members.pop("_tfe_location"), settings, members.pop(dropped, 0))
            if "filename_suffix" not in members:
                members["_filename_suffix"] = settings.filename_suffix

    @functools.cached_property
    def default_bins(self) -> list[float]:
        """The edges that `bins="tensorflow"` means: 0 and ±1e-12·1.1^k. It may be set."""
        positive = [1e-12]
        while positive[-1] * 1.1 < 1e20:
            positive.append(positive[-1] * 1.1)
        return [*(-edge for edge in reversed(positive)), 0, *positive]

    @logs("histogram")
    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: int | None = None,
        bins: Any = "tensorflow",
        walltime: float | None = None,
        max_bins: int | None = None,
    ) -> Entry:
        """Logs the distribution of the finite values of an array of any shape.

        `bins` is "tensorflow" or what numpy.histogram takes: a count, edges or a rule's name.
        """
        tag = self._TFEVENTD_FRONT.dialect.clean(tag)
        summary = summaries.histogram(
            tag, values, bins, max_bins, self.__dict__.get("default_bins")
        )
        return Entry(tag, summary, global_step, walltime)

    @logs("histogram_raw")
    def add_histogram_raw(
        self,
        tag: str,
        min: float,
        max: float,
        num: float,
        sum: float,
        sum_squares: float,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> Entry:
        """Logs a histogram that is already counted. `bucket_limits` are the upper edges."""
        tag = as_tag(tag)
        statistics = {"min": min, "max": max, "num": num, "sum": sum, "sum_squares": sum_squares}
        summary = summaries.histogram_counts(tag, statistics, bucket_limits, bucket_counts)
        return Entry(tag, summary, global_step, walltime)

    @logs("image")
    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "CHW",
    ) -> Entry:
        """Logs an image: uint8 as it is, any other type as 0 to 1. `dataformats` names its axes."""
        dialect = self._TFEVENTD_FRONT.dialect
        tag = dialect.clean(tag)
        summary = images.image(tag, img_tensor, dataformats, dialect.own_precision)
        return Entry(tag, summary, global_step, walltime)

    @logs("image")
    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> Entry:
        """Logs a batch or a list of images as one grid, with up to eight in a row."""
        if isinstance(img_tensor, list) and "N" not in dataformats.upper():
            dataformats = "N" + dataformats
        dialect = self._TFEVENTD_FRONT.dialect
        tag = dialect.clean(tag)
        summary = images.image(tag, img_tensor, dataformats, dialect.own_precision)
        return Entry(tag, summary, global_step, walltime)

    @step("figure_to_image")
    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: int | None = None,
        close: bool = True,
        walltime: float | None = None,
    ) -> None:
        """Logs a Matplotlib figure, or a list of them as a grid, and by default closes it."""
        pixels = images.render(tag, figure, close)
        axes = "NCHW" if isinstance(figure, (list, tuple)) else "CHW"
        self.add_image(tag, pixels, global_step, walltime, dataformats=axes)

    @logs("audio")
    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: int | None = None,
        sample_rate: int = 44100,
        walltime: float | None = None,
    ) -> Entry:
        """Logs a clip with samples in -1 to 1. Of two axes, the shorter one is the channels."""
        tag = as_tag(tag)
        return Entry(
            tag,
            summaries.audio(tag, snd_tensor, sample_rate, large_for(self)),
            global_step,
            walltime,
        )

    def add_text(
        self,
        tag: str,
        text_string: str,
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """Logs Markdown, under the tag `TAG/text_summary`."""
        if not self._TFEVENTD_FRONT.try_text(self, tag, text_string, global_step, walltime):
            return _add_text(self, tag, text_string, global_step, **given(walltime=walltime))
        return None

    @step("graph")
    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Traces a torch.nn.Module on the given input, and logs its graph."""
        self._get_file_writer().add_graph(traced(model, input_to_model, verbose, use_strict_trace))

    @step()
    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: int | None = None,
        tag: str = "default",
        metadata_header: Sequence[str] | None = None,
    ) -> None:
        """Logs [N, D] vectors for the projector, with N labels and [N, C, H, W] thumbnails.

        Given a `metadata_header`, each label is a row with one cell for each name in it.
        """
        file_writer = self._get_file_writer()
        run = run_of(file_writer)
        if run is None and not isinstance(file_writer, NoFileWriter) and self._TFEVENTD_TWIN.load():
            follow(
                self, "add_embedding", mat, metadata, label_img, global_step, tag, metadata_header
            )
            return
        tag = as_tag(tag)
        vectors = arrays.as_array(tag, mat)
        if vectors.size == 0:
            self._TFEVENTD_FRONT.log(file_writer, tag, None)
            return
        thumbnails = summaries.embedding_images(tag, label_img)
        labels = summaries.embedding_labels(tag, metadata, metadata_header)
        step_name = as_tag(str(0 if global_step is None else global_step).zfill(5))
        if run is not None:
            run.embedding(tag, vectors, step_name, labels, thumbnails)

    @logs("pr_curve")
    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: int | None = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
    ) -> Entry:
        """Logs precision against recall, for labels of 0 or 1 and predictions in 0 to 1."""
        tag = as_tag(tag)
        summary = summaries.pr_curve(tag, labels, predictions, num_thresholds, weights)
        return Entry(tag, summary, global_step, walltime)

    @logs("pr_curve_raw")
    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: int | None = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
    ) -> Entry:
        """Logs a PR curve that is already counted. Each array has one entry a threshold."""
        tag = as_tag(tag)
        positives = true_positive_counts, false_positive_counts
        negatives = true_negative_counts, false_negative_counts
        summary = summaries.pr_curve_counts(tag, *positives, *negatives, precision, recall)
        return Entry(tag, summary, global_step, walltime)

    @logs("mesh")
    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: Mapping[str, Any] | None = None,
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> Entry:
        """Logs [B, N, 3] points, with colors in 0 to 255 and [B, F, 3] triangles if given."""
        tag, dialect = as_tag(tag), self._TFEVENTD_FRONT.dialect
        config = config_dict if dialect.null_mesh_config else config_dict or {}
        summary = summaries.mesh(
            tag, vertices, colors, faces, config, dialect.numbered_mesh_tags, large_for(self)
        )
        return Entry(tag, summary, global_step, walltime)

    @logs("custom_scalars")
    def add_custom_scalars(self, layout: Mapping[str, Mapping[str, Sequence[Any]]]) -> Entry:
        """Lays out the Custom Scalars dashboard: `{category: {title: [kind, tags]}}`.

        The kind is "Multiline", or "Margin" with the tags of a value and its two bounds.
        """
        return layout_entry(layout)

    @logs("custom_scalars")
    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> Entry:
        """Lays out one chart, with a line for each tag."""
        return layout_entry({category: {title: ["Multiline", tags]}})

    @logs("custom_scalars")
    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> Entry:
        """Lays out one chart, from the tags of a value, its lower bound and its upper bound."""
        return layout_entry({category: {title: ["Margin", tags]}})


def constructor(init: _Method) -> _Method:
    """Gives a patched original's constructor the caller's own arguments, less those that we add."""

    @functools.wraps(init)
    def routed(self: SummaryWriterBase, /, *args: Any, **kwargs: Any) -> None:
        if not self._TFEVENTD_TWIN.is_patched("__init__"):
            init(self, *args, **kwargs)
            return
        dialect = self._TFEVENTD_FRONT.dialect
        added = {k: kwargs.pop(k, default) for k, default in (init.__kwdefaults__ or {}).items()}
        name, run = dialect.folder_argument, added.pop("run")
        home = Location.of_writer(
            args[0] if args else kwargs.get(name) or kwargs.get("log_dir"), "", run
        )
        runs = self._tfeventd = Runs.of_writer(home, Settings.of_writer(**added))
        if run is not None and args:
            args = (run, *args[1:])
        elif run is not None:
            kwargs[name] = run
        follow(self, "__init__", *args, **kwargs)
        runs.home = runs.home_of(self)
        dialect.after_original_constructor(self)

    return routed  # type: ignore[return-value]


@logs("text", name="add_text")
def _add_text(
    writer: SummaryWriterBase, tag: str, text: Any, global_step: Any, walltime: Any = None
) -> Entry:
    tag = as_tag(tag)
    return Entry(tag, text_payload(tag, text, large_for(writer)), global_step, walltime)


@step(name="flush")
def _flush(writer: SummaryWriterBase, *, wait: bool = False) -> None:
    for file_writer in open_writers(writer):
        writer._TFEVENTD_FRONT.flush(file_writer, wait, file_writer.flush)
