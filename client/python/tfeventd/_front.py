"""The steps that the logging calls share, and the ways in which the two originals differ."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from ._errors import warn
from ._file_writer import FileWriter
from ._hparams import as_hparams
from ._native import Summary
from ._numbers import as_scalar, as_tag, describe
from ._runs import Runs


class Dialect(NamedTuple):
    """How an original's events differ from the other's, for the same call."""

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


class Front(Runs):
    _TFE_DIALECT: ClassVar[Dialect]

    def _tfe_clean(self, tag: object) -> str:
        """The tag of a scalar, a histogram, an image or a video."""
        return as_tag(tag)

    def _tfe_log(
        self, tag: str, summary: Summary | None, step: Any = None, walltime: Any = None
    ) -> None:
        """None stands for an empty input, which the originals take and so must not end a job."""
        writer = self._get_file_writer()
        if summary is None:
            writer.call("warn_once", f"empty {tag}", f"tag {tag!r} is empty, so it is not logged")
        else:
            writer.call("log", summary, *writer.stamp(tag, step, walltime))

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
        self, values: Any, metrics: Any, domains: Any, name: str | None, step: Any, same_run: bool
    ) -> None:
        hparams = as_hparams(values, domains, keep_bools=self._TFE_DIALECT.bool_hparams)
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
            writer.call(
                "log", summary, 0 if self._TFE_DIALECT.hparams_at_step_zero else whole, None
            )
        for tag, number in numbers.items():
            writer.call("scalar", tag, number, whole, None)
        if not same_run:
            writer.close()

    def _tfe_log_boxes(
        self,
        tag: str,
        pixels: Any,
        boxes: Any,
        step: Any,
        walltime: Any,
        rescale: Any,
        dataformats: str,
        labels: Any,
    ) -> None:
        from ._images import image_with_boxes

        tag = as_tag(tag)
        if labels is not None:
            labels = [labels] if isinstance(labels, str) else labels
            labels = ["" if label is None else as_tag(str(label)) for label in labels]
            if len(labels) != len(boxes):
                warn(f"tag {tag!r}: the labels are left out, since there is not one for each box")
                labels = None
        precision = self._TFE_DIALECT.own_precision
        summary = image_with_boxes(tag, pixels, boxes, labels, rescale, dataformats, precision)
        self._tfe_log(tag, summary, step, walltime)

    def _tfe_log_video(
        self, tag: str, clips: Any, step: Any, fps: Any, walltime: Any, dataformats: str
    ) -> None:
        from ._images import video

        tag = self._tfe_clean(tag)
        summary = video(tag, clips, fps, dataformats, self._TFE_DIALECT.own_precision)
        self._tfe_log(tag, summary, step, walltime)
