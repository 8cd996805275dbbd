"""One trial: training_loop.py LIBRARY LOGDIR BLOCKS. Prints JSON."""

import importlib
import json
import statistics
import sys
import time
from typing import Any

import torch

STEPS_A_BLOCK = 50
TAGS = [f"train/metric{number}" for number in range(20)]


class Training:
    def __init__(self) -> None:
        torch.manual_seed(0)
        torch.set_num_threads(1)
        layers = [torch.nn.Linear(784, 128), torch.nn.ReLU(), torch.nn.Linear(128, 10)]
        self.model = torch.nn.Sequential(*layers)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)
        self.images, self.labels = torch.rand(64, 1, 28, 28), torch.randint(10, (64,))
        self.step = 0

    def block(self, writer: Any) -> tuple[float, float]:
        """The seconds that the steps take, and how many of them go to the writer's calls."""
        began, in_calls = time.perf_counter(), 0.0
        for left in reversed(range(STEPS_A_BLOCK)):
            scores = self.model(self.images.flatten(1))
            loss: Any = torch.nn.functional.cross_entropy(scores, self.labels)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            value = loss.item()
            self.step += 1
            if writer is not None:
                before = time.perf_counter()
                self.log(writer, value, ends_block=left == 0)
                in_calls += time.perf_counter() - before
        return time.perf_counter() - began, in_calls

    def log(self, writer: Any, value: float, ends_block: bool) -> None:
        for tag in TAGS:
            writer.add_scalar(tag, value, self.step)
        if ends_block:
            for name, weights in self.model.named_parameters():
                writer.add_histogram(name, weights, self.step)
            writer.add_image("input", self.images[0], self.step)
            writer.flush()  # Or a writer's thread would slow the next block, which logs nothing.


def main() -> None:
    library, logdir, blocks = sys.argv[1], sys.argv[2], int(sys.argv[3])
    training = Training()
    with importlib.import_module(library).SummaryWriter(logdir) as writer:
        pairs = [(training.block(None)[0], *training.block(writer)) for _ in range(blocks)]
    difference = statistics.median(logged - plain for plain, logged, _ in pairs)
    in_calls = statistics.median(calls for _, _, calls in pairs)
    # Noise can push a small difference under zero, but never under what the calls themselves took.
    added = max(difference, in_calls) / STEPS_A_BLOCK
    events = blocks * (STEPS_A_BLOCK * len(TAGS) + len(list(training.model.parameters())) + 1)
    print(json.dumps({"added to a step": added * 1e6, "events": events}))


if __name__ == "__main__":
    main()
