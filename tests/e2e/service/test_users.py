"""One daemon for several real users, who are accounts that every Debian system has."""

import json
import os
import pwd
import shutil
from pathlib import Path

import pytest

from harness.build import BUILD, program, run
from harness.events import event_files
from harness.job import steps_in
from harness.waiting import wait_until

pytestmark = pytest.mark.root

SERVICE, FIRST, SECOND, READER = "daemon", "bin", "sys", "www-data"


def as_user(name, *command):
    entry = pwd.getpwnam(name)
    ids = [f"--reuid={entry.pw_uid}", f"--regid={entry.pw_gid}", "--clear-groups"]
    return ["setpriv", *ids, *command]


def may(name, *command):
    return run(*as_user(name, *command), check=False).returncode == 0


class Machine:
    """A copy of the programs that every user can run, and a service with its own user."""

    def __init__(self, folder, start_daemon, start_job):
        assert os.geteuid() == 0, "acting as several users takes root"
        self.folder, self._start_daemon, self._start_job = folder, start_daemon, start_job
        (folder / "bin").mkdir()
        for name in ("tfeventd", "tfeventctl", "scripted_job"):
            shutil.copy(program(name), folder / "bin")
        shutil.copy(BUILD / "lib/libtfeventd.so.0", folder / "bin")
        self.env = {"LD_LIBRARY_PATH": str(folder / "bin")}
        self.logdir = folder / "runs"
        self.logdir.mkdir()
        shutil.chown(self.logdir, SERVICE, SERVICE)

    def serve(self, config="", **arguments):
        self.daemon = self._start_daemon(
            f'per_user = true\nsocket_mode = "0666"\nreader_group = "{READER}"\n{config}',
            self.logdir,
            executable=self.folder / "bin/tfeventd",
            user=pwd.getpwnam(SERVICE).pw_uid,
            **arguments,
        )

    def job(self, user, **env):
        executable = self.folder / "bin/scripted_job"
        return self._start_job(self.daemon.socket, as_user(user), executable, **self.env, **env)

    def status(self, user):
        command = as_user(user, self.folder / "bin/tfeventctl", "status", "--json")
        return json.loads(run(*command, env={**self.env, **self.daemon.client_env}).stdout)


@pytest.fixture
def machine(short_folder, start_daemon, start_job):
    return Machine(short_folder, start_daemon, start_job)


def test_a_user_reads_and_deletes_only_their_own_runs_and_one_group_reads_all(machine):
    machine.serve()
    machine.job(FIRST).do("run a/b", "log 3", "side notes", "close")
    machine.job(SECOND).do("run a/b", "log 5", "close")
    assert steps_in(machine.logdir / FIRST / "a/b") == [0, 1, 2]
    assert steps_in(machine.logdir / SECOND / "a/b") == [0, 1, 2, 3, 4]

    folder = machine.logdir / FIRST
    for file in (*event_files(folder / "a/b"), folder / "a/b/notes"):
        readers = [user for user in (FIRST, SECOND, READER) if may(user, "cat", file)]
        assert readers == [FIRST, READER]
    assert not may(SECOND, "ls", folder)
    assert not may(SECOND, "rm", "-r", folder / "a")
    assert not may(READER, "rm", "-r", folder / "a")
    assert not may(FIRST, "mv", folder, machine.logdir / "elsewhere")
    assert may(FIRST, "rm", "-r", folder / "a")


def test_a_user_writes_only_under_their_own_folder(machine):
    machine.serve()
    machine.job(SECOND).do("run r", "close")
    job = machine.job(FIRST)
    assert "leaves the log directory" in job.refusal(f"run ../{SECOND}/r")
    assert "another user" in job.refusal(f"directory {machine.logdir / SECOND / 'r'}")
    job.do("run r", "close")
    for name, target in [("relative", f"../{SECOND}"), ("absolute", machine.logdir / SECOND)]:
        assert may(FIRST, "ln", "-s", target, machine.logdir / FIRST / name)
        assert "symbolic link" in job.refusal(f"run {name}/r")
    assert may(FIRST, "mkdir", machine.logdir / FIRST / "made")
    job.do("run made/r", "log 1", "close")
    assert len(list((machine.logdir / SECOND).rglob("*"))) == 2


def test_a_folder_that_is_moved_out_and_linked_back_is_not_followed(machine):
    machine.serve()
    outside = machine.folder / "outside"
    outside.mkdir()
    outside.chmod(0o777)
    job = machine.job(FIRST)
    job.do("run r", "log 5", "flush")
    folder = machine.logdir / FIRST / "r"
    assert may(FIRST, "mv", folder, outside / "r")
    assert may(FIRST, "ln", "-s", outside / "r", folder)
    job.do("log 5")
    wait_until(lambda: "symbolic link" in job.warnings)
    machine.job(SECOND).do("run r", "log 1", "close")

    folder.unlink()
    job.do("close")
    assert steps_in(outside / "r") == [0, 1, 2, 3, 4]
    assert steps_in(folder) == [5, 6, 7, 8, 9]


