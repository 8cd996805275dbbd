"""Runs that readers have been known to get wrong."""

import contextlib
import logging
import math
import os
import random
import subprocess
import sys
from pathlib import Path

import lightning
import pytest
import tensorboardX
import torch
import torch.utils.tensorboard
from lightning.pytorch.loggers import TensorBoardLogger

import tfeventd
from harness.events import death_marks, event_files
from harness.tool import exported, framed, json_lines, scalar_event, tfeventctl, write_event_file
from harness.waiting import wait_until

WRITERS = [tfeventd.SummaryWriter, torch.utils.tensorboard.SummaryWriter]


@pytest.mark.parametrize("tag", ["Partial Losses", "loss (%)", "Δ → 准确率", "a b/c", "end/"])
@pytest.mark.parametrize("cls", [*WRITERS, tensorboardX.SummaryWriter])
def test_the_curves_of_add_scalars_are_columns_whatever_their_tag(daemon, cls, tag):
    with cls("logs/a") as writer:
        writer.add_scalars(tag, {"reward": 1, "base line": 2}, 0)
    table = tfeventd.read_runs("logs")
    assert table.pop("run") == ["a"]
    del table["state"]
    assert sorted(table.values()) == [[1], [2]]


@pytest.mark.parametrize("purge_step", [500, None])
def test_compact_keeps_the_spike_that_shows(daemon, start_tensorboard, loader, purge_step):
    for steps, spike, purge in (
        (range(511), {510: 80}, None),
        (range(500, 20_000), {505: 40}, purge_step),
    ):
        noise = random.Random(0)
        with tfeventd.SummaryWriter("logs/a", purge_step=purge) as writer:
            for step in steps:
                writer.add_scalar("loss", spike.get(step, 1 + noise.random() / 10), step)
    with tfeventd.SummaryWriter("logs/a") as writer:
        writer.add_scalar("loss", 2, 3)  # It would cost the default loader the whole curve.
    tfeventctl("compact", "logs", "light", "--max-points", 100, "--keep-spikes")
    before, after = (tfeventd.read_runs(folder, min_max=True) for folder in ("logs", "light"))
    assert after == before
    assert after["loss (max)"] == [40]
    kept = tfeventd.read("light")["step"]
    board = start_tensorboard(Path("light").resolve(), loader)
    assert [step for step, _ in board.scalars("a", "loss", len(kept))] == kept


def test_lightnings_placeholder_is_not_the_best_result():
    for name, losses in (("good", [0.5, 0.25]), ("poor", [1, 0.75]), ("stopped_early", [])):
        logger = TensorBoardLogger("logs", name="", version=name)
        logger.log_hyperparams({"lr": 1})
        for epoch, loss in enumerate(losses):
            logger.log_metrics({"hp_metric": loss}, 10 * epoch)
        logger.finalize("success")
    table = tfeventd.read_runs("logs", min_max=True)
    assert (table["hp_metric (min)"], table["hp_metric (max)"]) == (
        [0.25, 0.75, None],
        [0.5, 1, None],
    )
    rows = json_lines(
        "export", "logs", "--what", "runs", "--format", "jsonl", "--sort", "hp_metric"
    )
    assert [row["run"] for row in rows] == ["good", "poor", "stopped_early"]
    assert [row[4] for row in exported(Path("logs/good"))] == [-1, 0.5, 0.25]


def test_lightnings_own_placeholders_for_several_metrics():
    logger = TensorBoardLogger("logs", name="", version="a", default_hp_metric=False)
    logger.log_hyperparams({"lr": 1}, {"loss": math.inf, "top1": 0, "given": 7})
    logger.log_metrics({"loss": 2, "top1": 0.5}, 0)
    logger.finalize("success")
    table = tfeventd.read("logs")
    assert list(zip(table["tag"], table["value"], strict=True)) == [
        ("loss", 2),
        ("top1", 0.5),
        ("given", 7),
    ]


