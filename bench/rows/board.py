"""tfeventd-board, beside TensorBoard with its default loader."""

import functools
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from harness.board import Board
from harness.build import ROOT, run
from harness.daemon import Daemon
from harness.job import peak_memory
from harness.waiting import wait_until
from rows.frameworks import python_with
from rows.reading import PACKAGES, Contender
from trial import Row, Sample, Trial

# Runs and steps, in full and for a quick pass.
SIZES = {
    "long": ((1, 1_000_000), (1, 3000)),
    "sweep": ((2000, 500), (5, 20)),
    "media": ((4, 650), (1, 2)),
}
LARGE = 10  # That many runs, each with links to the files of "long".


class Log(NamedTuple):
    path: Path
    runs: int
    steps: int


@functools.cache
def shared_folder(beside: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="tfeventd-bench-", dir=beside)


def log_for(trial: Trial, shape: str) -> Log:
    """It is only read, so all turns share it."""
    kept = None if trial.quick else os.environ.get("TFEVENTD_BENCH_LOGS")
    path = Path(kept or shared_folder(trial.logdir.parent).name) / shape
    if shape == "large":
        long = log_for(trial, "long")
        for number in range(0 if path.exists() else LARGE):
            path.mkdir(exist_ok=True)
            run("cp", "-rl", long.path / "run-0000", path / f"run-{number:04}")
        return Log(path, LARGE, long.steps)
    runs, steps = SIZES[shape][trial.quick]
    if not path.exists():
        path.mkdir(parents=True)
        with closing(Daemon(path)) as daemon:
            command = sys.executable, ROOT / "bench/board_logs.py", path, shape, runs, steps
            run(*command, env={**daemon.client_env, **PACKAGES})
            daemon.stop()
    for file in path.glob("*/*"):  # Into the page cache.
        with file.open("rb", buffering=0) as stream:
            while stream.read(1 << 20):
                pass
    return Log(path, runs, steps)


def started(trial: Trial, logdir: Path, is_plain: bool) -> Board:
    """Returns once it says that it has read all."""
    flags = "--load_fast=true", "--extra_data_server_flags=--host=127.0.0.1 --verbose"
    arguments = trial.logdir / "home", "--logdir", logdir, *flags
    board = Board(*arguments, is_plain=is_plain, env={"RUST_LOG": "info"})
    return board.wait_until_read("Finished load cycle") if is_plain else board.wait_until_read()


def timed_start(trial: Trial, log: Log, is_plain: bool) -> tuple[Board, float]:
    start = time.perf_counter()
    board = started(trial, log.path, is_plain)
    last = board.scalars(f"run-{log.runs - 1:04}", "loss")[-1][0]
    seconds = time.perf_counter() - start
    if (last, len(board.get("/data/runs"))) != (log.steps - 1, log.runs):
        raise SystemExit(f"the board does not serve all of {log}")
    return board, seconds


def memory(board: Board) -> float:
    """The peak in MB, with that of its data server."""
    children = Path(f"/proc/{board.pid}/task/{board.pid}/children").read_text().split()
    return sum(map(peak_memory, [board.pid, *map(int, children)])) / 1e6


def opening(trial: Trial, shape: str, is_plain: bool) -> Sample:
    log = log_for(trial, shape)
    board, first = timed_start(trial, log, is_plain)
    figures = {"first start": first, "next start": first}
    with board:
        figures["memory"] = memory(board)
        if shape == "sweep":
            start = time.perf_counter()
            requests = json.dumps([{"plugin": "scalars", "tag": "loss"}])
            card = board.get_bytes("timeseries/timeSeries", requests=requests)
            figures["a card"] = time.perf_counter() - start
            assert card and len(json.loads(card)[0]["runToSeries"]) == log.runs
        if not is_plain:
            board.stop()
    if not is_plain:
        board, figures["next start"] = timed_start(trial, log, is_plain)
        board.close()
    return Sample(figures, 0)


def empty(trial: Trial) -> Sample:
    start = time.perf_counter()
    with started(trial, trial.logdir, is_plain=True) as board:
        wait_until(lambda: board.get("/data/runs") == [], "TensorBoard to answer")
        return Sample({"next start": time.perf_counter() - start, "memory": memory(board)}, 0)


def in_browser(trial: Trial, *arguments: object) -> Sample:
    environment = (f"{name}={value}" for name, value in PACKAGES.items())
    script = ROOT / "bench/board_page.py"
    return trial.run("env", *environment, python_with("board"), script, *arguments)


def live(trial: Trial, is_plain: bool) -> Sample:
    trial.daemon()
    with started(trial, trial.logdir, is_plain) as board:
        count = trial.size(5 if is_plain else 20, 1)
        return in_browser(trial, "route" if is_plain else "live", board.url, count)


def first_screen(trial: Trial, is_plain: bool) -> Sample:
    log = log_for(trial, "sweep")
    with started(trial, log.path, is_plain) as board:
        return in_browser(trial, "screen", board.url, log.runs)


def both(work: Callable[[Trial, bool], Sample]) -> dict[str, Contender]:
    return {
        "tfeventd-board": lambda trial: work(trial, False),
        "TensorBoard": lambda trial: work(trial, True),
    }


def opening_row(shape: str, title: str) -> Row:
    units = {"first start": "s", "next start": "s", "memory": "MB", "a card": "s"}
    contenders = both(lambda trial, is_plain: opening(trial, shape, is_plain))
    if shape == "large":
        del contenders["TensorBoard"]
    contenders["TensorBoard, an empty folder"] = empty
    return Row(f"board-{shape}", f"Serving {title}", units, contenders, "board")


ROWS = [
    opening_row("long", "a million steps, 1 GB"),
    opening_row("sweep", "2,000 runs, 1 GB"),
    opening_row("media", "images and histograms, 2.6 GB"),
    opening_row("large", "ten long runs, 10 GB"),
    Row(
        "board-live",
        "From a call until it is served",
        {"to the route": "ms", "to the page": "ms"},
        both(live),
        "board",
    ),
    Row(
        "board-screen", "The first screen of 2,000 runs", {"time": "s"}, both(first_screen), "board"
    ),
]
