"""Threads that never hold up an exit, as those of a pool would."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_thread(work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
    """Where no thread can be had, as in an exit handler of Python 3.12.1, the caller does it."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    try:
        threading.Thread(target=run, name="tfeventd", daemon=True).start()
    except RuntimeError:
        run()
    return future


def in_parallel(work: Callable[[_Item], object], items: Iterable[_Item], threads: int) -> None:
    """After an exception, or Ctrl-C, no further item is begun."""
    left = list(items)[::-1]

    def take_turns() -> None:
        try:
            while True:
                try:
                    item = left.pop()
                except IndexError:
                    return
                work(item)
        finally:
            left.clear()

    others = [in_thread(take_turns) for _ in range(min(threads, len(left)) - 1)]
    take_turns()
    for each in others:
        each.result()
