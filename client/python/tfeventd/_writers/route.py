"""The rule of the drop-in: the original's route where someone touched it, our short cut elsewhere.

    add_figure > add_image > _get_file_writer > FileWriter.add_summary > add_event > EventFileWriter
                     `----- short cut, while nobody has touched any of these -----'

Our classes have the original's steps, which call each other with the original's arguments. So an
override in a subclass or on an instance is found as in any class. Two things are added here:

- `step` sees a patch to the original's class, which our method would hide, and calls that instead.
- `short_cut` makes the native check that says when the steps may be skipped.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType

from .._native import Hop, ShortCut
from .._values.imports import when_imported
from .._values.numbers import reader_for
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ParamSpec, TypeVar

    _Arguments = ParamSpec("_Arguments")
    _Result = TypeVar("_Result")


def step(
    conversion: str = "", name: str = ""
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Marks a method that the original has too.

    `conversion` names the function that the original's method uses, which can be replaced as well.
    `name` is the original's name for the method, if ours has another.
    """

    def decorate(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        public = name or method.__name__
        additions = frozenset(getattr(method, "__kwdefaults__", None) or ())

        @functools.wraps(method)
        def routed(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            follows = self._TFEVENTD_TWIN.must_follow(self, public, conversion)
            if follows and additions.isdisjoint(kwargs):
                return follow(self, public, *args, **kwargs)
            return method(self, *args, **kwargs)

        return routed  # type: ignore[return-value]

    return decorate


def follow(instance: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Runs the original's method. The writers that it opens go through the daemon too."""
    instance._TFEVENTD_TWIN.choose_entries()
    with instance._tfeventd_opening(name):
        return instance._TFEVENTD_TWIN.method(instance, name)(*args, **kwargs)


_STEP_CODE = step()(follow).__code__


def step_while_patched(twin: Twin, name: str) -> None:
    """For a method that has no time to be a step, and so cannot see how its arguments were given.

    It is a step from when a patch to the original's method is seen until that is undone.
    """
    plain = vars(twin.ours)[name]

    @step()
    @functools.wraps(plain, (*functools.WRAPPER_ASSIGNMENTS, "__kwdefaults__"))
    def checked(self: Any, /, *args: Any, **kwargs: Any) -> None:
        twin.choose_entries()
        plain(self, *args, **kwargs)

    twin.entries[name] = plain, checked


def hop(
    twin: Twin, skipped: Sequence[str], leads_to: str, states: Sequence[str] = (), entry: str = ""
) -> Hop:
    """One object on a route, whose attribute `leads_to` holds the next.

    Args:
        skipped: Its methods that the short cut leaves out.
        states: Attributes that it has only while it must not be skipped.
        entry: Its method that takes the short cut.
    """

    def is_plain(cls: Any) -> bool:
        """Whether a class has the steps as we wrote them. Asked again after any change to it."""
        return (
            issubclass(cls, twin.ours)
            and cls.__getattribute__ is object.__getattribute__
            and getattr(cls, leads_to, None) is None
            and all(_is_step(getattr(cls, name, None), name) for name in skipped)
            and not any(map(twin.is_patched, (*skipped, entry)))
        )

    return Hop((*skipped, *states), leads_to, is_plain)


def _is_step(function: Any, name: str) -> bool:
    own = type(function) is FunctionType and function.__code__ is _STEP_CODE
    return own and function.__name__ == name


def short_cut(*hops: Hop) -> ShortCut:
    return ShortCut(hops, reader_for)


def _hide_from_torch_compile(trace_rules: ModuleType) -> None:
    """Its tracer then treats this package as it treats PyTorch's own writer."""
    if add := getattr(trace_rules, "add", None):
        add("tfeventd")


when_imported("torch._dynamo.trace_rules", _hide_from_torch_compile)
