"""The Python writer beside PyTorch's and tensorboardX's."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.build import BUILD, ROOT, run
from harness.private_daemons import PrivateDaemons
from trial import Row, Sample, Trial

Contender = Callable[[Trial], Sample]
Input = Callable[[], NDArray[Any]]


def cached(name: str) -> str:
    """A setting of the build that is measured."""
    return str(re.findall(f"^{name}:.*?=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[0])


# The one that the package was built for, which need not be the one that measures.
INTERPRETER = cached("_?Python_EXECUTABLE")
VERSION = run(INTERPRETER, "--version").stdout.rpartition(".")[0]
PYTHON = ("env", f"PYTHONPATH={BUILD / 'python'}", INTERPRETER)
LIBRARIES = {"PyTorch": "torch.utils.tensorboard", "tensorboardX": "tensorboardX"}


def logging(library: str, work: str, count: int, values: Input | None = None) -> Contender:
    def contender(trial: Trial) -> Sample:
        if library == "tfeventd":
            trial.daemon()
        script, array = ROOT / "bench/python_writer.py", trial.logdir / "input.npy"
        if values:
            np.save(array, np.ascontiguousarray(values()))
        calls = trial.size(count, 4)
        return trial.run(*PYTHON, script, library, trial.logdir, work, calls, array)

    return contender


def row(work: str, title: str, ours: int, theirs: int) -> Row:
    """`ours` and `theirs` are numbers of calls, which take each writer a second or so."""
    peers = LIBRARIES if work == "float" else ["PyTorch"]
    contenders = {"tfeventd": logging("tfeventd", work, ours)}
    contenders |= {peer: logging(LIBRARIES[peer], work, theirs) for peer in peers}
    return Row(f"python-{work}", f"{VERSION} {title}, close included", {"time": "µs"}, contenders)


def training(library: str) -> Contender:
    def contender(trial: Trial) -> Sample:
        if library == "tfeventd":
            trial.daemon()
        script = ROOT / "bench/training_loop.py"
        return trial.run(*PYTHON, script, library, trial.logdir, trial.size(25, 1))

    return contender


def milliseconds(statements: str, *environment: str) -> float:
    """In a new interpreter."""
    clock = "time.perf_counter()"
    script = f"import sys, time; start = {clock}; {statements}; print({clock} - start)"
    return 1000 * float(run(*PYTHON[:2], *environment, INTERPRETER, "-c", script).stdout)


def first_writer(trial: Trial) -> Sample:
    with PrivateDaemons() as daemons:
        opening = f"import tfeventd; writer = tfeventd.SummaryWriter({str(trial.logdir)!r})"
        # As pip leaves it, and as NumPy is, with its bytecode.
        compiled = ("PYTHONDONTWRITEBYTECODE=", f"PYTHONPYCACHEPREFIX={daemons.folder}/bytecode")
        milliseconds("import tfeventd", *compiled)
        own_daemon = (f"XDG_RUNTIME_DIR={daemons.folder}", "TFEVENTD_SOCKET=")
        time = milliseconds(opening, *compiled, *own_daemon)
        assert daemons.pids(), "no private daemon was started"
    return Sample({"time": time}, 0)


ROWS = [
    row("float", "`add_scalar` of a float", 6_400_000, 20_000),
    row("numpy", "`add_scalar` of a NumPy scalar", 2_000_000, 10_000),
    row("tensor", "`add_scalar` of a 0-d tensor", 2_000_000, 10_000),
    row("gradient", "`add_scalar` of a 0-d tensor with a gradient", 2_000_000, 10_000),
    row("numpy-step", "`add_scalar` at a NumPy integer", 2_000_000, 10_000),
    row("new-style", "`add_scalar` with `new_style`", 1_000_000, 10_000),
    row("scalars", "`add_scalars` of five keys", 200_000, 2000),
    row("text", "`add_text` of one line", 1_000_000, 10_000),
    row("flush", "ten scalars and a `flush()` that waits", 5000, 1000),
    row("embedding", "`add_embedding` of 10×4 values", 2000, 200),
    Row(
        "python-loop",
        "A PyTorch training loop that logs",
        {"added to a step": "µs"},
        {"tfeventd": training("tfeventd"), "PyTorch": training(LIBRARIES["PyTorch"])},
    ),
    Row(
        "python-start",
        "Python import and first writer, daemon start included",
        {"time": "ms"},
        {
            "tfeventd": first_writer,
            "`import numpy`": lambda trial: Sample({"time": milliseconds("import numpy")}, 0),
        },
    ),
]
