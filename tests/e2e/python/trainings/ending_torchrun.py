"""Rank 1 raises, and torchrun ends the other. It knows nothing of tfeventd."""

import signal

import torch
from torch.utils.tensorboard import SummaryWriter

torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()
writers = [SummaryWriter(f"logs/rank{rank}"), SummaryWriter("logs/shared")]
for writer in writers:
    writer.add_scalar(f"loss/rank{rank}", 1, 0)
torch.distributed.barrier()
if rank == 1:
    raise ValueError("a bad batch")
signal.pause()
