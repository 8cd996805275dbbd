"""One trial: python_writer.py LIBRARY LOGDIR WORK COUNT [ARRAY.npy]. Prints JSON."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

TAGS = ["train/loss", "train/accuracy", "train/learning_rate", "train/gradient_norm"]

# Makes that many calls, and says how many events they gave.
Work = Callable[[Any, int], int]


def floats(writer: Any, count: int) -> int:
    for step in range(count // len(TAGS)):
        for tag in TAGS:
            writer.add_scalar(tag, step * 0.5, step)
    return count


def repeated(method: str, value: Any, events: int = 1) -> Work:
    def log(writer: Any, count: int) -> int:
        call = getattr(writer, method)
        for step in range(count):
            call(TAGS[0], value, step)
        return count * events

    return log


def numpy_steps(writer: Any, count: int) -> int:
    for step in np.arange(count):
        writer.add_scalar(TAGS[0], 0.5, step)
    return count


def new_style(writer: Any, count: int) -> int:
    for step in range(count):
        writer.add_scalar(TAGS[0], 0.5, step, new_style=True)
    return count


def flushes(writer: Any, count: int) -> int:
    tags = [f"train/metric{number}" for number in range(10)]
    options = {"wait": True} if hasattr(writer, "sync") else {}
    for step in range(count):
        for tag in tags:
            writer.add_scalar(tag, 0.5, step)
        writer.flush(**options)
    return count * len(tags)


def embeddings(writer: Any, count: int) -> int:
    vectors = np.arange(40, dtype=np.float32).reshape(10, 4) / 7
    for step in range(count):
        writer.add_embedding(vectors, global_step=step)
        writer.add_scalar(TAGS[0], 0.5, step)
    return count


def work(name: str) -> Work:
    if name == "float":
        return floats
    import torch

    works = {
        "numpy": repeated("add_scalar", np.float32(0.5)),
        "tensor": repeated("add_scalar", torch.tensor(0.5)),
        "gradient": repeated("add_scalar", torch.ones(3, requires_grad=True).mean()),
        "numpy-step": numpy_steps,
        "new-style": new_style,
        "scalars": repeated("add_scalars", {f"layer{n}": n / 7 for n in range(5)}, events=5),
        "text": repeated("add_text", "Epoch 12 is done: the validation loss is **0.0312**."),
        "flush": flushes,
        "embedding": embeddings,
    }
    if name in works:
        return works[name]
    return repeated(f"add_{name}", torch.from_numpy(np.load(sys.argv[5])))


def main() -> None:
    library, logdir, name, count = *sys.argv[1:4], int(sys.argv[4])
    log = work(name)
    summary_writer = importlib.import_module(library).SummaryWriter
    with summary_writer(f"{logdir}/warm-up") as writer:
        warm_up = log(writer, len(TAGS))

    writer = summary_writer(f"{logdir}/run")
    start, cpu_start = time.perf_counter(), time.process_time()
    events = log(writer, count)
    writer.close()
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    figures = {"time": seconds / count * 1e6, "events": events + warm_up}
    print(json.dumps({**figures, "cpu_seconds": cpu_seconds * (events + warm_up) / events}))


if __name__ == "__main__":
    main()
