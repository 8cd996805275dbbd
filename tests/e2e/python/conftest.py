"""Makes the build tree's Python package importable in the jobs that tests start."""

import os
import sys

import pytest

from harness.build import BUILD, ROOT
from harness.private_daemons import PrivateDaemons

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib  # pytest needs it there too.

if not list(BUILD.glob("python/tfeventd/_native*")):
    raise ImportError(f"{BUILD} has no Python package: configure it with -DTFEVENTD_PYTHON=ON")


@pytest.fixture(scope="session")
def commands(tmp_path_factory):
    """A folder with the commands of pyproject.toml, as pip makes them."""
    folder = tmp_path_factory.mktemp("commands")
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    for name, entry in scripts.items():
        module, function = entry.split(":")
        (folder / name).write_text(f"#!{sys.executable}\nimport {module}\n{module}.{function}()\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def private_daemons(monkeypatch, tmp_path, commands):
    """Each test works in a folder of its own, and shares no private daemon with anyone."""
    with PrivateDaemons() as daemons:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(daemons.folder))
        monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
        monkeypatch.setenv("PATH", str(commands), prepend=os.pathsep)
        yield daemons


class BadDisk:
    """Tells bad_disk.cc what to do."""

    def __init__(self, folder):
        self.folder = folder

    def fill(self):
        (self.folder / "full").touch()

    def stall(self):
        (self.folder / "stalled").touch()

    def heal(self):
        for state in self.folder.iterdir():
            state.unlink()


@pytest.fixture
def bad_disk(start_daemon, monkeypatch, tmp_path_factory):
    """The disk of the daemon that TFEVENTD_SOCKET names. It starts healthy."""
    disk = BadDisk(tmp_path_factory.mktemp("disk"))
    preload = {"LD_PRELOAD": str(BUILD / "lib/libbad_disk.so"), "BAD_DISK": str(disk.folder)}
    monkeypatch.setenv("TFEVENTD_SOCKET", str(start_daemon(env=preload).socket))
    return disk
