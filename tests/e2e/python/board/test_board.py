"""tfeventd-board through its routes. scripts/check-board drives its page."""

import csv
import json
import math
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import board_job
import numpy as np
import pytest
from dashboard_answers import compare_with_the_old_loader, sessions
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from harness.board import Board
from harness.build import BUILD, run
from harness.waiting import wait_until

RUNS = ("long", "band", "failed", "failed_later", "finished", "seeds", "uneven", "trials")


@pytest.fixture(scope="module")
def board(logged, tmp_path_factory):
    flags = ["--logdir", logged(*RUNS), "--path_prefix=/a/b/"]
    flags += ["--average-over", "seed", "--average-over=fold"]
    with Board(tmp_path_factory.mktemp("home"), *flags) as started:
        yield started.wait_until_read()


def points(board, run, tag, **query):
    answer = board.get("scalars/scalars", run=run, tag=tag, **query)
    return {step: float(value) for _, step, value in answer or ()}


def write(file, *events):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        for step, value in enumerate(events):
            event = Event(wall_time=1.0 + step, step=step, summary={"value": [value]})
            RecordWriter(stream).write(event.SerializeToString())


def test_every_route_to_a_long_curve_has_its_spike_dip_nan_and_end(board):
    stored = board_job.long_loss()
    card = {point["step"]: float(point["value"]) for point in board.card("loss")["long"]}
    custom = board.get("custom_scalars/scalars", run="long", tag="loss")["tag_to_events"]["loss"]
    for served in (points(board, "long", "loss"), card, {s: float(v) for _, s, v in custom}):
        assert {board_job.SPIKE, board_job.DIP, board_job.NAN, len(stored) - 1} <= served.keys()
        assert 400 < len(served) < 1500
        np.testing.assert_array_equal(list(served.values()), stored[list(served)])


@pytest.mark.parametrize("route", ["scalars/scalars", "custom_scalars/download_data"])
def test_a_download_has_every_point(board, route):
    text = board.get_bytes(route, run="long", tag="loss", format="csv").decode()
    header, *rows = csv.reader(text.splitlines())
    assert header == ["Wall time", "Step", "Value"]
    for table in (rows, board.get(route, run="long", tag="loss", format="json")):
        np.testing.assert_array_equal([float(row[2]) for row in table], board_job.long_loss())


def test_a_margin_chart_gets_the_same_steps_with_all_spikes(board):
    curves = board.get("custom_scalars/scalars", run="band", tag="middle|low|high")["tag_to_events"]
    (steps,) = {tuple(step for _, step, _ in curve) for curve in curves.values()}
    assert len(curves) == 3
    assert {1111, 2223, 3335} <= {*steps}
    assert len(steps) < 2000


def test_a_double_keeps_its_digits(board):
    assert points(board, "finished", "wide") == {0: 1 + 2**-40}


def test_what_went_wrong_is_news(board):
    notices = {notice["run"]: notice for notice in board.get("/tfeventd/news")["notices"]}
    assert notices["long"]["nans"] == [["loss", board_job.NAN]]
    failed = notices[f"failed {board_job.MARKUP}"]
    assert failed["state"] == "failed"
    assert all(word in failed["cause"] for word in ("MemoryError", "board_job.py", "in failed"))
    assert "finished" not in notices


def test_hparams_have_the_status_of_their_job(board):
    status = {it["name"]: it["status"] for group in sessions(board) for it in group["sessions"]}
    assert status["finished"] == "STATUS_SUCCESS"
    assert status[f"failed {board_job.MARKUP}"] == status["later/row"] == "STATUS_FAILURE"


