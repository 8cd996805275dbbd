"""The rule of the drop-in: the original's route where someone touched it, our short cut elsewhere.

    add_figure > add_image > _get_file_writer > FileWriter.add_summary > add_event > EventFileWriter
                     `----- short cut, while nobody has touched any of these -----'

Our classes have the original's methods, which call each other with the original's arguments. So an
override in a subclass or on an instance is found as in any class. Four things do the rest:

- A `Twin` makes our class a subclass of its original, so that the original's code can run on our
  objects. It knows what has been patched there, and whether a release has changed too much.
- `routed` decides, for each call, whose method runs. To `follow` is to run the original's. A call
  follows if that is patched, if only the original knows an argument, or if the object has the
  member `_tfeventd_follows`, with which it stays with the original's code for good.
- An `Opening` tells the EventFileWriters that a call makes where and how to log, whoever's code
  makes them. That is how a call that follows still ends at the daemon.
- A native `ShortCut` checks that the methods between a writer and its run are all ours, and then
  skips them. Without it the same events would be logged, only later.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import FunctionType

from .._native import Hop
from .._run.errors import Error, LeftToOriginal, TooLargeError
from .notices import notify_once
from .twin import Twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    _Method = TypeVar("_Method", bound=Callable[..., Any])


def routed(
    conversion: str = "", then: Callable[..., None] | None = None, needs: str = ""
) -> Callable[[_Method], _Method]:
    """Marks a method that the original has too.

    Args:
        conversion: The function that the original's method uses, which can be patched as well.
        then: Takes what the method returns, and logs it. Such a method has done nothing if it
            refuses a value, so the original may try.
        needs: A package without which the original would log nothing.
    """

    def decorate(method: _Method) -> _Method:
        name = method.__name__
        additions = frozenset(method.__kwdefaults__ or ())

        @functools.wraps(method)
        def route(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            twin: Twin = self._TFEVENTD_TWIN
            if twin.must_follow(self, name, conversion) and additions.isdisjoint(kwargs):
                return follow(self, name, *args, **kwargs)
            try:
                result = method(self, *args, **kwargs)
            except (TypeError, ValueError) as error:
                is_left = isinstance(error, LeftToOriginal)
                # Python refuses an unknown argument before the method has a frame.
                is_foreign = is_left or not (error.__traceback__ and error.__traceback__.tb_next)
                is_refused = then is not None and not isinstance(error, TooLargeError)
                may_try = (is_foreign or is_refused) and additions.isdisjoint(kwargs)
                if not (may_try and twin.load() and hasattr(twin.original, name)):
                    raise
                if is_left:
                    notify_once(name, f"{twin.name}.{name} goes to the original writer: {error}")
                if is_foreign:
                    return follow(self, name, *args, **kwargs)
                if not _original_takes(self, name, needs, args, kwargs):
                    raise  # Ours names the tag.
                return None
            return then(self, *result) if then else result

        return route  # type: ignore[return-value]

    return decorate


def follow(instance: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Runs the original's method. The writers that it opens go through the daemon too."""
    twin: Twin = instance._TFEVENTD_TWIN
    if name == "__init__" and twin.why_unfit:
        instance._tfeventd_follows = twin.why_unfit
    with instance._tfeventd_opening(name):
        return twin.method(instance, name)(*args, **kwargs)


def _original_takes(instance: Any, name: str, needs: str, args: Any, kwargs: Any) -> bool:
    try:
        if needs:
            __import__(needs)
        follow(instance, name, *args, **kwargs)
    except (Error, Warning):
        raise
    except Exception:
        return False
    return True


def with_short_cut(
    method: _Method,
    short_cut: Callable[[Any, Any, Any], bool],
    make_direct: Callable[[Any, Any], None],
) -> _Method:
    """For the calls that a job makes at every step, which C++ takes whole if it can.

    From Python 3.12 on, `make_direct` has C++ do what the body of `call` says, without its frame.
    """

    @functools.wraps(method)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if short_cut(self, args, kwargs):
            return None
        return method(self, *args, **kwargs)

    make_direct(call, method)
    return call  # type: ignore[return-value]


def hop(
    twin: Twin, skipped: Sequence[str], leads_to: str, states: Sequence[str] = (), called: str = ""
) -> Hop:
    """One object on a route, whose attribute `leads_to` holds the next.

    Args:
        skipped: Its methods that the short cut leaves out.
        states: Attributes that it has only while it must not be skipped.
        called: Its method that takes the short cut.
    """

    def is_plain(cls: Any) -> bool:
        """Whether a class has the methods as we wrote them. Asked again after any change to it."""
        return (
            issubclass(cls, twin.ours)
            and cls.__getattribute__ is object.__getattribute__
            and getattr(cls, leads_to, None) is None
            and all(_is_routed(getattr(cls, name, None), name) for name in skipped)
            and not any(map(twin.is_patched, (*skipped, called)))
        )

    return Hop((*skipped, *states, "_tfeventd_follows"), leads_to, is_plain)


_ROUTE_CODE = routed()(follow).__code__


def _is_routed(function: Any, name: str) -> bool:
    own = type(function) is FunctionType and function.__code__ is _ROUTE_CODE
    return own and function.__name__ == name
