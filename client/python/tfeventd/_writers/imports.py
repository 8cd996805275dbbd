"""Acts on the job's libraries as it imports them, and never raises into that import."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType

from .notices import notify_once

CALLBACKS: dict[str, list[Callable[[ModuleType], object]]] = {}
"""By the module's name. The package `_launch` has the import hook that calls them."""


def when_imported(name: str, callback: Callable[[ModuleType], object]) -> None:
    """Calls back now if the module is loaded, and whenever it is imported or reloaded later."""
    CALLBACKS.setdefault(name, []).append(lambda module: act_on(module, callback))
    if (module := sys.modules.get(name)) is not None:
        act_on(module, callback)


def act_on(module: ModuleType, callback: Callable[[ModuleType], object]) -> None:
    try:
        callback(module)
    except Exception as error:
        leave_alone(module.__name__, repr(error))


def leave_alone(module: str, reason: str) -> None:
    message = f"{module} is not as tfeventd knows it ({reason}), so it is left as it is"
    notify_once(module.partition(".")[0], message)


def names_in(function: FunctionType) -> set[str]:
    """The attributes and globals that it uses, which tell whether a private name is still there."""

    def within(code: CodeType) -> set[str]:
        inner = (within(constant) for constant in code.co_consts if type(constant) is CodeType)
        return set(code.co_names).union(*inner)

    return within(function.__code__)
