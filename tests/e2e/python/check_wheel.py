"""The package as pip installs it, with no daemon running. scripts/check-wheel runs this."""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import nanobind
import pytest

from harness.build import ROOT, run
from harness.events import read_scalars

THREE_LINES = """
from tfeventd import SummaryWriter
writer = SummaryWriter("runs/first")
for step in range(100): writer.add_scalar("loss", 1 / 2**step, step)
"""
POINTS = [(step, 1 / 2**step) for step in range(100)]


@pytest.fixture(autouse=True)
def outside_the_checkout(monkeypatch, private_daemons):
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("pip")


@pytest.fixture(scope="module")
def from_git(work):
    """A new virtual environment, after `pip install git+file://...` of the working tree."""
    repository = work / "repository"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--message=Snapshot")
    commit = run(*git, "rev-parse", "HEAD").stdout.strip()

    run(sys.executable, "-m", "venv", work / "venv")
    like_the_release_build = {  # So that ccache has the objects already.
        "TMPDIR": str(work),
        "CXX": os.environ.get("CXX", "c++"),
        "CCACHE_BASEDIR": str(work),
        "SKBUILD_BUILD_DIR": "build/release",
        "CMAKE_ARGS": "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DTFEVENTD_WERROR=ON",
        # pip's own copy is in another folder each time.
        "SKBUILD_CMAKE_DEFINE": f"nanobind_DIR={nanobind.cmake_dir()}",
    }
    # Given a commit, pip keeps the wheel that it builds in its cache.
    install = ("install", f"--cache-dir={work}/cache", f"git+file://{repository}@{commit}")
    run(work / "venv/bin/pip", *install, env=like_the_release_build, timeout=1500)
    shutil.rmtree(repository)
    return work / "venv"


@pytest.fixture(scope="module")
def wheels(work, from_git):
    """A folder with the repaired wheel, and with pip and NumPy."""
    [built] = (work / "cache/wheels").rglob("tfeventd-*.whl")
    folder = work / "wheels"
    run(sys.executable, "-m", "auditwheel", "repair", f"--wheel-dir={folder}", built)
    run(from_git / "bin/pip", "download", f"--dest={folder}", "pip", "numpy")
    return folder


def make_root(root):
    """Holds Python, the libraries that it loads, and the C++ runtime that manylinux presumes."""
    python = Path(sys.executable).resolve()
    standard_library = Path(sysconfig.get_path("stdlib"))
    unused = shutil.ignore_patterns("site-packages", "test", "__pycache__", "config-*")
    shutil.copytree(standard_library, root / standard_library.relative_to("/"), ignore=unused)
    runtime = Path(run("g++", "-print-file-name=libstdc++.so.6").stdout.strip()).resolve()
    loaded = run("ldd", python, runtime, *standard_library.glob("lib-dynload/*.so")).stdout
    files = {python, *map(Path, re.findall(r"(/\S+) \(0x", loaded))}
    [libc] = [file for file in files if file.name == "libc.so.6"]
    stubs = ("libstdc++.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1")
    for file in files | {libc.with_name(name) for name in stubs}:
        (root / file.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file.relative_to("/"))
    for name in ("dev", "proc", "tmp"):
        (root / name).mkdir()
    return python


def test_repaired_wheel_logs_in_a_root_with_only_python(wheels, tmp_path, start_tensorboard):
    root = tmp_path / "root"
    python = make_root(root)
    assert not [path for path in root.rglob("lib*") if re.search("proto|boost|isal", path.name)]
    shutil.copytree(wheels, root / "wheels")

    def contained(*command):
        """As in a container, whatever the command leaves running dies with it."""
        enter = 'mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"'
        return run(
            *("env", "-i", "PATH=/usr/sbin:/usr/bin", "HOME=/tmp"),
            *("unshare", "--map-root-user", "--pid"),
            *("--kill-child", f"--mount-proc={root}/proc", "sh", "-c", enter, root, *command),
        )

    contained(python, "-m", "venv", "--without-pip", "/venv")
    [pip] = (root / "wheels").glob("pip-*")
    install = ("install", "--no-index", "--no-compile", "--find-links=/wheels", "tfeventd")
    contained("/venv/bin/python", f"/wheels/{pip.name}/pip", *install)

    assert contained("/venv/bin/python", "-c", THREE_LINES).stderr == ""
    assert start_tensorboard(root / "runs").scalars("first", "loss", 100) == POINTS
    image = "import tfeventd; tfeventd.SummaryWriter('runs/image').add_image('i', [[[0.5]]])"
    contained("/venv/bin/tfeventd-run", "/venv/bin/python", "-c", image)
    contained("/venv/bin/tfeventctl", "verify", "/runs")
    contained("/venv/bin/tfeventd", "--check-config")


def test_install_from_a_git_url_logs(from_git, tmp_path, start_tensorboard):
    assert run(from_git / "bin/python", "-c", THREE_LINES).stderr == ""
    assert start_tensorboard(tmp_path / "runs").scalars("first", "loss", 100) == POINTS


def test_installed_package_has_type_hints(from_git):
    Path("job.py").write_text(THREE_LINES + "writer.add_text('note', 5)")
    mypy = (sys.executable, "-m", "mypy", f"--python-executable={from_git}/bin/python", "job.py")
    errors = re.findall(r"job.py:(\d+): error.*\[(.*)\]", run(*mypy, check=False).stdout)
    assert errors == [("5", "arg-type")]


def test_run_command_reaches_a_job_that_replaces_the_search_path(from_git):
    Path("tensorboardX").mkdir()
    Path("tensorboardX/writer.py").write_text("class SummaryWriter: pass\nEventFileWriter = None")
    script = "from tensorboardX.writer import *; SummaryWriter('run').add_scalar('a', 1)"
    job = ("env", "PYTHONPATH=.", from_git / "bin/python", "-c", script)
    assert "takes no arguments" in run(*job, check=False).stderr
    run(from_git / "bin/tfeventd-run", *job)
    assert read_scalars(Path("run")) == {"a": [(0, 1)]}
