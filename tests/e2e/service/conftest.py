import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.build import program
from harness.prompted_job import PromptedJob


@pytest.fixture
def short_folder():
    """A folder that anyone can enter, and whose path is short enough for a socket."""
    folder = Path(tempfile.mkdtemp(prefix="tfeventd-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def start_job():
    """start_job(socket, command=[prompted_job], **environment)"""
    with contextlib.ExitStack() as cleanup:

        def start(socket, command=None, **env):
            env = {"TFEVENTD_SOCKET": str(socket), **env}
            job = PromptedJob(command or [program("prompted_job")], env)
            cleanup.callback(job.close)
            return job

        yield start
