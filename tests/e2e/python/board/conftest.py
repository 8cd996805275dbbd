import contextlib
import sys
from pathlib import Path

import pytest

from harness.board import Board
from harness.build import BUILD, extra_python, run
from harness.daemon import Daemon


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    """logged(*names) gives a new folder with those runs of board_job.py."""
    with contextlib.closing(Daemon(tmp_path_factory.mktemp("logs"))) as daemon:

        def log(*names):
            folder = daemon.logdir / "-".join(names)
            env = {**daemon.client_env, "PYTHONPATH": str(BUILD / "python")}
            if not folder.exists():
                run(
                    sys.executable,
                    Path(__file__).with_name("board_job.py"),
                    folder,
                    *names,
                    env=env,
                )
            return folder

        yield log


@pytest.fixture
def start_board(tmp_path):
    """start_board(*flags, **arguments of Board). The boards of a test share their cache."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **more: stack.enter_context(Board(tmp_path / "home", *flags, **more))


@pytest.fixture(scope="session", params=["newest", "oldest"])
def python(request):
    """One with that TensorBoard, for scripts/check-board."""
    return sys.executable if request.param == "newest" else extra_python("board-old")
