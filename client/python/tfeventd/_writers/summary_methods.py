"""The logging methods that PyTorch's and tensorboardX's SummaryWriter have in common."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence

from .._native import Summary
from .._run.errors import missing
from .._run.location import check_inside_run, path_text
from .._values import texts
from .._values.lazy import arrays, graphs, hparams, images, summaries
from .._values.numbers import as_numbers, as_step, as_tag, as_wall_time
from .file_writer import NoFileWriter, log, run_of
from .route import follow, routed
from .summary_writer import SummaryWriterBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ParamSpec, TypeAlias

    from .._run.run import Payload

    _Arguments = ParamSpec("_Arguments")
    Entry: TypeAlias = tuple[str, Payload] | tuple[str, Payload, Any, Any]
    """A tag and its payload, and the step and the wall time if the original passes those on."""

# From here on an event's size is checked before it is built, and copies of it are avoided.
_LARGE_BYTES = 2**20


def logs(
    conversion: str, needs: str = ""
) -> Callable[[Callable[_Arguments, Entry]], Callable[_Arguments, None]]:
    """For a method that only turns its arguments into an Entry, which is then logged."""

    def decorate(convert: Callable[_Arguments, Entry]) -> Any:
        convert.__annotations__["return"] = "None"
        return routed(conversion, _log, needs)(convert)

    return decorate


def _log(writer: SummaryWriterBase, *entry: Any) -> None:
    log(writer._TFEVENTD_FRONT, writer._get_file_writer(), *entry)


class SummaryMethods(SummaryWriterBase):
    def _tfeventd_is_large(self, tag: str, size: int) -> bool:
        if size >= _LARGE_BYTES and (run := run_of(self.file_writer or self._get_file_writer())):
            run.check_size(tag, size)
        return size >= _LARGE_BYTES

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
        tag = self._TFEVENTD_FRONT.clean(tag)
        summary = summaries.histogram(
            tag, values, bins, max_bins, self.__dict__.get("default_bins")
        )
        return tag, summary, global_step, walltime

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
        return tag, summary, global_step, walltime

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
        front = self._TFEVENTD_FRONT
        tag = front.clean(tag)
        summary = images.image(tag, img_tensor, dataformats, front.own_precision)
        return tag, summary, global_step, walltime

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
        front = self._TFEVENTD_FRONT
        tag = front.clean(tag)
        summary = images.image(tag, img_tensor, dataformats, front.own_precision)
        return tag, summary, global_step, walltime

    @routed("figure_to_image")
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
        summary = summaries.audio(tag, snd_tensor, sample_rate, self._tfeventd_is_large)
        return tag, summary, global_step, walltime

    @logs("text")
    def add_text(
        self,
        tag: str,
        text_string: str,
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> Entry:
        """Logs Markdown, under the tag `TAG/text_summary`."""
        tag = as_tag(tag)
        return tag, texts.text(tag, text_string, self._tfeventd_is_large), global_step, walltime

    @routed("graph")
    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Traces a torch.nn.Module on the given input, and logs its graph."""
        self._get_file_writer().add_graph(
            graphs.traced(model, input_to_model, verbose, use_strict_trace)
        )

    @routed()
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
        if run is None and not isinstance(file_writer, NoFileWriter):
            if not self._TFEVENTD_TWIN.load():
                raise missing(self._TFEVENTD_TWIN.module.partition(".")[0], "add_embedding")
            follow(
                self, "add_embedding", mat, metadata, label_img, global_step, tag, metadata_header
            )
            return
        tag = as_tag(tag)
        vectors = arrays.as_array(tag, mat)
        if vectors.size == 0:
            log(self._TFEVENTD_FRONT, file_writer, tag, None)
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
        return tag, summary, global_step, walltime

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
        return tag, summary, global_step, walltime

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
        tag, front = as_tag(tag), self._TFEVENTD_FRONT
        config = config_dict if front.null_mesh_config else config_dict or {}
        summary = summaries.mesh(
            tag, vertices, colors, faces, config, front.numbered_mesh_tags, self._tfeventd_is_large
        )
        return tag, summary, global_step, walltime

    @logs("custom_scalars")
    def add_custom_scalars(self, layout: Mapping[str, Mapping[str, Sequence[Any]]]) -> Entry:
        """Lays out the Custom Scalars dashboard: `{category: {title: [kind, tags]}}`.

        The kind is "Multiline", or "Margin" with the tags of a value and its two bounds.
        """
        return "add_custom_scalars", texts.layout(layout)

    @logs("custom_scalars")
    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> Entry:
        """Lays out one chart, with a line for each tag."""
        return "add_custom_scalars", texts.layout({category: {title: ["Multiline", tags]}})

    @logs("custom_scalars")
    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> Entry:
        """Lays out one chart, from the tags of a value, its lower bound and its upper bound."""
        return "add_custom_scalars", texts.layout({category: {title: ["Margin", tags]}})


