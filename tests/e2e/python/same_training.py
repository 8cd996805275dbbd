"""Runs a script of trainings/ with and without tfeventd-run, and compares what it logged."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import decoded

from harness.build import run
from harness.events import writer_of
from harness.tool import json_lines

TRAININGS = Path(__file__).parent / "trainings"
_ENV = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}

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
                    content = value.get("metadata", {}).get("plugin_data", {}).get("content")
                    if isinstance(content, dict):
                        content.get("session_start_info", {}).pop("start_time_secs", None)
            tags = [json.dumps([v["tag"] for v in event.get("summary", ())]) for event in events]
            logged[name] = sorted(zip(tags, events, strict=True), key=lambda pair: pair[0])
    return logged


def _runs_not_by_tfeventd(logs):
    files = (file for file in logs.rglob("*tfevents*") if writer_of(file) != "tfeventd")
    return {str(file.parent.relative_to(logs)) for file in files}


def ends_of_training(script, *arguments, launcher=()):
    """Under tfeventd-run: the state of each run, and the first line of its cause."""
    job = ["tfeventd-run", "--stay", sys.executable, *launcher, TRAININGS / script, *arguments]
    print(run(*job, env=_ENV, check=False).stderr)
    rows = json_lines("ls", "logs", "--json")
    return {row["run"]: (row["state"], (row["cause"] or "").partition("\n")[0]) for row in rows}


def assert_same_training(script, launcher=(), left=()):
    """Returns the folder that the job logged to under tfeventd-run.

    `left` names the runs in which the original writer makes a file even so.
    """
    command = [sys.executable, *launcher, TRAININGS / script]
    plain, wrapped = Path("plain"), Path("wrapped")

    def train(folder, *prefix):
        folder.mkdir()
        run(*prefix, *command, cwd=folder, env=_ENV)

    with ThreadPoolExecutor() as pool:
        for job in [pool.submit(train, plain), pool.submit(train, wrapped, "tfeventd-run")]:
            job.result()
    assert _by_tag(wrapped / "logs", False) == _by_tag(plain / "logs", True)
    assert _runs_not_by_tfeventd(wrapped / "logs") == set(left)
    assert "tfeventd" not in map(writer_of, plain.rglob("*tfevents*"))
    return wrapped / "logs"
