"""A Hydra application that knows nothing of tfeventd, and leaves its writers open."""

import hydra
from torch.utils.tensorboard import SummaryWriter


@hydra.main(version_base=None)
def main(config):
    writer = SummaryWriter(f"logs/{config.width}")
    writer.add_scalar("loss", 1, 0)
    writer.add_scalar("loss", 1 / config.width, 1)


main()
