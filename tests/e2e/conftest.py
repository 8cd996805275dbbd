"""Fixtures for tests of real processes. TFEVENTD_BUILD_DIR names the build tree."""

import contextlib
import os

import pytest

from harness.board import LOADERS, TensorBoard
from harness.build import ROOT
from harness.daemon import Daemon
from harness.install import build_project, install
from harness.private_daemons import own_shared_memory


@pytest.fixture(autouse=True)
def shm(monkeypatch):
    """Where the jobs of this test keep their rings."""
    with own_shared_memory() as folder:
        monkeypatch.setenv("TFEVENTD_SHM", str(folder))
        yield folder


@pytest.fixture
def start_daemon(tmp_path):
    """start_daemon(config=None, logdir=tmp_path / "runs", **arguments of Daemon)"""
    with contextlib.ExitStack() as cleanup:

        def start(config=None, logdir=tmp_path / "runs", **arguments):
            daemon = Daemon(logdir, config, **arguments)
            cleanup.callback(daemon.close)
            cleanup.callback(lambda: print(f"The daemon's log:\n{daemon.log}"))
            return daemon

        yield start


@pytest.fixture
def daemon(start_daemon, monkeypatch):
    """A daemon with the default config, which TFEVENTD_SOCKET names during the test."""
    started = start_daemon()
    monkeypatch.setenv("TFEVENTD_SOCKET", str(started.socket))
    return started


def _tensorboards(tmp_path_factory):
    with contextlib.ExitStack() as cleanup:

        def start(logdir, loader="rust"):
            board = TensorBoard(logdir, loader, tmp_path_factory.mktemp("board") / "log")
            cleanup.callback(board.close)
            return board

        yield start


@pytest.fixture
def start_tensorboard(tmp_path_factory):
    """start_tensorboard(logdir, loader="rust"). A loader error in its log fails the test."""
    yield from _tensorboards(tmp_path_factory)


@pytest.fixture(scope="module")
def start_module_tensorboard(tmp_path_factory):
    """start_tensorboard, for a TensorBoard that a module's tests share."""
    yield from _tensorboards(tmp_path_factory)


@pytest.fixture(scope="module", params=list(LOADERS))
def loader(request):
    """Runs a test once for each of TensorBoard's loaders."""
    return request.param


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The build tree, installed."""
    folder = tmp_path_factory.mktemp("prefix")
    install(folder)
    return folder


@pytest.fixture(scope="session")
def examples(prefix, tmp_path_factory):
    """The folder with the programs of examples/, built against the installed package."""
    return build_project(ROOT / "examples", prefix, tmp_path_factory.mktemp("examples"))


@pytest.fixture
def unprivileged():
    """A wrapper for a program that must heed a folder's mode, also if root runs the tests."""
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