def test_means_are_of_runs_that_differ_only_in_the_seed(board):
    assert {run for run in board.get("/data/runs") if run.startswith("mean/")} == {
        "mean/slow/seed*",
        "mean/fast/seed*",
        "mean/uneven/fold*",
        "mean/lr=0.1,seed=*",
        "mean/lr=0.2,seed=*",
        "mean/lr=0.2,seed=*/hparams",
    }
    assert points(board, "mean/lr=0.1,seed=*", "score") == {0: 0.5, 1: 10.5}
    assert points(board, "mean/lr=0.2,seed=*", "score") == {0: 2.5, 1: 12.5}
    assert [*board.get("scalars/tags")["mean/fast/seed*"]] == ["reward", "reward (std)"]

    seeds = np.float64([board_job.loss(seed, 3000) for seed in range(3)])
    for tag, expected in (("reward", seeds.mean(0)), ("reward (std)", seeds.std(0, ddof=1))):
        sample = {point["step"]: point["value"] for point in board.card(tag)["mean/fast/seed*"]}
        whole = points(board, "mean/fast/seed*", tag, format="json")
        assert 300 < len(sample) < 1500 < len(whole) == 3000
        for served in (sample, whole):
            np.testing.assert_allclose(list(served.values()), expected[list(served)], atol=1e-12)


def test_a_mean_of_uneven_runs_is_of_those_that_span_the_step(board):
    assert points(board, "mean/uneven/fold*", "score") == {0: 1, 5: 6, 10: 11, 20: 21, 30: 7}
    spread = points(board, "mean/uneven/fold*", "score (std)")
    assert spread == pytest.approx(dict.fromkeys([0, 5, 10, 20], math.sqrt(2)))


def test_the_page_has_the_script_under_any_prefix(board):
    assert board.url.endswith("/a/b")
    for top in ("/", "/experiment/1/"):
        assert b'<script src="tfeventd/page.js"' in board.get_bytes(top)
        assert b"reload-button" in board.get_bytes(top + "tfeventd/page.js")


def test_odd_requests_get_an_error_and_no_traceback(board):
    for key in ("", "x", "W10", "WyJsb25nIiwibG9zcyIsWzAsMCwtMV0sMF0"):
        assert board.get_bytes("timeseries/imageData", imageId=key) is None
    assert board.get("scalars/scalars", run="long", tag="none") is None
    assert board.get("timeseries/timeSeries", requests="{") is None
    assert board.get("timeseries/timeSeries", requests='[{"tag": 1}]')[0]["error"]
    assert board.get("/tfeventd/news", after="-x")["edition"]
    assert "Traceback" not in board.log


def test_the_dashboards_answer_as_with_the_old_loader(logged, tmp_path):
    routes = compare_with_the_old_loader(logged("kinds"), tmp_path / "home", sys.executable)
    assert {"audio/audio", "mesh/data", "text/text", "projector/tensor"} <= routes


def test_a_card_has_a_budget_and_selected_runs_get_the_detail(logged, start_board):
    before = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))"
    flags = "--logdir", logged("sweep"), "--average-over=trial"
    board = start_board(*flags, before=before).wait_until_read()
    card = board.card("loss")
    assert len(card.pop("mean/trial*")) == 900
    assert len(card) == 120
    assert sum(map(len, card.values())) < 60_000
    chosen = board.card("loss", selected='["trial-007"]')
    assert len(chosen.pop("trial-007")) == 900
    assert len(chosen.pop("mean/trial*")) < 10
    assert sum(map(len, chosen.values())) < 3000
    assert all(max(p["value"] for p in curve) == 50 for curve in (*card.values(), *chosen.values()))