def add_scalars(
    writer: SummaryWriterBase, tag: str, stored_tag: str, values: Any, step: Any, walltime: Any
) -> dict[str, str]:
    """One tag in a sub-run for each key. Returns the folders of these keys, and of earlier ones.

    Whatever can refuse comes before the first event.
    """
    front = writer._TFEVENTD_FRONT
    run = front.to_logdir.end(writer)
    folders: dict[str, str] = run.sub_run_folders[tag] if run else {}
    writers = writer.all_writers
    logged = front.from_sub_run.try_scalars(writers, folders, stored_tag, values, step, walltime)
    if logged and logged == len(values):
        return folders

    numbers = as_numbers(tag, values)
    as_step(tag, step)
    as_wall_time(tag, walltime)
    parent = run.location.shown if run else writer._get_file_writer().get_logdir()
    for key in numbers:
        folders[key] = front.sub_run_folder(parent, check_inside_run(front.sub_run_name(tag, key)))
    while (writers := writer.all_writers) is None:  # Another thread has closed it.
        SummaryWriterBase._get_file_writer(writer)
    needed = [folders[key] for key in numbers]
    writer._tfeventd.open_sub_runs(writer._tfeventd_make, writer.file_writer, writers, needed)
    for folder, number in list(zip(needed, numbers.values(), strict=True))[logged:]:
        log(front, writers[folder], stored_tag, number, step, walltime)
    return folders


def add_hparams(
    writer: SummaryWriterBase,
    file_writer: Any,
    values: Any,
    metrics: Any,
    domains: Any,
    name: Any,
    step: Any,
    same_run: bool,
) -> None:
    front = writer._TFEVENTD_FRONT
    settings = hparams.as_hparams(values, domains, keep_bools=front.bool_hparams)
    numbers = {front.clean(k): v for k, v in as_numbers("metric_dict", metrics).items()}
    experiment = Summary.hparams_experiment(settings, list(numbers))
    parts = [experiment, Summary.hparams(settings), Summary.hparams_end()]
    as_step("add_hparams", step)  # For its error, before anything is logged.
    stamp = () if front.hparams_at_step_zero else (step,)
    if same_run and name:
        raise ValueError(f"same_run=True makes no sub-run, so it cannot be named {name!r}")
    if same_run:
        # The run goes on. With no metric to name, TensorBoard shows all of its scalars.
        for summary in parts[:2] if numbers or domains else parts[1:2]:
            log(front, file_writer, "add_hparams", summary, *stamp)
        for tag, number in numbers.items():
            log(front, file_writer, tag, number, step)
    elif not isinstance(file_writer, NoFileWriter):
        folder = os.path.join(file_writer.get_logdir(), path_text(name or time.time()))
        make = front.summary_writer.as_seen_from(front.summary_writer.module)
        with writer._tfeventd.opening(folder), make(**{front.folder_argument: folder}) as row:
            if run := run_of(row.file_writer):
                run.close_waits = False  # To the job this is a logging call.
            for summary in parts:
                log(front, row.file_writer, "add_hparams", summary, *stamp)
            for tag, value in metrics.items():
                row.add_scalar(tag if isinstance(tag, str) else str(tag), value, step)
