"""The examples and the demo, seen through the real TensorBoard."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request

import pytest

from harness.board import LOADERS
from harness.build import BUILD, ROOT, run
from harness.events import event_files, read_scalars
from harness.waiting import wait_until

STEPS = 3000
STEPS_PER_EPOCH = 100


def full_pipe():
    """Whoever writes to it waits until it is read."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    os.write(writer, b" " * 2**24)  # As much of it as fits.
    os.set_blocking(writer, True)
    return reader, writer


def test_every_loader_shows_every_point_across_rotations(start_daemon, start_tensorboard, examples):
    daemon = start_daemon('rotate_bytes = "8 KiB"')
    folder = daemon.logdir / "spirals"
    daemon.logdir.mkdir(exist_ok=True)
    live = [start_tensorboard(daemon.logdir, loader) for loader in LOADERS]

    # The example stops at its first line of output, after one epoch, until the loaders have that.
    reader, writer = full_pipe()
    job = subprocess.Popen([examples / "train"], stdout=writer, env=os.environ | daemon.client_env)
    os.close(writer)
    with job, open(reader) as output:
        for board in live:
            assert len(board.scalars("spirals", "train/loss", STEPS_PER_EPOCH)) == STEPS_PER_EPOCH
        files_at_pause = len(event_files(folder))
        printed = re.findall(r"step (\d+): accuracy (\S+)", output.read())
    assert job.returncode == 0
    assert len(event_files(folder)) > files_at_pause

    logged = read_scalars(folder)
    assert set(logged) == {"train/loss", "train/learning_rate", "test/accuracy"}
    for tag in ("train/loss", "train/learning_rate"):
        assert [step for step, _ in logged[tag]] == list(range(STEPS))
    assert len(printed) == STEPS // STEPS_PER_EPOCH
    assert logged["test/accuracy"] == [(int(s), pytest.approx(float(a))) for s, a in printed]
    assert logged["test/accuracy"][0][1] < 0.9 < 0.95 < logged["test/accuracy"][-1][1]

    cold = [start_tensorboard(daemon.logdir, loader) for loader in LOADERS]
    for board in live + cold:
        for tag, points in logged.items():
            assert board.scalars("spirals", tag, len(points)) == points, board.loader


@pytest.mark.system  # The protoc that we take from conda-forge is too old for Python's protobuf.
def test_the_socket_script_logs_a_summary(daemon, start_tensorboard, prefix, tmp_path):
    protos = prefix / "share/tfeventd/proto/tfeventd"
    run("protoc", "-I", protos, f"--python_out={tmp_path}", "events.proto", "protocol.proto")
    run(sys.executable, ROOT / "examples/socket_client.py", env={"PYTHONPATH": str(tmp_path)})

    board = start_tensorboard(daemon.logdir)
    assert board.scalars("from-a-socket", "loss", 10) == [(step, 0.5**step) for step in range(10)]


def test_the_demo_serves_the_example_and_cleans_up(tmp_path):
    log = tmp_path / "log"
    with log.open("wb") as output:
        demo = subprocess.Popen(
            [ROOT / "scripts/demo", "--host=127.0.0.1", "--port=0"],
            cwd=tmp_path,
            env=os.environ | {"TFEVENTD_BUILD_DIR": str(BUILD), "XDG_CACHE_HOME": str(tmp_path)},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def address():
        assert demo.poll() is None, log.read_text()
        return re.search(r"TensorBoard \S+ at (\S+)", log.read_text())

    def tags():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url + "data/plugin/scalars/tags") as response:
            return [tag for tags in json.load(response).values() for tag in tags]

    try:
        url = wait_until(address, "the demo's TensorBoard", 300)[1]
        wait_until(lambda: "test/accuracy" in tags(), "the example's tags")
    finally:
        os.killpg(demo.pid, signal.SIGINT)
        demo.wait(60)
    socket = re.search(r"export TFEVENTD_SOCKET=(\S+)", log.read_text())[1]
    assert not os.path.exists(os.path.dirname(socket))