def test_news_come_as_the_log_grows_and_trouble_costs_only_itself(start_board, tmp_path):
    loss = {"tag": "loss", "simple_value": 1}
    write(tmp_path / "one/events.out.tfevents.1", loss)
    board = start_board(f"--logdir_spec=first:{tmp_path}/one,second:two").wait_until_read()
    assert board.get("/data/runs") == ["first/."]
    edition = board.get("/tfeventd/news")["edition"]
    with ThreadPoolExecutor() as pool:
        news = pool.submit(board.get, "/tfeventd/news", after=edition)
        odd = {"tag": "weights", "histo": {"bucket": [1, 1, 1], "bucket_limit": [1]}}
        good = {"tag": "weights", "histo": {"bucket": [1], "bucket_limit": [1]}}
        write(tmp_path / "two/a/events.out.tfevents.1", loss, odd, good, odd)
        assert news.result()["edition"] != edition
    served = board.wait_for("histograms/histograms", run="second/a", tag="weights")
    assert [step for _, step, _ in served] == [2]
    assert board.log.count("leaving out a value of 'weights'") == 1

    shutil.rmtree(tmp_path / "one")
    wait_until(lambda: board.get("/data/runs") == ["second/a"], "the run to go")
    assert [path.name for path in (tmp_path / "two").rglob("*")] == ["a", "events.out.tfevents.1"]
    assert board.stop() == 0
    assert "Traceback" not in board.log


def test_namesakes_in_a_spec_both_show(start_board, tmp_path):
    for name in ("a/train", "b/test", "c/train"):
        write(tmp_path / name / "events.out.tfevents.1", {"tag": "loss", "simple_value": 1})
    board = start_board("--logdir_spec=a,b,c").wait_until_read()
    assert sorted(board.get("/data/runs")) == ["c/train", "test", "train"]
    write(tmp_path / "b/train/events.out.tfevents.1", {"tag": "loss", "simple_value": 2})
    assert board.wait_for("scalars/scalars", run=f"{tmp_path}/b/train", tag="loss")[0][2] == 2
    assert board.scalars("train", "loss") == [(0, 1)]


def test_a_notebook_starts_it(logged, tmp_path):
    magic = """if True:
        import json, os, sys, urllib.request
        from tensorboard import manager
        info = manager.start(["--logdir", sys.argv[1], "--host=127.0.0.1", "--port=0"]).info
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            print(opener.open(f"http://127.0.0.1:{info.port}/data/environment").read().decode())
        finally:
            os.kill(info.pid, 15)"""
    command = tmp_path / "command"  # TensorBoard does not pass PYTHONPATH on.
    command.write_text(f'#!/bin/sh\nPYTHONPATH={BUILD}/python exec tfeventd-board "$@"')
    command.chmod(0o755)
    env = {"TENSORBOARD_BINARY": str(command), "TMPDIR": ".", "XDG_CACHE_HOME": str(tmp_path)}
    printed = run(sys.executable, "-c", magic, logged("kinds"), env=env).stdout
    assert json.loads(printed)["debug"]["data_provider"] == "tfeventd-board"


CHANGES = {
    "gone": "del T._make_data_provider",
    "unused": "T._make_server = lambda self: self.server_class(None, self.flags)",
    "another": "T._make_server = lambda self: self._make_data_provider().provider",
}


@pytest.mark.parametrize("change", CHANGES)
def test_plain_tensorboard_runs_if_the_hook_has_changed(logged, start_board, change):
    before = f"from tensorboard.program import TensorBoard as T; {CHANGES[change]}"
    flags = ["--logdir", logged("kinds"), "--average-over", "seed", "--load_fast=false"]
    board = start_board(*flags, before=before)
    assert len(board.scalars("kinds", "loss", 3)) == 3
    assert b"tfeventd" not in board.get_bytes("/")
    assert "this TensorBoard" in board.log
    assert "Running plain TensorBoard" in board.log


def test_it_says_what_is_wrong_with_a_start():
    def error(*flags, before=""):
        code = f"{before}\nfrom tfeventd._launch.commands import board; board()"
        done = run(sys.executable, "-c", code, *flags, check=False)
        assert done.returncode == 1
        return done.stderr

    assert "pip install tensorboard" in error(
        before="import sys; sys.modules['tensorboard'] = None"
    )
    assert "A logdir or db must be specified" in error()
    assert "it must begin with s3://BUCKET" in error("--logdir=s3://key:secret@bucket")
