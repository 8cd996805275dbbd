"""The wheel for systems with no daemon, installed on this one."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest

from harness.build import ROOT, run
from harness.events import read_scalars

NOTICE = "this package has no daemon"
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None\n"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Of an environment that has the wheel, and all that the tests have."""
    work = tmp_path_factory.mktemp("elsewhere")
    build = ("wheel", "--no-deps", "--no-build-isolation", f"--wheel-dir={work}", ROOT)
    run(sys.executable, "-m", "pip", *build, env={"TFEVENTD_HAND_OVER": "1", "PYTHONPATH": ""})
    [wheel] = work.glob("*-py3-none-any.whl")
    run(sys.executable, "-m", "venv", "--without-pip", work / "venv")
    [packages] = work.glob("venv/lib/*/site-packages")
    (packages / "tests.pth").write_text(sysconfig.get_path("purelib"))
    install = ("-m", "pip", "install", "--no-index", "--ignore-installed", "--no-deps", wheel)
    run(work / "venv/bin/python", *install, env={"PYTHONPATH": ""})
    return work / "venv/bin"


@pytest.fixture(autouse=True)
def only_that_wheel(programs, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.setenv("PATH", f"{programs}:{os.defpath}")


@pytest.mark.parametrize(
    ("start", "original"),
    [
        ("from tfeventd import *", "torch"),
        (WITHOUT_TORCH + "from tfeventd import SummaryWriter", "tensorboardX"),
        (WITHOUT_TORCH + "from tfeventd.tensorboardx import SummaryWriter", "tensorboardX"),
    ],
)
def test_the_original_logs_with_one_notice(start, original):
    script = f"""{start}
w = SummaryWriter(log_dir="run", socket="s", lazy=True, when_full="drop", timeout=1)
w.add_scalar("a", 1, 2), w.flush(wait=True), w.sync(), w.close()
SummaryWriter("other").close()
print(w.dropped, SummaryWriter.__mro__[2].__module__.partition(".")[0])
"""
    done = run("tfeventd-run", "--verbose", "python", "-c", script)
    assert done.stdout == f"0 {original}\n"
    assert done.stderr.count(NOTICE) == 1
    assert read_scalars(Path("run")) == {"a": [(2, 1)]}


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        ("SummaryWriter(run='r')", "give a folder"),
        ("SummaryWriter('r').add_hparams({}, {}, same_run=True)", "leave it out"),
        ("read('r')", "use tbparse"),
    ],
)
def test_what_cannot_be_ignored_is_an_error(call, remedy):
    failed = run("python", "-c", f"{WITHOUT_TORCH}from tfeventd import *\n{call}", check=False)
    last_line = failed.stderr.splitlines()[-1]
    assert last_line.startswith("tfeventd.Error: ")
    assert remedy in last_line


def test_commands_pass_a_status_on_or_say_what_is_missing():
    assert run("tfeventd-run", "sh", "-c", "exit 7", check=False).returncode == 7
    for command in (
        "tfeventd",
        "tfeventctl ls",
        "tfeventd-upload",
        "tfeventd-board",
        "tfeventd-run --service true",
    ):
        failed = run(*command.split(), check=False)
        assert failed.returncode == 1
        assert "needs tfeventd's compiled part" in failed.stderr
