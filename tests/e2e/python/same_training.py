"""Runs a script of trainings/ with and without tfeventd-run, and compares what it logged."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import decoded

from harness.build import run

TRAININGS = Path(__file__).parent / "trainings"

# These measure the speed of the run.
_TIMINGS = re.compile(r"runtime|per_second|^time/fps")


def _by_tag(folder, oracle):
    """Ranks that share a run interleave as they happen to, so only each tag's order counts."""
    logged = decoded.folder(folder, oracle)
    for name, events in logged.items():
        if isinstance(events, list):
            for event in events:
                for value in event.get("summary", ()):
                    if _TIMINGS.search(value["tag"]):
                        value["simple_value"] = "a timing"
            tags = [json.dumps([v["tag"] for v in event.get("summary", ())]) for event in events]
            logged[name] = sorted(zip(tags, events, strict=True), key=lambda pair: pair[0])
    return logged


def assert_same_training(script, launcher=()):
    """Returns the folder that the job logged to under tfeventd-run."""
    command = [sys.executable, *launcher, TRAININGS / script]
    plain, wrapped = Path("plain"), Path("wrapped")

    def train(folder, *prefix):
        folder.mkdir()
        run(*prefix, *command, cwd=folder, env={"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"})

    with ThreadPoolExecutor() as pool:
        for job in [pool.submit(train, plain), pool.submit(train, wrapped, "tfeventd-run")]:
            job.result()
    assert _by_tag(wrapped / "logs", False) == _by_tag(plain / "logs", True)
    # The daemon ends a file's name in a counter, and PyTorch in a process id and a counter.
    for folder, parts in ((wrapped, 1), (plain, 2)):
        endings = [file.name.split(os.uname().nodename)[1] for file in folder.rglob("*tfevents*")]
        assert {ending.count(".") for ending in endings} == {parts}
    return wrapped / "logs"
