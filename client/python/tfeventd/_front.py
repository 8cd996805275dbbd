"""The logging calls that PyTorch's and tensorboardX's writers have in common.

Whatever needs NumPy is imported by the call that needs it.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ._errors import warn
from ._file_writer import FileWriter
from ._hparams import as_hparams
from ._native import Summary
from ._numbers import as_scalar, as_text, describe
from ._runs import Runs


def as_tag(tag: object) -> str:
    return as_text(tag, "a tag")


class Front(Runs):
    # Whether pixels are multiplied by 255 in their own type, instead of as float32.
    _TFE_OWN_PRECISION: ClassVar[bool]
    # The tag of a graph's RunMetadata.
    _TFE_PROFILE_TAG: ClassVar[str]

    def _tfe_clean(self, tag: object) -> str:
        """The tag of a scalar, a histogram, an image or a video."""
        return as_tag(tag)

    def _tfe_log(
        self, tag: str, summary: Summary | None, step: Any = None, time: Any = None
    ) -> None:
        """None stands for an empty input, which the originals take and so must not end a job."""
        writer = self._get_file_writer()
        if summary is None:
            writer.call("warn_once", f"empty {tag}", f"tag {tag!r} is empty, so it is not logged")
        else:
            writer.call("log", summary, *writer.stamp(tag, step, time))

    def _tfe_log_scalar(self, tag: str, value: object, step: Any, walltime: Any) -> None:
        number = as_scalar(tag, value)
        if not self._tfe_try_scalar(tag, number, step, walltime):
            writer = self._get_file_writer()
            writer.call("scalar", tag, number, *writer.stamp(tag, step, walltime))

    def _tfe_log_scalars(
        self, tag: str, values: dict[str, float], step: Any, walltime: Any
    ) -> None:
        """One tag in several sub-runs; `values` are by the name of the sub-run."""
        for name, number in values.items():
            writer = self._tfe_sub_run(name)
            writer.call("scalar", tag, number, *writer.stamp(tag, step, walltime))

    @staticmethod
    def _tfe_numbers(tag: str, values: Any) -> dict[str, float]:
        if not isinstance(values, Mapping):
            raise TypeError(f"tag {tag!r}: expected a dict of numbers, got {describe(values)}")
        return {as_tag(str(name)): as_scalar(f"{tag}/{name}", v) for name, v in values.items()}

    def _tfe_log_hparams(
        self,
        values: Any,
        metrics: Any,
        domains: Any,
        *,
        name: str | None,
        step: Any,
        same_run: bool,
        tensorboardx: bool,
    ) -> None:
        hparams = as_hparams(values, domains, keep_bools=tensorboardx)
        numbers = {
            self._tfe_clean(tag): v for tag, v in self._tfe_numbers("metric_dict", metrics).items()
        }
        experiment = Summary.hparams_experiment(hparams, list(numbers))
        summaries = [experiment, Summary.hparams(hparams), Summary.hparams_end()]
        writer = self._get_file_writer()
        whole, _ = writer.stamp("add_hparams", step, None)
        if same_run:
            if name:
                raise ValueError(f"same_run=True makes no sub-run, so it cannot be named {name!r}")
            # The run goes on. With no metric to name, TensorBoard shows all of its scalars.
            summaries = summaries[:2] if numbers or domains else summaries[1:2]
        else:
            location = self._tfe_location.join(str(name or time.time()))
            writer = FileWriter(location, self._tfe_settings._replace(filename_suffix=""))
        for summary in summaries:
            writer.call("log", summary, 0 if tensorboardx else whole, None)
        for tag, number in numbers.items():
            writer.call("scalar", tag, number, whole, None)
        if not same_run:
            writer.close()

    def _tfe_boxes(
        self, tag: str, pixels: Any, boxes: Any, labels: Any, rescale: Any, dataformats: str
    ) -> Summary:
        from ._images import image_with_boxes

        if labels is not None:
            labels = [labels] if isinstance(labels, str) else labels
            labels = ["" if label is None else as_tag(str(label)) for label in labels]
            if len(labels) != len(boxes):
                warn(f"tag {tag!r}: the labels are left out, since there is not one for each box")
                labels = None
        precision = self._TFE_OWN_PRECISION
        return image_with_boxes(tag, pixels, boxes, labels, rescale, dataformats, precision)

    @functools.cached_property
    def default_bins(self) -> list[float]:
        """The edges that `bins="tensorflow"` means: 0 and ±1e-12·1.1^k. It may be set."""
        positive = [1e-12]
        while positive[-1] * 1.1 < 1e20:
            positive.append(positive[-1] * 1.1)
        return [*(-edge for edge in reversed(positive)), 0, *positive]

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: int | None = None,
        bins: Any = "tensorflow",
        walltime: float | None = None,
        max_bins: int | None = None,
    ) -> None:
        """Logs the distribution of the finite values of an array of any shape.

        `bins` is "tensorflow" or what numpy.histogram takes: a count, edges or a rule's name.
        """
        from ._summaries import histogram

        tag = self._tfe_clean(tag)
        summary = histogram(tag, values, bins, max_bins, self.__dict__.get("default_bins"))
        self._tfe_log(tag, summary, global_step, walltime)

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
    ) -> None:
        """Logs a histogram that is already counted. `bucket_limits` are the upper edges."""
        from ._summaries import histogram_counts

        tag = as_tag(tag)
        statistics = {"min": min, "max": max, "num": num, "sum": sum, "sum_squares": sum_squares}
        summary = histogram_counts(tag, statistics, bucket_limits, bucket_counts)
        self._tfe_log(tag, summary, global_step, walltime)

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "CHW",
    ) -> None:
        """Logs an image: uint8 as it is, any other type as 0 to 1. `dataformats` names its axes."""
        from ._images import image

        tag = self._tfe_clean(tag)
        self._tfe_log(
            tag, image(tag, img_tensor, dataformats, self._TFE_OWN_PRECISION), global_step, walltime
        )

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> None:
        """Logs a batch or a list of images as one grid, with up to eight in a row."""
        if isinstance(img_tensor, list) and "N" not in dataformats.upper():
            dataformats = "N" + dataformats
        Front.add_image(self, tag, img_tensor, global_step, walltime, dataformats)

    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: int | None = None,
        close: bool = True,
        walltime: float | None = None,
    ) -> None:
        """Logs a Matplotlib figure, or a list of them as a grid, and by default closes it."""
        from ._images import render

        figures = figure if isinstance(figure, (list, tuple)) else [figure]
        pictures = [render(tag, one, close) for one in figures]
        self.add_image(tag, pictures, global_step, walltime, dataformats="NHWC")

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: int | None = None,
        sample_rate: int = 44100,
        walltime: float | None = None,
    ) -> None:
        """Logs a clip with samples in -1 to 1. Of two axes, the shorter one is the channels."""
        from ._summaries import audio

        tag = as_tag(tag)
        self._tfe_log(tag, audio(tag, snd_tensor, sample_rate), global_step, walltime)

    def add_text(
        self,
        tag: str,
        text_string: str,
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """Logs Markdown, under the tag `TAG/text_summary`."""
        tag = as_tag(tag)
        summary = Summary.text(f"{tag}/text_summary", as_text(text_string, f"tag {tag!r}: text"))
        self._tfe_log(tag, summary, global_step, walltime)

    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Traces a torch.nn.Module on the given input, and logs its graph."""
        from ._graphs import traced

        profile = traced(model, input_to_model, verbose, use_strict_trace)
        self._get_file_writer().add_graph(profile, tag=self._TFE_PROFILE_TAG)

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
        from ._arrays import as_array
        from ._summaries import embedding_images, embedding_labels

        tag = as_tag(tag)
        vectors = as_array(tag, mat)
        if vectors.size == 0:
            self._tfe_log(tag, None)
            return
        images = embedding_images(tag, label_img)
        labels = embedding_labels(tag, metadata, metadata_header)
        writer = self._get_file_writer()
        step, _ = writer.stamp(tag, 0 if global_step is None else global_step, None)
        writer.call("embedding", tag, vectors, step, *labels, images)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: int | None = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
    ) -> None:
        """Logs precision against recall, for labels of 0 or 1 and predictions in 0 to 1."""
        from ._summaries import pr_curve

        tag = as_tag(tag)
        summary = pr_curve(tag, labels, predictions, num_thresholds, weights)
        self._tfe_log(tag, summary, global_step, walltime)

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
    ) -> None:
        """Logs a PR curve that is already counted. Each array has one entry a threshold."""
        from ._summaries import pr_curve_counts

        tag = as_tag(tag)
        positives = true_positive_counts, false_positive_counts
        negatives = true_negative_counts, false_negative_counts
        summary = pr_curve_counts(tag, *positives, *negatives, precision, recall)
        self._tfe_log(tag, summary, global_step, walltime)

    def add_custom_scalars(self, layout: Mapping[str, Mapping[str, Sequence[Any]]]) -> None:
        """Lays out the Custom Scalars dashboard: `{category: {title: [kind, tags]}}`.

        The kind is "Multiline", or "Margin" with the tags of a value and its two bounds.
        """
        try:
            categories = [
                (
                    as_tag(category),
                    [
                        (as_tag(title), [as_tag(tag) for tag in _listed(tags)], kind == "Margin")
                        for title, (kind, tags) in charts.items()
                    ],
                )
                for category, charts in layout.items()
            ]
        except (AttributeError, TypeError, ValueError) as error:
            form = "{category: {title: ['Multiline' or 'Margin', [tag, ...]]}}"
            raise TypeError(f"a layout must be {form}, got {describe(layout)}") from error
        self._tfe_log(
            "add_custom_scalars", Summary.custom_scalars(categories) if categories else None
        )

    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """Lays out one chart, with a line for each tag."""
        self.add_custom_scalars({category: {title: ["Multiline", tags]}})

    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """Lays out one chart, from the tags of a value, its lower bound and its upper bound."""
        self.add_custom_scalars({category: {title: ["Margin", tags]}})


def _listed(tags: Any) -> Any:
    return [tags] if isinstance(tags, str) else tags
