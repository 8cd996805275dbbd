"""The commands that pip installs. tfeventd-run only runs its command."""

import argparse
import os
import signal
import subprocess
import sys
from typing import NoReturn

from .. import __version__
from .._hand_over import give_notice, unavailable


def daemon() -> NoReturn:
    sys.exit(
        unavailable(
            os.path.basename(sys.argv[0]), "on Linux, install from source or a manylinux wheel"
        )
    )


ctl = upload = daemon


def board() -> NoReturn:
    sys.exit(unavailable("tfeventd-board", "run `tensorboard` in its place"))


def run() -> NoReturn:
    parser = argparse.ArgumentParser(prog="tfeventd-run", allow_abbrev=False)
    for flag in ("--service", "--stay", "--verbose"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    command = given.command[1:] if given.command[:1] == ["--"] else given.command
    if not command or not command[0]:
        parser.error("give the command to run, such as: tfeventd-run python train.py")
    if given.service:
        sys.exit(unavailable("--service", "leave it out"))
    give_notice()
    try:
        if os.name == "posix":
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execvp(command[0], command)
        # Windows cannot replace a process. Ctrl-C reaches the command by itself.
        signal.signal(signal.SIGINT, lambda number, frame: None)
        sys.exit(subprocess.call(command))
    except OSError as error:
        print(f"tfeventd-run: cannot run {command[0]!r}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
