"""Logs to TensorBoard through the tfeventd daemon, with the interface of PyTorch's writer."""

from ._native import __version__
from ._results.read import read, read_runs
from ._run.errors import Error, TfeventdWarning
from ._writers import pickles as _pickles  # noqa: F401 (it registers the old names)
from ._writers.pytorch import SummaryWriter

__all__ = ["Error", "SummaryWriter", "TfeventdWarning", "__version__", "read", "read_runs"]
