"""Puts tfeventd in place of the writers of a module that has just been imported: tfeventd-run."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType

from .._writers import pytorch, tensorboardx
from .._writers.imports import act_on, leave_alone, when_imported
from .._writers.tensorflow import internals, ops, scalar
from .._writers.twin import Twin


def _check_taken_over(twin: Twin, package: ModuleType) -> None:
    """The public package has run, so a module that has not was renamed."""
    if hasattr(package, "SummaryWriter") and not twin.taken_over:
        leave_alone(package.__name__, f"{twin.module} has no SummaryWriter")


def _replace_ops(module: ModuleType) -> None:
    ops.replace(module)
    when_imported(internals.FORWARDER_MODULE, scalar.replace_forwarder)
    when_imported(internals.VERSION_1_MODULE, ops.announce_old_writers)


# The import hook waits for these, and for the modules of the twins.
_ACTIONS: dict[str, Callable[[ModuleType], None]] = {
    "tensorboard.summary.v2": scalar.replace,
    "tensorboardX": functools.partial(_check_taken_over, tensorboardx.FRONT.summary_writer),
    "tensorflow": ops.check_replaced,
    "torch.utils.tensorboard": functools.partial(_check_taken_over, pytorch.FRONT.summary_writer),
    internals.OPS_MODULE: _replace_ops,
}


def take_over(module: ModuleType) -> None:
    name = module.__name__
    for twin in (*pytorch.FRONT.twins, *tensorboardx.FRONT.twins):
        if twin.module == name:
            act_on(module, twin.take_over)
    if action := _ACTIONS.get(name):
        act_on(module, action)
