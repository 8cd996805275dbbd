"""Where a writer's events go: a folder of the user's, a URL, or a run of the system service."""

from __future__ import annotations

import os
import time
from collections import namedtuple

from .._native import is_event_file_name as _is_event_file_name
from .._native import sub_runs_below as _sub_runs_below

# Set by `tfeventd-run --service` to the folder in which it was started.
SERVICE_ROOT = "_TFEVENTD_SERVICE_ROOT"

# pathlib folds the two slashes of a URL into one, so the usual schemes count with one too.
_USUAL_SCHEMES = ("s3", "gs", "gcs", "hdfs", "az", "abfs", "http", "https")


def is_event_file_name(name: str) -> bool:
    return _is_event_file_name(os.fsencode(name))


def path_text(folder: object) -> str:
    if isinstance(folder, (str, bytes, os.PathLike)):
        return str.__str__(os.fsdecode(folder))
    return str(folder)


def sub_runs_below(top: str) -> list[tuple[str, bool]]:
    """Each run below a folder: its name, and whether it names that folder as its parent."""
    return [(os.fsdecode(name), named) for name, named in _sub_runs_below(os.fsencode(top))]


def without_secrets(folder: str) -> str:
    """A URL may hold a password or a token."""
    scheme, slash, rest = folder.partition(":/")
    slashes = slash + "/" * rest.startswith("/")
    return scheme + slashes + rest.removeprefix("/").partition("?")[0].rpartition("@")[2]


def default_folder(comment: str) -> str:
    name = f"{time.strftime('%b%d_%H-%M-%S')}_{os.uname().nodename}"
    return os.path.join("runs", name + comment)


def check_inside_run(name: str) -> str:
    """For a folder's name that was made from a tag, and so must not lead out of the run."""
    if ".." in name.split("/"):
        raise ValueError(f'the folder {name!r} would leave the run: use tags without ".."')
    return name.lstrip("/")


def _folded(path: str) -> str:
    """Without `.` and `..`, and still the same folder: `link/..` is not where `link` lies."""
    return os.path.realpath(path) if _leaves_a_link(path) else os.path.normpath(path)


def _leaves_a_link(path: str) -> bool:
    return ".." in path and os.path.realpath(path) != os.path.realpath(os.path.normpath(path))


class Location(namedtuple("Location", "shown folder service_root", defaults=[None])):
    """Released pickles hold this, so its fields stay."""

    shown: str
    """As the user spelled it."""
    folder: str | None
    """Absolute, so that the job may change its working directory. None for a named run."""
    service_root: str | None

    @classmethod
    def of_folder(cls, folder: object) -> Location:
        shown = path_text(folder)
        absolute = shown if os.path.isabs(shown) else os.path.join(os.getcwd(), shown)
        return cls(shown, absolute, os.environ.get(SERVICE_ROOT))

    @classmethod
    def of_writer(cls, folder: object, comment: str | None, run: str | None) -> Location:
        """From a SummaryWriter's arguments."""
        if run is None:
            return cls.of_folder(folder or default_folder(comment or ""))
        if folder:
            raise ValueError(f"give a folder or a run, not both: got {folder!r} and run={run!r}")
        if not isinstance(run, str):
            raise TypeError(f"run must be a str such as 'resnet/lr-0.1', not {type(run).__name__}")
        return cls(path_text(run), None)

    def related(self, folder: object) -> Location:
        """Another folder of the writer that began here. What lies below this one stays with it."""
        shown = path_text(folder)
        if self.folder is None:
            return Location(shown if shown == self.shown else os.path.normpath(shown), None)
        if shown == self.shown or shown.startswith(os.path.join(self.shown, "")):
            return Location(shown, self.folder + shown[len(self.shown) :], self.service_root)
        return Location.of_folder(shown)

    def holds(self, folder: object) -> bool:
        """Whether a folder is this one, or lies below it."""
        return self.way_down_to(self.related(folder)) is not None

    def way_down_to(self, location: Location) -> str | None:
        """Empty for this folder itself, and None for one that does not lie below it."""
        top, other = (
            os.path.join(_folded(at.folder) if at.folder else os.path.normpath(at.shown), "")
            for at in (self, location)
        )
        if top == "./" and not other.startswith(("/", "../", "./")):
            top = ""
        return other[len(top) : -1] if other.startswith(top) else None

    @property
    def is_url(self) -> bool:
        scheme, slash, rest = self.shown.partition(":/")
        if self.folder is None or not slash or not scheme[:1].isalpha():
            return False
        named = all(letter.isalnum() or letter in "_+.:-" for letter in scheme)
        return scheme in _USUAL_SCHEMES or (named and rest.startswith("/"))

    @property
    def run(self) -> str | None:
        """The name to open at the service, or None if the folder itself is written to."""
        if self.folder is None:
            return self.shown
        if self.service_root is None or self.is_url:
            return None
        # The project's own name comes first: every project has a lightning_logs/version_0.
        folder = os.path.realpath(self.folder)
        for spelling in (_folded(self.folder), folder):
            if os.path.commonpath([spelling, self.service_root]) == self.service_root:
                return os.path.relpath(spelling, os.path.dirname(self.service_root))
        return folder.lstrip("/")

    @property
    def freezes_loaders(self) -> bool:
        """TensorBoard's old loaders take a folder for an event file if its name is like one."""
        folder = self.folder
        return bool(folder and is_event_file_name(self.run or os.path.basename(_folded(folder))))
