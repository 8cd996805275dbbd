"""The interface of tensorboardX.SummaryWriter."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._calls import Calls
from ._front import Dialect
from ._native import Summary
from ._numbers import as_scalar, as_step, as_tag, as_text
from ._runs import WhenFull, declines, locate, settings

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["SummaryWriter"]


@functools.lru_cache(maxsize=65536)
def _rewritten(tag: object) -> str:
    return re.sub(r"[^\w./-]", "_", as_tag(tag)).lstrip("/")


def uses_comet(config: Mapping[str, Any] | None) -> bool:
    return not config.get("disabled", False) if config else False


class SummaryWriter(Calls):
    """Logs to TensorBoard, with the methods and the results of tensorboardX's writer.

    The arguments are those of tfeventd.SummaryWriter, and:

    Args:
        logdir, log_dir: The run's folder, under either name.
        write_to_disk: If false, calls are checked and nothing is written.
        comet_config: Must stay disabled.
    """

    _TFE_DIALECT = Dialect(
        own_precision=True,
        profile_tag="profiler",
        numbered_mesh_tags=True,
        null_mesh_config=True,
        bool_hparams=True,
        hparams_at_step_zero=True,
    )

    def __init__(
        self,
        logdir: str | os.PathLike[str] | None = None,
        comment: str | None = "",
        purge_step: int | None = None,
        max_queue: int | None = 10,
        flush_secs: float | None = 120,
        filename_suffix: str | None = "",
        write_to_disk: bool | None = True,
        log_dir: str | os.PathLike[str] | None = None,
        comet_config: Mapping[str, Any] | None = {"disabled": True},
        *,
        run: str | None = None,
        socket: str | os.PathLike[str] | None = None,
        lazy: bool = False,
        when_full: WhenFull | None = None,
        timeout: float | None = None,
        **kwargs: Any,
    ) -> None:
        if kwargs and write_to_disk:
            raise TypeError(f"SummaryWriter has no argument {next(iter(kwargs))!r}")
        if uses_comet(comet_config):
            raise ValueError("tfeventd does not log to Comet: use tensorboardX for this writer")
        folder = log_dir if logdir is None else logdir
        location = locate(folder, comment, run)
        self.logdir: Any = folder or location.shown
        self.scalar_dict: dict[str, list[list[Any]]] = {}
        chosen = settings(filename_suffix, socket, lazy, when_full, timeout)
        self._tfe_start(location, chosen._replace(write_to_disk=bool(write_to_disk)), purge_step)

    def _tfe_clean(self, tag: object) -> str:
        return _rewritten(tag)

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        display_name: str | None = "",
        summary_description: str | None = "",
    ) -> None:
        """Logs one number, as a float32."""
        tag = _rewritten(tag)
        if display_name or summary_description:
            name = as_text(display_name or "", f"tag {tag!r}: display_name")
            description = as_text(summary_description or "", f"tag {tag!r}: summary_description")
            summary = Summary.described_scalar(tag, as_scalar(tag, scalar_value), name, description)
            self._tfe_log(tag, summary, global_step, walltime)
        elif not self._tfe_try_scalar(tag, scalar_value, global_step, walltime):
            self._tfe_log_scalar(tag, scalar_value, global_step, walltime)

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """Logs several lines of one chart, each as a sub-run `MAIN_TAG/KEY`."""
        tag = as_tag(main_tag)
        walltime = time.time() if walltime is None else walltime
        values = {f"{tag}/{key}": v for key, v in self._tfe_numbers(tag, tag_scalar_dict).items()}
        self._tfe_log_scalars(_rewritten(tag), values, global_step, walltime)
        step = None if global_step is None else as_step(tag, global_step)[0]
        for name, number in values.items():
            points = self.scalar_dict.setdefault(self._tfe_location.below(name).shown, [])
            points.append([float(walltime), step, number])

    def export_scalars_to_json(self, path: str | os.PathLike[str]) -> None:
        """Saves and forgets what add_scalars() has logged: `{folder: [[time, step, value]]}`."""
        import json

        with open(path, "w", encoding="utf-8") as file:
            file.write(json.dumps(self.scalar_dict))
        self.scalar_dict = {}

    def add_hparams(
        self,
        hparam_dict: Mapping[str, Any],
        metric_dict: Mapping[str, Any],
        name: str | None = None,
        global_step: int | None = None,
        *,
        same_run: bool = False,
    ) -> None:
        """As tfeventd.SummaryWriter.add_hparams."""
        self._tfe_log_hparams(hparam_dict, metric_dict, None, name, global_step, same_run)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "CHW",
        labels: str | Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        """As tfeventd.SummaryWriter.add_image_with_boxes, with `rescale` as a keyword."""
        rescale = kwargs.pop("rescale", 1)
        if kwargs:
            raise TypeError(f"add_image_with_boxes has no argument {next(iter(kwargs))!r}")
        self._tfe_log_boxes(
            tag, img_tensor, box_tensor, global_step, walltime, rescale, dataformats, labels
        )

    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: int | None = None,
        fps: float = 4,
        walltime: float | None = None,
        dataformats: str = "NTCHW",
    ) -> None:
        """Logs a batch of clips as one animated GIF."""
        self._tfe_log_video(tag, vid_tensor, global_step, fps, walltime, dataformats)

    def add_onnx_graph(self, onnx_model_file: Any) -> None:
        """Logs the graph of an ONNX file."""
        from ._graphs import from_onnx

        self._get_file_writer().add_onnx_graph(from_onnx(onnx_model_file))

    def add_openvino_graph(self, xmlname: str | os.PathLike[str]) -> None:
        """Logs the graph of an OpenVINO model's XML file."""
        from ._graphs import from_openvino

        self._get_file_writer().add_openvino_graph(from_openvino(xmlname))

    @contextlib.contextmanager
    def use_metadata(
        self, *, global_step: int | None = None, walltime: float | None = None
    ) -> Iterator[Self]:
        """Within this block, calls that give no step or no wall time get these."""
        with self._get_file_writer().use_metadata(global_step=global_step, walltime=walltime):
            fast, self._tfe_try_scalar = self._tfe_try_scalar, declines
            try:
                yield self
            finally:
                self._tfe_try_scalar = fast
