"""board_job.py FOLDER WHAT...: logs runs for the board's tests, each by a process of its own."""

import math
import os
import sys

import numpy as np

from tfeventd import SummaryWriter

STEPS, SPIKE, DIP, NAN = 30_000, 12_345, 17_001, 23_457
MARKUP = '<img src=x onerror="document.title=1">'


def loss(seed, steps):
    noise = np.random.default_rng(seed).normal(0, 0.05, steps)
    return np.float32(0.3 + 2 * np.exp(np.linspace(0, -6, steps)) + noise)


def long_loss():
    values = loss(0, STEPS)
    values[[SPIKE, DIP, NAN]] = 50, -7, math.nan
    return values


def log(writer, values, steps=None, tag="loss"):
    for step, value in zip(steps or range(len(values)), values, strict=True):
        writer.add_scalar(tag, float(value), step)


def long(folder):
    with SummaryWriter(f"{folder}/long") as writer:
        log(writer, long_loss())


def band(folder):
    with SummaryWriter(f"{folder}/band") as writer:
        for tag, spike in (("middle", 1111), ("low", 2223), ("high", 3335)):
            values = loss(spike, 5000)
            values[spike] = 50
            log(writer, values, tag=tag)
        writer.add_custom_scalars({"all": {"band": ["Margin", ["middle", "low", "high"]]}})


def failed(folder):
    writer = SummaryWriter(f"{folder}/failed {MARKUP}")
    writer.add_hparams({"lr": 1}, {}, same_run=True)
    log(writer, loss(1, 50), tag="accuracy")
    raise MemoryError(f"out of memory {MARKUP}")


def failed_later(folder):
    writer = SummaryWriter(f"{folder}/later")
    log(writer, [1, 2], tag="accuracy")
    writer.add_hparams({"lr": 2}, {"best": 2}, run_name="row")
    raise KeyError("test set")


def finished(folder):
    with SummaryWriter(f"{folder}/finished") as writer:
        writer.add_hparams({"lr": 3}, {}, same_run=True)
        log(writer, [1, 2], tag="accuracy")
        writer.add_scalar("wide", 1 + 2**-40, 0, new_style=True, double_precision=True)


def seeds(folder):
    for rate, shift in (("slow", 1), ("fast", 0)):
        for seed, name in enumerate(("seed1", "seed_2", "seed=3")):
            with SummaryWriter(f"{folder}/{rate}/{name}") as writer:
                log(writer, loss(seed, 3000) + shift, tag="reward")


def uneven(folder):
    curves = {"fold0": {0: 0, 10: 10, 20: 20, 30: 7}, "fold1": {0: 2, 5: 7, 20: 22}}
    for name, curve in curves.items():
        with SummaryWriter(f"{folder}/uneven/{name}") as writer:
            log(writer, curve.values(), list(curve), tag="score")


def trials(folder):
    """Their names tell nothing. Half of them have their settings in a run below."""
    for number, (rate, seed) in enumerate([(0.1, 1), (0.1, 2), (0.2, 1), (0.2, 2), (0.3, 1)]):
        with SummaryWriter(f"{folder}/version_{number}") as writer:
            log(writer, [number, number + 10], tag="score")
            settings = {"lr": rate, "seed": seed, "out": f"models/seed{seed}"}
            writer.add_hparams(settings, {}, same_run=rate == 0.1)


def sweep(folder):
    for number in range(120):
        with SummaryWriter(f"{folder}/trial-{number:03}") as writer:
            values = loss(number, 900)
            values[300 + number] = 50
            log(writer, values)


def kinds(folder):
    draw = np.random.default_rng(0)
    with SummaryWriter(f"{folder}/kinds") as writer:
        for step in range(3):
            writer.add_scalar("loss", 0.1 * step, step)
            writer.add_histogram("weights", draw.normal(size=99), step)
            writer.add_image("picture", draw.random((3, 4, 5)), step)
            writer.add_audio("sound", draw.random(80), step, sample_rate=8000)
            writer.add_text("notes", f"**{step}** {MARKUP}", step)
            writer.add_pr_curve("cats", draw.random(9) > 0.5, draw.random(9), step)
            writer.add_mesh("cloud", draw.random((1, 4, 3)), global_step=step)
        writer.add_custom_scalars({"all": {"lines": ["Multiline", ["loss"]]}})
        writer.add_embedding(draw.random((4, 3)), metadata=list("abcd"))
        writer.add_hparams({"lr": 0.1, "name": "x"}, {}, same_run=True)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        if os.fork() == 0:
            globals()[name](sys.argv[1])
            sys.exit()
        os.wait()
