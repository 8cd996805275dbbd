"""tfeventd-run, and the other two commands."""

import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from jobs import points

import tfeventd
from harness.build import run
from harness.events import event_files, read_scalars


def python(script, *flags, **options):
    return run("tfeventd-run", *flags, sys.executable, "-c", textwrap.dedent(script), **options)


def test_both_libraries_get_our_writer_and_urls_keep_theirs(daemon):
    finished = python("""
        import os, pickle, fsspec, tensorboardX, tfeventd, tfeventd.tensorboardx as x
        import torch.utils.tensorboard as tb
        assert tb.SummaryWriter.add_scalar is tfeventd.SummaryWriter.add_scalar
        assert tensorboardX.SummaryWriter.add_scalar is x.SummaryWriter.add_scalar

        class Doubling(tb.SummaryWriter):
            def add_scalar(self, tag, value, step):
                super().add_scalar(tag, 2 * value, step)

        for folder in ("local", "memory://first", "memory://second"):
            with Doubling(log_dir=folder) as w:
                assert isinstance(w, Doubling)
                w.add_scalar("a", 1, 0)
                w.add_hparams({"lr": 1}, {}, run_name="sub")
        memory = fsspec.filesystem("memory")
        [file] = memory.glob("/second/*tfevents*")
        os.mkdir("copy")
        memory.get_file(file, "copy/events.out.tfevents.1")
        assert memory.glob("/second/sub/*tfevents*")

        pickle.loads(pickle.dumps(tensorboardX.SummaryWriter("x"))).add_scalar("a", 3)
        for folder, library in (("low/torch", tb), ("low/x", tensorboardX)):
            low = library.FileWriter(folder)
            low.add_summary(library.summary.scalar("a", 4), 5)
            low.close()
        tb.FileWriter("memory://third").close()
    """)
    warned = re.findall(r"(\w+) for 'memory://(\w+)' goes to the original writer", finished.stderr)
    assert warned == [
        ("SummaryWriter", "first"),
        ("SummaryWriter", "second"),
        ("FileWriter", "third"),
    ]
    assert read_scalars(Path("local")) == read_scalars(Path("copy")) == {"a": [(0, 2)]}
    assert read_scalars(Path("x")) == {"a": [(0, 3)]}
    for folder in (Path("low/torch"), Path("low/x")):
        assert read_scalars(folder) == {"a": [(5, 4)]}
        assert is_the_daemons(event_files(folder)[0])
    assert not list(Path().glob("*:"))


def test_folder_named_like_an_event_file_keeps_the_original_writer(daemon):
    finished = python("""
        from tensorboardX import SummaryWriter
        for folder in ("out/tfevents/", "out/tfevents/below", "plain"):
            with SummaryWriter(folder) as w:
                w.add_scalar("a", 0, 0)
    """)
    assert finished.stderr.count('original writer: its folder has "tfevents" in its name') == 1
    [theirs] = Path("out/tfevents").glob("events.*")
    [below] = event_files(Path("out/tfevents/below"))
    assert tfeventd.read(theirs)["tag"] == tfeventd.read(below)["tag"] == ["a"]
    files = (theirs, below, event_files(Path("plain"))[0])
    assert [is_the_daemons(file) for file in files] == [False, True, True]


def is_the_daemons(file):
    """By the end of the name, in which its files differ from both libraries'."""
    return bool(re.fullmatch(r"\.\d{6}", file.name.split(os.uname().nodename)[1]))


def test_service_turns_folders_into_runs(daemon, tmp_path):
    (tmp_path / "project").mkdir()
    script = """
        import os, sys
        from tfeventd import SummaryWriter
        os.mkdir("sub")
        os.chdir("sub")
        for folder in ("../logs/a", os.path.abspath("../../outside")):
            with SummaryWriter(folder) as w:
                assert os.listdir(folder) == [] and w.log_dir == folder
                w.add_scalar("a", 0, 0)
                w.add_scalars("m", {"c": 0})
    """
    python(script, "--service", cwd=tmp_path / "project")
    for name in ("project/logs/a", str(tmp_path / "outside").lstrip("/")):
        assert read_scalars(daemon.logdir / name) == {"a": points(1)}
        assert read_scalars(daemon.logdir / name / "m_c") == {"m": points(1)}


