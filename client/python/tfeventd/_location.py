"""Where a writer's events go: a folder of the user's, or a run of the system service."""

from __future__ import annotations

import os
import re
import time
from typing import NamedTuple

# Set by `tfeventd-run --service` to the folder in which it was started.
SERVICE_ROOT = "_TFEVENTD_SERVICE_ROOT"

# pathlib folds the two slashes of a URL into one, so the usual schemes count with one too.
_URL = re.compile(r"[A-Za-z][\w+.:-]*://|(s3|gs|gcs|hdfs|az|abfs|https?):/")


def is_url(folder: object) -> bool:
    return _URL.match(path_text(folder)) is not None


def path_text(folder: object) -> str:
    return os.fsdecode(folder) if isinstance(folder, (bytes, os.PathLike)) else str(folder)


def default_folder(comment: str) -> str:
    return os.path.join("runs", f"{time.strftime('%b%d_%H-%M-%S')}_{os.uname().nodename}{comment}")


class Location(NamedTuple):
    shown: str
    """As the user spelled it."""
    folder: str | None
    """Absolute, so that the job may change its working directory. None for a named run."""
    service_root: str | None = None

    @classmethod
    def of_folder(cls, folder: object) -> Location:
        shown = path_text(folder)
        if is_url(shown):
            raise ValueError(
                f"{shown!r} is a URL, and tfeventd writes only to a mounted file system: give a "
                "folder, or use the original SummaryWriter for this run"
            )
        absolute = shown if os.path.isabs(shown) else os.path.join(os.getcwd(), shown)
        return cls(shown, absolute, os.environ.get(SERVICE_ROOT))

    @classmethod
    def of_run(cls, run: str) -> Location:
        if not isinstance(run, str):
            raise TypeError(f"run must be a str such as 'resnet/lr-0.1', not {type(run).__name__}")
        return cls(run, None)

    @property
    def run(self) -> str | None:
        """The name to open at the service, or None if the folder itself is written to."""
        if self.folder is None:
            return self.shown
        if self.service_root is None:
            return None
        # The project's own name comes first: every project has a lightning_logs/version_0.
        folder = os.path.realpath(self.folder)
        for spelling in (os.path.normpath(self.folder), folder):
            if os.path.commonpath([spelling, self.service_root]) == self.service_root:
                return os.path.relpath(spelling, os.path.dirname(self.service_root))
        return folder.lstrip("/")

    def join(self, name: str) -> Location:
        """Follows os.path.join: scripts give "." or an absolute path to mean the run itself."""
        shown = os.path.join(self.shown, name)
        if self.folder is None:
            return Location(os.path.normpath(shown), None)
        return Location(shown, os.path.join(self.folder, name), self.service_root)

    def below(self, name: str) -> Location:
        """For a name that was made from a tag, and so must not lead out of the run."""
        if ".." in name.split("/"):
            raise ValueError(f'the folder {name!r} would leave the run: use tags without ".."')
        return self.join(name.lstrip("/"))
