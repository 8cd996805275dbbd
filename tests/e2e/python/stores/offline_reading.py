"""read, read_runs and the commands take a URL, on any store."""

import json
import os
import pty
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import tensorboardX
from logs import NAME, contents

import tfeventd
from harness.board import Board
from harness.build import run
from harness.waiting import wait_until

CACHE = Path("cache/tfeventd")


@pytest.fixture
def sweep(bucket):
    """Another writer's runs, in the folder `local` and under the URL that this gives."""
    for name in ("a", "b c/é"):
        with tensorboardX.SummaryWriter(f"local/{name}") as writer:
            for step in range(50):
                writer.add_scalar("loss", step, step)
            writer.add_scalars("m", {"x": 1}, 1)
            writer.add_hparams({"name": name}, {"best": 2}, name="row")
    Path("local/a/model.ckpt").write_bytes(b"not for readers")
    for name, data in contents(Path("local")).items():
        bucket.write(f"runs/{name}", data)
    return f"{bucket.url}/runs"


def fetched(bucket):
    """Since the last call."""
    requests, bucket.relay.requests = bucket.relay.requests, []
    return [request for request in requests if "Range" in request.headers]


def log_of(steps):
    with tensorboardX.SummaryWriter("scratch") as writer:
        for step in steps:
            writer.add_scalar("loss", step, step)
    [data] = contents(Path("scratch")).values()
    shutil.rmtree("scratch")
    return data


def test_url_reads_as_its_folder_does(sweep):
    for choice in ({}, {"runs": "b*"}, {"runs": "a*", "tags": "m*"}):
        assert tfeventd.read(sweep, **choice) == tfeventd.read("local", **choice)
        assert tfeventd.read_runs(sweep + "/", **choice) == tfeventd.read_runs("local", **choice)
    for command in (["ls", "--json"], ["export", "--run", "a", "--what=runs"], ["export"]):
        assert (
            run("tfeventctl", *command, sweep).stdout == run("tfeventctl", *command, "local").stdout
        )
    assert " 49 " in run("tfeventctl", "show", f"{sweep}/a").stdout
    assert "┤" in run("tfeventctl", "plot", "--tag", "loss", sweep).stdout
    assert run("tfeventctl", "tail", sweep, "--tag", "loss").stdout.count(" 49 ") >= 2
    [file] = Path("local/a").glob("events*")
    assert tfeventd.read(f"{sweep}/a/{file.name}") == tfeventd.read(file)
    assert CACHE.stat().st_mode & 0o777 == 0o700
    wait_until(lambda: not list(CACHE.glob("*/view-*")), "the commands' folders to go")


@pytest.mark.http
def test_only_what_is_new_of_the_chosen_runs_is_fetched(bucket, sweep):
    tfeventd.read(sweep, runs="a")
    assert len(fetched(bucket)) == 1
    tfeventd.read(sweep)
    assert len(fetched(bucket)) == 5
    with pytest.warns(tfeventd.TfeventdWarning, match="no run matches"):
        tfeventd.read(sweep, runs="typo")
    run("tfeventctl", "ls", sweep)
    assert fetched(bucket) == []
    [file] = Path("local/a").glob("events*")
    bucket.write(f"runs/a/{file.name}", file.read_bytes() + log_of([50]))
    assert tfeventd.read(sweep, "a")["step"] == list(range(51))
    [request] = fetched(bucket)
    assert request.headers["Range"].startswith(f"bytes={file.stat().st_size - 256}-")


def test_object_that_is_replaced_or_deleted_is_not_read_from_the_cache(bucket):
    bucket.write(f"stays/{NAME}", log_of([0]))
    for steps in ([1, 2], [3, 4, 5], [6], [7]):
        bucket.write(f"run/{NAME}", log_of(steps))
        if "sftp" in bucket.url and steps == [7]:
            continue  # Its times have whole seconds, and it has nothing else to tell by.
        assert tfeventd.read(bucket.url, "run")["step"] == steps
    bucket.delete(f"run/{NAME}")
    assert tfeventd.read(bucket.url)["run"] == ["stays"]


def test_folder_may_be_named_like_an_event_file(bucket):
    bucket.write(f"tfevents/run/{NAME}", log_of([1]))
    bucket.write(f"tfevents-old/{NAME}", log_of([2]))
    assert tfeventd.read(f"{bucket.url}/tfevents")["step"] == [1]


