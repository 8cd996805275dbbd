"""The commands that pip installs. Each becomes its program, so signals and status pass as is."""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import sys
from typing import NoReturn

from .._native import __version__, daemon_would_die_with_job
from .._run.location import SERVICE_ROOT
from .._run.settings import VERBOSE

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def daemon() -> NoReturn:
    _become([os.path.join(_PACKAGE, "bin", "tfeventd"), *sys.argv[1:]])


def ctl() -> NoReturn:
    arguments = sys.argv[1:]
    if any("://" in argument for argument in arguments):
        from .._stores.ctl import with_folder_for_url

        arguments = with_folder_for_url(arguments)
    _become([os.path.join(_PACKAGE, "bin", "tfeventctl"), *arguments])


def upload() -> NoReturn:
    from .._stores.command import main

    main()


def board() -> NoReturn:
    from .._results.board.command import main

    main()


def run() -> NoReturn:
    parser = argparse.ArgumentParser(
        prog="tfeventd-run",
        usage="%(prog)s [--service] [--stay] [--verbose] CMD [ARG...]",
        description="Runs a command with tfeventd in place of the writers of PyTorch, "
        "tensorboardX, TensorFlow and tensorboard, in every Python process that it starts.",
        epilog="Example: tfeventd-run torchrun --nproc-per-node 8 train.py",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--service", action="store_true", help="log folders become runs of the system service"
    )
    parser.add_argument(
        "--stay",
        action="store_true",
        help="stay until the events are stored, as it does anyway in a container or under Slurm",
    )
    parser.add_argument(
        "--verbose",
        action="store_true",
        help="name each writer that is taken over or left, and why",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command or not command[0]:
        parser.error("give the command to run, such as: tfeventd-run python train.py")

    startup = os.path.join(_PACKAGE, "_launch", "startup")
    search_path = os.environ.get("PYTHONPATH")
    if not search_path:
        os.environ["PYTHONPATH"] = startup
    elif startup not in search_path.split(os.pathsep):
        os.environ["PYTHONPATH"] = startup + os.pathsep + search_path
    # tfeventd-run.pth reads this, for a launch script that sets a PYTHONPATH of its own.
    os.environ["_TFEVENTD_STARTUP"] = startup
    if arguments.service:
        os.environ[SERVICE_ROOT] = os.getcwd()
    if arguments.verbose:
        os.environ[VERBOSE] = "1"
    if (arguments.stay or daemon_would_die_with_job()) and shutil.which(command[0]):
        command = [os.path.join(_PACKAGE, "bin", "tfeventctl"), "run", "--", *command]
    _become(command)


def _become(command: list[str]) -> NoReturn:
    # Python ignores these two, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        name = os.path.basename(sys.argv[0])
        hint = f"; try: {name} python {command[0]!r}" if command[0].endswith(".py") else ""
        print(f"{name}: cannot run {command[0]!r}: {error.strerror}{hint}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)  # As a shell does.
