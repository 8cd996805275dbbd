"""A Lightning training that knows nothing of tfeventd."""

import lightning
import torch
from lightning.pytorch.loggers import TensorBoardLogger


class Model(lightning.LightningModule):
    def __init__(self, width=4, rate=0.1, note="é"):
        super().__init__()
        self.save_hyperparameters()
        self.layer = torch.nn.Linear(width, 1)
        self.example_input_array = torch.zeros(1, width)

    def forward(self, x):
        return self.layer(x)

    def training_step(self, batch, index):
        loss = (self(batch) - batch.sum(1, keepdim=True)).square().mean()
        self.log("train/loss", loss, on_epoch=True)
        return loss

    def on_train_epoch_end(self):
        writer = self.logger.experiment
        writer.add_histogram("weights", self.layer.weight, self.global_step)
        writer.add_image("weights/image", self.layer.weight.sigmoid(), dataformats="HW")
        writer.add_scalars("range", {"low": self.layer.weight.min()}, self.global_step)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.hparams.rate)


lightning.seed_everything(0)
for _version in range(2):
    lightning.Trainer(
        accelerator="cpu",
        max_epochs=2,
        log_every_n_steps=1,
        logger=TensorBoardLogger("logs", log_graph=True),
        enable_checkpointing=False,
        enable_progress_bar=False,
    ).fit(Model(), torch.utils.data.DataLoader(torch.randn(16, 4), batch_size=4))
