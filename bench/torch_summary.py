"""The peer of summary.cc: torch_summary.py histogram|photo FILE EVENTS LOGDIR. Prints JSON."""

import json
import sys
import time

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter


def main() -> None:
    work, file, events, logdir = *sys.argv[1:3], int(sys.argv[3]), sys.argv[4]
    values = torch.from_numpy(np.fromfile(file, "float32"))
    writer = SummaryWriter(logdir)

    def log(step: int) -> None:
        if work == "histogram":
            writer.add_histogram("t", values, step)
        else:
            writer.add_image("t", values.view(3, 512, 512), step)

    log(0)
    writer.flush()

    start, cpu_before = time.perf_counter(), time.process_time()
    for step in range(1, events):
        log(step)
    writer.close()
    share = 1 / (events - 1)
    figures = {
        "time": (time.perf_counter() - start) * share * 1e6,
        "cpu_seconds": (time.process_time() - cpu_before) * share * events,
    }
    print(json.dumps({"events": events, **figures}))


if __name__ == "__main__":
    main()
