"""Which files begin a job, and which folders a resumed writer purges."""

import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tensorboardX
import torch.utils.tensorboard
from jobs import run_job

import tfeventd.tensorboardx
from harness.build import run
from harness.events import story
from tfeventd import SummaryWriter

RUN = Path("run")
each_front = pytest.mark.parametrize(
    ("cls", "original", "sub_run", "up"),
    [
        (SummaryWriter, torch.utils.tensorboard.SummaryWriter, RUN / "m_a b", "^.."),
        (tfeventd.tensorboardx.SummaryWriter, tensorboardX.SummaryWriter, RUN / "m/a b", "^../.."),
    ],
)


def log(writer, *steps):
    for step in steps:
        writer.add_scalars("m", {"a b": 1}, step)


def test_job_goes_on_after_its_private_daemon_is_killed(private_daemons):
    with SummaryWriter(RUN) as writer:
        writer.add_scalar("loss", 1)
        writer.flush(wait=True)
        [pid] = private_daemons.pids()
        os.kill(pid, signal.SIGKILL)
        writer.add_scalar("loss", 2)
    assert story(RUN) == "job 0 | 0> 0"


def test_job_begins_although_an_ended_one_still_holds_its_run(bad_disk):
    script = """
        w = SummaryWriter("run", timeout=0.01)
        open(sys.argv[1], "w").close()
        w.add_scalar("loss", 1, 1)
    """
    run_job(script, bad_disk.folder / "full")
    with SummaryWriter(RUN, lazy=True) as writer:
        writer.add_scalar("loss", 1, 2)
        bad_disk.heal()
    assert story(RUN) == "job 1 job 2"


def test_purge_spares_a_run_that_is_only_named_like_a_sub_run(daemon):
    with SummaryWriter("exp/loss_baseline") as writer:
        writer.add_scalar("loss", 1.0, 99)
    SummaryWriter("exp", purge_step=10).close()
    assert story(Path("exp/loss_baseline")) == "job 99"


@each_front
def test_sub_run_names_its_parent_and_is_purged_at_once(daemon, cls, original, sub_run, up):
    with cls(RUN) as writer:
        log(writer, 9)
        writer.add_hparams({"lr": 1}, {"loss": 1})
    cls(RUN, purge_step=5).close()
    cls(".", purge_step=1).close()
    assert story(sub_run) == f"job{up} 9 job{up} purge purge"
    [row] = RUN.glob("[0-9]*")
    assert story(row) == "job 0 0 0 0"


@each_front
def test_sub_run_of_a_named_run_names_its_parent(daemon, cls, original, sub_run, up):
    with cls(run=str(RUN)) as writer:
        log(writer, 9)
    assert story(daemon.logdir / sub_run) == f"job{up} 9"


@each_front
@pytest.mark.parametrize("lazy", [False, True])
def test_unmarked_sub_run_is_purged_once_when_it_is_logged_to(
    daemon, cls, original, sub_run, up, lazy
):
    with original(str(RUN)) as writer:
        log(writer, 9)
    with cls(RUN, purge_step=5, lazy=lazy) as first, cls(RUN, purge_step=5) as rank:
        copy = pickle.loads(pickle.dumps(first))
        assert story(sub_run) == "job 9"
        for step, writer in enumerate((first, rank, copy, first), 5):
            log(writer, step)
            writer.close()
    assert story(sub_run) == f"job 9 | job{up} purge purge 5 job{up} 6 job{up} 7 job{up} 8"


@each_front
def test_pickled_copy_purges_an_unmarked_sub_run_if_it_comes_first(
    daemon, cls, original, sub_run, up
):
    with original(str(RUN)) as writer:
        log(writer, 9)
    with cls(RUN, purge_step=5) as writer, pickle.loads(pickle.dumps(writer)) as copy:
        log(copy, 5)
        log(writer, 6)
    assert story(sub_run) == f"job 9 | job{up} purge purge 5 6"


def test_ranks_that_log_at_the_same_moment_purge_once(daemon):
    keys = {str(key): 1 for key in range(10)}
    with torch.utils.tensorboard.SummaryWriter(str(RUN)) as writer:
        writer.add_scalars("m", keys, 9)
    ranks = [SummaryWriter(RUN, purge_step=5) for _ in range(2)] * 2
    together = threading.Barrier(len(ranks))

    def train(writer):
        together.wait()
        writer.add_scalars("m", keys, 5)

    with ThreadPoolExecutor(len(ranks)) as pool:
        list(pool.map(train, ranks))
    for writer in ranks:
        writer.close()
    assert {story(RUN / f"m_{key}") for key in keys} == {"job 9 | job^.. purge purge 5 5 5 5"}


@pytest.mark.parametrize("is_patched", [False, True])
def test_originals_add_scalars_marks_and_purges_under_tfeventd_run(daemon, is_patched):
    with tensorboardX.SummaryWriter(str(RUN)) as writer:
        log(writer, 9)
    script = f"""
import tensorboardX.writer
if {is_patched}:
    scalar = tensorboardX.writer.scalar
    tensorboardX.writer.scalar = lambda *arguments: scalar(*arguments)
with tensorboardX.SummaryWriter("run", purge_step=5) as w:
    w.add_scalars("m", {{"a b": 1}}, 5)
"""
    run("tfeventd-run", sys.executable, "-c", script)
    assert story(RUN / "m/a b") == "job 9 | job^../.. purge purge 5"
