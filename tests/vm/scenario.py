"""The life of the package under a booted systemd. It runs as root in the guest."""

import csv
import json
import os
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

from waiting import wait_until

RUNS = Path("/var/lib/tfeventd")
CONFIG = Path("/etc/tfeventd/tfeventd.toml")

# By run, how many of the job's calls returned.
acknowledged = {}


def sh(command, user=None, check=True):
    identity = {"user": user, "group": user, "extra_groups": []} if user else {}
    result = subprocess.run(command, shell=True, capture_output=True, text=True, **identity)
    assert result.returncode == 0 or not check, f"{command}\n{result.stdout}{result.stderr}"
    return result


def service(name):
    return sh(f"systemctl show tfeventd.service --value --property {name}").stdout.strip()


def stored_steps(folder):
    rows = csv.DictReader(sh(f"tfeventctl export {folder}").stdout.splitlines())
    return [int(row["step"]) for row in rows]


def wait_for_new_daemon(old):
    def replaced():
        return service("MainPID") not in ("0", str(old)) and service("SubState") == "running"

    wait_until(replaced, "a new daemon", 180)


class Job:
    """Logs as alice until it is told to stop."""

    def __init__(self, run):
        self.run = run
        self.folder = RUNS / "alice" / run
        self.process = subprocess.Popen(
            ["/test/steady_job", run],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            user="alice",
            group="alice",
            bufsize=0,
        )
        assert self.process.stdout.readline() == b"0\n"
        self.wait_for_progress()

    def wait_for_progress(self):
        before = len(stored_steps(self.folder))
        wait_until(lambda: len(stored_steps(self.folder)) > before + 100, "more events")

    def stop(self):
        self.process.stdin.write(b"\n")
        acknowledged[self.run] = int(self.process.stdout.readline())

    def check(self):
        assert stored_steps(self.folder) == list(range(acknowledged[self.run]))
        files = len(list(self.folder.iterdir()))
        print(f"  {acknowledged[self.run]} events in {files} files: each once, in order")

    def finish(self):
        self.wait_for_progress()
        self.stop()
        self.process.stdin.close()
        assert self.process.wait() == 0
        self.check()


def replace_daemon_under_job(run, cause):
    job = Job(run)
    daemon = int(service("MainPID"))
    cause(daemon)
    wait_for_new_daemon(daemon)
    job.finish()


def the_first_job_starts_the_service():
    sh("useradd -m alice && useradd -m bob && dpkg -i /test/old/*.deb")
    assert service("ActiveState") == "inactive"
    Job("first").finish()
    assert sh(f"stat -c %U /proc/{service('MainPID')}").stdout == "tfeventd\n"
    print(" ", sh("systemd-analyze security --threshold=20 tfeventd").stdout.splitlines()[-1])


def a_restart_loses_nothing():
    replace_daemon_under_job("restart", lambda _: sh("systemctl restart tfeventd"))


def killing_the_daemon_loses_nothing():
    replace_daemon_under_job("kill", lambda daemon: os.kill(daemon, signal.SIGKILL))


def killing_daemon_and_job_loses_nothing():
    job = Job("kill-both")
    daemon = int(service("MainPID"))
    os.kill(daemon, signal.SIGSTOP)
    stored = len(stored_steps(job.folder))
    job.stop()
    assert stored < acknowledged[job.run], "no event was left in the ring, so this shows nothing"
    job.process.kill()
    job.process.wait()
    os.kill(daemon, signal.SIGKILL)
    wait_until(lambda: len(stored_steps(job.folder)) >= acknowledged[job.run], "the ring's events")
    print(f"  {acknowledged[job.run] - stored} events were only in the ring")
    job.check()
    wait_until(lambda: service("NFileDescriptorStore") == "0", "systemd to let go of the rings")


def the_watchdog_replaces_a_hung_daemon():
    replace_daemon_under_job("hang", lambda daemon: os.kill(daemon, signal.SIGSTOP))
    assert "Watchdog timeout" in sh("journalctl -u tfeventd").stdout


