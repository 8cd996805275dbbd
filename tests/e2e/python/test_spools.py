"""Which jobs share a spool and an uploader."""

import contextlib
import os
import pwd
import subprocess
import tempfile
from pathlib import Path

import pytest
from jobs import command, points

from harness.events import event_files, read_scalars
from harness.stores import uploaders

pytestmark = pytest.mark.root

LOG = """
    w = SummaryWriter(sys.argv[1])
    w.add_scalar("a", 0, 0)
    w.sync()
    opened = (os.path.realpath(entry) for entry in os.scandir("/proc/self/fd"))
    print(*{os.path.dirname(path) for path in opened if path.endswith("/lock")}, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def start():
    """start(WRAPPER, FOLDER) gives the spool of a job that logs to that folder, by a URL."""
    with contextlib.ExitStack() as jobs:

        def started(wrapper, folder):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            job = subprocess.Popen([*wrapper, *command(LOG, f"file://{folder}")], **pipes)
            return Path(jobs.enter_context(job).stdout.readline().strip())

        yield started


@pytest.fixture
def inside():
    """A wrapper for the commands of one mount namespace, in which they may mount."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", "echo; cat"], **pipes) as keeper:
        keeper.stdout.readline()
        yield ["nsenter", f"--target={keeper.pid}", "--mount", "--wd"]


@pytest.mark.parametrize("variable", ["TFEVENTD_SPOOL", "TMPDIR"])
def test_two_users_have_a_spool_each(start, monkeypatch, variable):
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o1777)
        monkeypatch.setenv("TMPDIR", top)
        monkeypatch.setenv("TFEVENTD_SPOOL", f"{top}/spools" if variable != "TMPDIR" else "")
        for user in map(pwd.getpwnam, ("bin", "sys")):
            os.mkdir(f"{top}/tfeventd-spool-{user.pw_uid}")  # Taken by a third.
            # They may read the checkout and its Python, wherever those are.
            reads = ("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")
            ids = (f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups")
            spool = start(["setpriv", *ids, *reads], f"{top}/{user.pw_name}")
            assert spool.is_relative_to(top) and spool.owner() == user.pw_name
            assert spool.stat().st_mode & 0o777 == 0o700
            assert read_scalars(Path(top, user.pw_name)) == {"a": points(1)}


@pytest.mark.parametrize("job", ["job_7", "s5K1KKYAYG5D00"], ids=["before 26.05", "26.05"])
def test_the_tasks_of_a_slurm_step_share_a_spool_and_an_uploader(
    start, inside, tmp_path, monkeypatch, job
):
    monkeypatch.setenv("TFEVENTD_SPOOL", str(spools := tmp_path / "spools"))
    found = []
    for step, task in [(0, 0), (0, 1), (1, 0)]:
        listing = Path(f"cgroup-{step}-{task}")
        listing.write_text(
            f"0::/system.slice/slurmstepd.scope/{job}/step_{step}/user/task_{task}\n"
        )
        shown = ["sh", "-c", f'mount --bind {listing} /proc/$$/cgroup && exec "$@"', "-"]
        found.append(start([*inside, *shown], tmp_path / "run"))
        assert len(set(found)) == len(uploaders(spools)) == step + 1
        assert len(event_files(tmp_path / "run")) == step + 1
