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
from .._run.settings import Settings
from .._values.graphs import from_onnx, from_openvino
from .._values.imports import images
from .._values.numbers import as_numbers, as_scalar, as_step, as_tag, as_text
from .entry import Entry, add_scalars, given, logs
from .event_file_writer import EventFileWriterBase
from .file_writer import FileWriterBase, start
from .front import Dialect, Front
from .route import step
from .runs import Runs
from .summary_writer import SummaryWriterBase, constructor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Self

    from .._run.settings import WhenFull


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
    @step()
    def __init__(
        self, logdir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str = ""
    ) -> None:
        start(self, logdir, max_queue, flush_secs, filename_suffix)


class SummaryWriter(SummaryWriterBase):
    """Logs to TensorBoard, with the methods and the results of tensorboardX's writer.

    The arguments are those of tfeventd.SummaryWriter, and:

    Args:
        logdir, log_dir: The run's folder, under either name.
        write_to_disk: If false, calls are checked and nothing is written.
        comet_config: Also logs to Comet, through tensorboardX's own code, which must be installed.
    """

    # The original's code reads these. A writer has its own config only if it logs to Comet.
    _comet_config: Mapping[str, Any] | None = {"disabled": True}
    _comet_logger = None
    _max_queue: int | None = 10
    _flush_secs: float | None = 120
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
        folder = log_dir if logdir is None else logdir
        home = Location.of_writer(folder, comment, run)
        settings = Settings.of_writer(socket, lazy, when_full, timeout)
        self._tfeventd = Runs.of_writer(home, settings._replace(write_to_disk=bool(write_to_disk)))
        self.logdir: Any = folder or home.shown
        uses_comet = _uses_comet(comet_config)
        if uses_comet and not self._TFEVENTD_TWIN.load():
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
        if uses_comet:
            self._comet_config = comet_config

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
        described = display_name or summary_description
        if described or not _try_scalar(self, _rewritten(tag), scalar_value, global_step, walltime):
            options = given(
                walltime=walltime,
                display_name=display_name,
                summary_description=summary_description,
            )
            return _add_scalar(self, tag, scalar_value, global_step, **options)
        return None

    @step("scalar")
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

    @step()
    def export_scalars_to_json(self, path: str | os.PathLike[str]) -> None:
        """Saves and forgets what add_scalars() has logged: `{folder: [[time, step, value]]}`."""
        import json

        with open(path, "w", encoding="utf-8") as file:
            file.write(json.dumps(self.scalar_dict))
        self.scalar_dict = {}

    @step("hparams")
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
        self._tfeventd.add_hparams(
            self, file_writer, hparam_dict, metric_dict, None, name, global_step, same_run
        )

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
        return Entry(tag, summary, global_step, walltime)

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
        return Entry(tag, summary, global_step, walltime)

    @step("load_onnx_graph")
    def add_onnx_graph(self, onnx_model_file: Any) -> None:
        """Logs the graph of an ONNX file."""
        self._get_file_writer().add_onnx_graph(FRONT.graph(from_onnx(onnx_model_file)))

    @step("load_openvino_graph")
    def add_openvino_graph(self, xmlname: str | os.PathLike[str]) -> None:
        """Logs the graph of an OpenVINO model's XML file."""
        self._get_file_writer().add_openvino_graph(FRONT.graph(from_openvino(xmlname)))

    @contextlib.contextmanager
    def use_metadata(
        self, *, global_step: int | None = None, walltime: float | None = None
    ) -> Iterator[Self]:
        """Within this block, calls that give no step or no wall time get these."""
        with self._get_file_writer().use_metadata(global_step=global_step, walltime=walltime):
            yield self


@logs("scalar", name="add_scalar")
def _add_scalar(
    writer: SummaryWriter,
    tag: str,
    value: Any,
    global_step: Any,
    walltime: Any = None,
    display_name: str = "",
    summary_description: str = "",
) -> Entry:
    tag = _clean(tag)
    number = as_scalar(tag, value)
    if not (display_name or summary_description):
        return Entry(tag, number, global_step, walltime)
    name = as_text(display_name, f"tag {tag!r}: display_name")
    description = as_text(summary_description, f"tag {tag!r}: summary_description")
    return Entry(
        tag, Summary.described_scalar(tag, number, name, description), global_step, walltime
    )


def _new_file_writer(make: Any, writer: SummaryWriter, folder: Any, main: bool) -> Any:
    return make(
        logdir=folder,
        max_queue=writer._max_queue,
        flush_secs=writer._flush_secs,
        filename_suffix=writer._filename_suffix,
        **(writer.kwargs if main else {}),
    )


def _sub_run_name(tag: str, key: str) -> str:
    return os.path.join(tag, key.lstrip("/"))


class _Dialect(Dialect):
    module = "tensorboardX.writer"
    event_module = "tensorboardX.event_file_writer"
    messages = "tensorboardX.proto"
    folder_argument = "logdir"
    new_file_writer = _new_file_writer
    sub_run_name = _sub_run_name
    sub_run_folder = os.path.join
    clean = _clean
    own_precision = True
    profile_tag = "profiler"
    numbered_mesh_tags = True
    null_mesh_config = True
    bool_hparams = True
    hparams_at_step_zero = True

    @staticmethod
    def after_original_constructor(writer: Any) -> None:
        runs, members = writer._tfeventd, vars(writer)
        writes = bool(members.get("_write_to_disk", True))
        runs.settings = runs.settings._replace(write_to_disk=writes)
        if not _uses_comet(writer._comet_config):
            members.pop("_comet_config", None)


FRONT = Front(
    _Dialect,
    SummaryWriter,
    FileWriter,
    EventFileWriter,
    foreign_state="_comet_config",
)
_try_scalar = FRONT.from_add_scalar.try_scalar