def test_service_does_not_fold_a_path_through_a_link(daemon, tmp_path):
    for folder in ("project", "project/deep", "project/deep/target"):
        Path(folder).mkdir()
    Path("project/link").symlink_to("deep/target")
    script = """
        from tfeventd import SummaryWriter
        for tag, folder in enumerate(("link/../run", "run")):
            SummaryWriter(folder).add_scalar(str(tag), 0, 0)
    """
    python(script, "--service", cwd=tmp_path / "project")
    assert read_scalars(daemon.logdir / "project/deep/run") == {"0": points(1)}
    assert read_scalars(daemon.logdir / "project/run") == {"1": points(1)}


@pytest.mark.parametrize("first", ["pass", "import tfeventd.tensorboardx"])
@pytest.mark.parametrize("package", ["torch.utils.tensorboard", "tensorboardX"])
def test_patched_conversion_is_seen_whichever_is_imported_first(daemon, package, first):
    python(f"""
        {first}
        from {package} import SummaryWriter, writer
        scalar = writer.scalar
        with SummaryWriter("run") as w:
            w.add_scalar("plain", 0, 0)
            writer.scalar = lambda tag, value, *_, **__: scalar("patched", value)
            w.add_scalar("plain", 0, 0)
    """)
    assert read_scalars(Path("run")) == {"plain": points(1), "patched": points(1)}


def test_existing_sitecustomize_and_search_path_still_work():
    Path("mine").mkdir()
    Path("mine/sitecustomize.py").write_text("print('mine ran')\nVALUE = 7")
    search_path = f"{Path('mine').absolute()}:{os.environ['PYTHONPATH']}"
    script = "import sitecustomize, sys; print(sitecustomize.VALUE, sys.path)"
    plain = run(sys.executable, "-c", script, env={"PYTHONPATH": search_path})
    wrapped = python(script, env={"PYTHONPATH": search_path})
    # tfeventd-run is itself a Python program.
    assert wrapped.stdout.endswith("mine ran\n7 " + plain.stdout.split("7 ", 1)[1])


def test_job_that_does_not_log_imports_nothing():
    script = "import sys; print(*(name for name in sys.modules if 'tfeventd' in name))"
    assert python(script).stdout.split() == ["_tfeventd_import_hook"]


def test_python_without_the_package_uses_that_of_the_command():
    # A stand-in, to spare the import of torch; the test above has the real library.
    Path("tensorboardX").mkdir()
    Path("tensorboardX/writer.py").write_text("class SummaryWriter: pass\nEventFileWriter = None")
    script = "from tensorboardX.writer import *; SummaryWriter('run').add_scalar('a', 0)"
    shell = f'PYTHONPATH=${{PYTHONPATH%%:*}} exec "$0" -S -c "import site; site.main(); {script}"'
    run("tfeventd-run", "sh", "-c", shell, Path(sys.executable).resolve())
    assert read_scalars(Path("run")) == {"a": points(1)}


def test_status_arguments_and_streams_pass_through():
    shell = 'cat; echo "$@"; exit 7'
    finished = run(
        "tfeventd-run", "sh", "-c", shell, "sh", "--service", "--", "a b", stdin="in ", check=False
    )
    assert (finished.returncode, finished.stdout) == (7, "in --service -- a b\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1, signal.SIGPIPE])
def test_signal_reaches_the_command(number):
    command = ["tfeventd-run", "--", "sh", "-c", "echo; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        job.send_signal(number)
        assert job.wait(60) == -number


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give the command"),
        (["absent"], 127, "absent"),
        (["./a.py"], 126, "python './a.py'"),
    ],
)
def test_command_that_cannot_run_is_explained(arguments, status, message):
    Path("a.py").touch()
    finished = run("tfeventd-run", *arguments, check=False)
    assert finished.returncode == status and message in finished.stderr


@pytest.mark.parametrize("command", ["tfeventd", "tfeventctl", "tfeventd-run"])
def test_commands_have_the_packages_version(command):
    assert tfeventd.__version__ in run(command, "--version").stdout
