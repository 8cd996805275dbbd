"""Logs to TensorBoard through the tfeventd daemon, with the interface of tensorboardX's writer."""

from ._writers.tensorboardx import SummaryWriter

__all__ = ["SummaryWriter"]
