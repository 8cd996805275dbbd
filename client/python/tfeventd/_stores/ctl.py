"""Lets the reading commands of tfeventctl take a URL, by giving them a folder in its place."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import select
import signal
import sys
from typing import NoReturn

from .download import IDLE_SECONDS, Download

_READERS = ("export", "ls", "plot", "show", "tail")
_WITH_VALUES = ("--format", "--into", "--run", "--socket", "--sort", "--tag", "--what")


def with_folder_for_url(arguments: list[str]) -> list[str]:
    """A process of its own keeps the folder up to date, and removes it once this one has ended."""
    words = [
        at
        for at, word in enumerate(arguments)
        if not word.startswith("-") and (at == 0 or arguments[at - 1] not in _WITH_VALUES)
    ]
    if len(words) != 2 or arguments[words[0]] not in _READERS or {"-h", "--help"} & {*arguments}:
        return arguments
    text = arguments[words[1]]
    if not re.match(r"[^/]+://", text) or os.path.exists(text):
        return arguments
    parser = argparse.ArgumentParser("tfeventctl", add_help=False, allow_abbrev=False)
    parser.add_argument("--run", action="append", type=os.fsencode)
    parser.add_argument("--what", default="", type=str.lower)
    parser.add_argument("-f", "--follow", action="store_true")
    given = parser.parse_known_args(arguments)[0]
    given.with_parts = given.what == "runs" or arguments[words[0]] == "show"

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    (ready, is_ready), (ended, lives) = os.pipe(), os.pipe()
    if os.fork() == 0:
        os.close(lives)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _keep_folder(text, given, is_ready, ended)
    os.close(is_ready)
    os.set_inheritable(lives, True)
    with open(ready, "rb") as pipe:
        folder = os.fsdecode(pipe.read())
    if not folder:
        sys.exit(1)
    return [*arguments[: words[1]], folder, *arguments[words[1] + 1 :]]


def _say(message: str) -> None:
    print(f"tfeventctl: {message}", file=sys.stderr, flush=True)


def _keep_folder(text: str, given: argparse.Namespace, is_ready: int, ended: int) -> NoReturn:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        download = Download(text, given.run, given.with_parts, _say)
        with download.folder(may_be_empty=given.follow) as folder:
            with open(is_ready, "wb") as pipe:
                pipe.write(os.fsencode(folder))
            pause = IDLE_SECONDS
            while not select.select([ended], [], [], pause if given.follow else None)[0]:
                pause = download.follow()
    except (ImportError, OSError, ValueError) as error:
        _say(str(error))
    finally:
        with contextlib.suppress(OSError):
            sys.stderr.flush()
        os._exit(0)
