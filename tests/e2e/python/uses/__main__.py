"""Runs every use on both fronts: `python uses original|import|run`, in the folder for that way.

A use works in a folder of its own, and leaves there what it returned, as result.json.
"""

import functools
import importlib
import json
import os
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace

import bent
import drawn

FRONTS = {
    "torch": ("torch.utils.tensorboard", "tensorboard.summary.writer", "tfeventd"),
    "tensorboardx": ("tensorboardX", "tensorboardX", "tfeventd.tensorboardx"),
}


def library(front, way):
    """`SummaryWriter` is what the script imports. The modules are where patches go."""
    package, events, ours = FRONTS[front]
    imported = importlib.import_module(ours if way == "import" else package)
    return SimpleNamespace(
        SummaryWriter=imported.SummaryWriter,
        writer=importlib.import_module(f"{package}.writer"),
        events=importlib.import_module(f"{events}.event_file_writer"),
        x=front == "tensorboardx",
        original=Path("../original", front).absolute() if way != "original" else None,
    )


def main(way):
    uses = {use.__name__: use for use in bent.USES}
    uses |= {f"seed{seed}": functools.partial(drawn.use, seed) for seed in drawn.SEEDS}
    for front in FRONTS:
        lib = library(front, way)
        for name, use in uses.items():
            Path(front, name).mkdir(parents=True)
            os.chdir(Path(front, name))
            try:
                result = {"returned": use(lib)}
            except Exception:
                result = {"raised": traceback.format_exc()}
            Path("result.json").write_text(json.dumps(result))
            os.chdir("../..")


main(sys.argv[1])
