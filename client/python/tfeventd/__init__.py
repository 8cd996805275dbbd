"""Logs to TensorBoard through the tfeventd daemon, with the interface of PyTorch's writer."""

from . import _launch  # noqa: F401 (it installs the import hook)
from ._native import __version__
from ._run.errors import Error, TfeventdWarning
from ._writers.pytorch import SummaryWriter

__all__ = ["Error", "SummaryWriter", "TfeventdWarning", "__version__", "read", "read_runs"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._results.read import read, read_runs
else:

    def __getattr__(name):
        """A job that only logs does not import the readers."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._results import read

        return getattr(read, name)

    def __dir__():
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
