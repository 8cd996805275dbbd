"""A sweep of 30 trials that knows nothing of tfeventd. Trials that take a process down have one."""

import math
import multiprocessing
import os
import signal
import time

import optuna
from torch.utils.tensorboard import SummaryWriter


def train(writer, kind):
    for step in range(20):
        # The trial that hangs has done so for an hour.
        now = time.time() - (3600 if kind == "hangs" else 0)
        loss = math.nan if kind == "diverges" and step >= 10 else 1 / (step + 1)
        writer.add_scalar("loss", loss, step, walltime=now)
    if kind == "raises":
        raise ValueError("the batch is too large")
    if kind == "left-open":
        return {}["width"]
    if kind == "pruned":
        raise optuna.TrialPruned
    if kind == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if kind == "hangs":
        writer.flush()
        has_hung.set()
        signal.pause()
    return loss


def in_with_block(folder, kind):
    with SummaryWriter(folder) as writer:
        return train(writer, kind)


def objective(trial):
    trial.suggest_float("rate", 0, 1)
    kinds = ["finishes", "raises", "left-open", "diverges", "pruned", "killed"]
    kind = "hangs" if trial.number == 29 else kinds[trial.number % len(kinds)]
    folder = f"logs/{trial.number:02}-{kind}"
    if kind in ("killed", "hangs"):
        worker = processes.Process(target=in_with_block, args=(folder, kind), daemon=True)
        worker.start()
        has_hung.wait() if kind == "hangs" else worker.join()
        return math.inf
    if kind == "left-open":
        writer = SummaryWriter(folder)
        loss = train(writer, kind)
        writer.close()
        return loss
    return in_with_block(folder, kind)


processes = multiprocessing.get_context("fork")
has_hung = processes.Event()
study = optuna.create_study()
study.optimize(objective, n_trials=30, catch=(ValueError, KeyError), gc_after_trial=True)
print("over", flush=True)
input()