class Model(lightning.LightningModule):
    def __init__(self, lr=0.1):
        super().__init__()
        self.save_hyperparameters()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch):
        return self.layer(batch).sum()

    def validation_step(self, batch):
        self.log("hp_metric", 0.25 * (self.current_epoch + 1))

    def test_step(self, batch):
        self.log("test_loss", 1.0)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.hparams.lr)


@pytest.mark.filterwarnings("ignore")
def test_lightnings_test_and_validate_leave_the_curve_of_fit(caplog):
    caplog.set_level(logging.ERROR, "lightning.pytorch")
    data, model = torch.utils.data.DataLoader(torch.ones(2, 1)), Model()

    def trainer():
        quiet = dict.fromkeys(("enable_checkpointing", "enable_progress_bar"), False)
        logger = TensorBoardLogger("logs", name="", version="a")
        return lightning.Trainer(logger=logger, max_epochs=3, accelerator="cpu", **quiet)

    first = trainer()
    first.fit(model, data, data)
    first.test(model, data, verbose=False)
    assert tfeventd.read("logs", tags="hp_metric")["value"] == [0.25, 0.5, 0.75]
    trainer().validate(model, data, verbose=False)  # At step 0.
    assert tfeventd.read("logs", tags="hp_metric")["value"] == [0.25, 0.5, 0.75, 0.25]
    assert tfeventd.read_runs("logs")["hp_metric"] == [0.75]


@pytest.mark.parametrize("step", [lambda _: None, lambda value: value % 60], ids=["none", "cycle"])
def test_a_daemons_restart_is_no_resume(daemon, step):
    with tfeventd.SummaryWriter(run="r") as writer:
        for value in range(101):
            writer.add_scalar("loss", value, step(value))
            if value in (59, 99):
                writer.flush(wait=True)
                daemon.stop()
                daemon.start()
    assert len(event_files(daemon.logdir / "r")) == 3
    tfeventctl("import", daemon.logdir / "r", "--directory", "copy")
    for folder in (daemon.logdir / "r", "copy"):
        assert tfeventd.read(folder)["value"] == list(range(101))


def test_workers_that_take_turns_are_merged(daemon):
    workers = [torch.utils.tensorboard.SummaryWriter("run") for _ in range(12)]
    for step in range(60):
        workers[step % 12].add_scalar("reward", step, step, walltime=1.7e9 + step)
    for worker in workers:
        worker.close()
    tfeventctl("import", "run", "--directory", "copy")
    for folder in ("run", "copy"):
        assert tfeventd.read(folder)["step"] == list(range(60))
        assert tfeventd.read_runs(folder)["reward"] == [59]


def test_jobs_without_version_records_stay_apart_in_a_copy(daemon):
    for number, steps in enumerate((range(9), range(3, 6))):
        events = (scalar_event(step, {"loss": number}, 1.7e9 + 100 * number) for step in steps)
        write_event_file(Path("run"), framed(*events), number)
    tfeventctl("import", "run", "--directory", "imported")
    tfeventctl("compact", "run", "compacted")
    for folder in ("run", "imported", "compacted"):
        assert tfeventd.read(folder)["value"] == [0, 0, 0, 1, 1, 1]


