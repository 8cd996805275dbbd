"""A board that is killed while it indexes leaves a cache that misleads no later one."""

import os
import random
import signal
import time
from pathlib import Path

from harness.board import Board
from harness.build import program, run
from harness.waiting import wait_until

TAGS = ("train/metric_0", "train/metric_19")


def has_index_threads(board):
    return len(os.listdir(f"/proc/{board.pid}/task")) > 1


def served(home):
    with Board(home, "--logdir=runs") as board:
        board.wait_until_read()
        return [board.card(tag) for tag in TAGS]


def test_a_hundred_kills(tmp_path):
    """The log grows between the kills, so that each board has something to index and to save."""
    run(program("history_bench"), "whole", 6, 3, 20, 8000, "resume")
    files = {path.relative_to("whole"): path.read_bytes() for path in Path("whole").glob("*/*")}
    draw = random.Random(0)
    for kill in range(1, 101):
        for name, data in files.items():
            job = int(name.suffix[1:]) % 10
            share = min(kill * 3 / 100 - job, 1)
            if share > 0:
                ("runs" / name).parent.mkdir(parents=True, exist_ok=True)
                with ("runs" / name).open("ab") as file:
                    file.write(data[file.tell() : int(len(data) * share)])
        with Board(tmp_path / "killed", "--logdir=runs") as board:
            wait_until(lambda: has_index_threads(board), "the index to start")
            time.sleep(10 ** draw.uniform(-3, -0.7))
            assert board.stop(signal.SIGKILL) == -signal.SIGKILL
        if kill % 10 == 0:
            assert served(tmp_path / "killed") == served(tmp_path / f"new-{kill}"), kill
