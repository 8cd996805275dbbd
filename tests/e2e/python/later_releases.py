"""Logs with each edited release, in a folder and a forked process of its own.

`python later_releases.py import|run`. The fork spares each case the import of torch.
"""

import functools
import importlib
import os
import sys
import traceback
import warnings
from pathlib import Path
from unittest import mock

from releases import assert_all_applied, edit, rename

PYTORCH, X, BOARD = "torch.utils.tensorboard", "tensorboardX", "tensorboard"
CASES = {}

# By the library that a job logs with, and the one that has the names.
PRIVATE_NAMES = {
    (PYTORCH, PYTORCH): "_get_file_writer all_writers event_writer",
    (PYTORCH, BOARD): "_async_writer _logdir",
    (X, X): "_closed _comet_config _comet_logger _ev_writer _event_queue _filename_suffix "
    "_flush_secs _get_file_writer _logdir _max_queue _worker _write_to_disk event_writer",
}


def log(library, way, **options):
    """Some of it through a patch, with which the original's code runs on the writer's members."""
    original = importlib.import_module(library)
    ours = "tfeventd.tensorboardx" if library == X else "tfeventd"
    cls = (importlib.import_module(ours) if way == "import" else original).SummaryWriter
    events = importlib.import_module(
        f"{X if library == X else BOARD + '.summary.writer'}.event_file_writer"
    )
    last = next(c for c in events.EventFileWriter.__mro__ if c.__module__ == events.__name__)
    add_event = last.add_event
    with cls("run", filename_suffix=".mine", **options) as writer:
        writer.add_scalar("a", 0, 0)
        writer.add_scalars("m", {"c": 0}, 0)
        writer.add_hparams({"lr": 1}, {"h": 0}, **{"name" if library == X else "run_name": "row"})
        with mock.patch.object(last, "add_event", lambda *given: add_event(*given)):
            writer.add_scalar("a", 1, 1)
        return writer


def renamed(library, package, name, way):
    rename(package, name)
    log(library, way)


for (library, package), names in PRIVATE_NAMES.items():
    for name in names.split():
        CASES[f"renamed {library} {name}"] = functools.partial(renamed, library, package, name)


def case(function):
    for library in (PYTORCH, X):
        CASES[f"{function.__name__} {library}"] = functools.partial(function, library)


@case
def warnings_are_errors(library, way):
    rename(library, "_get_file_writer")
    import tfeventd

    warnings.simplefilter("error", tfeventd.TfeventdWarning)
    log(library, way)


def graph_function_is_renamed(way):
    import torch

    edit(f"{PYTORCH}.writer", "_graph import graph", r"\g<0> as trace")
    edit(f"{PYTORCH}.writer", r"\bgraph\(model,", "trace(model,")
    with log(PYTORCH, way) as writer:
        for _ in range(2):
            writer.add_graph(torch.nn.ReLU(), torch.ones(1))


CASES["graph"] = graph_function_is_renamed


@case
def class_cannot_be_inherited(library, way):
    edit(library, r"class SummaryWriter\b.*:", "class SummaryWriter(dict):")
    log(library, way)


@case
def class_has_moved(library, way):
    edit(library, r"class SummaryWriter\b.*:", r"\g<0>\n    __module__ = 'elsewhere'")
    log(library, way)


def add_parameter(library, method, parameter, statement):
    """As the last one, and with a statement after the method's docstring."""
    start = (
        rf'(class SummaryWriter\b.*?def {method}\(.*?)(,\s*\*\*kwargs)?,?\s*(\)[^\n]*:\s*""".*?""")'
    )
    edit(library, f"(?s){start}", rf"\1, {parameter}\2\3\n        {statement}")


@case
def new_argument_of_a_call(library, way):
    add_parameter(library, "add_scalar", "more=0", "scalar_value += more")
    add_parameter(library, "add_scalars", "more=0", "global_step += more")
    with log(library, way) as writer:
        writer.add_scalar("new", 0, 0, more=1)
        writer.add_scalar("new", 0, 1, None, *[False if library == PYTORCH else ""] * 2, 2)
        writer.add_scalars("n", {"c": 0}, 1, more=2)


@case
def new_argument_of_the_constructor(library, way):
    add_parameter(library, "__init__", "prefix=''", "self._prefix = prefix")
    edit(
        library, r"(?s)(def add_text\(.*?\"\"\".*?\"\"\")", r"\1\n        tag = self._prefix + tag"
    )
    with log(library, way, prefix="p/") as writer:
        writer.add_text("t", "text")


@case
def new_member(library, way):
    add_parameter(library, "__init__", "unit='s'", "self._unit = unit")
    edit(library, r"\n    def close\(", r"\n    def unit(self): return self._unit\n\g<0>")
    assert log(library, way).unit() == "s"


def main(way):
    for shared in ("torch", "google.protobuf.message", "tfeventd._launch.replace"):
        importlib.import_module(shared)

    for name, function in CASES.items():
        if name.startswith("renamed") and way == "import":
            continue  # The names are checked by the same code, and warnings_are_errors has one.
        Path(name).mkdir()
        if os.fork() == 0:
            os.chdir(name)
            os.dup2(os.open("stderr", os.O_WRONLY | os.O_CREAT), 2)
            try:
                function(way)
                assert_all_applied()
            except Exception:
                traceback.print_exc()
            os._exit(0)
        os.wait()


if __name__ == "__main__":
    main(sys.argv[1])
