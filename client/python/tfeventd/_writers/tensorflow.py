"""Takes over eager `tf.summary`, for tfeventd-run. Imports no TensorFlow: the job does.

Every call ends in one of the functions of `gen_summary_ops`, each with the handle of a writer. We
replace those, so TensorFlow's own code still decides what is recorded and under which tag, and a
tracker that patches them later wraps ours. A graph needs TensorFlow's writer, so the first op that
is traced hands the writer back for good: TensorBoard's old loader follows only one file of a run.
"""

from __future__ import annotations

import functools
import inspect
import os
import struct
import threading
import time
import weakref
from collections.abc import Callable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from .._native import take_warnings
from .._run.errors import ClosedError, Error, warn
from .._run.location import Location, path_text
from .._run.run import Run, open_run
from .._run.settings import Settings
from .._values.imports import loaded, when_imported
from .._values.protobuf import (
    DT_FLOAT,
    DT_STRING,
    STRING_VAL,
    TENSOR_CONTENT,
    Split,
    field,
    plugin_metadata,
    tensor_head,
)
from .notices import announce

_NAME = "tf.summary's writer"
_MODULES = {
    "context": "tensorflow.python.eager.context",
    "generated_ops": "tensorflow.python.ops.gen_summary_ops",
    "messages": "tensorflow.core.framework.summary_pb2",
    "numpy": "numpy",
    "ops": "tensorflow.python.framework.ops",
    "summary_ops": "tensorflow.python.ops.summary_ops_v2",
    "tensor_util": "tensorflow.python.framework.tensor_util",
}
# Holds those from the first writer on, and what else the short cut of tf.summary.scalar checks.
_tf = SimpleNamespace()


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
                with _tf.context.eager_mode(), _tf.ops.device("cpu:0"):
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
        # To sort after a file of the same second, the daemon may have named ours for the next.
        ahead = int(os.path.basename(name).split(".")[3]) - time.time()
        time.sleep(min(max(ahead, 0), 2))


def _text(value: Any) -> bytes:
    if isinstance(value, (str, bytes)):
        return value.encode() if isinstance(value, str) else value
    return bytes(_tf.ops.convert_to_tensor(value).numpy())


def _step(value: Any) -> int:
    if type(value) is int:
        return value
    array = _tf.numpy.asarray(value)
    if array.dtype != "int64":
        array = _tf.ops.convert_to_tensor(value, "int64").numpy()
    return int(array.item())


def _write_summary(
    run: Run, step: Any, tensor: Any, tag: Any, summary_metadata: Any, name: Any = None
) -> None:
    tensor = _tf.ops.convert_to_tensor(tensor)
    dtype, values = tensor.dtype.as_datatype_enum, _tf.numpy.asarray(tensor)
    body: bytes | memoryview
    if dtype == DT_STRING:
        elements, body = None, b"".join(field(STRING_VAL, item) for item in _strings(tensor))
    else:
        elements, body = TENSOR_CONTENT, values.ravel().view("uint8").data
    tag = _text(tag).decode()
    metadata = _tf.messages.SummaryMetadata.FromString(_text(summary_metadata)).SerializeToString()
    head = tensor_head(tag, metadata, dtype, values.shape, elements, len(body))
    run.log(tag, Split(head, body), _step(step))


def _strings(tensor: Any) -> list[bytes]:
    values = _tf.ops.convert_to_tensor(tensor).numpy()
    return [values] if isinstance(values, bytes) else list(values.flat)


def _write_raw_proto_summary(run: Run, step: Any, tensor: Any, name: Any = None) -> None:
    # Protobuf merges messages that are joined. Parsing finds a bad one, for TensorFlow to refuse.
    parse = _tf.messages.Summary.FromString
    merged = b"".join(parse(summary).SerializeToString() for summary in _strings(tensor))
    run.log("write_raw_pb", Split(b"", merged), _step(step))


def _write_graph_summary(run: Run, step: Any, tensor: Any, name: Any = None) -> None:
    run.event(field(1, time.time()) + field(2, _step(step)) + field(4, _text(tensor)))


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
    def op(writer: Any, *args: Any, **kwargs: Any) -> Any:
        taken: _Writer | None = getattr(writer, "_tfeventd", None)
        if taken is not None:
            if not _tf.context.executing_eagerly():
                reason = "it is used inside tf.function"
            elif ours is None:
                reason = f"it is used by TensorFlow 1's {name}"
            else:
                try:
                    with taken.folder.lock:
                        if taken.run is not None:
                            return ours(taken.run, *args, **kwargs)
                    reason = ""
                except (Error, Warning):
                    raise
                except Exception as error:  # TensorFlow takes the call, or says what is wrong.
                    reason = f"tfeventd cannot take one of its calls ({error})"
            taken.folder.hand_back(writer, reason)
        return original(writer, *args, **kwargs)

    return op


