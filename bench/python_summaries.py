"""One trial: python_summaries.py LIBRARY LOGDIR WORK SECONDS. Prints JSON.

Each of the work's cases is logged for that long, by a writer of its own.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

# Logs one step, and says how many events that gave.
Case = Callable[[Any, int], int]
Cases = Iterator[tuple[str, Case]]


def call(method: str, *values: Any, **options: Any) -> Case:
    def log(writer: Any, step: int) -> int:
        getattr(writer, method)("t", *values, step, **options)
        return 1

    return log


def whole_model() -> Case:
    """A Transformer that is being fine-tuned, of which the first layer is frozen.

    Few of the embedding's rows have a gradient. The second layer's last matrix is still zero, as
    an adapter's is at first, so the gradients before it are all zero.
    """
    embedding, head = torch.nn.Embedding(8000, 256), torch.nn.Linear(256, 100)
    layers = [torch.nn.TransformerEncoderLayer(256, 4, 1024) for _ in range(4)]
    model = torch.nn.Sequential(embedding, *layers, head).bfloat16()
    layers[0].requires_grad_(False)
    torch.nn.init.zeros_(layers[1].linear2.weight)
    loss: Any = torch.nn.functional.cross_entropy(
        model(torch.randint(8000, (64,))), torch.randint(100, (64,))
    )
    loss.backward()
    tensors: dict[str, torch.Tensor] = dict(model.named_parameters())
    tensors |= {f"{name}/grad": t.grad for name, t in tensors.items() if t.grad is not None}

    def log(writer: Any, step: int) -> int:
        for name, tensor in tensors.items():
            writer.add_histogram(name, tensor, step)
        return len(tensors)

    return log


def histograms(logdir: Path) -> Cases:
    weights = 0.02 * torch.randn(2000, 2000, dtype=torch.float64)
    for name in ("float32", "bfloat16", "float16", "float64"):
        yield name, call("add_histogram", weights.to(getattr(torch, name)))
    yield "`bins=64`", call("add_histogram", weights.float(), bins=64)
    yield '`bins="auto"`', call("add_histogram", weights.float(), bins="auto")
    yield "a whole model", whole_model()


def pr_curves(logdir: Path) -> Cases:
    predictions = torch.sigmoid(3 * torch.randn(50_000))
    yield "time", call("add_pr_curve", (predictions > predictions.roll(1)).long(), predictions)


def images(logdir: Path) -> Cases:
    for name, picture in np.load(logdir / "pictures.npz").items():
        yield name, call("add_image", torch.from_numpy(picture).contiguous())


def main() -> None:
    library, logdir, work, seconds = sys.argv[1], Path(sys.argv[2]), sys.argv[3], float(sys.argv[4])
    summary_writer = importlib.import_module(library).SummaryWriter
    torch.manual_seed(0)
    figures, events = {}, 0
    cases = {"histogram": histograms, "pr-curve": pr_curves, "image": images}[work](logdir)
    for number, (name, log) in enumerate(cases):
        with summary_writer(logdir / f"warm-up-{number}") as writer:
            events += log(writer, 0)
        folder = logdir / str(number)
        writer = summary_writer(folder)
        steps, end, cpu_start = 0, time.perf_counter() + seconds, time.process_time()
        while steps == 0 or time.perf_counter() < end:
            events += log(writer, steps)
            steps += 1
        writer.close()
        figures[name] = (time.process_time() - cpu_start) / steps * 1e6
        figures[f"{name}'s size"] = sum(f.stat().st_size for f in folder.iterdir()) / steps / 1e3
    print(json.dumps({**figures, "events": events}))


if __name__ == "__main__":
    main()
