"""Python's heavy calls on the inputs that jobs have, by the caller's CPU time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.build import ROOT
from pictures import PICTURES
from rows.python import LIBRARIES, PYTHON, VERSION, Contender
from trial import Row, Sample, Trial

# Or the peer's CPU time would include that of BLAS's threads, which spin after each call.
ONE_THREAD = ("env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")

HISTOGRAMS = ("float32", "bfloat16", "float16", "float64", "`bins=64`", '`bins="auto"`')


def logging(library: str, work: str) -> Contender:
    def contender(trial: Trial) -> Sample:
        if library == "tfeventd":
            trial.daemon()
        if work == "image":
            pictures: dict[str, Any] = {name: make() for name, make in PICTURES.items()}
            np.savez(trial.logdir / "pictures.npz", **pictures)
        script, seconds = ROOT / "bench/python_summaries.py", 0 if trial.quick else 0.3
        return trial.run(*ONE_THREAD, *PYTHON, script, library, trial.logdir, work, seconds)

    return contender


def row(work: str, title: str, units: Mapping[str, str]) -> Row:
    by = {"tfeventd": logging("tfeventd", work), "PyTorch": logging(LIBRARIES["PyTorch"], work)}
    return Row(f"python-{work}", f"{VERSION} {title}, caller's CPU", units, by)


ROWS = [
    row(
        "histogram",
        "`add_histogram` of 4M weights",
        dict.fromkeys((*HISTOGRAMS, "a whole model"), "µs"),
    ),
    row(
        "image",
        "`add_image`",
        {name + end: unit for name in PICTURES for end, unit in (("", "µs"), ("'s size", "kB"))},
    ),
    row("pr-curve", "`add_pr_curve` of 50,000 predictions", {"time": "µs"}),
]
