"""Unedited trainings under tfeventd-run. scripts/check-frameworks runs more."""

from same_training import assert_same_training, ends_of_training

from harness.events import event_files, read_scalars

RENDEZVOUS = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", *RENDEZVOUS]


def test_lightning():
    logs = assert_same_training("with_lightning.py")
    assert len(read_scalars(logs / "lightning_logs/version_1")["train/loss_step"]) == 8


def test_torchrun_with_dataloader_workers():
    logs = assert_same_training("with_torchrun.py", TORCHRUN)
    assert len(list(logs.glob("rank?/worker?/item*"))) == 16
    assert len(event_files(logs / "shared")) == 1


def test_how_lightning_ends():
    assert ends_of_training("ending_lightning.py") == {
        "raises": ("failed", "ZeroDivisionError: division by zero"),
        "short": ("finished", ""),
        "preempted": ("killed", "SIGTERM"),
    }


def test_the_rank_that_fails_first_is_the_cause_under_torchrun():
    ends = ends_of_training("ending_torchrun.py", launcher=TORCHRUN)
    assert ends.pop("rank0")[0] == "killed"
    assert ends == dict.fromkeys(["rank1", "shared"], ("failed", "ValueError: a bad batch"))