def a_reload_takes_only_a_good_config():
    daemon = service("MainPID")
    shipped = CONFIG.read_text()
    CONFIG.write_text(shipped + "max_run_name_level = 1\n")
    assert sh("systemctl reload tfeventd", check=False).returncode != 0
    send = """echo '{"step": 0, "loss": 0}' | tfeventctl send --run a/b"""
    sh(send, "bob")
    CONFIG.write_text(shipped + "max_run_name_levels = 1\n")
    sh("systemctl reload tfeventd")
    wait_until(lambda: "max_run_name_levels" in sh(send, "bob", check=False).stderr, "the limit")
    assert service("MainPID") == daemon


def an_upgrade_loses_nothing():
    edited = CONFIG.read_text()
    replace_daemon_under_job("upgrade", lambda _: sh("dpkg -i /test/new/*.deb"))
    assert sh("dpkg-query -W tfeventd").stdout.endswith("-2\n")
    assert CONFIG.read_text() == edited


def users_reach_only_their_own_runs():
    sh(f"tfeventctl verify {RUNS}/alice", "alice")
    assert "Permission denied" in sh(f"ls {RUNS}/alice", "bob", check=False).stderr
    sh(f"rm -r {RUNS}/bob/a", "bob")


def tensorboard_shows_every_point():
    drop_in = Path("/etc/systemd/system/tfeventd-tensorboard.service.d")
    drop_in.mkdir()
    flags = "--load_fast=true --samples_per_plugin=scalars=1000000"
    (drop_in / "all.conf").write_text(f'[Service]\nEnvironment="FLAGS={flags}"\n')
    sh("systemctl daemon-reload && systemctl start tfeventd-tensorboard")

    def shows(run, count):
        url = f"http://127.0.0.1:6006/data/plugin/scalars/scalars?run=alice/{run}&tag=loss"
        try:
            with urllib.request.urlopen(url) as response:
                return [step for _, step, _ in json.load(response)] == list(range(count))
        except OSError:
            return False

    wait_until(lambda: all(shows(*run) for run in acknowledged.items()), "TensorBoard", 300)
    print(f"  {sum(acknowledged.values())} points in {len(acknowledged)} runs")


def the_user_unit_writes_to_the_home_directory():
    uid = sh("id -u bob").stdout.strip()
    sh(f"systemctl start user@{uid}")
    sh(
        f"""export XDG_RUNTIME_DIR=/run/user/{uid} TFEVENTD_SOCKET=/run/user/{uid}/tfeventd.sock
        systemctl --user start tfeventd.socket
        echo '{{"step": 3, "loss": 0}}' | tfeventctl send --run own""",
        "bob",
    )
    assert stored_steps("/home/bob/runs/own") == [3]


def a_purge_leaves_the_runs():
    files = {path: path.read_bytes() for path in RUNS.rglob("events.*")}
    sh("dpkg --purge libtfeventd-dev tfeventd")
    assert service("ActiveState") == "inactive"
    assert not CONFIG.exists()
    assert files and files == {path: path.read_bytes() for path in RUNS.rglob("events.*")}


try:
    for scenario in (
        the_first_job_starts_the_service,
        a_restart_loses_nothing,
        killing_the_daemon_loses_nothing,
        killing_daemon_and_job_loses_nothing,
        the_watchdog_replaces_a_hung_daemon,
        a_reload_takes_only_a_good_config,
        an_upgrade_loses_nothing,
        users_reach_only_their_own_runs,
        tensorboard_shows_every_point,
        the_user_unit_writes_to_the_home_directory,
        a_purge_leaves_the_runs,
    ):
        print(scenario.__name__.replace("_", " ").capitalize())
        scenario()
except BaseException:
    print(sh("journalctl --lines 60").stdout, file=sys.stderr)
    raise
print("All scenarios passed")
