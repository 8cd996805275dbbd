"""Logs to TensorBoard through the tfeventd daemon, with the interface of PyTorch's writer."""

from . import _launch  # noqa: F401 (it installs the import hook)
from ._native import __version__
from ._results.read import read, read_runs
from ._run.errors import Error, TfeventdWarning
from ._writers.pytorch import SummaryWriter

__all__ = ["Error", "SummaryWriter", "TfeventdWarning", "__version__", "read", "read_runs"]
