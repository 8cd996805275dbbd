"""Deaths without tfeventd-run where the daemon would die too: in a container, or a Slurm step."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from containers import CONTAINER, DEATHS, IN_SHELL, PIPES, SLOW, SPOILT, child_of, is_on_the_node
from jobs import command, count_in, points

from harness.build import program, run
from harness.events import read_scalars, read_steps

PLACES = {"first": CONTAINER, "deeper": [*CONTAINER, *IN_SHELL, *IN_SHELL]}
LOG = """
w = SummaryWriter(sys.argv[1]) if sys.argv[1] != "-" else None
for step in range(100):
    w and w.add_scalar("a", step, step)
"""
SEGV = "import ctypes; ctypes.string_at(0)"


@pytest.fixture(autouse=True)
def no_cores():
    limits = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_CORE, limits)


def crashing(folder, before="-", after="-", death="segv"):
    return [program("crashing_job"), folder, before, after, death]


def check_as_without_us(place, job):
    """`job` makes the command for a folder. Returns what it has stored on a slow disk."""
    ours, plain = (
        run(*PLACES[place], *job(folder), env=SLOW, check=False, timeout=60)
        for folder in ("slow", "-")
    )
    assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout)
    # faulthandler names each thread by its address.
    lines = [[x for x in r.stderr.splitlines() if "hread 0x" not in x] for r in (ours, plain)]
    assert lines[0] == lines[1]
    stored = read_scalars(Path("slow"))
    assert stored.get("a") == points(100)
    return stored


def test_the_slow_disk_does_lose_what_nobody_waits_for():
    run(*CONTAINER, *crashing("slow", death="_exit"), env=SLOW, check=False)
    assert read_scalars(Path("slow")) == {}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "death", ["segv", "bus", "trap", "fpe", "abort", "term", "overflow", "in-call", "threads"]
)
def test_a_c_job_dies_as_it_would_and_loses_nothing(place, death):
    check_as_without_us(place, lambda folder: crashing(folder, death=death))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("before", "after", "death"),
    [
        ("returns", "-", "segv"),
        ("raises", "-", "segv"),
        ("raises", "-", "abort"),
        ("exits", "-", "segv"),
        ("once", "-", "segv"),
        ("once", "-", "abort"),
        ("-", "calls-exit", "in-call"),
        ("-", "returns", "segv"),
        ("-", "raises", "term"),
        ("-", "chains", "segv"),
        ("-", "chains", "term"),
        ("raises", "raises", "in-call"),
    ],
)
def test_the_jobs_own_handlers_run_as_they_would(place, before, after, death):
    check_as_without_us(place, lambda folder: crashing(folder, before, after, death))


@pytest.mark.parametrize("handler", ["goes-on", "jumps"])
def test_faults_that_a_handler_survives_are_not_each_waited_for(handler):
    """2,000 waits for this disk would take longer than the job is given."""
    stored = check_as_without_us("first", lambda f: crashing(f, handler, death="after-many"))
    assert stored["survived"] == points(2000)


@pytest.mark.parametrize("before", ["-", "raises"])
def test_no_call_of_another_thread_returns_and_is_lost(before):
    run(*CONTAINER, *crashing("slow", before, death="beside-a-flood"), env=SLOW, check=False)
    assert read_scalars(Path("slow"))["flood"] in (points(count_in(Path()) + n) for n in (0, 1))


def test_an_exit_during_the_wait_does_not_hide_the_crash():
    slower = {**SLOW, "SLOW_WRITE_MS": "300"}
    ended = run(*CONTAINER, *crashing("slow", death="before-an-exit"), env=slower, check=False)
    assert ended.returncode == -signal.SIGSEGV
    assert read_scalars(Path("slow")) == {"a": points(100)}


@pytest.mark.parametrize(
    ("before", "death"),
    [
        ("", "os.abort()"),
        ("", "os._exit(3)"),
        ("", "os.kill(os.getpid(), signal.SIGTERM)"),
        ("faulthandler.enable()", SEGV),
        ("", f"faulthandler.enable(); {SEGV}"),
        ("", "faulthandler.enable(); faulthandler._stack_overflow()"),
        ("faulthandler.enable()", f"faulthandler.disable(); {SEGV}"),
        (
            "signal.signal(15, lambda *_: (signal.signal(15, signal.SIG_DFL), "
            "print('handled', flush=True), signal.raise_signal(15)))",
            "signal.raise_signal(15)",
        ),
    ],
)
def test_a_python_job_dies_as_it_would_and_loses_nothing(before, death):
    script = f"import faulthandler\n{before}\n{LOG}\n{death}"
    place = "deeper" if "15" in death or "SIGTERM" in death else "first"
    check_as_without_us(place, lambda folder: command(script, folder))


def test_each_of_several_daemons_is_waited_for_and_so_is_a_forked_childs_own():
    script = f"""{LOG}
import pickle
assert pickle.loads(pickle.dumps(os._exit)) is os._exit
os.environ["SLURM_JOB_ID"] = "7"
second = SummaryWriter("second/slow")
if os.fork() == 0:
    SummaryWriter("child/slow").add_scalar("a", 0, 0)
    os._exit(0)
