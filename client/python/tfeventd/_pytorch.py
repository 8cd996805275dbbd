"""The interface of torch.utils.tensorboard.SummaryWriter."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

from ._calls import Calls
from ._front import Dialect
from ._native import Summary
from ._numbers import as_scalar, as_tag
from ._runs import WhenFull, locate, settings


class SummaryWriter(Calls):
    """Logs to TensorBoard, with the methods and the results of PyTorch's writer.

    Once a call has returned, its event survives the death of the job. Any thread may use a writer,
    and so may a forked child or an unpickled copy.

    Args:
        log_dir: The run's folder. Default: `runs/DATE_TIME_HOST` and the `comment`.
        purge_step: For a resumed job: hides what was logged before at this step and after.
        max_queue, flush_secs: Have no effect, since events reach the file within milliseconds.
        filename_suffix: Ends the name of the event file.
        run: In place of `log_dir`, the name of a run of the system service.
        socket: The daemon's socket, in place of TFEVENTD_SOCKET.
        lazy: Make no folder or file before the first event.
        when_full: What a call does when the backlog is full: "block" or "drop".
        timeout: For how many seconds without progress `flush`, `sync` and `close` wait.
    """

    _TFE_DIALECT = Dialect(
        own_precision=False,
        profile_tag="step1",
        numbered_mesh_tags=False,
        null_mesh_config=False,
        bool_hparams=False,
        hparams_at_step_zero=False,
    )

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
        *,
        run: str | None = None,
        socket: str | os.PathLike[str] | None = None,
        lazy: bool = False,
        when_full: WhenFull | None = None,
        timeout: float | None = None,
    ) -> None:
        location = locate(log_dir, comment, run)
        self.log_dir: Any = log_dir or location.shown
        self.max_queue = max_queue
        self.flush_secs = flush_secs
        self.filename_suffix = filename_suffix
        self._tfe_start(
            location, settings(filename_suffix, socket, lazy, when_full, timeout), purge_step
        )

    def get_logdir(self) -> Any:
        """The folder as it was given, or the run's name."""
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Logs one number as a float32; with `new_style` as a tensor, which may be a float64."""
        if new_style:
            tag = as_tag(tag)
            number = as_scalar(tag, scalar_value)
            summary = Summary.tensor_scalar(tag, number, bool(double_precision))
            self._tfe_log(tag, summary, global_step, walltime)
        elif not self._tfe_try_scalar(tag, scalar_value, global_step, walltime):
            self._tfe_log_scalar(as_tag(tag), scalar_value, global_step, walltime)

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """Logs several lines of one chart, each as a sub-run `MAIN_TAG_KEY`."""
        tag = as_tag(main_tag)
        prefix = tag.replace("/", "_")
        values = {
            f"{prefix}_{key}": v for key, v in self._tfe_numbers(tag, tag_scalar_dict).items()
        }
        self._tfe_log_scalars(
            tag, values, global_step, time.time() if walltime is None else walltime
        )

    def add_hparams(
        self,
        hparam_dict: Mapping[str, Any],
        metric_dict: Mapping[str, Any],
        hparam_domain_discrete: Mapping[str, Sequence[Any]] | None = None,
        run_name: str | None = None,
        global_step: int | None = None,
        *,
        same_run: bool = False,
    ) -> None:
        """Adds a row to the HParams table, as a sub-run that is by default named for the time.

        With `same_run`, the row is this run's own, and later scalars update its metrics.
        """
        self._tfe_log_hparams(
            hparam_dict, metric_dict, hparam_domain_discrete, run_name, global_step, same_run
        )

    def add_tensor(
        self, tag: str, tensor: Any, global_step: int | None = None, walltime: float | None = None
    ) -> None:
        """Logs an array with its type and shape, for programs to read back."""
        from . import _summaries

        tag = as_tag(tag)
        self._tfe_log(tag, _summaries.tensor(tag, tensor), global_step, walltime)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: str | Sequence[str] | None = None,
    ) -> None:
        """Logs an image with [N, 4] boxes drawn on it, each as xmin, ymin, xmax, ymax."""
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
    ) -> None:
        """Logs [N, T, C, H, W] clips as one animated GIF."""
        self._tfe_log_video(tag, vid_tensor, global_step, fps, walltime, "NTCHW")

    def add_onnx_graph(self, prototxt: Any) -> None:
        """Logs the graph of an ONNX file."""
        from ._graphs import from_onnx

        self._get_file_writer().add_onnx_graph(from_onnx(prototxt))
