"""The daemon that a client starts for itself, always in a runtime folder of the test's own."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness.build import program
from harness.events import event_files, read_events
from harness.job import Job, JobError
from harness.raw_client import status
from harness.tool import tfeventctl
from harness.waiting import wait_until


class Runtime:
    def __init__(self, folder):
        self.folder = folder
        self.private = folder / "tfeventd-private"
        self.env = {"XDG_RUNTIME_DIR": str(folder), "TMPDIR": str(folder)}

    def sockets(self):
        return sorted(self.folder.glob("*/*.sock"))

    def pid(self):
        (socket,) = self.sockets()
        return status(socket).pid


@pytest.fixture
def runtime():
    # Not under tmp_path, which can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="tfeventd-", dir="/tmp") as folder:
        made = Runtime(Path(folder))
        yield made
        for socket in made.sockets():
            with contextlib.suppress(OSError):
                os.kill(status(socket).pid, signal.SIGKILL)


@pytest.fixture
def job_in(runtime, tmp_path):
    """job_in(env={}, wrapper=()); its working directory is tmp_path."""
    # Jobs must end before their daemons do, or they would start others.
    with contextlib.ExitStack() as jobs:
        yield lambda env=None, wrapper=(): jobs.enter_context(
            contextlib.closing(Job({**runtime.env, **(env or {})}, wrapper, tmp_path))
        )


def steps(folder):
    return [stored.step for stored in read_events(folder)]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return {"TFEVENTD_DAEMON": str(path)}


def test_racing_clients_start_one_daemon(runtime, job_in, tmp_path):
    starts = tmp_path / "starts"
    env = script(tmp_path / "daemon", f'echo >> "{starts}"; exec "{program("tfeventd")}" "$@"')
    jobs = [job_in(env) for _ in range(16)]
    for command in ("directory run", "log 50", "flush"):
        for job in jobs:
            job.tell(command)
        for job in jobs:
            job.answer()
    assert starts.read_text() == "\n"
    assert len(status(*runtime.sockets()).clients) == 17
    assert len(event_files(tmp_path / "run")) == 1
    assert sorted(steps(tmp_path / "run")) == sorted(list(range(50)) * 16)


def test_a_killed_daemon_is_replaced_and_nothing_is_lost(runtime, job_in, tmp_path):
    job = job_in()
    job.do("directory run")
    for kills in range(1, 4):
        pid = runtime.pid()
        os.kill(pid, signal.SIGSTOP)
        job.do("log 500")
        os.kill(pid, signal.SIGKILL)
        # The job makes no further call.
        wait_until(lambda n=kills: len(steps(tmp_path / "run")) >= 500 * n, "the next daemon")
    assert job.finish() == ""
    assert steps(tmp_path / "run") == list(range(1500))


def test_it_stays_for_its_client_then_exits_and_leaves_nothing(runtime, job_in):
    job = job_in({"TFEVENTD_IDLE_EXIT": "0.1"})
    job.do("directory run")
    pid = runtime.pid()
    job.do("paced 1200")
    assert runtime.pid() == pid
    job.do("close")
    wait_until(lambda: has_ended(pid), "the daemon's exit")
    assert list(runtime.private.iterdir()) == []


def test_a_client_that_meets_an_ending_daemon_starts_the_next(runtime, job_in, tmp_path):
    job = job_in()
    for _ in range(20):
        job.do("directory run", "log 1", "close")
        os.kill(runtime.pid(), signal.SIGTERM)
    assert steps(tmp_path / "run") == list(range(20))


def test_files_get_each_jobs_umask_and_working_directory(runtime, job_in, tmp_path):
    for mask in (0o077, 0o002):
        home = tmp_path / str(mask)
        home.mkdir()
        job = job_in(wrapper=["sh", "-c", f'umask {mask:o}; exec "$0"'])
        job.do(f"chdir {home}", "directory a/run", "chdir /", "log 1", "flush")
        (file,) = event_files(home / "a/run")
        modes = [path.stat().st_mode & 0o777 for path in (home / "a", file.parent, file)]
        assert modes == [0o777 & ~mask, 0o777 & ~mask, 0o666 & ~mask]
    assert len(runtime.sockets()) == 1


def test_it_holds_nothing_of_the_job(runtime, job_in, tmp_path):
    held = tmp_path / "held"
    job = job_in({"TFEVENTD_IDLE_EXIT": "600"}, ["sh", "-c", f'exec "$0" 7> "{held}" 8>&1'])
    job.do("directory run")
    pid = runtime.pid()
    assert os.getsid(pid) != os.getsid(job.process.pid)
    assert Path(f"/proc/{pid}/cwd").resolve() == Path("/")
    assert Path(f"/proc/{pid}/fd/2").resolve() == Path(f"{runtime.sockets()[0]}.log")
    assert held not in [entry.resolve() for entry in Path(f"/proc/{pid}/fd").iterdir()]
    assert f"PPid:\t{job.process.pid}\n" not in Path(f"/proc/{pid}/status").read_text()
    assert runtime.private.stat().st_mode & 0o777 == 0o700
    job.finish()  # Reads the job's output to its end.
    assert runtime.pid() == pid


DIFFERENCES = {
    "file size": ["prlimit", f"--fsize={1 << 40}"],
    "user namespace": ["unshare", "--map-root-user"],
}
if os.geteuid() == 0:  # No one else can change one of these and nothing besides.
    DIFFERENCES |= {
        "mounts": ["unshare", "--mount"],
        "groups": ["setpriv", "--groups", "12345"],
        "group": ["setpriv", "--regid", "12345", "--keep-groups"],
        "host": ["unshare", "--uts", "sh", "-c", 'hostname elsewhere && exec "$0"'],
    }
    # The kernel makes no user namespace in a chroot, and the other cases must still run there.
    if subprocess.run(["unshare", "--user", "true"], capture_output=True, check=False).returncode:
        del DIFFERENCES["user namespace"]
        print("This root cannot make a user namespace: that case is left out.", file=sys.__stderr__)


@pytest.mark.parametrize("difference", DIFFERENCES.values(), ids=DIFFERENCES)
def test_jobs_that_differ_do_not_share_one(runtime, job_in, tmp_path, difference):
    for wrapper in ([], difference):
        job_in(wrapper=wrapper).do("directory run", "log 1", "flush")
    assert len({status(socket).pid for socket in runtime.sockets()}) == 2
    assert steps(tmp_path / "run") == [0, 0]


def test_a_job_that_exits_waits_for_its_events(runtime, job_in, tmp_path):
    job = job_in()
    job.do("directory run")
    pid = runtime.pid()
    os.kill(pid, signal.SIGSTOP)
    job.do("log 500")
    job.tell("exit")
    # Only a job that is still there can hand its ring to another daemon.
    os.kill(pid, signal.SIGKILL)
    assert job.finish() == ""
    assert steps(tmp_path / "run") == list(range(500))


def test_a_job_that_exits_in_vain_says_what_is_unwritten(runtime, job_in):
    job = job_in({"TFEVENTD_TIMEOUT": "0.1"})
    job.do("directory run")
    pid = runtime.pid()
    os.kill(pid, signal.SIGSTOP)
    try:
        job.do("log 5")
        job.tell("exit")
        assert "5 events are unwritten at exit" in job.finish()
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_failure_to_start_names_its_cause(runtime, job_in, tmp_path):
    for env, cause in [
        ({"TFEVENTD_DAEMON": "/missing/tfeventd"}, "/missing/tfeventd.*No such file"),
        (script(tmp_path / "broken", "echo 'no libfoo.so' >&2; exit 127"), "no libfoo.so"),
        ({"TFEVENTD_IDLE_EXIT": "soon"}, 'TFEVENTD_IDLE_EXIT is "soon"'),
        ({**script(tmp_path / "hangs", "exec sleep 600"), "TFEVENTD_TIMEOUT": "1"}, "in time"),
    ]:
        with pytest.raises(JobError, match=f"cannot start the private daemon: .*{cause}"):
            job_in(env).do("directory run")
    assert runtime.sockets() == []


def test_a_folder_that_others_can_enter_is_not_used(runtime, job_in):
    runtime.private.mkdir()
    runtime.private.chmod(0o755)
    job_in().do("directory run")
    assert [socket.parent.name for socket in runtime.sockets()] == [f"tfeventd-{os.geteuid()}"]


def test_a_missing_runtime_folder_gives_way_to_tmpdir(runtime, job_in):
    job_in({"XDG_RUNTIME_DIR": str(runtime.folder / "missing")}).do("directory run")
    assert [socket.parent.name for socket in runtime.sockets()] == [f"tfeventd-{os.geteuid()}"]


def test_none_is_started_for_a_chosen_socket(runtime, job_in):
    with pytest.raises(JobError, match=r"no tfeventd answers at .*chosen"):
        job_in({"TFEVENTD_SOCKET": str(runtime.folder / "chosen")}).do("directory run")
    assert list(runtime.folder.iterdir()) == []


def test_status_finds_it(runtime, job_in):
    absent = tfeventctl("status", "--private", env=runtime.env, check=False)
    assert absent.returncode == 1
    assert "no private daemon is running" in absent.stderr
    job_in().do("directory exp1")
    table = tfeventctl("status", "--private", env=runtime.env).stdout
    assert "/exp1" in table
    assert re.search(r"  free +-$", table, re.MULTILINE)