def _create_op(module: ModuleType, original: Any) -> Any:
    @functools.wraps(original)
    def create(writer: Any, *args: Any, **kwargs: Any) -> Any:
        if hasattr(writer, "_tfeventd"):  # As in TensorFlow, only the first call counts.
            return None
        vars(_tf).update((key, loaded(name)) for key, name in _MODULES.items())
        given = inspect.signature(original).bind(writer, *args, **kwargs).arguments
        if not _tf.context.executing_eagerly():
            folder = _tf.numpy.asarray(_tf.tensor_util.constant_value(given["logdir"])).item()
            announce(_NAME, path_text(folder or "a graph"), "it is made in graph mode")
            return original(writer, *args, **kwargs)
        location = Location.of_folder(_text(given["logdir"]))
        reason = location.why_not_ours()
        if writer.device != f"{_tf.context.context().host_address_space()}/device:CPU:0":
            reason = f"it is on the device {writer.device}"
        if reason is None:
            settings = Settings(path_text(_text(given["filename_suffix"])))
            # Weights & Biases learns of a writer by a patch, and reads only newer files.
            new_file = module.create_summary_file_writer is not create
            try:
                run = open_run(location, settings, new_file=new_file)
                _Writer(writer, run, lambda handle: original(handle, *args, **kwargs))
            except (OSError, ValueError) as error:
                reason = str(error)
        announce(_NAME, location.shown, reason)
        return None if reason is None else original(writer, *args, **kwargs)

    return create


def _replace_ops(module: Any) -> None:
    for key, function in list(vars(module).items()):
        # Each is there twice: tf.raw_ops has a copy, under a key such as WriteSummary.
        name = function.__name__ if type(function) is FunctionType else ""
        if name in (*_EAGER_OPS, "import_event") or (
            name.startswith("write_") and name.endswith("_summary")
        ):
            setattr(module, key, _op(function))
    module.create_summary_file_writer = _create_op(module, module.create_summary_file_writer)
    _tf.write_summary = module.write_summary
    when_imported("tensorflow.python.summary.tb_summary", _replace_forwarder)


@functools.lru_cache(maxsize=65536)
def _scalar_head(scope: str, name: str, description: str | None) -> bytes:
    scope, name = scope.rstrip("/"), name or "scalar_summary"
    metadata = plugin_metadata("scalars") + (field(3, description) if description else b"")
    tag = f"{scope}/{name}" if scope else name
    return tensor_head(tag, metadata, DT_FLOAT, (), TENSOR_CONTENT, 4)


@functools.cache
def _truth(value: bool) -> Any:
    return _tf.ops.convert_to_tensor(value)


def _number(value: Any) -> float:
    """Raises unless it is a single real number that a float holds exactly."""
    array = _tf.numpy.asarray(value)
    number = array.item()
    kind = array.dtype.kind
    if array.ndim or not (kind == "f" or (kind in "biu" and abs(number) <= 2**53)):
        raise ValueError
    return float(number)


def _is_recording(state: Any) -> bool:
    for condition in (state.is_recording_distribution_strategy, state.is_recording):
        met = condition() if callable(condition) else condition
        if met is not None and not met:
            return False
    return True


def _short_cut(original: Any) -> Any:
    """Goes past the dozen ops of tf.summary.scalar, while nobody has touched its route."""
    pack = struct.Struct("<f").pack

    @functools.wraps(original)
    def scalar(name: Any, data: Any, step: Any = None, description: Any = None) -> Any:
        try:
            state = _tf.summary_ops._summary_state
            log = state.writer._resource._tfeventd.run.native.split_summary
            thread = _tf.context._context._thread_local_data
            write = _tf.scalars.tf.summary.write
            if plain := (
                thread.is_eager
                and type(name) is str
                and (description is None or type(description) is str)
                and _tf.summary_api.scalar is _tf.scalar
                and _tf.generated_ops.write_summary is _tf.write_summary
                and type(write) is FunctionType
                and write.__globals__ is _tf.summary_ops.__dict__
            ):
                head = _scalar_head(thread.scope_name, name, description)
                summary = head + pack(data if type(data) is float else _number(data))
                whole = step if type(step) is int else _step(state.step if step is None else step)
                plain = -(2**63) <= whole < 2**63
        except Exception:  # No open writer of ours, or an argument for TensorFlow to judge.
            plain = False
        if plain:
            always = state.is_recording is None and state.is_recording_distribution_strategy is True
            if not (always or _is_recording(state)):
                return _truth(False)
            try:
                log(summary, "", whole, None)
            except (ClosedError, ValueError):  # Handed back just now, or about to be.
                pass
            else:
                for message in take_warnings():
                    warn(message)
                return _truth(True)
        return original(name, data, step, description)

    return scalar


def _replace_scalar(module: Any) -> None:
    module.scalar = _tf.scalar = _short_cut(module.scalar)
    _tf.scalars = module
    when_imported("tensorboard.summary.v2", functools.partial(setattr, _tf, "summary_api"))


def _replace_forwarder(module: Any) -> None:
    """A newer TensorFlow imports tensorboard's function at every call: a third of our time."""
    if hasattr(module, "scalar"):
        module.scalar = _short_cut(module.scalar)


def _announce_old_writers(module: Any) -> None:
    original = module.EventFileWriter.__init__

    @functools.wraps(original)
    def initialise(self: Any, logdir: Any, *args: Any, **kwargs: Any) -> None:
        original(self, logdir, *args, **kwargs)
        announce("tf.compat.v1.summary.FileWriter", str(logdir), "it belongs to TensorFlow 1")

    module.EventFileWriter.__init__ = initialise


REPLACEMENTS: dict[str, Callable[[ModuleType], None]] = {
    _MODULES["generated_ops"]: _replace_ops,
    "tensorboard.plugins.scalar.summary_v2": _replace_scalar,
    "tensorflow.python.summary.writer.event_file_writer": _announce_old_writers,
}
