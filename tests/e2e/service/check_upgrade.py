"""The released version beside this one. scripts/check-upgrade builds it, and runs these."""

import json
import os
import re
import signal
import sys
import urllib.request
from contextlib import closing
from pathlib import Path

import pytest

from harness.build import BUILD, run
from harness.events import endings, read_steps, story
from harness.job import Job
from harness.private_daemons import PrivateDaemons
from harness.torn_write import killed_halfway, start_on_bad_disk
from harness.waiting import wait_until

RELEASED = Path(os.environ["TFEVENTD_RELEASED_DIR"])

each_pair = pytest.mark.parametrize(
    ("client", "server"),
    [(RELEASED, BUILD), (BUILD, RELEASED)],
    ids=["released client", "released daemon"],
)


@each_pair
def test_a_cpp_job_works_across_a_kill(start_daemon, start_job, client, server):
    daemon = start_daemon(executable=server / "bin/tfeventd")
    job = start_job(daemon.socket, executable=client / "bin/scripted_job")
    job.do("run r", "log 1000", "large 3000000", "side notes.txt", "sync")
    daemon.kill()
    job.do("log 1000", "side more.txt")
    daemon.start()
    job.do("close")
    assert job.finish().count("\n") <= 2, "more than that the daemon went and came"
    assert read_steps(daemon.logdir / "r") == list(range(2001))
    assert story(daemon.logdir / "r").count("job") == (1 if server == BUILD else 2)
    assert [path.read_text() for path in daemon.logdir.glob("r/*.txt")] == ["added\n"] * 2


@each_pair
def test_a_python_job_works(start_daemon, tmp_path, client, server):
    daemon = start_daemon(executable=server / "bin/tfeventd")
    script = """if True:
        import numpy, tfeventd
        for suffix in ("", ".second"):
            with tfeventd.SummaryWriter("run", filename_suffix=suffix) as w:
                w.add_scalar("a", 1, 0)
                w.add_histogram("b", numpy.arange(9), 1)
                w.add_image("c", numpy.zeros((3, 4, 4)), 2)
                w.add_embedding(numpy.eye(2), global_step=len(suffix))
                w.flush()
    """
    env = {**daemon.client_env, "PYTHONPATH": str(client / "python")}
    assert run(sys.executable, "-c", script, env=env, cwd=tmp_path).stderr == ""
    assert read_steps(tmp_path / "run") == [0, 1, 2] * 2
    assert (tmp_path / "run/projector_config.pbtxt").read_text().count("tensor_name") == 2


@pytest.mark.parametrize("end", ["w.close()", "1 / 0"])
def test_the_released_tool_reads_a_run_that_says_how_it_ended(daemon, tmp_path, end):
    script = "import tfeventd; w = tfeventd.SummaryWriter('run'); w.add_scalar('a', 2, 7); " + end
    env = {"PYTHONPATH": str(BUILD / "python")}
    run(sys.executable, "-c", script, env=env, cwd=tmp_path, check=False)
    assert len(endings(tmp_path / "run")) == 1
    tool = RELEASED / "bin/tfeventctl"
    run(tool, "verify", tmp_path / "run")
    exports = [run(each, "export", tmp_path / "run") for each in (tool, BUILD / "bin/tfeventctl")]
    assert exports[0].stdout == exports[1].stdout
    if "ls" in run(tool, "--help").stdout.split():
        row = json.loads(run(tool, "ls", tmp_path / "run", "--json").stdout)
        assert row["died"] == (end == "1 / 0")


