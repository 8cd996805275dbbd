"""The interface of tensorboardX.SummaryWriter."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections.abc import Iterator, Mapping, Sequence

from .._native import Summary
from .._run.errors import missing
from .._run.location import Location
from .._values.lazy import graphs, images
from .._values.numbers import as_numbers, as_scalar, as_step, as_tag, as_text
from .event_file_writer import EventFileWriterBase, event_twin
from .file_writer import FileWriterBase, NoFileWriter, new_file_writer, start
from .front import Front
from .route import routed
from .runs import Runs
from .summary_methods import SummaryMethods, add_hparams, add_scalars, logs
from .summary_writer import constructor
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Self

    from .runs import WhenFull
    from .summary_methods import Entry


@functools.lru_cache(maxsize=65536)
def _rewritten(tag: object) -> str | None:
    """None for a tag that is no text, which add_scalar() leaves to its general path."""
    if not isinstance(tag, str):
        return None
    return "".join(c if c.isalnum() or c in "./-" else "_" for c in as_tag(tag)).lstrip("/")


def _clean(tag: object) -> str:
    return _rewritten(as_tag(tag)) or ""


def _uses_comet(config: Mapping[str, Any] | None) -> bool:
    return bool(config and not config.get("disabled", False))


class EventFileWriter(EventFileWriterBase):
    pass


class FileWriter(FileWriterBase):
    @routed()
    def __init__(
        self, logdir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str = ""
    ) -> None:
        start(self, logdir, max_queue, flush_secs, filename_suffix)


class SummaryWriter(SummaryMethods):
    """Logs to TensorBoard, with the methods and the results of tensorboardX's writer.

    The arguments are those of tfeventd.SummaryWriter, and:

    Args:
        logdir, log_dir: The run's folder, under either name.
        write_to_disk: If false, calls are checked and nothing is written.
        comet_config: Also logs to Comet, through tensorboardX's own code, which must be installed.
    """

    __module__ = "tfeventd.tensorboardx"

    # The original's code reads these, which a released pickle may lack.
    _comet_config: Mapping[str, Any] | None = {"disabled": True}
    _comet_logger = None
    _max_queue: int | None = 10
    _flush_secs: float | None = 120
    _write_to_disk: bool | None = True
    kwargs: Mapping[str, Any] = {}

    @constructor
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
        if kwargs:
            raise TypeError(f"SummaryWriter has no argument {next(iter(kwargs))!r}")
        folder = log_dir if logdir is None else logdir
        home = Location.of_writer(folder, comment, run)
        self._tfeventd = Runs.of_writer(FRONT, home, socket, lazy, when_full, timeout)
        self.logdir: Any = folder or home.shown
        if _uses_comet(comet_config) and not self._TFEVENTD_TWIN.load():
            raise missing("tensorboardX", "comet_config")
        self.purge_step = purge_step
        self._max_queue = max_queue
        self._flush_secs = flush_secs
        self._filename_suffix = filename_suffix
        self._write_to_disk = write_to_disk
        self.kwargs = kwargs
        self.file_writer = self.all_writers = None
        self._get_file_writer()
        self.scalar_dict: dict[str, list[list[Any]]] = {}
        self._comet_config = comet_config
        self._tfeventd_settle()

    def _tfeventd_make(self, folder: Any, is_main: bool) -> Any:
        if not self._write_to_disk:
            return NoFileWriter(folder)
        return new_file_writer(
            FRONT,
            logdir=folder,
            max_queue=self._max_queue,
            flush_secs=self._flush_secs,
            filename_suffix=self._filename_suffix,
            **(self.kwargs if is_main else {}),
        )

    def _tfeventd_settle(self) -> None:
        if _uses_comet(self._comet_config):
            self._tfeventd_follows = True

    @logs("scalar")
    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        display_name: str | None = "",
        summary_description: str | None = "",
    ) -> Entry:
        """Logs one number, as a float32."""
        tag = _clean(tag)
        number = as_scalar(tag, scalar_value)
        if not (display_name or summary_description):
            return tag, number, global_step, walltime
        name = as_text(display_name, f"tag {tag!r}: display_name")
        description = as_text(summary_description, f"tag {tag!r}: summary_description")
        return tag, Summary.described_scalar(tag, number, name, description), global_step, walltime

    @routed("scalar")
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
        values = as_numbers(tag, tag_scalar_dict)
        folders = add_scalars(self, tag, _clean(tag), values, global_step, walltime)
        whole = None if global_step is None else as_step(tag, global_step)[0]
        for key, number in values.items():
            self.scalar_dict.setdefault(folders[key], []).append([float(walltime), whole, number])

    @routed()
    def export_scalars_to_json(self, path: str | os.PathLike[str]) -> None:
        """Saves and forgets what add_scalars() has logged: `{folder: [[time, step, value]]}`."""
        import json

        with open(path, "w", encoding="utf-8") as file:
            file.write(json.dumps(self.scalar_dict))
        self.scalar_dict = {}

    @routed("hparams")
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
        file_writer = self.file_writer or self._get_file_writer()
        add_hparams(self, file_writer, hparam_dict, metric_dict, None, name, global_step, same_run)

    @logs("image_boxes")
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
    ) -> Entry:
        """As tfeventd.SummaryWriter.add_image_with_boxes, with `rescale` as a keyword."""
        rescale = kwargs.pop("rescale", 1)
        if kwargs:
            raise TypeError(f"add_image_with_boxes has no argument {next(iter(kwargs))!r}")
        tag = as_tag(tag)
        summary = images.image_with_boxes(
            tag, img_tensor, box_tensor, labels, rescale, dataformats, own_precision=True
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
        dataformats: str = "NTCHW",
    ) -> Entry:
        """Logs a batch of clips as one animated GIF."""
        tag = _clean(tag)
        summary = images.video(tag, vid_tensor, fps, dataformats, own_precision=True)
        return tag, summary, global_step, walltime

    @routed("load_onnx_graph")
    def add_onnx_graph(self, onnx_model_file: Any) -> None:
        """Logs the graph of an ONNX file."""
        self._get_file_writer().add_onnx_graph(FRONT.graph(graphs.from_onnx(onnx_model_file)))

    @routed("load_openvino_graph")
    def add_openvino_graph(self, xmlname: str | os.PathLike[str]) -> None:
        """Logs the graph of an OpenVINO model's XML file."""
        self._get_file_writer().add_openvino_graph(FRONT.graph(graphs.from_openvino(xmlname)))

    @contextlib.contextmanager
    def use_metadata(
        self, *, global_step: int | None = None, walltime: float | None = None
    ) -> Iterator[Self]:
        """Within this block, calls that give no step or no wall time get these."""
        with self._get_file_writer().use_metadata(global_step=global_step, walltime=walltime):
            yield self


class _Front(Front):
    messages = "tensorboardX.proto"
    folder_argument = "logdir"
    scalar_tag = _rewritten
    sub_run_name = staticmethod(lambda tag, key: os.path.join(tag, key.lstrip("/")))
    sub_run_folder = staticmethod(os.path.join)
    clean = staticmethod(_clean)
    own_precision = True
    profile_tag = "profiler"
    numbered_mesh_tags = True
    null_mesh_config = True
    bool_hparams = True
    hparams_at_step_zero = True


_MODULE = "tensorboardX.writer"
FRONT = _Front(
    Twin(
        SummaryWriter,
        _MODULE,
        needs="_comet_config _comet_logger _filename_suffix _flush_secs _get_file_writer "
        "_max_queue _write_to_disk all_writers file_writer logdir purge_step scalar_dict",
        may_set="_default_metadata default_bins kwargs",
    ),
    Twin(FileWriter, _MODULE, needs="event_writer", may_set="_default_metadata"),
    event_twin(
        EventFileWriter,
        "tensorboardX.event_file_writer",
        needs="_closed _ev_writer _event_queue _logdir _worker put stop",
    ),
)
