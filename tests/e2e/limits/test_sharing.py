"""Jobs of several users, and with several umasks, on one machine."""

import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from harness.build import BUILD, program, run
from harness.events import event_files
from harness.job import Job, steps_in
from harness.private_daemons import PrivateDaemons
from harness.waiting import wait_until

USER, OTHER = 2, 3  # Accounts that every Debian system has.


def with_umask(mask):
    return ["sh", "-c", f'umask {mask:o}; exec "$0"']


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.system
@pytest.mark.parametrize("mask", [0o077, 0o022], ids=oct)
@pytest.mark.parametrize("verb", ["directory", "run"])
def test_a_default_acl_gives_the_modes_that_any_programs_files_get(
    start_daemon, start_job, tmp_path, mask, verb
):
    team = tmp_path / "team"
    team.mkdir()
    run("setfacl", "--default", "--modify", f"user::rwx,group:{OTHER}:rwx,other::---", team)
    daemon = start_daemon(
        logdir=team / "logs", wrapper=["sh", "-c", f'umask {mask:o}; exec "$@"', "-"]
    )
    job = start_job(daemon.client_env, with_umask(mask), team)
    job.do(f"{verb} a/run", "log 1", "embeddings 2", "side notes/added", "close")
    made = list(team.rglob("*"))
    assert {"projector_config.pbtxt", "tensors.tsv", "added"} < {path.name for path in made}
    assert {(path.is_dir(), mode_of(path)) for path in made} == {(True, 0o770), (False, 0o660)}


def test_a_job_that_joins_a_run_gets_no_wider_than_it_asks_and_only_while_it_stays(
    start_daemon, start_job, tmp_path
):
    env = start_daemon("sync_interval_seconds = 0.05").client_env
    folder = tmp_path / "run"
    open_job, closed_job = (start_job(env, with_umask(mask), tmp_path) for mask in (0o022, 0o077))
    open_job.do("directory run", "log 1", "flush")
    (first,) = event_files(folder)
    size = first.stat().st_size
    closed_job.do("directory run", "log 1", "side private/added", "flush")
    open_job.do("log 1", "flush")
    assert first.stat().st_size == size
    assert [mode_of(file) for file in event_files(folder)] == [0o644, 0o600]
    assert [mode_of(folder / name) for name in ("private", "private/added")] == [0o700, 0o600]
    assert steps_in(folder) == [0, 0, 1]

    closed_job.do("close")

    def has_a_third_file():
        open_job.do("log 1", "flush")
        return len(event_files(folder)) > 2

    wait_until(has_a_third_file)
    assert [mode_of(file) for file in event_files(folder)] == [0o644, 0o600, 0o644]


class Machine:
    """A /tmp and a /dev/shm of its own, which two users share. The test sees them in `root`."""

    def __init__(self, daemons):
        self.daemons, self.root = daemons, daemons.folder
        for name in ("tmp", "tmp/scratch", "shm"):
            (self.root / name).mkdir()
            (self.root / name).chmod(0o1777)
        for file in (program("tfeventd"), program("scripted_job"), BUILD / "lib/libtfeventd.so.0"):
            shutil.copy(file, self.root / "tmp")
        binds = 'mount --bind "$0/shm" /dev/shm && mount --bind "$0/tmp" /tmp && echo && read -r _'
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", binds, self.root], **pipes
        )
        assert self.holder.stdout.readline()

    def job(self, *wrapper):
        enter = ["nsenter", f"--target={self.holder.pid}", "--mount"]
        become = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
        env = {"TMPDIR": "/tmp/scratch", "XDG_RUNTIME_DIR": "", "LD_LIBRARY_PATH": "/tmp"}
        env["TFEVENTD_DAEMON"] = "/tmp/tfeventd"
        return Job(env, [*enter, *wrapper, *become], executable=Path("/tmp/scripted_job"))

    def take(self, name, kind):
        path = self.root / name
        if kind == "link":
            own = self.root / "tmp" / f"own-{len(list(self.root.rglob('*')))}"
            own.mkdir(0o700)
            os.chown(own, USER, USER)
            path.symlink_to(Path("/tmp", own.name))
        elif kind == "file":
            path.touch()
        else:
            path.mkdir()
            path.chmod(0o777 if kind == "open folder" else 0o700)
        os.chown(path, OTHER, OTHER, follow_symlinks=False)

    def socket_folders(self):
        return [str(path.parent.relative_to(self.root)) for path in self.root.rglob("*.sock")]


@pytest.fixture
def machine():
    with PrivateDaemons() as daemons:
        made = Machine(daemons)
        with made.holder:
            yield made


CANDIDATES = [f"{base}/tfeventd-{USER}" for base in ("tmp/scratch", "tmp", "shm")]
CANDIDATES += [f"shm/tfeventd-{USER}.{number}" for number in (1, 2)]


@pytest.mark.root
@pytest.mark.parametrize("kind", ["folder", "open folder", "file", "link"])
@pytest.mark.parametrize("taken", [1, 4])
def test_another_user_cannot_take_away_the_sockets_folder(machine, keep, kind, taken):
    for name in CANDIDATES[:taken]:
        machine.take(name, kind)
    for _ in range(2):
        keep(machine.job()).do("directory /tmp/run", "log 1", "flush")
    assert steps_in(machine.root / "tmp/run") == [0, 0]
    assert len(event_files(machine.root / "tmp/run")) == 1
    assert machine.socket_folders() == [CANDIDATES[taken]]


@pytest.mark.root
def test_a_running_job_moves_on_if_its_folder_is_cleaned_away_and_taken(machine, keep):
    job = keep(machine.job())
    job.do("directory /tmp/run", "log 1", "flush")
    (daemon,) = machine.daemons.pids()
    shutil.rmtree(machine.root / CANDIDATES[0])
    machine.take(CANDIDATES[0], "open folder")
    os.kill(daemon, signal.SIGKILL)
    job.do("log 1", "flush")
    assert steps_in(machine.root / "tmp/run") == [0, 1]
    assert machine.socket_folders() == [CANDIDATES[1]]


CGROUPS = {
    "26.05": "0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_{step}/user/task_{task}",
    "26.05, several slurmd": "0::/system.slice/n1_slurmstepd.scope/s5K1/step_{step}/user/{task}",
    "25.05": "0::/system.slice/slurmstepd.scope/job_7/step_{step}/user/task_{task}",
    "version 1": "4:memory:/slurm/uid_0/job_7/step_{step}/task_{task}\n3:pids:/",
}


@pytest.mark.root
@pytest.mark.parametrize("cgroup", CGROUPS.values(), ids=CGROUPS)
def test_the_tasks_of_a_slurm_step_share_a_daemon_and_a_file(machine, keep, cgroup):
    for step, task in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        listing = f"cgroup-{step}-{task}"
        (machine.root / "tmp" / listing).write_text(cgroup.format(step=step, task=task) + "\n")
        show = ["sh", "-c", f'mount --bind /tmp/{listing} /proc/$$/cgroup && exec "$@"', "-"]
        keep(machine.job(*show)).do("directory /tmp/run", "log 1", "flush")
        assert len(machine.daemons.pids()) == len(event_files(machine.root / "tmp/run")) == step + 1
