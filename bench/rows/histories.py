"""How the readers' time and memory grow with a log's shape and size."""

import functools
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness.build import program, run
from trial import Row, Sample, Trial

# Runs, jobs, tags and steps, where 0 is what grows, and how the jobs follow each other.
SHAPES = {
    "runs": (0, 1, 20, 10, "resume"),
    "links": (0, 1, 1, 2, "resume"),
    "files": (1, 0, 20, 10, "rotate"),
    "tags": (1, 2, 0, 100, "resume"),
    "resumes": (1, 0, 20, 10, "resume"),
    "workers": (1, 0, 20, 10, "beside"),
}
COMMANDS = {
    "ls": "ls {}",
    "tail": "tail {}",
    "export": "export {} --tag */metric_0",
    "table": "export {} --what runs --min-max",
    "verify": "verify {}",
    "compact": "compact {} {}",
    "thinning": "compact {} {} --max-points 1000 --keep-spikes",
}


@functools.cache
def written(beside: Path, links: int, *shape: object) -> tempfile.TemporaryDirectory[str]:
    """It is only read, so all turns share it."""
    folder = tempfile.TemporaryDirectory(prefix="tfeventd-bench-", dir=beside)
    run(program("history_bench"), folder.name, *shape)
    for number in range(links):
        Path(folder.name, f"run{number}/next").symlink_to(f"../run{(number + 1) % links}")
    return folder


def cost(trial: Trial, words: str, logdir: str) -> tuple[float, float]:
    """Its processor's seconds, since waiting for a sync tells nothing here, and its peak in MB."""
    copy = trial.logdir / "copy"
    paths = iter((logdir, str(copy)))
    arguments = [next(paths) if word == "{}" else word for word in words.split()]
    command = ["time", "--format=%U %S %M", str(program("tfeventctl")), *arguments]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    shutil.rmtree(copy, ignore_errors=True)
    user, system, peak = map(float, done.stderr.split())
    return max(user + system, 0.01), peak * 1024 / 1e6


def growth(count: int) -> Callable[[Trial], Sample]:
    def contender(trial: Trial) -> Sample:
        size, seconds = trial.size(count, count // 500), {}
        for name, shape in SHAPES.items():
            links = size if name == "links" else 0
            logdir = written(trial.logdir.parent, links, *(part or size for part in shape)).name
            commands = (COMMANDS[command] for command in ("ls", "tail", "table", "thinning"))
            seconds[name] = sum(cost(trial, words, logdir)[0] for words in commands)
        return Sample(seconds, 0)

    return contender


def large_log(how: str) -> Callable[[Trial], Sample]:
    def contender(trial: Trial) -> Sample:
        logdir = written(trial.logdir.parent, 0, 1, 100, 20, trial.size(27_000, 4), how).name
        return Sample({name: cost(trial, words, logdir)[1] for name, words in COMMANDS.items()}, 0)

    return contender


def one_curve(words: str, steps: int) -> Callable[[Trial], Sample]:
    def contender(trial: Trial) -> Sample:
        logdir = written(trial.logdir.parent, 0, 1, 1, 1, trial.size(steps, 100), "resume").name
        start = time.perf_counter()
        peaks = [cost(trial, words, logdir)[1] for _ in range(trial.size(10, 1))]
        return Sample(
            {"time": (time.perf_counter() - start) / len(peaks) * 1e3, "peak": max(peaks)}, 0
        )

    return contender


ROWS = [
    Row(
        "plot",
        "`plot` of a million steps",
        {"time": "ms", "peak": "MB"},
        {
            "tfeventctl": one_curve("plot {} --tag *", 1_000_000),
            "tfeventctl, `ls`": one_curve(COMMANDS["ls"], 1_000_000),
            "tfeventctl, a tenth of the steps": one_curve("plot {} --tag *", 100_000),
        },
    ),
    Row(
        "growth",
        "`ls`, `tail`, the table and a thinning `compact`",
        dict.fromkeys(SHAPES, "s"),
        {"tfeventctl, 1,000 of each": growth(1000), "tfeventctl, 10,000": growth(10_000)},
    ),
    Row(
        "large-log",
        "Peak memory for one run of 3 GB",
        dict.fromkeys(COMMANDS, "MB"),
        {
            "tfeventctl, 100 resumes": large_log("resume"),
            "tfeventctl, 100 workers": large_log("beside"),
        },
    ),
]
