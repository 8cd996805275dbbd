"""How soon after its call an event is in the file, with no flush."""

import random
import time
from contextlib import closing

from harness.build import program
from harness.events import event_files
from trial import Row, Sample, Trial


def pauses(trial: Trial) -> list[float]:
    """Uneven, so as not to keep step with the daemon's polling; a few let it fall asleep."""
    generator = random.Random(1)
    return [0.3 if i % 50 == 4 else generator.uniform(0, 0.01) for i in range(trial.size(200, 5))]


def tfeventd(trial: Trial) -> Sample:
    trial.daemon()
    return trial.run(program("readable_bench"), trial.logdir, *pauses(trial))


def pytorch(trial: Trial) -> Sample:
    from torch.utils.tensorboard.writer import SummaryWriter

    delays = []
    with closing(SummaryWriter(str(trial.logdir))) as writer:
        writer.flush()
        (file,) = event_files(trial.logdir)
        for step, pause in enumerate(pauses(trial)):
            time.sleep(pause)
            size = file.stat().st_size
            start = time.perf_counter()
            writer.add_scalar("loss", 0.5, step)
            while file.stat().st_size == size:
                time.sleep(50e-6)
            delays.append((time.perf_counter() - start) * 1e3)
    delays.sort()
    return Sample({f"p{p}": delays[len(delays) * p // 100] for p in (50, 99)}, len(delays))


ROWS = [
    Row(
        "readable",
        "Call until readable",
        {"p50": "ms", "p99": "ms"},
        {"tfeventd": tfeventd, "PyTorch": pytorch},
    )
]