def test_a_link_to_a_run_is_no_second_run_and_stays_a_link_in_a_copy():
    for folder in ("sweep/run1", "store/far", "store/group/inner"):
        write_event_file(Path(folder), framed(scalar_event(1, {"loss": 1})))
    links = {
        "latest": "run1",
        "a_chain": "latest",
        "best": "../store/far",
        "far": "../store/far",
        "a_part": "../store/group/inner",
        "group": "../store/group",
        "run1/up": "..",
        "run1/last.tfevents": event_files(Path("sweep/run1"))[0].name,
    }
    for name, target in links.items():
        Path("sweep", name).symlink_to(target)
    tfeventctl("compact", "sweep", "copy")
    for folder in ("sweep", "copy"):
        runs = ["far", "group/inner", "run1"]
        assert sorted(row["run"] for row in json_lines("ls", folder, "--json")) == runs
        assert sorted(tfeventd.read(folder)["run"]) == runs
        assert sorted(row[0] for row in exported(Path(folder))) == runs
        assert tfeventd.read_runs(folder, runs="latest")["run"] == ["run1"]
    assert os.readlink("copy/latest") == "run1"
    assert tfeventd.read("sweep/latest")["run"] == ["."]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["._{}", "{}:Zone.Identifier", "{}\uf03aZone.Identifier", ".{}.crc", "{}.lock"]
)
def test_what_other_programs_leave_beside_a_file_is_no_event_file(name):
    file = write_event_file(Path("logs/a"), framed(scalar_event(1, {"loss": 1})))
    Path("logs/__MACOSX").mkdir()
    for folder in ("a", "__MACOSX"):
        Path("logs", folder, name.format(file.name)).write_bytes(b"\0\5\26\7" + bytes(range(200)))
    for command in ("ls", "tail", "export", "verify"):
        assert tfeventctl(command, "logs").stderr == ""
    assert tfeventd.read_runs("logs") == {"run": ["a"], "loss": [1], "state": ["unknown"]}
    # With events in it, it is one.
    Path("logs/a", name.format(file.name)).write_bytes(framed(scalar_event(2, {"top1": 1})))
    assert sorted(tfeventd.read("logs")["tag"]) == ["loss", "top1"]


@pytest.mark.parametrize(
    "words", [("import", "--directory"), ("compact",), ("compact", "--max-points=9")]
)
def test_a_copy_of_a_sub_run_is_purged_with_its_parent(daemon, words):
    with tfeventd.SummaryWriter("run") as writer:
        for step in range(5):
            writer.add_scalars("loss", {"val": 1}, step)
    tfeventctl(words[0], "run", *words[1:], "copy")
    tfeventd.SummaryWriter("copy", purge_step=2).close()
    assert tfeventd.read("copy")["step"] == [0, 1]


def test_a_final_result_that_comes_with_the_settings_stays(daemon):
    with tfeventd.SummaryWriter("run") as writer:
        for step in range(5):
            writer.add_scalar("top1", 1, step)
        writer.add_hparams({"lr": 1}, {"top1": 7}, global_step=5, same_run=True)
    assert tfeventd.read_runs("run")["top1"] == [7]


WORKER = """
import sys, tfeventd
writer = tfeventd.SummaryWriter(run="r")
for line in sys.stdin:
    for step in range(*map(int, line.split())):
        writer.add_scalar("loss", step, step)
    writer.flush(wait=True)
    print(flush=True)
"""


@contextlib.contextmanager
def worker():
    """Gives the process, and a function that has it log a range of steps."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WORKER], **pipes) as process:

        def log(start, stop):
            print(start, stop, file=process.stdin, flush=True)
            assert process.stdout.readline() == "\n"

        yield process, log


def test_a_worker_that_joins_a_quiet_job_after_a_restart_is_no_resume(daemon):
    with worker() as (_, first):
        first(0, 60)
        daemon.kill()
        daemon.start()
        with worker() as (_, second):
            second(0, 5)
            first(60, 70)
    tfeventctl("compact", daemon.logdir / "r", "copy")
    for folder in (daemon.logdir / "r", "copy"):
        assert tfeventd.read(folder)["step"] == [*range(60), *range(5), *range(60, 70)]


def test_a_worker_that_outlives_another_is_no_resume(daemon):
    with worker() as (process, first), worker() as (_, second):
        first(0, 20)
        second(0, 10)
        process.kill()
        wait_until(lambda: death_marks(daemon.logdir / "r"))
        assert json_lines("ls", daemon.logdir, "--json")[0]["died"]
        second(10, 15)
    assert tfeventd.read(daemon.logdir)["step"] == [*range(20), *range(15)]
    assert json_lines("ls", daemon.logdir, "--json")[0]["state"] == "killed"
