"""The daemon's command line, and its life as a process."""

import os
import re
import signal
import socket

import pytest
import tomllib

from harness.build import ROOT, program, run
from harness.events import read_scalars


def settings(*arguments, **options):
    return tomllib.loads(run(program("tfeventd"), "--check-config", *arguments, **options).stdout)


def log_100_scalars(daemon):
    run(program("threaded_job"), "run", "job", 1, 100, env=daemon.client_env)
    return [step for step, _ in read_scalars(daemon.logdir / "run")["job/0"]]


def test_flags_beat_the_file_which_beats_the_defaults(tmp_path):
    def paths(*arguments, **options):
        found = settings(*arguments, cwd=tmp_path, **options)
        return found["logdir"], found["socket"]

    (tmp_path / "a.toml").write_text('logdir = "/file/runs"\nsocket = "/file/socket"')
    env = {"TFEVENTD_SOCKET": "/env/socket", "HOME": "/home/me"}
    assert paths() == (f"{tmp_path}/runs", "/run/tfeventd/tfeventd.sock")
    assert paths(env=env) == (f"{tmp_path}/runs", "/env/socket")
    assert paths("--config=a.toml", env=env) == ("/file/runs", "/file/socket")
    assert paths("--config=a.toml", "--logdir=~/r", "--socket=s", env=env) == ("/home/me/r", "s")
    assert os.listdir(tmp_path) == ["a.toml"]


def test_the_example_config_and_the_docs_have_every_key_with_its_default(tmp_path):
    defaults = settings("--logdir=/var/lib/tfeventd")
    example = re.sub(r"(?m)^#(?=\w+ = )", "", (ROOT / "config/tfeventd.toml").read_text())
    rows = re.findall(r"(?m)^\| `([a-z_]+)` \| `(.*?)` \|", (ROOT / "docs/config.md").read_text())
    documented = "".join(f"{key} = {default}\n" for key, default in rows)
    service = defaults | {"per_user": True, "min_free_bytes": "256 MiB"}
    for text, expected in ((example, service), (documented, defaults)):
        assert tomllib.loads(text).keys() == defaults.keys()
        (tmp_path / "a.toml").write_text(text)
        assert settings("--logdir=/var/lib/tfeventd", "--config", tmp_path / "a.toml") == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "a.toml"], "a.toml:2: queue_byte: unknown key"),
        (["--config", "missing.toml"], "No such file"),
        (["--logdir", ""], "--logdir: the path is empty"),
        (["--log-dir", "x"], "--log-dir"),
    ],
)
def test_a_mistake_stops_the_start(tmp_path, arguments, message):
    (tmp_path / "a.toml").write_text("\nqueue_byte = 1\n")
    result = run(program("tfeventd"), "--socket=s", *arguments, cwd=tmp_path, check=False)
    assert result.returncode == 2
    assert message in result.stderr
    assert os.listdir(tmp_path) == ["a.toml"]


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly(daemon, signal_number):
    assert log_100_scalars(daemon) == list(range(100))
    assert daemon.stop(signal_number) == 0


def test_a_live_socket_is_refused_and_a_stale_one_replaced(daemon):
    second = run(program("tfeventd"), "--logdir", daemon.logdir, check=False, timeout=60)
    assert second.returncode == 1
    assert str(daemon.socket) in second.stderr
    assert log_100_scalars(daemon) == list(range(100))

    daemon.kill()
    assert daemon.socket.exists()
    daemon.start()
    assert log_100_scalars(daemon) == list(range(100)) * 2


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2> >(true)", "<&- >&- 2>&-"])
def test_it_works_when_its_log_cannot_be_written(start_daemon, redirection):
    wrapper = ["bash", "-c", f'exec "$@" {redirection}', "-"]
    daemon = start_daemon('log_level = "debug"', wrapper=wrapper)
    assert log_100_scalars(daemon) == list(range(100))
    assert daemon.stop() == 0


def test_it_works_and_exits_when_nobody_reads_its_log(start_daemon, tmp_path):
    os.mkfifo(tmp_path / "log")
    with open(os.open(tmp_path / "log", os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as pipe:
        while pipe.write(b" " * 4096):
            pass
        wrapper = ["bash", "-c", 'exec "$@" 2>"$0"', str(tmp_path / "log")]
        daemon = start_daemon('log_level = "debug"', wrapper=wrapper)
        assert log_100_scalars(daemon) == list(range(100))
        assert daemon.stop() == 0


def test_it_tells_systemd_when_it_is_ready(start_daemon):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # A fresh abstract address.
        systemd.settimeout(60)
        start_daemon(env={"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()})
        assert systemd.recv(100) == b"READY=1"