os.wait()
w.add_scalar("a", 100, 100)
second.add_scalar("a", 0, 0)
os._exit(0)
"""
    run(*CONTAINER, *command(script, "slow"), env=SLOW)
    assert read_scalars(Path("slow")) == {"a": points(101)}
    assert read_scalars(Path("second/slow")) == read_scalars(Path("child/slow")) == {"a": [(0, 0)]}


def test_a_forked_child_does_not_wait_for_its_parents_events(tmp_path):
    Path("stalled").touch()
    ended = run(*CONTAINER, *crashing("run", death="child"), env={**SPOILT, "BAD_DISK": tmp_path})
    assert ended.stderr == "the child's signal: 11\n"  # One that had waited would have warned.


def test_a_cpp_task_of_a_slurm_step_has_stored_all_when_sigterm_ends_it(tmp_path):
    env = {**os.environ, **SLOW, "SLURM_JOB_ID": "7"}
    with subprocess.Popen([program("scripted_job")], env=env, **PIPES) as job:
        print(f"directory {tmp_path}/slow\nlog 100", file=job.stdin, flush=True)
        job.stdout.readline(), job.stdout.readline()
        job.terminate()
        assert job.wait(60) == -signal.SIGTERM
    assert read_steps(Path("slow")) == list(range(100))


def test_a_daemon_that_has_just_died_is_replaced_during_the_wait(tmp_path):
    Path("fatal").touch()
    run(*CONTAINER, *crashing("run"), env={**SPOILT, "BAD_DISK": tmp_path}, check=False)
    assert not Path("fatal").exists()
    assert read_scalars(Path("run")) == {"a": points(100)}


def test_a_sick_disk_or_a_dead_daemon_stops_no_crash_and_is_named(tmp_path):
    Path("stalled").touch()
    Path("stuck").mkdir()
    Path("stuck/full").touch()
    no_daemon = f"""
        os.environ["TFEVENTD_DAEMON"] = "./daemon"
        os.symlink({str(program("tfeventd"))!r}, "daemon")
        w = SummaryWriter("orphan")
        w.flush(wait=True)
        os.remove("daemon")
        os.mkdir("deadly")
        open("deadly/fatal", "w").close()
        w.add_scalar("a", 0, 0)
        os.abort()
    """
    cases = [
        (crashing("hung", "returns", "raises"), tmp_path),
        (crashing("full", "raises", death="abort"), tmp_path / "stuck"),
        (command(no_daemon), tmp_path / "deadly"),
    ]
    jobs = [
        subprocess.Popen(
            [*CONTAINER, *job],
            env={**os.environ, **SPOILT, "BAD_DISK": disk},
            stderr=subprocess.PIPE,
            text=True,
        )
        for job, disk in cases
    ]
    try:
        for job in jobs:
            assert job.communicate(timeout=60)[1].count("last events are not stored yet") == 1
            assert job.returncode < 0
    finally:
        for job in jobs:
            job.kill()


@pytest.mark.parametrize(
    ("wrap", "variables", "is_caught"),
    [
        ([], {}, not is_on_the_node()),
        ([], {"SLURM_JOB_ID": "7"}, True),
        (["tfeventd-run"], {"SLURM_JOB_ID": "7"}, False),
        (["tfeventd-run", "env", "SLURM_STEP_ID=0"], {"SLURM_JOB_ID": "7"}, True),
        ([*CONTAINER, "tfeventd-run"], {}, False),
        (["tfeventd-run", "--stay", *CONTAINER], {}, True),
    ],
)
def test_signals_are_caught_only_where_no_launcher_stays(wrap, variables, is_caught):
    script = f"""{LOG}
mask = int(open("/proc/self/status").read().partition("SigCgt:")[2].split()[0], 16)
print(bool(mask >> signal.SIGSEGV - 1 & 1), os._exit is not sys.modules["posix"]._exit)
"""
    assert run(*wrap, *command(script, "run"), env=variables).stdout == f"{is_caught} {is_caught}\n"


def test_a_containers_first_process_still_ignores_sigterm():
    script = f"{LOG}\nprint(flush=True)\ninput()"
    with subprocess.Popen([*CONTAINER, *command(script, "run")], **PIPES) as outer:
        outer.stdout.readline()
        os.kill(child_of(outer.pid), signal.SIGTERM)
        outer.communicate("\n", timeout=60)
    assert outer.returncode == 0


def test_many_crashes_of_a_containers_first_process_lose_nothing():
    in_python = [f"{LOG}\n{death}" for death in (SEGV, "os.abort()", "os._exit(3)")]
    in_c = ("segv", "abort", "overflow")
    for death in range(DEATHS):
        kind = death // 2 % 3
        job = crashing(death, death=in_c[kind]) if death % 2 else command(in_python[kind], death)
        assert run(*CONTAINER, *job, check=False).returncode not in (0, 1)
        assert read_scalars(Path(str(death))) == {"a": points(100)}
    print(f"{DEATHS} crashes lost nothing")
