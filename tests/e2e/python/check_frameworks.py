"""The frameworks that are too large for CI. scripts/check-frameworks installs and runs them."""

from same_training import assert_same_training

from harness.events import read_scalars


def test_transformers():
    logs = assert_same_training("with_transformers.py")
    assert len(read_scalars(logs)["train/loss"]) == 8


def test_stable_baselines3():
    logs = assert_same_training("with_stable_baselines.py")
    assert len(read_scalars(logs / "PPO_1")["train/loss"]) == 4
