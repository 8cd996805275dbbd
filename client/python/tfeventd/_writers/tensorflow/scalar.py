"""Goes past the dozen ops of tf.summary.scalar, while nobody has touched its route."""

from __future__ import annotations

import functools
import struct
from types import FunctionType
from typing import Any

from ..._native import scalar_head
from ..._run.errors import ClosedError
from ..._run.run import raise_warnings
from ..notices import notify_once
from .internals import tf
from .ops import whole_step

_pack = struct.Struct("<f").pack


@functools.lru_cache(maxsize=65536)
def _head(scope: str, name: str, description: str | None) -> bytes:
    scope, name = scope.rstrip("/"), name or "scalar_summary"
    return scalar_head(f"{scope}/{name}" if scope else name, description or "")


@functools.cache
def _truth(value: bool) -> Any:
    return tf.convert_to_tensor(value)


def _number(value: Any) -> float:
    """Raises unless it is a single real number that a float holds exactly."""
    array = tf.asarray(value)
    number = array.item()
    kind = array.dtype.kind
    if array.ndim or not (kind == "f" or (kind in "biu" and abs(number) <= 2**53)):
        raise ValueError
    return float(number)


def _is_recording() -> bool:
    for condition in tf.conditions():
        met = condition() if callable(condition) else condition
        if met is not None and not met:
            return False
    return True


def _is_untouched() -> bool:
    try:
        write = tf.scalar_globals["tf"].summary.write
    except KeyError:
        message = "tensorboard is not as tfeventd knows it, so tf.summary.scalar is slower"
        notify_once("tensorboard", message)
        return False
    return bool(
        tf.summary_api.scalar is tf.scalar
        and tf.op_globals["write_summary"] is tf.write_summary
        and type(write) is FunctionType
        and write.__globals__ is tf.summary_globals
    )


def _prepare(name: Any, data: Any, step: Any, description: Any) -> Any:
    """What to call and with what. Raises, or gives None, for all that TensorFlow must judge."""
    log = tf.default_handle()._tfeventd.run.native.split_summary
    is_eager, scope = tf.eagerness_and_scope()
    is_text = type(name) is str and (description is None or type(description) is str)
    if not (is_eager and is_text and _is_untouched()):
        return None
    summary = _head(scope, name, description) + _pack(
        data if type(data) is float else _number(data)
    )
    whole = step if type(step) is int else whole_step(tf.state.step if step is None else step)
    return (log, summary, whole) if -(2**63) <= whole < 2**63 else None


def _short_cut(original: Any) -> Any:
    @functools.wraps(original)
    def scalar(
        name: Any, data: Any, step: Any = None, description: Any = None, *more: Any, **named: Any
    ) -> Any:
        try:
            prepared = None if more or named else _prepare(name, data, step, description)
        except Exception:  # No open writer of ours, or an argument for TensorFlow to judge.
            prepared = None
        if prepared is not None:
            log, summary, whole = prepared
            if not _is_recording():
                return _truth(False)
            try:
                log(summary, "", whole, None)
            except (ClosedError, ValueError):  # Handed back just now, or about to be.
                pass
            else:
                raise_warnings()
                return _truth(True)
        return original(name, data, step, description, *more, **named)

    return scalar


def replace(module: Any) -> None:
    """In tensorboard.summary.v2, which is where `tf.summary` takes it from."""
    tf.scalar_globals, tf.summary_api = module.scalar.__globals__, module
    module.scalar = tf.scalar = _short_cut(module.scalar)


def replace_forwarder(module: Any) -> None:
    """It imports tensorboard's function at every call, which would be a third of our time."""
    if hasattr(module, "scalar"):
        module.scalar = _short_cut(module.scalar)