def test_cache_may_be_deleted_at_any_moment_and_keeps_to_its_size(bucket, sweep, monkeypatch):
    deletions = [CACHE] * 2
    tfeventd.read(sweep, "a")

    def delete(request):
        if deletions and list(CACHE.glob("*/view-*/runs/*")):
            shutil.rmtree(deletions.pop(), ignore_errors=True)

    bucket.relay.fate = delete
    assert tfeventd.read(sweep) == tfeventd.read("local")
    assert not deletions
    monkeypatch.setattr("tfeventd._stores.cache.MOST_BYTES", 25_000)
    assert tfeventd.read(sweep) == tfeventd.read("local")
    assert len(list(CACHE.glob("*/*.version"))) == 2


def test_key_is_text_and_leads_nowhere(bucket, server, tmp_path):
    data, long = log_of([1]), "x" * 300
    keys = {"\x1b[31m": "\x1b[31m"}
    if server.kind == "moto":  # The others refuse such keys, or fold them.
        keys |= {"../../../../../out": "%2E%2E/" * 5 + "out", "/etc/x": "etc/x", long: None}
    for folder in keys:
        bucket.write(f"runs/{folder}/{NAME}", data)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", tfeventd.TfeventdWarning)
        assert set(tfeventd.read(f"{bucket.url}/runs")["run"]) == set(keys.values()) - {None}
    assert sum("is left out" in str(each.message) for each in said) == (long in keys)
    assert not list(tmp_path.rglob("*tfevents*"))


@pytest.mark.http
def test_mistake_and_outage_are_errors_that_name_the_url(bucket, sweep):
    with pytest.raises(FileNotFoundError, match=f"no event file under '{sweep}/typo'"):
        tfeventd.read(f"{sweep}/typo")
    failed = run("tfeventctl", "ls", f"{bucket.url}-absent", check=False)
    assert failed.returncode == 1 and failed.stderr.startswith(
        f"tfeventctl: cannot read {bucket.url}"
    )
    bucket.relay.fate = lambda request: (
        (403, "AccessDenied") if "Range" in request.headers else None
    )
    with pytest.raises(tfeventd.Error, match=f"cannot read {sweep}: 'runs/.*(403|AccessDenied)"):
        tfeventd.read(sweep)


def test_follow_shows_progress_and_then_what_is_new(bucket):
    bucket.write(f"run/{NAME}", data := log_of([1]))
    hurried = """if True:
        from tfeventd._launch import commands
        from tfeventd._stores import download
        download.IDLE_SECONDS = download._BUSY_SECONDS = 0.1
        commands.ctl()"""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", hurried, "tail", "-f", bucket.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, text=True) as tail:
        try:
            os.close(terminal)
            lines = [tail.stdout.readline() for _ in range(2)]
            bucket.write(f"run/{NAME}", data + log_of([2]))
            lines.append(tail.stdout.readline())
            bucket.write(f"new/{NAME}", log_of([3]))
            lines.append(tail.stdout.readline())
        finally:
            tail.kill()
    assert [line.split()[::2][:2] for line in lines[1:]] == [
        ["run", "1"],
        ["run", "2"],
        ["new", "3"],
    ]
    assert f"fetching {len(data)} bytes of".encode() in os.read(screen, 1 << 16)
    os.close(screen)
    wait_until(lambda: not list(CACHE.glob("*/view-*")), "its folder to go")


def test_our_own_objects_are_one_job(bucket):
    with tfeventd.SummaryWriter(f"{bucket.url}/run") as writer:
        for step in (5, 6, 1, 2):
            writer.add_text("ballast", "x" * 4_000_000 * (step == 1))
            writer.sync()
            writer.add_scalar("a", step, step)
    assert len(bucket.sizes()) == 2
    assert tfeventd.read(bucket.url)["step"] == [5, 6, 1, 2]
    assert json.loads(run("tfeventctl", "ls", "--json", bucket.url).stdout)["run"] == "run"


def test_the_board_serves_a_url_and_follows_it(bucket, tmp_path):
    bucket.write(f"runs/a/{NAME}", data := log_of([1]))
    with Board(tmp_path / "home", f"--logdir={bucket.url}/runs", "--reload_interval=0.1") as board:
        assert board.scalars("a", "loss") == [(1, 1)]
        bucket.write(f"runs/a/{NAME}", data + log_of([2]))
        bucket.write(f"runs/b/{NAME}", log_of([3]))
        assert board.scalars("b", "loss") == [(3, 3)]
        assert board.scalars("a", "loss", 2) == [(1, 1), (2, 2)]
        assert board.stop() == 0
        assert "cannot read" not in board.log
    assert not list(tmp_path.glob("home/tfeventd/buckets/view-*"))
