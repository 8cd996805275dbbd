"""Keeps the tracer of torch.compile out of our calls, as it keeps out of PyTorch's own writer."""

from __future__ import annotations

import contextlib
import sys
from types import FunctionType, ModuleType

from .imports import when_imported
from .notices import notify_once

# Each has had the function `add`, which takes a package to skip: the second up to torch 2.2.
_PRIVATE_MODULES = ("trace_rules", "skipfiles")


def hide_from_tracer(summary_writer: type) -> None:
    def hide(dynamo: ModuleType) -> None:
        if not _skip_package(dynamo):
            _wrap(summary_writer)

    when_imported("torch._dynamo", hide)


def _skip_package(dynamo: ModuleType) -> bool:
    for name in _PRIVATE_MODULES:
        with contextlib.suppress(Exception):
            getattr(dynamo, name).add("tfeventd")
            return True
    return False


def _wrap(summary_writer: type) -> None:
    """The public way, which costs each call more than it takes to log a scalar."""
    for name, member in list(vars(summary_writer).items()):
        if type(member) is FunctionType and not name.startswith("_"):
            setattr(summary_writer, name, sys.modules["torch"].compiler.disable(member))
    message = "torch._dynamo is not as tfeventd knows it, so logging calls are slower"
    notify_once("torch._dynamo", message)
