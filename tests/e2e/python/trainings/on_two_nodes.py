"""Logs ten steps, and ten more for each line on standard input."""

import socket
import sys

import torch
import torch.distributed as dist

from tfeventd import SummaryWriter

dist.init_process_group("gloo")
own = SummaryWriter(f"logs/nodes/{socket.gethostname()}")
shared = SummaryWriter("logs/shared")
step = 0
while step == 0 or sys.stdin.readline():
    for _ in range(10):
        total = torch.tensor(float(step))
        dist.all_reduce(total)
        own.add_scalar("total", total, step)
        shared.add_scalar(f"rank{dist.get_rank()}", total, step)
        step += 1
own.close()
shared.close()
dist.destroy_process_group()
