"""board_logs.py FOLDER SHAPE RUNS STEPS: logs the runs of the board's benchmarks."""

import math
import sys

import numpy as np

from tfeventd import SummaryWriter

TAGS = ["loss", *(f"train/metric_{number}" for number in range(19))]


def scalars(writer: SummaryWriter, number: int, steps: int, has_trouble: bool) -> None:
    noise = np.random.default_rng(number).normal(0, 0.05, steps)
    values = (0.3 + 2 * np.exp(np.linspace(0, -6, steps)) + noise).tolist()
    if has_trouble:
        values[steps * 3 // 5 + 1], values[steps * 4 // 5 + 1] = 50, math.nan
    for step, value in enumerate(values):
        for tag in TAGS:
            writer.add_scalar(tag, value, step)


def media(writer: SummaryWriter, number: int, steps: int) -> None:
    draw = np.random.default_rng(number)
    pixels, weights = draw.integers(0, 256, (3, 280, 280), np.uint8), draw.normal(size=10_000)
    for step in range(steps):
        for index in range(4):
            writer.add_image(f"samples/{index}", pixels, step)
        for index in range(20):
            writer.add_histogram(f"weights/{index}", weights, step)
        writer.add_scalar("loss", 1 / (step + 1), step)


def main(folder: str, shape: str, runs: int, steps: int) -> None:
    for number in range(runs):
        with SummaryWriter(f"{folder}/run-{number:04}") as writer:
            if shape == "sweep":
                settings = {"lr": 10 ** (-number // 5 / 100), "seed": number % 5}
                writer.add_hparams(settings, {}, same_run=True)
            if shape == "media":
                media(writer, number, steps)
            else:
                scalars(writer, number, steps, shape == "long")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
