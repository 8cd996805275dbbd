"""What an exception says of how a job has ended."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

from .._native import without_secrets

FINISHED, FAILED, KILLED = range(3)
"""As Writer::Ending."""

_LONGEST_MESSAGE = 1500
_MOST_FRAMES = 40
_LONGEST_CHAIN = 4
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
    """The variables of its frames, which tell what is secret and are not stored."""
    scopes, at = {}, error.__traceback__
    while at is not None:
        frame, at = at.tb_frame, at.tb_next
        scopes[id(frame.f_globals)] = frame.f_globals
        names = frame.f_locals
        scopes[id(frame)] = dict(names)
        # Before Python 3.13 the frame keeps that copy, and so all that the job may mean to free.
        is_copy = type(names) is dict and frame.f_code.co_flags & _IS_FUNCTION
        if is_copy and sys.getrefcount(names) <= 3:
            names.clear()
    for name, value in [each for scope in scopes.values() for each in [*scope.items()]]:
        is_text = type(name) is str and type(value) is str
        if is_text and 8 <= len(value) <= 8192 and (name + value).isascii():
            yield name, value
