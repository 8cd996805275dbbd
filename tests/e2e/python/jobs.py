"""Training scripts as processes of their own."""

import contextlib
import subprocess
import sys
import textwrap

from harness.build import run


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
