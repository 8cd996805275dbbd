"""What an exception says of how a job has ended."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

from .._native import without_secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FINISHED, FAILED, KILLED = range(3)
"""As Writer::Ending."""

_LONGEST_MESSAGE = 1500
_MOST_FRAMES = 40
_LONGEST_CHAIN = 4
_MOST_MEMBERS = 500
_OF_CREDENTIALS = ("access", "api", "auth", "cred", "pass", "private", "pwd", "secret")
_IS_FUNCTION = 1  # inspect.CO_OPTIMIZED

# By their names, since a framework may be installed under several.
_SIGNALS = {"KeyboardInterrupt": "SIGINT", "SIGTERMException": "SIGTERM"}
_IN_GOOD_ORDER = {"GeneratorExit", "TrialPruned"}


def ending_by(error: BaseException) -> tuple[int, str]:
    """The state and the cause."""
    chain = [*_chain(error)]
    for index, each in enumerate(chain):
        if signal := next(filter(None, map(_SIGNALS.get, _names_of(each))), None):
            return KILLED, _in_words(chain[index : index + 1], signal)
    if not _IN_GOOD_ORDER.isdisjoint(_names_of(error)):
        return FINISHED, ""
    if not isinstance(error, SystemExit):
        return FAILED, _in_words(chain)
    if error.code is None or error.code == 0:
        return FINISHED, ""
    # Hydra and others catch the job's exception, and exit.
    if len(chain) > 1:
        return FAILED, _in_words(chain[1:])
    status = f"exit status {error.code:d}" if isinstance(error.code, int) else None
    return FAILED, _in_words(chain, status)


def _names_of(error: BaseException) -> list[str]:
    return [each.__name__ for each in type(error).__mro__]


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """From the latest to the earliest."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        if "BaseExceptionGroup" in _names_of(error):
            error = error.exceptions[0]  # type: ignore[attr-defined]
        elif error.__cause__ is not None or error.__suppress_context__:
            error = error.__cause__
        else:
            error = error.__context__


def _in_words(chain: list[BaseException], headline: str | None = None) -> str:
    """The latest exception's class and message, and then the frames of each, as Python has them."""
    chain, parts = chain[:_LONGEST_CHAIN], []
    # It may come for lack of memory or of stack, or when nothing can be imported any more.
    with contextlib.suppress(Exception):
        variables = [*{found for error in chain for found in _strings_around(error)}]

        def blanked(text: str) -> str:
            return without_secrets(text.encode(errors="backslashreplace"), variables)

        def summary(error: BaseException) -> str:
            name, message = type(error).__name__, ""
            with contextlib.suppress(Exception):
                message = blanked(str(error).strip())
            if len(encoded := message.encode()) > _LONGEST_MESSAGE:
                message = encoded[:_LONGEST_MESSAGE].decode(errors="ignore") + "..."
            return f"{name}: {message}" if message else name

        headline = headline or summary(chain[0])
        import traceback

        for error in reversed(chain):
            frames = [*traceback.walk_tb(error.__traceback__)][-_MOST_FRAMES:]
            if own := [each for each in frames if not _is_ours(each[0].f_globals)]:
                lines = traceback.StackSummary.extract(iter(own)).format()
                parts += ["Traceback (most recent call last):", blanked("".join(lines).rstrip())]
            if error is not chain[0]:
                parts += [summary(error), "", "That led to:"]
    return "\n".join([headline or type(chain[0]).__name__, *parts])


def _is_ours(names: dict[str, object]) -> bool:
    return names.get("__package__") == __package__


def _strings_around(error: BaseException) -> Iterator[tuple[str, str]]:
    """Of its frames and their callers. They tell what is secret, and are not stored."""
    import traceback

    scopes, at = {}, error.__traceback__
    callers = traceback.walk_stack(at.tb_frame) if at else ()
    for frame in dict([*traceback.walk_tb(at), *callers]):
        scopes[id(frame.f_globals)] = frame.f_globals
        names = frame.f_locals
        scopes[id(frame)] = dict(names)
        # Before Python 3.13 the frame keeps that copy, and so all that the job may mean to free.
        is_copy = type(names) is dict and frame.f_code.co_flags & _IS_FUNCTION
        if is_copy and sys.getrefcount(names) <= 3:
            names.clear()
    variables = [each for scope in scopes.values() for each in [*scope.items()]]
    members = [each for _, value in variables for each in _members_of(value)]
    for name, value in variables + members:
        is_text = type(name) is str and type(value) is str
        may_be_secret = is_text and 8 <= len(value) <= 8192 and (name + value).isascii()
        if may_be_secret and not _is_a_label(name.lower(), value):
            yield name, value


def _members_of(value: object) -> list[tuple[Any, Any]]:
    """Of `args` or `config`. It runs none of the object's own code."""
    if not issubclass(type(value), dict):
        try:
            value = object.__getattribute__(value, "__dict__")
        except AttributeError:
            return []
    if not issubclass(type(value), dict) or dict.__len__(value) > _MOST_MEMBERS:  # type: ignore[arg-type]
        return []
    return [*dict.items(value)]  # type: ignore[arg-type]


def _is_a_label(name: str, value: str) -> bool:
    """As `monitor_key = "val_loss"` or `pad_token = "<|endoftext|>"`, which a cause must show."""
    may_be = name.strip("_") != "token" and not any(word in name for word in _OF_CREDENTIALS)
    return may_be and len(value) < 20 and not value.strip("abcdefghijklmnopqrstuvwxyz_/<>|")
