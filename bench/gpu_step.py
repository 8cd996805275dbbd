"""gpu_step.py: what logging CUDA tensors adds to a training step. Prints a Markdown table.

It needs a GPU and the installed package, so it is no row of bench/run.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils import tensorboard

import tfeventd

ROUNDS = 5
WORDS, WIDTH, LAYERS, BATCH, LENGTH = 50_304, 768, 12, 16, 512


class Training:
    """A Transformer of GPT-2's size, with float32 weights and autocast to bfloat16."""

    def __init__(self) -> None:
        torch.manual_seed(0)
        layers = [
            torch.nn.TransformerEncoderLayer(WIDTH, 12, 4 * WIDTH, batch_first=True)
            for _ in range(LAYERS)
        ]
        ends = torch.nn.Embedding(WORDS, WIDTH), torch.nn.Linear(WIDTH, WORDS)
        self.model = torch.nn.Sequential(ends[0], *layers, ends[1]).cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), fused=True)
        self.words = torch.randint(WORDS, (BATCH, LENGTH), device="cuda")

    def seconds_a_step(self, steps: int, log: Callable[[torch.Tensor, int], None]) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for step in range(steps):
            with torch.autocast("cuda", torch.bfloat16):
                scores = self.model(self.words).flatten(0, 1)
                loss: Any = torch.nn.functional.cross_entropy(scores, self.words.flatten())
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            log(loss, step)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / steps


def scalars(training: Training, writer: Any) -> float:
    def log(loss: torch.Tensor, step: int) -> None:
        for number in range(10 if writer else 0):
            writer.add_scalar(f"metric{number}", loss, step)

    return training.seconds_a_step(30, log)


def histograms(training: Training, writer: Any) -> float:
    def log(loss: torch.Tensor, step: int) -> None:
        for name, weights in training.model.named_parameters() if writer else ():
            writer.add_histogram(name, weights, step)

    return training.seconds_a_step(2, log)


def main() -> None:
    training = Training()
    print(f"{ROUNDS} rounds on {torch.cuda.get_device_name()}, PyTorch {torch.__version__}.\n")
    print("| Each step logs | By | A step | Range |\n|---|---|--:|--:|")
    with (
        tempfile.TemporaryDirectory(prefix="tfeventd-bench-") as folder,
        tfeventd.SummaryWriter(f"{folder}/ours") as ours,
        tensorboard.SummaryWriter(f"{folder}/theirs") as theirs,
    ):
        writers = {"no writer": None, "tfeventd": ours, "PyTorch": theirs}
        for title, work in (("Ten scalars", scalars), ("A histogram a parameter", histograms)):
            _warm_up, *rounds = (
                [work(training, writer) * 1e3 for writer in writers.values()]
                for _ in range(ROUNDS + 1)
            )
            for name, times in zip(writers, zip(*rounds, strict=True), strict=True):
                median, least, most = statistics.median(times), min(times), max(times)
                print(f"| {title} | {name} | {median:,.1f} ms | {least:,.1f} to {most:,.1f} |")


if __name__ == "__main__":
    main()
