"""A job logs all of its events, whatever a later release of an original has changed."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import decoded
import later_releases
import pytest
from jobs import points, run_job
from later_releases import PYTORCH, X

from harness.build import BUILD, run
from harness.daemon import Daemon
from harness.events import read_events, read_scalars, writer_of

WAYS = ["import", "run"]
each_way = pytest.mark.parametrize("way", WAYS)
each_library = pytest.mark.parametrize("library", [PYTORCH, X])


@pytest.fixture(scope="module")
def results(tmp_path_factory, commands):
    root = tmp_path_factory.mktemp("releases")

    def log_all(way):
        (root / way).mkdir()
        launcher = [commands / "tfeventd-run"] if way == "run" else []
        env = {"PYTHONPATH": str(BUILD / "python"), **daemon.client_env}
        run(*launcher, sys.executable, later_releases.__file__, way, cwd=root / way, env=env)

    daemon = Daemon(root / "service")
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(log_all, WAYS))
    finally:
        daemon.close()
    return root


def outcome(folder):
    """Checks the events. Returns what the job was told, and whether each file is the daemon's."""
    printed = (folder / "stderr").read_text()
    assert "Traceback" not in printed, printed
    logs = folder / "run"
    assert read_scalars(logs)["a"] == points(2)
    assert read_scalars(logs / ("m/c" if X in folder.name else "m_c")) == {"m": points(1)}
    assert read_scalars(logs / "row") == {"h": points(1)}
    assert {file.suffix for file in logs.glob("*tfevents*")} == {".mine"}
    ours = {writer_of(file) == "tfeventd" for file in logs.rglob("*tfevents*")}
    return re.findall(r"(?:TfeventdWarning|^tfeventd): (.*)", printed, re.M), ours


@pytest.mark.parametrize("name", [name for name in later_releases.CASES if "renamed" in name])
def test_renamed_private_name_leaves_the_writer_to_the_original(results, name):
    [warning], ours = outcome(results / "run" / name)
    assert "'run' goes to the original writer" in warning and name.split()[-1] in warning
    assert ours == {False}


@each_way
@each_library
def test_warning_of_that_ends_no_job(results, library, way):
    [warning], ours = outcome(results / way / f"warnings_are_errors {library}")
    assert "_get_file_writer" in warning and ours == {False}


@each_way
@each_library
@pytest.mark.parametrize("name", ["class_cannot_be_inherited", "class_has_moved"])
def test_class_that_cannot_be_taken_over_raises_nothing_into_the_import(
    results, name, library, way
):
    [warning], _ = outcome(results / way / f"{name} {library}")
    assert f"{library}.writer is not as tfeventd knows it" in warning


@each_way
@each_library
def test_what_is_new_takes_the_originals_route_to_the_daemon(results, library, way):
    call, constructor, member = (
        results / way / f"new_{name} {library}"
        for name in ("argument_of_a_call", "argument_of_the_constructor", "member")
    )
    assert [outcome(folder) for folder in (call, constructor, member)] == [([], {True})] * 3
    assert read_scalars(call / "run")["new"] == [(0, 1), (1, 2)]
    assert read_scalars(call / "run" / ("n/c" if library == X else "n_c")) == {"n": [(3, 0)]}
    assert decoded.values(constructor / "run")[-1].tag == "p/t/text_summary"


@each_way
def test_graph_is_traced_by_the_original_if_its_function_is_gone(results, way):
    [warning], _ = outcome(results / way / "graph")
    assert "add_graph goes to the original writer" in warning
    assert sum(bool(event.graph_def) for event in read_events(results / way / "graph/run")) == 2


def test_module_that_has_moved_is_named(daemon):
    Path("tensorboardX").mkdir()
    Path("tensorboardX/__init__.py").write_text("from ._writer import SummaryWriter")
    Path("tensorboardX/_writer.py").write_text("class SummaryWriter: pass")
    printed = run("tfeventd-run", sys.executable, "-c", "import tensorboardX").stderr
    assert printed.count("TfeventdWarning") == printed.count("tensorboardX.writer has no") == 1


@pytest.mark.parametrize(
    ("dynamo", "warnings"),
    [("class trace_rules: add = print", 0), ("class skipfiles: add = print", 0), ("", 1)],
)
def test_compiler_is_kept_out_by_a_private_name_or_else_the_public_one(daemon, dynamo, warnings):
    Path("torch").mkdir()
    Path("torch/__init__.py").write_text("from . import compiler")
    Path("torch/compiler.py").write_text("def disable(f): return lambda *a: (print('off'), f(*a))")
    Path("torch/_dynamo.py").write_text(dynamo)
    finished = run_job("import torch._dynamo; SummaryWriter('run').add_scalar('a', 0, 0)")
    assert finished.stdout == ("off\n" if warnings else "tfeventd\n")
    assert finished.stderr.count("TfeventdWarning") == warnings
    assert read_scalars(Path("run")) == {"a": points(1)}
