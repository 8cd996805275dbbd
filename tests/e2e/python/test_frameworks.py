"""Unedited trainings under tfeventd-run. scripts/check-frameworks runs two more."""

from same_training import assert_same_training

from harness.events import event_files, read_scalars


def test_lightning():
    logs = assert_same_training("with_lightning.py")
    assert len(read_scalars(logs / "lightning_logs/version_1")["train/loss_step"]) == 8


def test_torchrun_with_dataloader_workers():
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", *rendezvous]
    logs = assert_same_training("with_torchrun.py", torchrun)
    assert len(list(logs.glob("rank?/worker?/item*"))) == 16
    assert len(event_files(logs / "shared")) == 1
