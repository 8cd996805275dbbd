"""Histograms and images from C++, against PyTorch's writer on the same input."""

import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from harness.build import ROOT, program
from pictures import photo
from trial import Row, Sample, Trial

Values = NDArray[np.float32]


def weights(count: int) -> Values:
    return np.random.default_rng(0).standard_normal(count, dtype=np.float32)


def contenders(
    work: str, values: Callable[[], Values], events: int
) -> dict[str, Callable[[Trial], Sample]]:
    def turn(trial: Trial, ours: bool) -> Sample:
        file = trial.logdir / "input"
        values().tofile(file)
        if ours:
            trial.daemon()
            sample = trial.run(program("summary_bench"), work, file, trial.size(10 * events, 2))
        else:
            peer = ROOT / "bench/torch_summary.py"
            sample = trial.run(
                sys.executable, peer, work, file, trial.size(events, 2), trial.logdir
            )
        stored = sum(path.stat().st_size for path in trial.logdir.rglob("*tfevents*"))
        return replace(sample, figures={**sample.figures, "size": stored / sample.events / 1e3})

    return {"tfeventd": lambda t: turn(t, True), "PyTorch": lambda t: turn(t, False)}


ROWS = [
    Row(
        "histogram",
        "C++ histogram of 1M floats",
        {"time": "µs"},
        contenders("histogram", lambda: weights(10**6), 40),
    ),
    Row(
        "small-histogram",
        "C++ histogram of 1,000 floats",
        {"time": "µs"},
        contenders("histogram", lambda: weights(1000), 1500),
    ),
    Row("photo", "C++ 512×512 photo", {"time": "µs", "size": "kB"}, contenders("photo", photo, 10)),
]
