"""The private names of TensorFlow that we use. If one is gone, its writers stay with it."""

from __future__ import annotations

import operator
from types import FunctionType, SimpleNamespace

from ..._run.errors import LeftToOriginal
from ..._values.imports import loaded
from ..imports import names_in

OPS_MODULE = "tensorflow.python.ops.gen_summary_ops"
CREATE_OP = "create_summary_file_writer"
# Where a newer TensorFlow has the function `tf.summary.scalar`, which only calls tensorboard's.
FORWARDER_MODULE = "tensorflow.python.summary.tb_summary"
VERSION_1_MODULE = "tensorflow.python.summary.writer.event_file_writer"

_CONTEXT = "tensorflow.python.eager.context"
_SUMMARY_OPS = "tensorflow.python.ops.summary_ops_v2"
_FRAMEWORK = "tensorflow.python.framework.ops"

# By our name: the module, and the way to it from there.
_NAMES = {
    "context": (_CONTEXT, "context"),
    "eager_mode": (_CONTEXT, "eager_mode"),
    "executing_eagerly": (_CONTEXT, "executing_eagerly"),
    "convert_to_tensor": (_FRAMEWORK, "convert_to_tensor"),
    "device": (_FRAMEWORK, "device"),
    "state": (_SUMMARY_OPS, "_summary_state"),
    "summary_globals": (_SUMMARY_OPS, "__dict__"),
    "op_globals": (OPS_MODULE, "__dict__"),
    "messages": ("tensorflow.core.framework.summary_pb2", "__dict__"),
    "asarray": ("numpy", "asarray"),
}
_handle = operator.attrgetter("_resource")
_thread = operator.attrgetter("_thread_local_data.is_eager", "_thread_local_data.scope_name")
_conditions = operator.attrgetter("is_recording_distribution_strategy", "is_recording")

tf = SimpleNamespace()
"""Holds those from the first writer on, and the functions below."""


def find() -> None:
    """Fills in `tf`, or raises LeftToOriginal."""
    found = {}
    try:
        for name, (module, member) in _NAMES.items():
            if loaded(module) is None:
                raise AttributeError(f"there is no module {module}")
            found[name] = getattr(loaded(module), member)
        state, context = found["state"], found["context"]
        _thread(context()), _conditions(state), state.writer, state.step
        found["host"] = f"{context().host_address_space()}/device:CPU:0"
        functions = [f for f in found["summary_globals"].values() if type(f) is FunctionType]
        if not any("_resource" in names_in(function) for function in functions):
            raise AttributeError("its writers have no _resource")
    except (AttributeError, TypeError) as error:
        raise LeftToOriginal(f"this release of TensorFlow has changed: {error}") from None
    vars(tf).update(
        found,
        default_handle=lambda: _handle(state.writer),
        eagerness_and_scope=lambda: _thread(context()),
        conditions=lambda: _conditions(state),
    )


def constant_value(tensor: object) -> object:
    """Of a graph's tensor, or None. It only serves a message."""
    module = loaded("tensorflow.python.framework.tensor_util")
    return getattr(module, "constant_value", lambda _: None)(tensor)
