"""Whose hyperparameters are whose, and the true status of their rows."""

from __future__ import annotations

import posixpath
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.plugins.hparams import api_pb2, metadata
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from ..._native import Index, IndexedRun
from .values import metadata_of

PLUGIN = metadata.PLUGIN_NAME
START, END = metadata.SESSION_START_INFO_TAG, metadata.SESSION_END_INFO_TAG

_STATUSES = {
    "running": api_pb2.STATUS_RUNNING,
    "silent": api_pb2.STATUS_UNKNOWN,
    "finished": api_pb2.STATUS_SUCCESS,
    "failed": api_pb2.STATUS_FAILURE,
    "killed": api_pb2.STATUS_FAILURE,
}


def _stored(run: IndexedRun, name: str) -> Any:
    tag = run.tag(name)
    try:
        return HParamsPluginData.FromString(metadata_of(tag).plugin_data.content if tag else b"")
    except DecodeError:
        return HParamsPluginData()


def settings_of(run: IndexedRun) -> dict[str, str]:
    """Each hyperparameter's value as text."""
    settings = {}
    for name, value in _stored(run, START).session_start_info.hparams.items():
        kind = value.WhichOneof("kind")
        text = str(getattr(value, kind)) if kind else ""
        settings[name] = text.removesuffix(".0") if kind == "number_value" else text
    return settings


def owner_of(index: Index, run: IndexedRun) -> IndexedRun:
    """PyTorch's add_hparams puts a job's settings and results into a run of their own, below it."""
    above = index.run(posixpath.dirname(run.name) or ".") or index.run(
        posixpath.join(posixpath.dirname(run.name), ".")
    )
    if above is None or above.tag(START) or any(tag.points > 1 for tag in run.tags()):
        return run
    return above


def true_ending(index: Index, run: IndexedRun) -> bytes | None:
    """The content for the tag END. None where the files know no better than what it holds."""
    status = _STATUSES.get(owner_of(index, run).state)
    ending = _stored(run, END)
    if status is None or ending.session_end_info.status == api_pb2.STATUS_FAILURE:
        return None
    ending.session_end_info.status = status
    return bytes(ending.SerializeToString())
