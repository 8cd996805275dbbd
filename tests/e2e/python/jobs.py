"""Training scripts as processes of their own."""

import contextlib
import subprocess
import sys
import textwrap

from harness.build import run
from harness.events import death_marks, event_files, read_scalars


def command(script, *arguments):
    preamble = "import os, signal, sys\nfrom tfeventd import SummaryWriter\n"
    return [sys.executable, "-c", preamble + textwrap.dedent(script), *map(str, arguments)]


def run_job(script, *arguments, **options):
    return run(*command(script, *arguments), **{"timeout": 120, **options})


@contextlib.contextmanager
def started_job(script, *arguments, **options):
    """With pipes to its stdin, stdout and stderr. It is killed if it outlives the block."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command(script, *arguments), text=True, **pipes, **options) as job:
        try:
            yield job
        finally:
            job.kill()


def points(count):
    """What `add_scalar(tag, step, step)` logs for `step in range(count)`."""
    return [(step, step) for step in range(count)]


def count_in(folder):
    file = folder / "count"
    return int.from_bytes(file.read_bytes(), "little") if file.exists() else 0


def check_flood(folder, most_daemons=1):
    """For a job that logs "a" without end, and counts its returned calls in the file "count"."""
    logged = read_scalars(folder)["a"]
    assert logged == points(len(logged))
    assert len(logged) - count_in(folder) in (0, 1)
    assert len(event_files(folder)) <= most_daemons
    assert len(death_marks(folder)) == 1
