"""Starts the board, or else says why not."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
import types
from typing import NoReturn

from .flags import Choice, ForTensorBoard, without_own_flags
from .log import Log, say


def main() -> NoReturn:
    found = importlib.util.find_spec("tensorboard")
    if found is None or found.origin is None:  # The second is a mere folder of that name.
        sys.exit("tfeventd-board: TensorBoard is not installed: run `pip install tensorboard`")
    # With this, TensorBoard does not import TensorFlow, which takes seconds and 500 MB.
    sys.modules["tensorboard.compat.notf"] = types.ModuleType("notf")
    try:
        _serve()
    except KeyboardInterrupt:
        sys.exit(130)
    except ForTensorBoard as reason:
        say(f"{reason}. Running plain TensorBoard")
        plain = [sys.executable, "-m", "tensorboard.main", *without_own_flags(sys.argv[1:])]
        os.execve(sys.executable, plain, {**os.environ, "PYTHONSAFEPATH": "1"})


def _serve() -> NoReturn:
    with contextlib.ExitStack() as stack:

        def opened(choice: Choice) -> Log:
            try:
                return Log(choice, stack)
            except (ImportError, OSError, ValueError) as error:
                sys.exit(f"tfeventd-board: {error}")

        # The index has a head start while TensorBoard, which reads the flags, is imported.
        guess = Choice.guessed(sys.argv[1:])
        early = opened(guess) if guess else None

        def log_for(choice: Choice) -> Log:
            if early and choice == guess:
                return early
            stack.close()
            return opened(choice)

        try:
            from .program import run

            run(log_for)
        except ForTensorBoard:
            raise
        except Exception as error:
            raise ForTensorBoard(
                f"this TensorBoard does not work with the board ({error!r})"
            ) from error
