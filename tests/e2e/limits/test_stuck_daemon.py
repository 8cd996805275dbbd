"""A daemon that is killed in a call to a frozen disk lingers, with its sockets and its locks."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.build import program
from harness.job import steps_in
from harness.private_daemons import PrivateDaemons
from harness.tool import tfeventctl
from harness.waiting import wait_until

pytestmark = pytest.mark.root


@pytest.fixture
def private():
    with PrivateDaemons() as daemons:
        yield daemons


@pytest.fixture
def disk(tmp_path):
    from harness.bucket_mount import bucket_mount  # It needs libfuse, which only apt gets.

    with bucket_mount(tmp_path, "parallel") as mounted:
        yield mounted


def threads_of(pid):
    return len(list(Path(f"/proc/{pid}/task").glob("*")))


def kill_in_a_write(pid, job, disk, signal_number=signal.SIGKILL):
    (disk.store / "frozen").touch()
    job.do("log 100")
    wait_until((disk.store / "stuck").exists)
    os.kill(pid, signal_number)
    wait_until(lambda: not Path(f"/proc/{pid}/cmdline").read_bytes(), "its main thread to end")


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGUSR1], ids=["kill", "crash"])
def test_healthy_jobs_go_on_and_the_stuck_write_is_not_doubled(
    private, disk, start_job, tmp_path, signal_number
):
    env = {"XDG_RUNTIME_DIR": str(private.folder)}
    stuck, healthy, new = (start_job(env, cwd=tmp_path) for _ in range(3))
    stuck.do(f"directory {disk.path}/run", "log 100", "flush")
    healthy.do("directory healthy", "log 100", "flush")
    (killed,) = private.pids()
    kill_in_a_write(killed, stuck, disk, signal_number)

    new.do("directory new", "log 100", "close")
    healthy.do("log 100", "close")
    assert steps_in(tmp_path / "new") == list(range(100))
    assert steps_in(tmp_path / "healthy") == list(range(200))
    cause = f"(process {killed}) has ended, but is still stuck"
    wait_until(lambda: cause in stuck.warnings, "the warning")
    assert cause in tfeventctl("status", "--private", env=env).stdout

    # The next but one still knows whom to wait for.
    (second,) = private.pids()
    os.kill(second, signal.SIGKILL)
    wait_until(lambda: stuck.warnings.count(cause) == 2, "the next daemon's warning")
    assert threads_of(killed) > 1
    stuck.do("log 100")
    (disk.store / "frozen").unlink()
    stuck.do("close")
    assert steps_in(disk.store / "run") == list(range(300))


def test_a_daemon_that_is_started_by_hand_takes_the_socket_over(daemon, disk, start_job):
    stuck, healthy = (start_job(daemon.client_env) for _ in range(2))
    stuck.do(f"directory {disk.path}/run", "log 100", "flush")
    healthy.do("run healthy", "log 100", "flush")
    kill_in_a_write(daemon.pid, stuck, disk)
    assert "no tfeventd answers" in tfeventctl("status", check=False).stderr

    with subprocess.Popen([program("tfeventd"), "--logdir", daemon.logdir]) as successor:
        try:
            healthy.do("log 100", "close")
            assert steps_in(daemon.logdir / "healthy") == list(range(200))
            (disk.store / "frozen").unlink()
            stuck.do("close")
        finally:
            (disk.store / "frozen").unlink(missing_ok=True)
            successor.kill()
    assert steps_in(disk.store / "run") == list(range(200))
