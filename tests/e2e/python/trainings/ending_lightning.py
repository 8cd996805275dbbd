"""Trainings that know nothing of tfeventd, and end in three ways."""

import contextlib
import os
import signal

import lightning
import torch
from lightning.pytorch.loggers import TensorBoardLogger


class Model(lightning.LightningModule):
    def __init__(self, at_step_20):
        super().__init__()
        self.layer, self.at_step_20 = torch.nn.Linear(4, 1), at_step_20

    def training_step(self, batch, index):
        if index == 20:
            self.at_step_20()
        self.log("loss", loss := self.layer(batch).square().mean())
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


def fit(name, at_step_20, steps=10_000):
    lightning.Trainer(
        accelerator="cpu",
        max_steps=steps,
        log_every_n_steps=1,
        logger=TensorBoardLogger("logs", name, version=""),
        enable_checkpointing=False,
        enable_progress_bar=False,
    ).fit(Model(at_step_20), torch.utils.data.DataLoader(torch.randn(10_000, 4)))


with contextlib.suppress(ZeroDivisionError):
    fit("raises", lambda: 1 / 0)
fit("short", None, steps=5)
fit("preempted", lambda: os.kill(os.getpid(), signal.SIGTERM))
