"""A data-parallel training whose DataLoader workers log too. It knows nothing of tfeventd."""

import os

import torch
from torch.utils.tensorboard import SummaryWriter

RANK = int(os.environ["RANK"])


class Numbers(torch.utils.data.Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        worker = torch.utils.data.get_worker_info().id
        with SummaryWriter(f"logs/rank{RANK}/worker{worker}/item{index}") as writer:
            writer.add_scalar("index", index, index)
        return torch.arange(4.0).add(index).sin()


torch.distributed.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
sampler = torch.utils.data.DistributedSampler(Numbers())
loader = torch.utils.data.DataLoader(Numbers(), 2, sampler=sampler, num_workers=2)
with SummaryWriter(f"logs/rank{RANK}") as own, SummaryWriter("logs/shared") as shared:
    for step, batch in enumerate(loader):
        loss = model(batch).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        own.add_scalar("loss", loss, step)
        own.add_histogram("gradient", model.module.weight.grad, step)
        shared.add_scalar(f"loss/rank{RANK}", loss, step)
torch.distributed.barrier()
torch.distributed.destroy_process_group()
