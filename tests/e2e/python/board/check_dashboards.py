"""The board beside the old loader, and with plugins that read files themselves."""

import os
import sys
from pathlib import Path

import numpy as np
from dashboard_answers import active_dashboards, compare_with_the_old_loader

from harness.build import extra_python, run
from harness.offline import offline

FOLDERS = os.environ.get("TFEVENTD_BOARD_LOGS", "").splitlines()


def test_the_example_in_all_dashboards(daemon, examples, python, tmp_path):
    run(examples / "all_dashboards", "demo")
    routes = compare_with_the_old_loader(daemon.logdir, tmp_path / "home", python)
    assert {route.partition("/")[0] for route in routes} >= {
        *("scalars", "histograms", "distributions", "images", "audio", "text", "pr_curves"),
        *("custom_scalars", "mesh", "graphs", "hparams", "projector", "timeseries"),
    }
    assert {"audio/audio", "mesh/data", "graphs/graph", "projector/tensor"} <= routes


def test_other_logs(logged, python, tmp_path):
    for folder in (logged("kinds"), *FOLDERS):
        assert "scalars/scalars" in compare_with_the_old_loader(folder, tmp_path / "home", python)


def test_tensorflow_is_imported_only_for_the_projectors_checkpoints(start_board):
    python = extra_python("tensorflow")
    job = """if True:
        import tensorflow as tf
        with tf.summary.create_file_writer("runs/a").as_default():
            tf.summary.scalar("loss", 1, 1)
        tf.train.Checkpoint(words=tf.Variable(tf.ones([5, 3]))).save("runs/a/model")"""
    run(python, "-c", job)
    board = start_board("--logdir=runs", python=python).wait_until_read()
    assert "projector" in active_dashboards(board)
    assert board.scalars("a", "loss") == [(1, 1)]
    assert "tensorflow" not in Path(f"/proc/{board.pid}/maps").read_text().replace(
        python.removesuffix("/bin/python"), ""
    )
    (embedding,) = board.get("projector/info", run="a")["embeddings"]
    tensor = board.get_bytes("projector/tensor", run="a", name=embedding["tensorName"])
    assert tensor == np.ones(15, "float32").tobytes()


def test_the_profiler(tmp_path):
    """Offline, since it brings clients for clouds."""
    job = """if True:
        import jax
        with jax.profiler.trace("runs/a"):
            (jax.numpy.ones((99, 99)) @ jax.numpy.ones(99)).block_until_ready()"""
    run(*offline(tmp_path), extra_python("tensorflow"), "-c", job)
    compare = f"""if True:
        from pathlib import Path
        from harness.board import Board
        from harness.waiting import wait_until
        def answers(is_plain):
            arguments = Path("home"), "--logdir=runs", "--load_fast=false"
            python = {extra_python("board-profiler")!r}
            with Board(*arguments, python=python, is_plain=is_plain) as it:
                wait_until(lambda: it.get("/data/plugins_listing")["profile"]["enabled"])
                (run,) = it.wait_for("profile/runs")
                query = dict(run=run, tag="overview_page")
                host = it.get("profile/hosts", **query)[0]["hostname"]
                tools = it.get("profile/run_tools", run=run)
                return run, tools, it.get("profile/data", host=host, **query)
        ours = answers(False)
        assert all(ours) and ours == answers(True), ours"""
    harness = f"PYTHONPATH={Path(__file__).parents[2]}"
    run(*offline(tmp_path), "env", harness, sys.executable, "-c", compare)