@pytest.mark.parametrize("client", [RELEASED, BUILD], ids=["released client", "this client"])
def test_a_job_goes_on_whichever_version_its_next_private_daemon_has(tmp_path, shm, client):
    daemon = tmp_path / "tfeventd"
    daemon.symlink_to(BUILD / "bin/tfeventd")
    with PrivateDaemons() as daemons:
        env = {"XDG_RUNTIME_DIR": str(daemons.folder), "TFEVENTD_DAEMON": str(daemon)}
        with closing(Job(env, cwd=tmp_path, executable=client / "bin/scripted_job")) as job:
            job.do("directory run")
            for build in (RELEASED, BUILD):
                job.do("log 1", "flush")
                os.kill(daemons.pids()[0], signal.SIGSTOP)
                job.do("log 4999")
                daemon.unlink()
                daemon.symlink_to(build / "bin/tfeventd")
                daemons.kill()
            job.do("close")
    assert read_steps(tmp_path / "run") == list(range(10_000))
    assert list(shm.iterdir()) == []


def test_a_released_program_runs_on_this_library(daemon, start_job):
    libraries = str(BUILD / "lib")
    job = start_job(
        daemon.socket, executable=RELEASED / "bin/scripted_job", LD_LIBRARY_PATH=libraries
    )
    job.do("run r", "log 10", "close")
    assert libraries in Path(f"/proc/{job.process.pid}/maps").read_text()
    assert read_steps(daemon.logdir / "r") == list(range(10))


@pytest.mark.parametrize("job_dies", [False, True], ids=["live job", "dead job"])
@pytest.mark.parametrize(
    ("runs", "commands", "events"),
    [
        ("a", ["log 400"], 400),
        ("abc", ["log 400"], 400),
        ("a", ["log 100", "large 2000", "side notes.txt", "log 20000"], 20101),
        ("ab", ["large 3000000", "log 10"], 11),
    ],
    ids=["one run", "three runs", "several batches", "a large event"],
)
def test_a_batch_that_the_released_daemon_tore_is_finished(
    manager, start_job, runs, commands, events, job_dies
):
    start_on_bad_disk(manager, RELEASED / "bin/tfeventd")
    job = start_job(manager.socket, executable=RELEASED / "bin/scripted_job")
    job.do(*(f"run {name}" for name in runs), "log 1", "flush")
    with killed_halfway(manager):
        job.do(*commands)
    assert len(read_steps(manager.logdir / "a")) <= events

    if job_dies:
        job.kill()
    manager.start()
    if not job_dies:
        job.do("close")
    wait_until(lambda: not manager.store, "the drained ring to leave the store")
    for name in runs:
        assert read_steps(manager.logdir / name) == list(range(1 + events))


def test_an_orderly_upgrade_and_its_undoing_lose_nothing(manager, start_job):
    manager.start(executable=RELEASED / "bin/tfeventd")
    job = start_job(manager.socket, executable=RELEASED / "bin/scripted_job")
    job.do("run r")
    for build in (BUILD, RELEASED):
        job.do("log 5000")
        assert manager.stop(signal.SIGTERM) == 0
        job.do("log 5000")
        manager.start(executable=build / "bin/tfeventd")
        job.do("flush")
    assert read_steps(manager.logdir / "r") == list(range(20_000))


def fields_of(value, prefix=""):
    if isinstance(value, list):
        return {name for item in value for name in fields_of(item, prefix)}
    if isinstance(value, dict):
        return {name for key, item in value.items() for name in fields_of(item, f"{prefix}.{key}")}
    return {prefix}


def test_config_keys_status_fields_and_metrics_keep_their_names(start_daemon, start_job):
    def names(build):
        program = build / "bin/tfeventd"
        daemon = start_daemon('metrics_listen = "127.0.0.1:0"', executable=program)
        start_job(daemon.socket).do("run r", "log 1", "sync")
        port = wait_until(lambda: re.search(r"metrics are at 127.0.0.1 port (\d+)", daemon.log))[1]
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
            metrics = re.findall(r"(?m)^# TYPE (.*)", reply.read().decode())
        config = run(program, "--check-config", "--config", daemon.config_file).stdout
        status = run(build / "bin/tfeventctl", "status", "--json", env=daemon.client_env).stdout
        return set(re.findall(r"(?m)^(\w+) =", config)), fields_of(json.loads(status)), set(metrics)

    for released, now in zip(names(RELEASED), names(BUILD), strict=True):
        assert len(released) > 10
        assert released <= now
