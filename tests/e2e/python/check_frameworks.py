"""The frameworks that are too large for CI. scripts/check-frameworks installs and runs them."""

import functools
import subprocess
import sys
from types import SimpleNamespace

import pytest
from flushes import assert_only_the_first_waits
from same_training import TRAININGS, assert_same_training, ends_of_training
from stable_baselines3.common import logger
from transformers.integrations import TensorBoardCallback

from harness.build import run
from harness.events import read_scalars
from harness.tool import json_lines, tfeventctl
from harness.waiting import wait_until
from tfeventd import SummaryWriter, read_runs


def test_transformers():
    logs = assert_same_training("with_transformers.py")
    assert len(read_scalars(logs)["train/loss"]) == 8


def test_a_sweep_of_transformers_has_a_column_for_each_setting_that_differs():
    for name, rate, layers in (("a", 1e-3, 1), ("b", 3e-5, 2)):
        script = TRAININGS / "with_transformers.py"
        run("tfeventd-run", sys.executable, script, f"sweep/{name}", rate, layers)
    table = read_runs("sweep", tags="eval/loss")
    assert [*table] == ["run", "learning_rate", "n_layer", "eval/loss", "state"]
    assert (table["learning_rate"], table["n_layer"]) == ([1e-3, 3e-5], [1, 2])


def test_stable_baselines3():
    logs = assert_same_training("with_stable_baselines.py")
    assert len(read_scalars(logs / "PPO_1")["train/loss"]) == 4


def test_transformers_flush_waits_only_the_first_time(daemon):
    state = SimpleNamespace(is_world_process_zero=True, global_step=0)
    with SummaryWriter("run") as writer:
        log = functools.partial(TensorBoardCallback(writer).on_log, None, state, None, {"a": 1})
        assert_only_the_first_waits(daemon, writer, log)


def test_stable_baselines3_flush_waits_only_the_first_time(daemon, monkeypatch):
    monkeypatch.setattr(logger, "SummaryWriter", SummaryWriter)
    output = logger.TensorBoardOutputFormat("run")
    assert_only_the_first_waits(daemon, output.writer, lambda: output.write({"a": 1}, {"a": ()}))
    output.close()


DIVISION = ("failed", "ZeroDivisionError: division by zero")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["+width=0"], {"0": DIVISION}),
        (
            ["--multirun", "+width=0,1,a"],
            {
                "0": DIVISION,
                "1": ("finished", ""),
                "a": ("failed", "TypeError: unsupported operand type(s) for /: 'int' and 'str'"),
            },
        ),
    ],
)
def test_an_exception_under_hydra(arguments, expected):
    assert ends_of_training("ending_hydra.py", *arguments) == expected
    assert "1 / config.width" in tfeventctl("show", "logs/0").stdout


def test_one_ls_tells_the_trials_of_an_optuna_sweep_apart():
    def rows():
        return json_lines("ls", "logs", "--json")

    job = ["env", "TZ=PST8", "tfeventd-run", sys.executable, TRAININGS / "ending_optuna.py"]
    with subprocess.Popen(job, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as sweep:
        assert sweep.stdout.readline() == "over\n"
        wait_until(lambda: all(row["state"] != "running" for row in rows()), "the last marks")
        print(tfeventctl("ls", "logs").stdout)
        found = rows()
        sweep.communicate("\n")
    kinds = {
        "finishes": ("finished", None),
        "pruned": ("finished", None),
        "diverges": ("finished", None),
        "raises": ("failed", 'raise ValueError("the batch is too large")'),
        "left-open": ("failed", 'return {}["width"]'),
        "killed": ("killed", None),
        "hangs": ("silent", None),
    }
    assert len(found) == 30
    for row in found:
        kind = row["run"][3:]
        state, code = kinds[kind]
        assert row["state"] == state, row
        assert row["first_nan"] == ({"tag": "loss", "step": 10} if kind == "diverges" else None)
        assert not code or code in tfeventctl("show", f"logs/{row['run']}").stdout