@pytest.mark.parametrize("make", ["mkfifo", "symlink", "hard link"])
def test_no_pipe_or_link_in_a_files_place_hangs_or_leaks(machine, make):
    machine.serve("max_open_files = 1\nsync_interval_seconds = 0.01")
    secret = machine.folder / "secret"
    secret.write_text("secret\n")
    shutil.chown(secret, SERVICE)
    secret.chmod(0o600)
    job = machine.job(FIRST)
    job.do("run r", "log 1", "flush")
    folder = machine.logdir / FIRST / "r"
    (active,) = event_files(folder)
    active.unlink()
    for path in (active, folder / "notes"):
        {"mkfifo": os.mkfifo, "symlink": path.symlink_to, "hard link": path.hardlink_to}[make](
            path if make == "mkfifo" else secret
        )

    job.do("log 1", "side notes")
    if make == "hard link":
        assert "cannot be written" in job.refusal("flush")
    else:
        job.do("flush")
        assert (folder / "notes").read_text() == "added\n"
    assert secret.read_text() == "secret\n"
    active.unlink()
    assert steps_in(folder) == [1]


def test_status_shows_a_user_only_their_own_runs(machine):
    machine.serve()
    machine.job(FIRST).do("run mine")
    machine.job(SECOND).do("run theirs")
    status = machine.status(FIRST)
    assert [entry["name"] for entry in status["runs"]] == ["mine"]
    assert {client["uid"] for client in status["clients"]} == {pwd.getpwnam(FIRST).pw_uid}
    assert [entry["name"] for entry in machine.status("root")["runs"]] == ["mine", "theirs"]


def test_one_users_connections_leave_room_for_anothers(machine):
    machine.serve("max_connections_per_user = 2")
    for _ in range(2):
        machine.job(FIRST).do("run r")
    assert "max_connections_per_user" in machine.job(FIRST).refusal("run r")
    machine.job(SECOND).do("run r", "log 1", "close")


def test_one_users_rings_leave_room_for_anothers(machine):
    machine.serve('max_ring_bytes_per_user = "1 MiB"')
    machine.job(FIRST).do("run r")
    assert "max_ring_bytes_per_user" in machine.job(FIRST).refusal("run r")
    machine.job(SECOND).do("run r", "log 1", "close")


def test_a_user_at_their_disk_limit_waits_alone_and_loses_nothing(machine):
    machine.serve('max_disk_bytes_per_user = "5 MiB"\nmin_free_bytes = 1\nqueue_bytes = "4 MiB"')
    machine.job(FIRST).do("run old", "graph 4000000", "close")
    job = machine.job(FIRST)
    job.do("run new", "graph 3000000", "log 10")
    wait_until(lambda: "max_disk_bytes_per_user" in job.warnings)

    status = machine.status(FIRST)
    assert 4_000_000 < status["user_disk_bytes"] < status["user_disk_limit_bytes"] == 5 << 20
    assert status["free_bytes"] > status["min_free_bytes"] == 1
    held = {entry["name"]: entry["held_up"] for entry in status["runs"]}
    assert "max_disk_bytes_per_user" in held["new"]
    # An event that is written in pieces is refused whole too, so smaller ones still fit.
    machine.job(FIRST).do("run small", "graph 500000", "close")
    machine.job(SECOND).do("run r", "graph 3000000", "log 1", "close")

    assert may(FIRST, "rm", "-r", machine.logdir / FIRST / "old")
    job.do("close")
    assert steps_in(machine.logdir / FIRST / "new") == list(range(10))


def test_one_users_flood_lets_anothers_events_through(machine):
    machine.serve('queue_bytes = "1 MiB"\nmax_disk_bytes_per_user = "200 MiB"')
    floods = [machine.job(FIRST) for _ in range(8)]
    for number, flood in enumerate(floods):
        flood.do(f"run flood{number}")
    job = machine.job(SECOND, TFEVENTD_TIMEOUT="10")
    job.do("run r")
    for flood in floods:
        flood.do("flood")
    for _ in range(50):
        job.do("log 1", "flush")
    assert steps_in(machine.logdir / SECOND / "r") == list(range(50))
    assert all(flood.process.poll() is None for flood in floods)
    for flood in floods:
        flood.kill()
    machine.daemon.kill()


def test_without_acls_the_daemon_says_so_and_only_its_group_reads(machine, start_daemon):
    # ramfs has no ACLs. It is mounted where only the daemon, and whoever enters after it, sees it.
    script = 'mount -t ramfs none "$0" && exec "$@"'
    machine.daemon = daemon = start_daemon(
        'per_user = true\nsocket_mode = "0666"',
        machine.logdir,
        wrapper=["unshare", "--mount", "sh", "-c", script, str(machine.logdir)],
    )
    daemon.socket.parent.chmod(0o755)
    machine.job(FIRST).do("run r", "log 1", "close")
    wait_until(lambda: "has no ACLs" in daemon.log)
    folder = Path(f"/proc/{daemon.pid}/root{machine.logdir}") / FIRST
    modes = [path.stat().st_mode & 0o777 for path in (folder, *sorted(folder.rglob("*")))]
    assert modes == [0o750, 0o750, 0o640]
