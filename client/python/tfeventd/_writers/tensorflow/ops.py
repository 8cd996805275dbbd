"""Replaces the ops that take a writer's handle.

A graph needs TensorFlow's writer, so the first op that is traced hands the writer back for good:
TensorBoard's old loader follows only one file of a run. So does an op that we do not know.
"""

from __future__ import annotations

import functools
import inspect
import os
import threading
import time
import weakref
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from ..._native import content_head, graph_event, stamp, strings_summary
from ..._run.errors import Error, LeftToOriginal, warn
from ..._run.location import Location, path_text
from ..._run.run import Run, Split
from ..._run.settings import Settings
from ..imports import leave_alone
from ..notices import announce
from ..opening import open_run
from . import internals
from .internals import tf

_NAME = "tf.summary's writer"
_CREATE_ARGUMENTS = {"writer", "logdir", "max_queue", "flush_millis", "filename_suffix", "name"}


class _Folder:
    """The writers of one folder. They share our file, so they are handed back together."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # So that nothing reaches our file once TensorFlow has one.
        self.handles: list[weakref.ref[Any]] = []

    def hand_back(self, handle: Any, reason: str) -> None:
        with self.lock:
            if handle._tfeventd.run is None:
                return
            leaving = [
                (each, each._tfeventd.run)
                for each in (reference() for reference in self.handles)
                if each is not None
                and each._tfeventd.run is not None
                and (each is handle or each._tfeventd.run.native is not None)
            ]
            try:
                for _, run in leaving:
                    _finish(run)
            finally:
                # In the order of their making, which gives their files TensorFlow's own order.
                with tf.eager_mode(), tf.device("cpu:0"):
                    for each, _ in leaving:
                        each._tfeventd.run = None
                        each._tfeventd.create(each)
        for each, run in leaving:
            why = reason if each is handle else "another writer of its folder is handed back"
            announce(_NAME, run.location.shown, why)


_folders: weakref.WeakValueDictionary[str, _Folder] = weakref.WeakValueDictionary()


class _Writer:
    """Hangs on the handle of a writer. Until `run` is None, TensorFlow has not opened it."""

    def __init__(self, handle: Any, run: Run, create: Callable[[Any], object]) -> None:
        self.run: Run | None = run
        self.create = create
        self.folder = _folders.setdefault(os.path.realpath(run.location.shown), _Folder())
        with self.folder.lock:
            handle._tfeventd = self
            alive = [each for each in self.folder.handles if each() is not None]
            self.folder.handles = [*alive, weakref.ref(handle)]


def _finish(run: Run) -> None:
    """Sees to it that our file is complete, and sorts before the one that TensorFlow will make."""
    try:
        run.close()
    except Error as error:
        warn(str(error))
    if name := run.file_name():
        # Only a later second is sure to sort after it, and ours may be named for the next already.
        ahead = int(os.path.basename(name).split(".")[3]) + 1 - time.time()
        time.sleep(min(max(ahead, 0), 2))


def _text(value: Any) -> bytes:
    if isinstance(value, (str, bytes)):
        return value.encode() if isinstance(value, str) else value
    return bytes(tf.convert_to_tensor(value).numpy())


def whole_step(value: Any) -> int:
    if type(value) is int:
        return value
    array = tf.asarray(value)
    if array.dtype != "int64":
        array = tf.convert_to_tensor(value, "int64").numpy()
    return int(array.item())


def _write_summary(
    run: Run, step: Any, tensor: Any, tag: Any, summary_metadata: Any, name: Any = None
) -> None:
    tensor, tag = tf.convert_to_tensor(tensor), _text(tag).decode()
    values = tf.asarray(tensor)
    parsed = tf.messages["SummaryMetadata"].FromString(_text(summary_metadata))
    metadata = parsed.SerializeToString()
    if values.dtype.kind in "OS":
        summary = Split(strings_summary(tag, metadata, values.shape, _strings(tensor)))
    else:
        data_type, body = tensor.dtype.as_datatype_enum, values.ravel().view("uint8").data
        summary = Split(content_head(tag, metadata, data_type, values.shape, len(body)), body)
    run.log(tag, summary, whole_step(step))


def _strings(tensor: Any) -> list[bytes]:
    values = tf.convert_to_tensor(tensor).numpy()
    return [values] if isinstance(values, bytes) else list(values.flat)


def _write_raw_proto_summary(run: Run, step: Any, tensor: Any, name: Any = None) -> None:
    # Protobuf merges messages that are joined. Parsing finds a bad one, for TensorFlow to refuse.
    parse = tf.messages["Summary"].FromString
    merged = b"".join(parse(summary).SerializeToString() for summary in _strings(tensor))
    run.log("write_raw_pb", Split(b"", merged), whole_step(step))


def _write_graph_summary(run: Run, step: Any, tensor: Any, name: Any = None) -> None:
    run.event(stamp(time.time(), whole_step(step)) + graph_event(_text(tensor)))


def _flush_summary_writer(run: Run, name: Any = None) -> None:
    run.flush()


def _close_summary_writer(run: Run, name: Any = None) -> None:
    run.close()


_EAGER_OPS: dict[str, Callable[..., None]] = {
    "close_summary_writer": _close_summary_writer,
    "flush_summary_writer": _flush_summary_writer,
    "write_graph_summary": _write_graph_summary,
    "write_raw_proto_summary": _write_raw_proto_summary,
    "write_summary": _write_summary,
}


def _op(original: Any) -> Any:
    name = original.__name__
    ours = _EAGER_OPS.get(name)

    @functools.wraps(original)
    def op(*args: Any, **kwargs: Any) -> Any:
        rest = dict(kwargs)
        handle = args[0] if args else rest.pop("writer", None)
        taken: _Writer | None = getattr(handle, "_tfeventd", None)
        if taken is not None:
            if not tf.executing_eagerly():
                reason = "it is used inside tf.function"
            elif ours is None:
                reason = f"it is used by the op {name}"
            else:
                try:
                    with taken.folder.lock:
                        if taken.run is not None:
                            return ours(taken.run, *args[1:], **rest)
                    reason = ""
                except (Error, Warning):
                    raise
                except Exception as error:  # TensorFlow takes the call, or says what is wrong.
                    reason = f"tfeventd cannot take one of its calls ({error})"
            taken.folder.hand_back(handle, reason)
        return original(*args, **kwargs)

    return op


def _create_op(module: ModuleType, original: Any) -> Any:
    @functools.wraps(original)
    def create(writer: Any, *args: Any, **kwargs: Any) -> Any:
        if hasattr(writer, "_tfeventd"):  # As in TensorFlow, only the first call counts.
            return None
        folder, reason = "its folder", None
        try:
            given = inspect.signature(original).bind(writer, *args, **kwargs).arguments
            folder = _folder_in(given["logdir"])
            _check(writer, given)
            settings = Settings(path_text(_text(given["filename_suffix"])))
            # Weights & Biases learns of a writer by a patch, and reads only newer files.
            new_file = getattr(module, internals.CREATE_OP) is not create
            run = open_run(Location.of_folder(folder), settings, new_file=new_file, unasked=True)
            _Writer(writer, run, lambda handle: original(handle, *args, **kwargs))
        except (OSError, ValueError) as error:
            reason = str(error)
        except Exception as error:  # TensorFlow takes the call, or says what is wrong.
            reason = f"tfeventd cannot make it ({error!r})"
        announce(_NAME, folder, reason)
        return None if reason is None else original(writer, *args, **kwargs)

    return create


def _folder_in(logdir: Any) -> str:
    if not isinstance(logdir, (str, bytes)):
        logdir = logdir.numpy() if hasattr(logdir, "numpy") else internals.constant_value(logdir)
    return path_text(logdir.item() if hasattr(logdir, "item") else logdir or "a graph")


def _check(handle: Any, given: dict[str, Any]) -> None:
    internals.find()
    if unknown := given.keys() - _CREATE_ARGUMENTS:
        raise LeftToOriginal(f"tfeventd does not know its argument {min(unknown)}")
    if not tf.executing_eagerly():
        raise LeftToOriginal("it is made in graph mode")
    if handle.device != tf.host:
        raise LeftToOriginal(f"it is on the device {handle.device}")
    _text(given["logdir"])  # For its error.


def replace(module: ModuleType) -> None:
    """All ops or none: one that met a handle of ours unawares would find no writer behind it."""
    create = _create_op(module, getattr(module, internals.CREATE_OP))
    # Most are there twice: tf.raw_ops has a copy, under a key such as WriteSummary.
    ops = {
        key: _op(function)
        for key, function in vars(module).items()
        if type(function) is FunctionType
        and [*inspect.signature(function).parameters][:1] == ["writer"]
    }
    tf.write_summary = ops["write_summary"]
    if unknown := (_EAGER_OPS.keys() & vars(module).keys()) - ops.keys():
        raise TypeError(f"{min(unknown)} takes no writer")
    vars(module).update(ops, **{internals.CREATE_OP: create})


def check_replaced(package: ModuleType) -> None:
    if hasattr(package, "summary") and not hasattr(tf, "write_summary"):
        leave_alone(package.__name__, f"there is no module {internals.OPS_MODULE}")


def announce_old_writers(module: Any) -> None:
    original = module.EventFileWriter.__init__

    @functools.wraps(original)
    def initialise(self: Any, logdir: Any, *args: Any, **kwargs: Any) -> None:
        original(self, logdir, *args, **kwargs)
        announce("tf.compat.v1.summary.FileWriter", str(logdir), "it belongs to TensorFlow 1")

    module.EventFileWriter.__init__ = initialise
