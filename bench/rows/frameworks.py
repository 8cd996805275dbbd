"""Unedited frameworks under tfeventd-run, beside their own writers and beside none."""

import functools
import os
import sys
from pathlib import Path

import tomllib

from harness.build import BUILD, ROOT, extra_python
from rows.python import INTERPRETER, VERSION, Contender, cached
from trial import Row, Sample, Trial

ENVIRONMENT = ("env", f"PYTHONPATH={BUILD / 'python'}", "HF_HUB_OFFLINE=1")


def launcher() -> tuple[str, ...]:
    """tfeventd-run, as pip would make it of the source that the build is from."""
    project = tomllib.loads(Path(cached("CMAKE_HOME_DIRECTORY"), "pyproject.toml").read_text())
    module, function = project["project"]["scripts"]["tfeventd-run"].split(":")
    return INTERPRETER, "-c", f"from {module} import {function}; {function}()"


@functools.cache
def python_with(extra: str) -> str:
    """The environments of scripts/check-versions have their packages themselves."""
    if extra and os.path.dirname(INTERPRETER) == os.path.dirname(sys.executable):
        return extra_python(extra)
    return str(INTERPRETER)


def contenders(extra: str, peer: str, script: str, ours: int, theirs: int) -> dict[str, Contender]:
    """`ours` and `theirs` are numbers of steps or calls."""

    def contender(trial: Trial, taken_over: bool, count: int, flag: str = "") -> Sample:
        if taken_over:
            trial.daemon()
        name, *arguments = script.split()
        command = [python_with(extra), ROOT / "bench" / name, *arguments, trial.logdir]
        prefix = launcher() if taken_over else ()
        return trial.run(*ENVIRONMENT, *prefix, *command, trial.size(count, 2), flag)

    return {
        "tfeventd": lambda trial: contender(trial, True, ours),
        peer: lambda trial: contender(trial, False, theirs),
        "no writer": lambda trial: contender(trial, False, theirs, "--no-writer"),
    }


def step_row(name: str, title: str, extra: str = "") -> Row:
    by = contenders(extra, "PyTorch", f"framework_step.py {name}", 200, 200)
    work = f"Ten scalars in {title} logger, on {VERSION}"
    return Row(f"{name}-step", work, {"a step": "µs"}, by, extra)


ROWS = [
    step_row("lightning", "Lightning's"),
    step_row("transformers", "Transformers'", "frameworks"),
    step_row("sb3", "Stable-Baselines3's", "frameworks"),
    Row(
        "tf-scalar",
        "Eager `tf.summary.scalar`, close included",
        {"time": "µs"},
        contenders("tensorflow", "TensorFlow", "tf_scalar.py", 200_000, 4000),
        "tensorflow",
    ),
]
