"""A row for each run, from tfeventd.read_runs() and from `export --what runs`."""

import json
import math
from pathlib import Path

import pandas
import pytest
import tensorboardX
import torch.utils.tensorboard
from lightning.pytorch.loggers import TensorBoardLogger
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.hparams import summary_v2 as api

import tfeventd
from harness.tool import framed, json_lines, scalar_event, tfeventctl, write_event_file


def rows(*words, **options):
    """By run, without empty cells. The tool must agree."""
    table = tfeventd.read_runs("logs", **options)
    found = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    assert found == json_lines("export", "logs", "--what", "runs", "--format", "jsonl", *words)
    assert [*table][-1] == "state"
    for row in found:
        del row["state"]
    return {row.pop("run"): {k: v for k, v in row.items() if v is not None} for row in found}


@pytest.mark.parametrize(
    ("cls", "curve"),
    [
        (tfeventd.SummaryWriter, "m_a"),
        (torch.utils.tensorboard.SummaryWriter, "m_a"),
        (tensorboardX.SummaryWriter, "m/a"),
    ],
)
def test_sub_runs_are_in_their_runs_row(daemon, cls, curve):
    with cls("logs/one") as writer:
        for step, loss in enumerate((4, 1, 2)):
            writer.add_scalar("loss", loss, step)
            writer.add_scalars("m", {"a": step}, step)
            writer.add_hparams({"lr": 0.5, "net": "=x"}, {"best": step})
    with cls("logs/several") as writer:
        for lr in (1, 2):
            naming = "name" if cls is tensorboardX.SummaryWriter else "run_name"
            writer.add_hparams({"lr": lr}, {"best": -lr}, **{naming: f"try{lr}"})
    one = {"lr": 0.5, "net": "=x", "loss": 2, curve: 2, "best": 2}
    assert rows() == {
        "one": one,
        "several/try1": {"lr": 1, "best": -1},
        "several/try2": {"lr": 2, "best": -2},
    }
    words = ("--run", "one", "--tag", "loss", "--min-max")
    assert rows(*words, runs="one", tags="loss", min_max=True) == {
        "one": {"lr": 0.5, "net": "=x", "loss": 2, "loss (min)": 1, "loss (max)": 4}
    }
    assert ",'=x," in tfeventctl("export", "logs", "--what", "runs").stdout


def test_lightnings_and_tensorflows_hyperparameters():
    logger = TensorBoardLogger("logs", "light")
    logger.log_hyperparams({"model": {"depth": 3}, "amp": True})
    for step in range(2):
        logger.log_metrics({"loss": step}, step)
    logger.finalize("success")

    def write(folder, summary):
        write_event_file(Path(folder), framed(Event(summary=summary).SerializeToString()))

    write("logs", api.hparams_config_pb([api.HParam("units")], [api.Metric("loss")]))
    write("logs/keras", api.hparams_pb({"units": 16}))
    for value, part in enumerate(("train", "validation")):
        write_event_file(Path("logs/keras", part), framed(scalar_event(1, {"loss": value})))
    assert rows() == {
        "keras": {"units": 16, "train/loss": 0, "validation/loss": 1},
        "light/version_0": {"model/depth": 3, "amp": True, "loss": 1},
    }


def test_names_that_clash_get_their_kind(daemon):
    with tfeventd.SummaryWriter("logs") as writer:
        writer.add_hparams({"lr": 1, "run": 2, "lr (last)": 3, "state": 5}, {}, same_run=True)
        writer.add_scalar("lr", 4)
    assert rows() == {
        ".": {"lr (hparam)": 1, "run (hparam)": 2, "lr (last)": 3, "lr (last) (last)": 4}
        | {"state (hparam)": 5}
    }


def test_settings_in_texts_are_columns_where_they_differ(daemon):
    def log(run, arguments, model):
        with tfeventd.SummaryWriter(f"logs/{run}") as writer:
            writer.add_text("args", json.dumps(arguments, indent=2))
            writer.add_text("model_config", json.dumps(model, indent=2, sort_keys=True))
            writer.add_scalar("loss", 1)

    same = {"seed": 42, "clip": math.inf, "fsdp": [], "hub": None, "x": math.nan}
    rate = 0.1234567890123456e-7
    log("a", same | {"lr": 9, "cache": True}, {})
    log("a", same | {"lr": rate, "cache": True, "to": ["x y", {"z": 1}]}, {"cache": False})
    log("b", same | {"lr": 5e-5, "cache": True, "to": None}, {"cache": True, "rope": {"base": 2}})
    for number, text in enumerate(("Namespace(lr=1)", "[1]", "3", '{"lr": 1', '{"a":' * 99_999)):
        with tfeventd.SummaryWriter(f"logs/not{number}") as writer:
            writer.add_text("args", text)
    assert rows("--tag", "loss", tags="loss") == {
        "a": {"lr": rate, "to": '["x y", {"z": 1}]', "model_config/cache": False, "loss": 1},
        "b": {"lr": 5e-5, "model_config/cache": True, "rope/base": 2, "loss": 1},
        **{f"not{number}": {} for number in range(5)},
    }
    assert "seed=42" in tfeventctl("show", "logs/a").stdout.split()


def test_the_best_run_comes_first_and_one_that_diverged_last(daemon):
    for lr, loss in ((1, math.nan), (2, 0.5), (3, 0.25), (4, 0.75)):
        with tfeventd.SummaryWriter(f"logs/{lr}") as writer:
            writer.add_hparams({"lr": lr}, {}, same_run=True)
            writer.add_scalar("loss", loss)
    assert pandas.DataFrame(tfeventd.read_runs("logs")).nsmallest(1, "loss").lr.item() == 3
    words = ("export", "logs", "--what", "runs", "--format", "jsonl", "--sort")
    assert [row["lr"] for row in json_lines(*words, "loss")] == [3, 2, 4, 1]
    assert [row["lr"] for row in json_lines(*words, "loss", "--descending")] == [4, 2, 3, 1]
    assert 'no column "los"' in tfeventctl(*words, "los", check=False).stderr
