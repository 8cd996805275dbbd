"""The interface of torch.utils.tensorboard."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence

from .._native import Summary
from .._run.location import Location
from .._values.lazy import graphs, images, summaries
from .._values.numbers import as_scalar, as_tag
from .event_file_writer import EventFileWriterBase, event_twin
from .file_writer import FileWriterBase, new_file_writer, start
from .front import Front
from .route import routed
from .runs import Runs
from .summary_methods import SummaryMethods, add_hparams, add_scalars, logs
from .summary_writer import constructor
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .runs import WhenFull
    from .summary_methods import Entry


class EventFileWriter(EventFileWriterBase):
    """In place of tensorboard's, which PyTorch and tensorboard.summary.Writer use."""


class FileWriter(FileWriterBase):
    @routed()
    def __init__(
        self, log_dir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str = ""
    ) -> None:
        start(self, log_dir, max_queue, flush_secs, filename_suffix)


class SummaryWriter(SummaryMethods):
    """Logs to TensorBoard, with the methods and the results of PyTorch's writer.

    Once a call has returned, its event survives the death of the job. Any thread may use a writer,
    and so may a forked child or an unpickled copy.

    Args:
        log_dir: The run's folder. Default: `runs/DATE_TIME_HOST` and the `comment`.
        purge_step: For a resumed job: hides what was logged before at this step and after, also in
            the sub-runs of add_scalars(). TensorBoard's default loader ignores it, and drops a
            tag's points only as they are logged again.
        max_queue, flush_secs: Have no effect, since events reach the file within milliseconds.
        filename_suffix: Ends the name of the event file.
        run: In place of `log_dir`, the name of a run of the system service.
        socket: The daemon's socket, in place of TFEVENTD_SOCKET.
        lazy: Make no folder or file before the first event.
        when_full: What a call does when the backlog is full: "block" or "drop".
        timeout: For how many seconds without progress `flush`, `sync` and `close` wait.
    """

    __module__ = "tfeventd"

    @constructor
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
        home = Location.of_writer(log_dir, comment, run)
        self._tfeventd = Runs.of_writer(FRONT, home, socket, lazy, when_full, timeout)
        self.log_dir: Any = log_dir or home.shown
        self.purge_step = purge_step
        self.max_queue = max_queue
        self.flush_secs = flush_secs
        self.filename_suffix = filename_suffix
        self.file_writer = self.all_writers = None
        self._get_file_writer()

    def _tfeventd_make(self, folder: Any, is_main: bool) -> Any:
        return new_file_writer(FRONT, folder, self.max_queue, self.flush_secs, self.filename_suffix)

    @routed()
    def get_logdir(self) -> Any:
        """The folder as it was given, or the run's name."""
        return self.log_dir

    @logs("scalar")
    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> Entry:
        """Logs one number as a float32; with `new_style` as a tensor, which may be a float64."""
        tag = as_tag(tag)
        number = as_scalar(tag, scalar_value)
        if new_style:
            summary = Summary.tensor_scalar(tag, number, bool(double_precision))
            return tag, summary, global_step, walltime
        return tag, number, global_step, walltime

    @routed("scalar")
    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """Logs several lines of one chart, each as a sub-run `MAIN_TAG_KEY`."""
        tag = as_tag(main_tag)
        walltime = time.time() if walltime is None else walltime
        add_scalars(self, tag, tag, tag_scalar_dict, global_step, walltime)

    @routed("hparams")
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
        add_hparams(
            self,
            self._get_file_writer(),
            hparam_dict,
            metric_dict,
            hparam_domain_discrete,
            run_name,
            global_step,
            same_run,
        )

    @logs("tensor_proto")
    def add_tensor(
        self, tag: str, tensor: Any, global_step: int | None = None, walltime: float | None = None
    ) -> Entry:
        """Logs an array with its type and shape, for programs to read back."""
        tag = as_tag(tag)
        return tag, summaries.tensor(tag, tensor, self._tfeventd_is_large), global_step, walltime

    @logs("image_boxes")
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
    ) -> Entry:
        """Logs an image with [N, 4] boxes drawn on it, each as xmin, ymin, xmax, ymax."""
        tag = as_tag(tag)
        summary = images.image_with_boxes(
            tag, img_tensor, box_tensor, labels, rescale, dataformats, own_precision=False
        )
        return tag, summary, global_step, walltime

    @logs("video", needs="moviepy")
    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: int | None = None,
        fps: float = 4,
        walltime: float | None = None,
    ) -> Entry:
        """Logs [N, T, C, H, W] clips as one animated GIF."""
        tag = as_tag(tag)
        summary = images.video(tag, vid_tensor, fps, "NTCHW", own_precision=False)
        return tag, summary, global_step, walltime

    @routed("load_onnx_graph")
    def add_onnx_graph(self, prototxt: Any) -> None:
        """Logs the graph of an ONNX file."""
        self._get_file_writer().add_onnx_graph(FRONT.graph(graphs.from_onnx(prototxt)))


class _Front(Front):
    messages = "tensorboard.compat.proto"
    folder_argument = "log_dir"
    scalar_options = ("new_style", "double_precision")
    sub_run_name = staticmethod(lambda tag, key: f"{tag.replace('/', '_')}_{key}")
    sub_run_folder = staticmethod("{}/{}".format)
    clean = staticmethod(as_tag)
    own_precision = False
    profile_tag = "step1"
    numbered_mesh_tags = False
    null_mesh_config = False
    bool_hparams = False
    hparams_at_step_zero = False


_MODULE = "torch.utils.tensorboard.writer"
FRONT = _Front(
    Twin(
        SummaryWriter,
        _MODULE,
        needs="_get_file_writer all_writers file_writer filename_suffix log_dir purge_step",
        may_set="default_bins flush_secs max_queue",
    ),
    Twin(FileWriter, _MODULE, needs="event_writer", may_set=""),
    event_twin(
        EventFileWriter,
        "tensorboard.summary.writer.event_file_writer",
        needs="_async_writer _logdir write",
    ),
)
